// For the targets that are Lua files: each returns a function of the input, which must not raise.
#include "testing/lua/testing.h"
#include "tests/fuzz/fuzz.h"

#include <lauxlib.h>
#include <lualib.h>

static void check(lua_State *L, int status) {
    if (status != LUA_OK)
        fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
    REQUIRE(status == LUA_OK);
}

static void fuzz(Arena *arena, Bytes input) {
    static lua_State *L;
    if (!L) {
        luaL_openlibs(L = luaL_newstate());
        luaL_requiref(L, "plugrun.testing", luaopen_plugrun_testing, false);
        check(L, luaL_dofile(L, FUZZ_SCRIPT));
    }
    lua_pushvalue(L, -1);
    lua_pushlstring(L, input.data, input.size);
    check(L, lua_pcall(L, 1, 0, 0));
    lua_gc(L, LUA_GCCOLLECT); // a host is small to Lua, and large to malloc
}
