// A host in a spec: a plug's `ctx.host`, and the controls that only a test has.
#include "base/json.h"
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/ctx.h"
#include "lua/values.h"
#include "testing/lua/testing.h"

#include <string.h>

#define SHARE_TYPE "plugrun.host"

static const char share_key;

static plugrun_bytes take_bytes(lua_State *L, int index, Arena *arena) {
    size_t size = 0;
    const char *data = lua_tolstring(L, index, &size);
    if (!data)
        bridge_misuse(L, "a command's output must be a string, not a %s", luaL_typename(L, index));
    return (plugrun_bytes){arena_copy(arena, data, size), size};
}

static plugrun_answer take_answer(lua_State *L, int index, Arena *arena) {
    if (lua_isstring(L, index))
        return (plugrun_answer){.out = take_bytes(L, index, arena)};
    options_check(L, index,
                  PLUGRUN_LIST("stdout", "stderr", "code", "signal", "delay", "hang", "port"));
    return (plugrun_answer){
        .out = option_push(L, index, "stdout") ? take_bytes(L, -1, arena) : (plugrun_bytes){0},
        .err = option_push(L, index, "stderr") ? take_bytes(L, -1, arena) : (plugrun_bytes){0},
        .code = (int)option_integer(L, index, "code"),
        .signal = (int)option_integer(L, index, "signal"),
        .port = (int)option_integer(L, index, "port"),
        .delay = option_flag(L, index, "hang") ? PLUGRUN_HANG : option_duration(L, index, "delay"),
    };
}

static plugrun_bytes bytes_from(const char *text) {
    return (plugrun_bytes){text, strlen(text)};
}

static plugrun_answer take_response(lua_State *L, int index, Arena *arena) {
    if (lua_isstring(L, index))
        return take_answer(L, index, arena);
    options_check(L, index,
                  PLUGRUN_LIST("status", "headers", "body", "json", "delay", "hang", "refused"));
    const char *json = option_json(L, index, "json", arena);
    return (plugrun_answer){
        .out =
            option_push(L, index, "body") ? take_bytes(L, -1, arena) : bytes_from(json ? json : ""),
        .err = bytes_from(text_join(arena, option_headers(L, index, arena), "\n")),
        .code = (int)option_integer(L, index, "status"),
        .signal = option_flag(L, index, "refused"),
        .delay = option_flag(L, index, "hang") ? PLUGRUN_HANG : option_duration(L, index, "delay"),
    };
}

typedef struct {
    const Callback *script;
    const Value *call;
    plugrun_answer *answer;
} Asking;

static int ask_script(lua_State *L) {
    const Asking *asking = lua_touserdata(L, 1);
    binding_push_kept(L, asking->script);
    if (lua_isfunction(L, -1)) {
        values_push(L, asking->call);
        lua_call(L, 1, 1);
    }
    *asking->answer = (value_get(asking->call, "url") ? take_response : take_answer)(
        L, lua_gettop(L), &asking->script->ctx->arena);
    return 0;
}

static Error *run_script(TestHost *host, const Value *call, void *kept, plugrun_answer *answer) {
    const Callback *script = kept;
    bool guarded = guard_set(script->bridge->spare, false);
    Error *error =
        bridge_call(script->bridge, script->ctx, ask_script, &(Asking){script, call, answer});
    guard_set(script->bridge->spare, guarded);
    return error;
}

typedef struct {
    const Callback *mock;
    const Value *call, **answer;
} Mocking;

static int ask_mock(lua_State *L) {
    const Mocking *mocking = lua_touserdata(L, 1);
    binding_push_kept(L, mocking->mock);
    values_push(L, mocking->call);
    lua_call(L, 1, 1);
    *mocking->answer = values_check(L, -1, &mocking->mock->ctx->results, "its answer");
    return 0;
}

static Error *run_mock(TestHost *host, const Value *call, void *kept, const Value **answer) {
    const Callback *mock = kept;
    bool guarded = guard_set(mock->bridge->spare, false);
    Error *error = bridge_call(mock->bridge, mock->ctx, ask_mock, &(Mocking){mock, call, answer});
    guard_set(mock->bridge->spare, guarded);
    return error;
}

int host_set_mock(lua_State *L) {
    TestHost *host = host_check(L, 1);
    plugrun_host_mock(host, run_mock, binding_keep(L, &host->ctx, 2));
    return 0;
}

static TestHost *in_memory(lua_State *L, Ctx *ctx) {
    if (!test_host_of(ctx)->memory)
        bridge_misuse(L, "only a memory host has scripted commands");
    return test_host_of(ctx);
}

static int host_script(lua_State *L, Ctx *ctx) {
    const char *const *pattern = argument_words(L, 1, &ctx->results, "the command");
    lua_settop(L, 2);
    if (lua_isfunction(L, 2))
        plugrun_host_script(in_memory(L, ctx), pattern, run_script, binding_keep(L, ctx, 2));
    else
        plugrun_host_answer(in_memory(L, ctx), pattern, take_answer(L, 2, &ctx->results));
    return 0;
}

static int host_route(lua_State *L, Ctx *ctx) {
    const char *method = argument_text(L, 1, "the method"), *url = argument_text(L, 2, "the URL");
    lua_settop(L, 3);
    if (!lua_isfunction(L, 3))
        take_response(L, 3, &ctx->results); // so that a mistake is raised on this line
    plugrun_host_route(in_memory(L, ctx), method, url, run_script, binding_keep(L, ctx, 3));
    return 0;
}

static int host_requests(lua_State *L, Ctx *ctx) {
    values_push(L, plugrun_host_requests(in_memory(L, ctx)));
    return 1;
}

static int host_calls(lua_State *L, Ctx *ctx) {
    values_push(L, plugrun_host_calls(in_memory(L, ctx)));
    return 1;
}

static int host_running(lua_State *L, Ctx *ctx) {
    values_push(L, plugrun_host_running(in_memory(L, ctx)));
    return 1;
}

static int host_fail(lua_State *L, Ctx *ctx) {
    lua_settop(L, 2);
    options_check(L, 2, PLUGRUN_LIST("subject", "code", "after", "times"));
    plugrun_fault fault = {
        .call = argument_text(L, 1, "the call"),
        .subject = option_text(L, 2, "subject"),
        .code = option_text(L, 2, "code"),
        .after = (int)option_integer(L, 2, "after"),
        .times = (int)option_integer(L, 2, "times"),
    };
    bridge_check(L, plugrun_host_fail(test_host_of(ctx), fault));
    return 0;
}

static int host_set_env(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "a variable's name");
    plugrun_host_set_env(test_host_of(ctx), name,
                         lua_toboolean(L, 2) ? argument_text(L, 2, name) : NULL);
    return 0;
}

static int release_share(lua_State *L) {
    test_host_release(*(TestHost **)lua_touserdata(L, 1));
    return 0;
}

static int close_host(lua_State *L) {
    plugrun_host_free(test_host_share(*(TestHost **)lua_touserdata(L, lua_upvalueindex(1))));
    return 0;
}

// The share and the binding keep each other alive, so `memoryHost().fs` alone is enough.
void host_push(lua_State *L, TestHost *host) {
    static const Method controls[] = {{"script", host_script},   {"calls", host_calls},
                                      {"route", host_route},     {"requests", host_requests},
                                      {"running", host_running}, {"fail", host_fail},
                                      {"setEnv", host_set_env},  {0}};
    Ctx *ctx = &host->ctx;
    luaL_checkstack(L, 10, NULL);
    *(TestHost **)lua_newuserdatauv(L, sizeof host, 1) = host;
    int share = lua_gettop(L);
    if (luaL_newmetatable(L, SHARE_TYPE))
        luaL_setfuncs(L, (luaL_Reg[]){{"__gc", release_share}, {0}}, 0);
    lua_setmetatable(L, share);
    binding_open(L, ctx, false);
    lua_setiuservalue(L, share, 1);
    binding_push_notes(L, ctx);
    lua_pushvalue(L, share);
    lua_rawsetp(L, -2, &share_key);

    ctx_push_host(L, ctx);
    lua_getmetatable(L, -1);
    int table = lua_gettop(L) - 1, meta = table + 1;
    for (const Method *control = controls; control->name; control++) {
        binding_push_method(L, ctx, control, table);
        lua_setfield(L, table, control->name);
    }
    lua_pushstring(L, host->plan.project);
    lua_setfield(L, table, "project");
    lua_pushvalue(L, share);
    lua_pushcclosure(L, close_host, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, table, "close");
    lua_setfield(L, meta, "__close");
    lua_pushvalue(L, share);
    lua_rawsetp(L, meta, &share_key);
    lua_copy(L, table, share);
    lua_settop(L, share);
}

TestHost *host_check(lua_State *L, int index) {
    if (!lua_getmetatable(L, index) || lua_rawgetp(L, -1, &share_key) == LUA_TNIL)
        bridge_misuse(L, "`host` must come from testing.memoryHost() or testing.realHost()");
    TestHost *host = *(TestHost **)lua_touserdata(L, -1);
    lua_pop(L, 2);
    if (host->closed)
        bridge_misuse(L, "this host has been closed");
    return host;
}

plugrun_memory_options host_take_options(lua_State *L, int options) {
    return (plugrun_memory_options){(uint64_t)option_integer(L, options, "seed"),
                                    option_flag(L, options, "asRoot")};
}

static int set_up(lua_State *L, TestHost *host) {
    host_push(L, host);
    const Value *env = option_push(L, 1, "env") ? values_check(L, -1, &host->arena, "env") : NULL;
    EACH_MEMBER (variable, env)
        plugrun_host_set_env(host, variable->key ? variable->key : "",
                             json_plain(&host->arena, variable->value));
    lua_settop(L, 2);
    return 1;
}

int host_new_memory(lua_State *L) {
    lua_settop(L, 1);
    options_check(L, 1, PLUGRUN_LIST("env", "seed", "asRoot"));
    plugrun_memory_options options = host_take_options(L, 1);
    lua_settop(L, 1);
    return set_up(L, plugrun_memory_host(&options));
}

int host_new_real(lua_State *L) {
    TestHost *host = NULL;
    lua_settop(L, 1);
    options_check(L, 1, PLUGRUN_LIST("env"));
    bridge_check(L, plugrun_real_host(&host));
    return set_up(L, host);
}
