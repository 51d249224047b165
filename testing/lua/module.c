#include "lua/module.h"

#include "base/text.h"
#include "testing/lua/testing.h"

#include <string.h>
#include <unistd.h>

static int load_beside(lua_State *L, const char *source, const char *stem) {
    const char *slash = strrchr(source, '/');
    const char *folder = lua_pushlstring(L, source, slash ? (size_t)(slash + 1 - source) : 0);
    for (int as_folder = 0; as_folder <= 1; as_folder++) {
        const char *path = lua_pushfstring(L, "%s%s%s.lua", folder, stem, as_folder ? "/init" : "");
        if (access(path, R_OK) != 0)
            continue;
        if (luaL_loadfilex(L, path, "t") != LUA_OK)
            lua_error(L);
        lua_insert(L, -2);
        return 2;
    }
    lua_pop(L, 3);
    return 0;
}

// A searcher for `require`: beside each file on the way from the spec, the nearest first.
static int search_beside(lua_State *L) {
    const char *stem = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    lua_Debug frame;
    int spec = 0;
    while (lua_getstack(L, spec, &frame) && lua_getinfo(L, "S", &frame) &&
           !text_ends(frame.source, "_spec.lua"))
        spec++;
    if (!lua_getstack(L, spec, &frame))
        return 0;
    for (int level = 0;
         level <= spec && lua_getstack(L, level, &frame) && lua_getinfo(L, "S", &frame); level++)
        if (*frame.source == '@' && load_beside(L, frame.source + 1, stem))
            return 2;
    lua_pushfstring(L, "no file '%s.lua' beside the spec", stem);
    return 1;
}

// Second in line, after the preloaded modules.
static void add_searcher(lua_State *L) {
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    lua_rawgeti(L, -1, 2);
    if (lua_tocfunction(L, -1) != search_beside) {
        for (lua_Integer i = (lua_Integer)lua_rawlen(L, -2); i >= 2; i--) {
            lua_rawgeti(L, -2, i);
            lua_rawseti(L, -3, i + 1);
        }
        lua_pushcfunction(L, search_beside);
        lua_rawseti(L, -3, 2);
    }
    lua_pop(L, 3);
}

int luaopen_plugrun(lua_State *L) {
    add_searcher(L);
    return module_open(L);
}

int luaopen_plugrun_testing(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"memoryHost", host_new_memory},    {"realHost", host_new_real},
        {"createPlugHarness", harness_new}, {"crashTest", crash_test},
        {"loadPlug", chain_load_plug},      {0},
    };
    // Now, or a search might find the project's config, which is plugrun.lua too.
    luaL_requiref(L, "plugrun", luaopen_plugrun, false);
    guard_open(L);
    luaL_newlib(L, functions);
    return 1;
}
