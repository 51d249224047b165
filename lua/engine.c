#include "lua/engine.h"

#include "base/path.h"
#include "base/text.h"
#include "lua/adapter.h"
#include "lua/arguments.h"
#include "lua/globals.h"
#include "lua/module.h"
#include "lua/plug.h"
#include "lua/values.h"

#include <lualib.h>
#include <stdlib.h>
#include <string.h>

#define FILES_KEY "plugrun.files" // what each file returned, by path
#define MOST_MEMORY ((size_t)1 << 30)
#define LOADING_LIMIT (30 * SECOND)

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    Engine *engine = context;
    size_t total = engine->memory - (block ? old_size : 0) + size;
    if (total > MOST_MEMORY)
        return NULL;
    engine->memory = total;
    if (size)
        return memory_resize(block, size);
    free(block);
    return NULL;
}

static Engine *engine_of(lua_State *L) {
    void *engine = NULL;
    lua_getallocf(L, &engine);
    return engine;
}

// Only lack of memory outside a protected call leads here.
static int panic(lua_State *L) {
    return memory_required(NULL) != NULL;
}

static void open_state(Engine *engine) {
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},        {LUA_COLIBNAME, luaopen_coroutine},
        {LUA_TABLIBNAME, luaopen_table},  {LUA_OSLIBNAME, luaopen_os},
        {LUA_STRLIBNAME, luaopen_string}, {LUA_MATHLIBNAME, luaopen_math},
        {LUA_UTF8LIBNAME, luaopen_utf8},
    };
    lua_State *L = engine->L = memory_required(lua_newstate(allocate, engine));
    lua_atpanic(L, panic);
    lua_gc(L, LUA_GCSTOP); // nothing here is garbage
    for (size_t i = 0; i < COUNT(libraries); i++)
        luaL_requiref(L, libraries[i].name, libraries[i].func, true);
    globals_push(L, engine->host);
    lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
    lua_settop(L, 0);
    lua_gc(L, LUA_GCRESTART);
}

void engine_close(Engine *engine) {
    if (engine->L)
        lua_close(engine->L);
    engine->L = NULL;
}

static void push_file(lua_State *L, const char *path, int environment);

static bool bundle_has(lua_State *L, const char *path) {
    Bytes contents;
    Error *error = bundle_read(engine_of(L)->bundle, path, &contents);
    if (error_is(error, "ENOENT") || error_is(error, "ENOTDIR"))
        return !error_dropped(error);
    bridge_check(L, error);
    return true;
}

// Its upvalues are the folder of the plug, and the plug's environment.
static int require(lua_State *L) {
    const char *name = argument_text(L, 1, "the module's name");
    Engine *engine = engine_of(L);
    if (text_equal(name, "plugrun")) {
        luaL_requiref(L, name, module_open, false);
        return 1;
    }
    if (!engine->bundle)
        module_refuse_late_require(L, name);
    const char *folders[] = {lua_tostring(L, lua_upvalueindex(1)), engine->project};
    const char *stem = luaL_gsub(L, name, ".", "/");
    Arena *arena = engine->bundle->arena;
    for (size_t i = 0; i < 2 * COUNT(folders); i++) {
        const char *file = arena_printf(arena, "./%s%s.lua", stem, i % 2 ? "/init" : "");
        const char *path = path_resolve(arena, folders[i / 2], file);
        if (bundle_has(L, path)) {
            push_file(L, path, lua_upvalueindex(2));
            return 1;
        }
    }
    bridge_raise(L, error_new("ENOENT",
                              "require(\"%s\"): there is no %s.lua beside the file or in "
                              "the config's folder",
                              name, stem));
}

// Each plug has globals of its own. A module runs once, with those of the first to require it.
static int push_environment(lua_State *L, const char *folder) {
    lua_createtable(L, 0, 1);
    lua_pushstring(L, folder);
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, require, 2);
    lua_setfield(L, -2, "require");
    if (luaL_newmetatable(L, "plugrun.environment")) {
        lua_pushglobaltable(L);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
    return lua_gettop(L);
}

// Lua shows a character that it cannot print as <\194>.
static void raise_syntax_error(lua_State *L) {
    if (strstr(lua_tostring(L, -1), "near '<\\"))
        lua_pushfstring(L, "%s, which is not plain ASCII; is it a curly quote or a no-break space?",
                        lua_tostring(L, -1));
    lua_error(L);
}

static void run_source(lua_State *L, Bytes source, const char *chunk_name, int environment) {
    size_t shebang = source.size && *source.data == '#' ? strcspn(source.data, "\n") : 0;
    if (luaL_loadbufferx(L, source.data + shebang, source.size - shebang, chunk_name, "t") !=
        LUA_OK)
        raise_syntax_error(L);
    lua_pushvalue(L, environment);
    lua_setupvalue(L, -2, 1);
    lua_call(L, 0, 1);
}

// A file runs once. While it does, it is marked with `false`.
static void push_file(lua_State *L, const char *path, int environment) {
    Engine *engine = engine_of(L);
    const char *shown = path_shortened(path, engine->project);
    Bytes source;
    bridge_check(L, bundle_read(engine->bundle, path, &source));
    bridge_check(L, error_context(text_of_file(&source), "%s", shown));
    luaL_getsubtable(L, LUA_REGISTRYINDEX, FILES_KEY);
    int files = lua_gettop(L), type = lua_getfield(L, files, path);
    if (type == LUA_TBOOLEAN && !lua_toboolean(L, -1))
        bridge_misuse(L, "%s failed to load, or requires itself", shown);
    if (type != LUA_TNIL)
        return;
    lua_pushboolean(L, false);
    lua_setfield(L, files, path);
    run_source(L, source,
               lua_pushfstring(L, "%c%s", path_within(path, BUILT_IN_FOLDER) ? '=' : '@', shown),
               environment);
    if (!lua_toboolean(L, -1))
        lua_pushboolean(L, true);
    lua_pushvalue(L, -1);
    lua_setfield(L, files, path);
}

typedef struct {
    const char *path;
    const plugrun_plug **plug;
    const Adapter **adapter;
    const Value **config;
} Loading;

static int load_file(lua_State *L) {
    const Loading *loading = lua_touserdata(L, 1);
    Engine *engine = engine_of(L);
    int environment = push_environment(L, path_parent(&bridge_of(L)->arena, loading->path));

    push_file(L, loading->path, environment);
    const char *shown = path_shortened(loading->path, engine->project);
    if (loading->plug && !(*loading->plug = plug_at(L, -1)))
        bridge_misuse(L, "%s must end with `return plugrun.definePlug({ ... })`", shown);
    if (loading->adapter && !(*loading->adapter = adapter_at(L, -1)))
        bridge_misuse(L, "%s must end with `return plugrun.defineAdapter({ ... })`", shown);
    if (loading->config && !lua_istable(L, -1))
        bridge_misuse(L, "%s must end with `return { plugs = { ... } }`", shown);
    if (loading->config) {
        *loading->config = values_check(L, -1, engine->bundle->arena, shown);
        lua_pushnil(L); // a plug must load the config's modules anew, for them to be frozen with it
        lua_setfield(L, LUA_REGISTRYINDEX, FILES_KEY);
    }
    return 0;
}

static Error *load(Engine *engine, const char *project, Bundle *bundle, Loading loading) {
    Host *host = engine->host;
    if (!engine->L)
        open_state(engine);
    engine->bundle = bundle;
    engine->project = project;
    host->ops->watchdog(host, loading.path, LOADING_LIMIT, NULL);
    Error *error = bridge_call(bridge_of(engine->L), NULL, load_file, &loading);
    host->ops->watchdog(host, NULL, NEVER, NULL);
    engine->bundle = NULL;
    return error;
}

Error *engine_load_plug(Engine *engine, const char *path, const char *project, Bundle *bundle,
                        const plugrun_plug **plug) {
    return load(engine, project, bundle, (Loading){.path = path, .plug = plug});
}

Error *engine_load_adapter(Engine *engine, const char *path, const char *project, Bundle *bundle,
                           const Adapter **adapter) {
    return load(engine, project, bundle, (Loading){.path = path, .adapter = adapter});
}

Error *engine_load_config(Engine *engine, const char *path, Bundle *bundle, const Value **config) {
    return load(engine, path_parent(bundle->arena, path), bundle,
                (Loading){.path = path, .config = config});
}
