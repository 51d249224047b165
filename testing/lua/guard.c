#include "base/text.h"
#include "host/real.h"
#include "lua/globals.h"
#include "lua/module.h"
#include "testing/lua/testing.h"

// Whichever of the two sets of globals is not in use.
#define ASIDE_KEY "plugrun.testing.globals"

// busted's assertions, which a spec may use in a hook, load parts of themselves as they go.
static int require_in_hook(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    if (!text_equal(name, "plugrun") && !text_starts(name, "luassert."))
        module_refuse_late_require(L, name);
    lua_getfield(L, LUA_REGISTRYINDEX, ASIDE_KEY);
    lua_getfield(L, -1, "require");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

void guard_open(lua_State *L) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, ASIDE_KEY) == LUA_TNIL) {
        globals_push(L, real_host());
        lua_pushcfunction(L, require_in_hook);
        lua_setfield(L, -2, "require");
        lua_pushboolean(L, false);
        lua_setfield(L, -2, "guarded");
        lua_setfield(L, LUA_REGISTRYINDEX, ASIDE_KEY);
    }
    lua_pop(L, 1);
}

// A runner's thread begins guarded, and the test's own says otherwise before it starts one.
static _Thread_local bool unguarded_here;

static void restore_for_thread(void *L) {
    guard_set(L, !unguarded_here);
}

void guard_follow_threads(lua_State *L, MemoryHost *host) {
    guard_set(L, guard_set(L, false));
    host->on_turn = restore_for_thread;
    host->turn_context = bridge_of(L)->spare;
}

bool guard_set(lua_State *L, bool guarded) {
    static const char *const names[] = {"io", "os", "print", "require", "dofile", "loadfile"};
    int aside = lua_gettop(L) + 1, globals = aside + 1;
    lua_getfield(L, LUA_REGISTRYINDEX, ASIDE_KEY);
    lua_pushglobaltable(L);
    lua_getfield(L, aside, "guarded");
    bool before = lua_toboolean(L, -1);
    for (size_t i = 0; i < COUNT(names) && guarded != before; i++) {
        lua_getfield(L, aside, names[i]);
        lua_getfield(L, globals, names[i]);
        lua_setfield(L, aside, names[i]);
        lua_setfield(L, globals, names[i]);
    }
    unguarded_here = !guarded;
    lua_pushboolean(L, guarded);
    lua_setfield(L, aside, "guarded");
    lua_settop(L, aside - 1);
    return before;
}
