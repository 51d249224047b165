#include "lua/module.h"

#include "base/text.h"
#include "testing/lua/testing.h"

#include <string.h>
#include <unistd.h>

// clang-format off
#define LUA_PARTS(X) \
    X("createRunner", create_runner) X("stubs", stub_agents) X("staging", staging) \
    X("mock", mocks) X("simulate", simulate) X("driver", driver) X("outcome", outcome) \
    X("expectations", expectations) X("fakeGit", fake_git) X("standIns", stand_ins) \
    X("rehearsal", rehearsal)
// clang-format on
#define DECLARE(name, file) extern const char embedded_##file##_lua[];
#define PRELOAD(name, file) preload_embedded(L, "plugrun.testing." name, embedded_##file##_lua);

LUA_PARTS(DECLARE)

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

static int open_stage(lua_State *L) {
    static const luaL_Reg functions[] = {{"memoryHost", host_new_memory},
                                         {"runner", runner_new},
                                         {"peers", peers_new},
                                         {"setMock", host_set_mock},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}

static int run_embedded(lua_State *L) {
    const char *source = lua_touserdata(L, lua_upvalueindex(1));
    if (luaL_loadbufferx(L, source, strlen(source), lua_pushfstring(L, "=%s", lua_tostring(L, 1)),
                         "t"))
        lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

void preload_embedded(lua_State *L, const char *name, const char *source) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushlightuserdata(L, (void *)source);
    lua_pushcclosure(L, run_embedded, 1);
    lua_setfield(L, -2, name);
    lua_pop(L, 1);
}

// The parts that are written in Lua are compiled only for a spec that uses them.
static int index_lazily(lua_State *L) {
    const char *name = lua_tostring(L, 2);
    if (text_index(PLUGRUN_LIST("createRunner", "stubs", "mock", "simulate"), name) < 0)
        return 0;

    lua_getglobal(L, "require");
    lua_pushfstring(L, "plugrun.testing.%s", name);
    lua_call(L, 1, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, 1, name);
    return 1;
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
    luaL_requiref(L, "plugrun.testing.stage", open_stage, false);
    LUA_PARTS(PRELOAD)
    luaL_newlib(L, functions);
    luaL_newlib(L, ((const luaL_Reg[]){{"__index", index_lazily}, {0}}));
    lua_setmetatable(L, -2);
    return 1;
}
