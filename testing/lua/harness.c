// testing.createPlugHarness
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/plug.h"
#include "lua/values.h"
#include "testing/lua/testing.h"

#define HARNESS_TYPE "plugrun.harness"

enum { SELF = 2, INSIDE = 3, RAISED = 4 }; // on the stack during a run, after its options

typedef struct {
    Harness *harness;
    bool is_single; // so its outputs and state are not grouped by id
} LuaHarness;

typedef struct {
    lua_State *L;
    Error *failure; // that the inside is to have
    bool raised;
} Inside;

// What the spec raises here is kept, and raised again once the chain has unwound.
static Error *run_inside(Harness *harness, void *argument) {
    Inside *inside = argument;
    lua_State *L = inside->L;
    if (lua_isnil(L, INSIDE))
        return error_copy(inside->failure);
    bool guarded = guard_set(L, false);
    lua_pushvalue(L, INSIDE);
    lua_pushvalue(L, SELF);
    if ((inside->raised = lua_pcall(L, 1, 0, 0) != LUA_OK))
        lua_replace(L, RAISED);
    guard_set(L, guarded);
    return inside->raised ? error_new(E_PLUG_ERROR, "the test failed inside")
                          : error_copy(inside->failure);
}

static Error take_failure(lua_State *L) {
    if (!option_push(L, 1, "fail"))
        return (Error){0};
    int given = lua_gettop(L);
    const char *code = option_text(L, given, "code");
    const char *message =
        lua_isstring(L, given) ? lua_tostring(L, given) : option_text(L, given, "message");
    Error failure = {(char *)(code ? code : E_PLUG_ERROR),
                     (char *)(message ? message : "the inside failed")};
    return *bridge_give_kind(L, given, &failure);
}

static Pause take_pause(lua_State *L) {
    if (!option_push(L, 1, "pause"))
        return (Pause){0};
    int given = lua_gettop(L);
    options_check(L, given, PLUGRUN_LIST("reason", "mayResume"));
    const char *reason = option_text(L, given, "reason");
    return (Pause){reason ? reason : "idle",
                   !option_push(L, given, "mayResume") || option_flag(L, given, "mayResume")};
}

static int run(lua_State *L) {
    Harness *harness = ((LuaHarness *)lua_touserdata(L, lua_upvalueindex(1)))->harness;
    bool teardown = lua_toboolean(L, lua_upvalueindex(2));
    if (lua_rawequal(L, 1, lua_upvalueindex(1)))
        bridge_misuse(L, "call %s with a dot, not a colon", teardown ? "teardown" : "session");
    lua_settop(L, 1);
    options_check(L, 1, PLUGRUN_LIST("inside", "fail", "events", teardown ? NULL : "pause"));
    lua_pushvalue(L, lua_upvalueindex(1));
    option_push(L, 1, "inside");
    lua_settop(L, RAISED);
    Error failure = take_failure(L);
    Inside inside = {L, failure.code ? &failure : NULL};
    plugrun_centre centre = {take_pause(L), option_json(L, 1, "events", &harness->arena),
                             run_inside, &inside};
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    bool guarded = guard_set(L, true);
    Error *error =
        (teardown ? plugrun_harness_teardown : plugrun_harness_session)(harness, &centre);
    guard_set(L, guarded);
    if (inside.raised) {
        error_free(error);
        lua_settop(L, RAISED);
        return lua_error(L);
    }
    bridge_check(L, error);
    values_push(L, plugrun_harness_get(harness, "pause"));
    return 1;
}

static int index_harness(lua_State *L) {
    static const char *const names[] = {"session", "teardown", "host",   "outputs", "state",
                                        "agent",   "logs",     "events", "pause",   NULL};
    enum { SESSION, TEARDOWN, HOST, OUTPUTS, STATE };
    const LuaHarness *self = lua_touserdata(L, 1);
    const char *name = argument_text(L, 2, "the key");
    int index = text_index(names, name);
    if (index < 0)
        bridge_misuse(L, "a harness has no \"%s\"%s", name,
                      text_suggest(&self->harness->arena, name, names));
    if (index <= TEARDOWN) {
        lua_pushvalue(L, 1);
        lua_pushboolean(L, index == TEARDOWN);
        lua_pushcclosure(L, run, 2);
    } else if (index > HOST) {
        const Value *part = plugrun_harness_get(self->harness, name);
        values_push(L, self->is_single && index <= STATE ? value_at(part, 0) : part);
    } else if (lua_getiuservalue(L, 1, 1) == LUA_TNIL) {
        host_push(L, test_host_share(self->harness->host));
        lua_pushvalue(L, -1);
        lua_setiuservalue(L, 1, 1);
    }
    return 1;
}

static int free_harness(lua_State *L) {
    plugrun_harness_free(((LuaHarness *)lua_touserdata(L, 1))->harness);
    return 0;
}

static void take_run(lua_State *L, plugrun_harness_options *options) {
    if (!option_push(L, 2, "run"))
        return;
    int given = lua_gettop(L);
    options_check(L, given, PLUGRUN_LIST("kind", "number", "recovered", "discard"));
    options->run_kind = option_text(L, given, "kind");
    options->run_number = option_integer(L, given, "number");
    options->recovered = option_flag(L, given, "recovered");
    options->discard = option_flag(L, given, "discard");
}

int harness_new(lua_State *L) {
    plugrun_harness_options options = {0};
    chain_settle_arguments(L);
    options_check(L, 2, PLUGRUN_LIST(CHAIN_OPTIONS, "host", "run"));
    const plugrun_link *chain = chain_take(L, &options);
    Arena *owner = lua_touserdata(L, -1);
    take_run(L, &options);
    LuaHarness *self = lua_newuserdatauv(L, sizeof *self, 1);
    *self = (LuaHarness){.is_single = plug_at(L, 1)};
    if (luaL_newmetatable(L, HARNESS_TYPE))
        luaL_setfuncs(L, (luaL_Reg[]){{"__index", index_harness}, {"__gc", free_harness}, {0}}, 0);
    lua_setmetatable(L, -2);
    if (option_push(L, 2, "host")) {
        options.host = host_check(L, -1);
        lua_setiuservalue(L, -2, 1);
    }
    Error *error = plugrun_harness_new(chain, &options, &self->harness);
    arena_free(owner);
    bridge_check(L, error);
    return 1;
}
