// Reading which plugs a spec wants run, and loading those that `require` cannot.
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "host/real.h"
#include "lua/arguments.h"
#include "lua/plug.h"
#include "lua/values.h"
#include "plugs/catalog.h"
#include "testing/lua/testing.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define CATALOG_KEY "plugrun.testing.catalog"

extern const char embedded_plugrun_h[];

static int free_arena(lua_State *L) {
    arena_free(lua_touserdata(L, 1));
    return 0;
}

Arena *arena_push(lua_State *L) {
    Arena *arena = lua_newuserdatauv(L, sizeof *arena, 0);
    *arena = (Arena){0};
    if (luaL_newmetatable(L, "plugrun.arena"))
        luaL_setfuncs(L, (luaL_Reg[]){{"__gc", free_arena}, {0}}, 0);
    lua_setmetatable(L, -2);
    return arena;
}

const char *option_json(lua_State *L, int options, const char *name, Arena *arena) {
    return option_push(L, options, name) ? json_print(arena, values_check(L, -1, arena, name))
                                         : NULL;
}

static plugrun_link take_link(lua_State *L, int plug, int settings, Arena *arena) {
    if (!plug_at(L, plug))
        bridge_misuse(L, "expected a plug from plugrun.definePlug or testing.loadPlug, not a %s",
                      luaL_typename(L, plug));
    return (plugrun_link){plug_at(L, plug), option_json(L, settings, "inputs", arena),
                          arena_string(arena, option_text(L, settings, "id")),
                          arena_string(arena, option_text(L, settings, "timeout"))};
}

static plugrun_link *take_links(lua_State *L, Arena *arena) {
    size_t count = lua_istable(L, 1) && !plug_at(L, 1) ? lua_rawlen(L, 1) : 0;
    plugrun_link *links = arena_zeroed(arena, (count + 2) * sizeof *links);
    if (!count)
        *links = take_link(L, 1, 2, arena);
    else if (option_push(L, 2, "inputs"))
        bridge_misuse(L, "in a chain, each link has its own inputs: { plug = ..., inputs = ... }");
    for (size_t i = 0; i < count; i++) {
        int link = lua_gettop(L) + 1;
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        bool bare = plug_at(L, link);
        if (!bare)
            options_check(L, link, PLUGRUN_LIST("plug", "inputs", "id", "timeout"));
        links[i] = !bare && option_push(L, link, "plug") ? take_link(L, link + 1, link, arena)
                                                         : take_link(L, link, link, arena);
        lua_settop(L, link - 1);
    }
    return links;
}

// `require` also returns the module's path, which then stands where the options would.
void chain_settle_arguments(lua_State *L) {
    lua_settop(L, lua_type(L, 2) == LUA_TSTRING ? 1 : 2);
    lua_settop(L, 2);
}

const plugrun_link *chain_take(lua_State *L, plugrun_harness_options *options) {
    Arena *arena = arena_push(L);
    int top = lua_gettop(L);
    const plugrun_link *links = take_links(L, arena);
    options->outputs = option_json(L, 2, "outputs", arena);
    options->agent = option_json(L, 2, "agent", arena);
    options->state = option_json(L, 2, "state", arena);
    if (options->state && plug_at(L, 1)) // one plug's state is given without its id
        options->state = arena_printf(
            arena, "{%s:%s}",
            json_print(arena,
                       value_string(arena, links->id ? links->id : path_name(links->plug->name))),
            options->state);
    if (option_push(L, 2, "session")) {
        int session = lua_gettop(L);
        options_check(L, session, PLUGRUN_LIST("id", "fresh"));
        options->fresh = option_flag(L, session, "fresh");
        options->session_id = arena_string(arena, option_text(L, session, "id"));
    }
    lua_settop(L, top);
    return links;
}

static int close_catalog(lua_State *L) {
    catalog_close(lua_touserdata(L, 1));
    return 0;
}

static Catalog *catalog_of(lua_State *L) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, CATALOG_KEY) != LUA_TNIL)
        return lua_touserdata(L, -1);
    Catalog *catalog = lua_newuserdatauv(L, sizeof *catalog, 0);
    catalog_open(catalog, real_host());
    lua_createtable(L, 0, 1);
    luaL_setfuncs(L, (luaL_Reg[]){{"__gc", close_catalog}, {0}}, 0);
    lua_setmetatable(L, -2);
    lua_setfield(L, LUA_REGISTRYINDEX, CATALOG_KEY);
    real_host_share_symbols();
    return catalog;
}

// Against the header that is built into plugrun, so that the two cannot differ.
static Error *compile(TestHost *workshop, const char *source, const char **library) {
    Ctx *ctx = plugrun_host_ctx(workshop);
    const char *compiler = plugrun_env_get(ctx, "CC"), *folder = workshop->plan.project;
    *library = path_resolve(&workshop->arena, folder, "plug.so");
    TRY(plugrun_fs_write_file(
        ctx, "plugrun.h", (plugrun_bytes){embedded_plugrun_h, strlen(embedded_plugrun_h)}, NULL));
    return plugrun_exec(ctx,
                        PLUGRUN_LIST(compiler ? compiler : "cc", "-shared", "-fPIC", "-g", "-I",
                                     folder, path_name(source), "-o", *library),
                        &(plugrun_process_options){.cwd = path_parent(&workshop->arena, source)},
                        NULL);
}

static Error *load_plug(Catalog *catalog, Arena *arena, const char *folder, const char *use,
                        const plugrun_plug **plug) {
    Bundle files = {.arena = arena, .disk = real_host()};
    TestHost *workshop = NULL;
    Error *error = NULL;
    if (text_ends(use, ".c")) {
        TRY(plugrun_real_host(&workshop));
        error = compile(workshop, path_resolve(arena, folder, use), &use);
    }
    if (!error)
        error = catalog->loader.load(&catalog->loader, use, folder, &files, plug);
    plugrun_host_free(workshop);
    return error ? error : plug_check(*plug);
}

const char *spec_folder(lua_State *L, Arena *arena) {
    char here[PATH_MAX];
    lua_Debug caller;
    bridge_check(L, error_system(getcwd(here, sizeof here) ? 0 : errno, "the current folder"));
    const char *folder =
        bridge_find_caller(L, "@", &caller) ? path_parent(arena, caller.source + 1) : ".";
    return path_resolve(arena, here, folder);
}

int chain_load_plug(lua_State *L) {
    const char *use = argument_text(L, 1, "the plug");
    Arena *arena = arena_push(L);
    const plugrun_plug *plug = NULL;
    bridge_check(L, load_plug(catalog_of(L), arena, spec_folder(L, arena), use, &plug));
    lua_createtable(L, 0, 1);
    lua_pushstring(L, plug->name);
    lua_setfield(L, -2, "name");
    plug_mark(L, plug);
    return 1;
}
