// testing.crashTest
#include "lua/arguments.h"
#include "testing/lua/testing.h"

#include <string.h>

enum { OPTIONS = 2, TRIAL_HOST = 3, RELOADER = 4 }; // on the stack

extern const char embedded_reloader_lua[];

static void push_reloader(lua_State *L) {
    if (luaL_loadbuffer(L, embedded_reloader_lua, strlen(embedded_reloader_lua), "=reloader") !=
        LUA_OK)
        lua_error(L);
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
}

// A check fails by raising, or by returning false or nil. Returning nothing is fine.
static int call_option(lua_State *L) {
    if (!option_push(L, 1, lua_tostring(L, 2)))
        return 0;
    lua_pushvalue(L, 3);
    lua_call(L, 1, LUA_MULTRET);
    if (!lua_isnone(L, 4) && !lua_toboolean(L, 4) && strcmp(lua_tostring(L, 2), "prepare") != 0)
        bridge_reraise(L, error_new(E_PLUG_ERROR, "%s",
                                    lua_isstring(L, 5) ? lua_tostring(L, 5) : "it does not hold"));
    return 0;
}

static Error *ask(lua_State *L, const char *option) {
    bool guarded = guard_set(L, false);
    lua_pushcfunction(L, call_option);
    lua_pushvalue(L, OPTIONS);
    lua_pushstring(L, option);
    lua_pushvalue(L, TRIAL_HOST);
    Error *error = bridge_pcall(L, 3);
    lua_pop(L, !error);
    guard_set(L, guarded);
    return error;
}

static Error *prepare(TestHost *host, void *L) {

    host_push(L, test_host_share(host));
    lua_replace(L, TRIAL_HOST);
    return ask(L, "prepare");
}

static Error *reload(lua_State *L, bool afresh) {
    lua_pushvalue(L, RELOADER);
    lua_pushboolean(L, afresh);
    Error *error = bridge_pcall(L, 1);
    lua_pop(L, !error);
    return error;
}

static Error *restart(TestHost *host, void *L) {
    return reload(L, true);
}

static Error *check_ready(TestHost *host, void *L) {
    return ask(L, "ready");
}

static Error *check_invariant(TestHost *host, void *L) {
    return ask(L, "invariant");
}

static bool has_function(lua_State *L, const char *name) {
    bool given = option_push(L, OPTIONS, name);
    if (given && !lua_isfunction(L, -1))
        bridge_misuse(L, "`%s` must be a function(host), not a %s", name, luaL_typename(L, -1));
    return given;
}

int crash_test(lua_State *L) {
    chain_settle_arguments(L);
    lua_pushnil(L);
    push_reloader(L);
    options_check(L, OPTIONS,
                  PLUGRUN_LIST(CHAIN_OPTIONS, "prepare", "ready", "invariant", "waiver", "keeps",
                               "seed", "asRoot"));
    has_function(L, "prepare");
    plugrun_crash_options options = {
        .memory = host_take_options(L, OPTIONS),
        .prepare = prepare,
        .ready = has_function(L, "ready") ? check_ready : NULL,
        .invariant = has_function(L, "invariant") ? check_invariant : NULL,
        .waiver = option_text(L, OPTIONS, "waiver"),
        .restart = restart,
        .argument = L,
    };
    const plugrun_link *chain = chain_take(L, &options.harness);
    Arena *arena = lua_touserdata(L, -1);
    options.keeps = option_push(L, OPTIONS, "keeps") ? argument_words(L, -1, arena, "keeps") : NULL;
    size_t trials = 0;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    bool guarded = guard_set(L, true);
    Error *error = plugrun_crash_test(chain, &options, &trials);
    guard_set(L, guarded);
    bridge_check(L, error_first(error, reload(L, false)));
    lua_createtable(L, 0, 1);
    lua_pushinteger(L, (lua_Integer)trials);
    lua_setfield(L, -2, "trials");
    return 1;
}
