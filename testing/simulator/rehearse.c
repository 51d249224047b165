#include "testing/simulator/rehearse.h"

#include "lua/plug.h"
#include "lua/values.h"
#include "testing/lua/testing.h"

#include <lualib.h>

typedef struct {
    Arena *arena;
    const Value *asked;
    const Origin *origin;
    const Plan *plan;
    const Value **result;
} Rehearsal;

static int rehearse_in_lua(lua_State *L) {
    const Rehearsal *rehearsal = lua_touserdata(L, 1);
    luaL_openlibs(L);
    luaL_requiref(L, "plugrun.testing", luaopen_plugrun_testing, false);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "plugrun.testing.rehearsal");
    lua_call(L, 1, 1);
    values_push(L, rehearsal->asked);
    lua_pushlightuserdata(L, (void *)rehearsal->origin);
    lua_newtable(L);
    EACH (link, &rehearsal->plan->links) {
        lua_newtable(L);
        plug_mark(L, link->plug);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    lua_call(L, 3, 1);
    bridge_check(L, values_take(L, -1, rehearsal->arena, rehearsal->result));
    return 0;
}

Error *rehearse(Arena *arena, const Value *asked, const Origin *origin, const Plan *plan,
                const Value **result) {
    lua_State *L = memory_required(luaL_newstate());
    lua_pushcfunction(L, rehearse_in_lua);
    lua_pushlightuserdata(L, &(Rehearsal){arena, asked, origin, plan, result});
    Error *error = bridge_pcall(L, 1);
    lua_close(L);
    return error;
}
