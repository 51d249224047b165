#include "testing/spec/specs.h"

#include "base/text.h"
#include "host/files.h"
#include "host/real.h"
#include "lua/values.h"
#include "testing/lua/testing.h"

#include <lualib.h>
#include <string.h>

extern const char embedded_show_lua[], embedded_assertions_lua[], embedded_reporters_lua[],
    embedded_runner_lua[];

const char *const spec_formats[] = {"text", "tap", "junit", "json", NULL};

static Error *search(Arena *arena, const char *folder, Strings *files) {
    Host *host = real_host();
    Strings names;
    TRY(files_list(host, arena, folder, &names));
    EACH (name, &names) {
        FileInfo info;
        const char *path =
            text_equal(folder, ".")
                ? *name
                : arena_printf(arena, "%s%s%s", folder, text_ends(folder, "/") ? "" : "/", *name);
        if (text_ends(*name, "_spec.lua"))
            PUSH(arena, files, path);
        else if (**name != '.' && !text_equal(*name, "node_modules") &&
                 host->ops->stat(host, path, false, &info) == 0 && info.kind == FILE_FOLDER)
            TRY(search(arena, path, files));
    }
    return NULL;
}

Error *specs_find(Arena *arena, const Strings *paths, Strings *files) {
    Host *host = real_host();
    EACH (path, paths) {
        FileInfo info;
        TRY(error_system(host->ops->stat(host, *path, true, &info), "%s", *path));
        if (info.kind == FILE_FOLDER)
            TRY(search(arena, *path, files));
        else
            PUSH(arena, files, *path);
    }
    return NULL;
}

// A C plug may take the process down, so all that is known is said before each test.
static int announce(lua_State *L) {
    fflush(stdout);
    real_host_name_test(luaL_checkstring(L, 1));
    lua_settop(L, 1);
    lua_replace(L, lua_upvalueindex(1)); // which keeps the string alive
    return 0;
}

static int run_in_lua(lua_State *L) {
    Arena *arena = arena_push(L);
    const SpecRun *run = lua_touserdata(L, 1);
    luaL_openlibs(L);
    luaL_requiref(L, "plugrun.testing", luaopen_plugrun_testing, false);
    preload_embedded(L, "plugrun.spec.show", embedded_show_lua);
    preload_embedded(L, "plugrun.spec.assertions", embedded_assertions_lua);
    preload_embedded(L, "plugrun.spec.reporters", embedded_reporters_lua);
    preload_embedded(L, "plugrun.spec.runner", embedded_runner_lua);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "plugrun.spec.runner");
    lua_call(L, 1, 1);
    Value *settings = value_object(arena);
    value_add(settings, "files", value_of_strings(arena, run->files.items));
    value_add_string(settings, "filter", run->filter);
    value_add_string(settings, "format", run->format);
    value_add(settings, "colour", value_boolean(run->colour));
    values_push(L, settings);
    lua_pushnil(L);
    lua_pushcclosure(L, announce, 1);
    lua_call(L, 2, 1);
    return 1;
}

Error *specs_run(const SpecRun *run, bool *passed) {
    lua_State *L = memory_required(luaL_newstate());
    lua_pushcfunction(L, run_in_lua);
    lua_pushlightuserdata(L, (void *)run);
    Error *error = bridge_pcall(L, 1);
    *passed = !error && lua_toboolean(L, -1);
    real_host_name_test(NULL);
    lua_close(L);
    return error;
}
