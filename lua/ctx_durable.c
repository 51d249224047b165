#include "lua/ctx_durable.h"

#include "lua/arguments.h"
#include "lua/schemas.h"
#include "lua/values.h"

#define STEP_OPTIONS "retry", "timeout", "park"

enum { FUNCTION = 2, OPTIONS = 3 }; // on the stack, after the name

static plugrun_step_options take_step_options(lua_State *L) {
    plugrun_step_options options = {.timeout = option_duration(L, OPTIONS, "timeout"),
                                    .park = option_flag(L, OPTIONS, "park")};
    if (option_push(L, OPTIONS, "retry")) {
        int retry = lua_gettop(L);
        options_check(L, retry, PLUGRUN_LIST("attempts", "backoff"));
        options.attempts = option_integer(L, retry, "attempts");
        options.backoff = option_duration(L, retry, "backoff");
        if (option_push(L, retry, "attempts") && options.attempts < 1)
            bridge_misuse(L, "`attempts` must be at least 1");
    }
    return options;
}

typedef struct {
    const char *key;
    const Value *result;
} Arguments;

static int call_with_arguments(lua_State *L) {
    const Arguments *arguments = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_pushstring(L, arguments->key);
    values_push(L, arguments->result);
    lua_call(L, 2, 1);
    return 1;
}

// On success it leaves the function's result.
static Error *call_function(lua_State *L, const char *key, const Value *result) {
    lua_pushcfunction(L, call_with_arguments);
    lua_pushvalue(L, FUNCTION);
    lua_pushlightuserdata(L, &(Arguments){key, result});
    return bridge_pcall(L, 2);
}

// A result that is no data is one that cannot be stored, although the work has been done.
static Error *work(Ctx *ctx, const char *key, void *L, const Value **result) {
    TRY(call_function(L, key, NULL));
    Error *error = values_take(L, -1, &ctx->results, result);
    lua_pop((lua_State *)L, 1);
    ctx->abort = error_first(ctx->abort,
                             error_context(error, "the result of the step %s", ctx->durable.step));
    return error_copy(ctx->abort);
}

// Its message has the line on which the step itself failed.
static int push_result(lua_State *L, Error *error, const Value *result) {
    if (error)
        bridge_reraise(L, error);
    values_push(L, result);
    return 1;
}

int durable_step(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the step's name");
    const Value *result = NULL;
    luaL_checktype(L, FUNCTION, LUA_TFUNCTION);
    lua_settop(L, OPTIONS);
    options_check(L, OPTIONS, PLUGRUN_LIST(STEP_OPTIONS));
    plugrun_step_options options = take_step_options(L);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    Error *error = plugrun_step(ctx, name, work, L, &options, &result);
    bridge_check(L, error_is(error, E_MISUSE) ? error : NULL);
    return push_result(L, error, result);
}

static Error *compensate(Ctx *ctx, const char *key, const Value *result, void *L) {
    TRY(call_function(L, key, result));
    lua_pop((lua_State *)L, 1);
    return NULL;
}

int durable_undo(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the step's name");
    luaL_checktype(L, FUNCTION, LUA_TFUNCTION);
    return push_result(L, plugrun_undo(ctx, name, compensate, L), NULL);
}

int durable_forget(lua_State *L, Ctx *ctx) {
    bridge_check(L, plugrun_forget(ctx, argument_text(L, 1, "the step's name")));
    return 0;
}

int durable_continue(lua_State *L, Ctx *ctx) {
    bridge_raise(L, plugrun_continue_as_new(ctx));
}

int durable_sleep(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the sleep's name");
    lua_settop(L, OPTIONS);
    options_check(L, OPTIONS, PLUGRUN_LIST("park"));
    if (lua_isnil(L, 2))
        bridge_misuse(L,
                      "sleep takes a name and a duration, as in ctx.sleep(\"cool down\", \"5m\")");
    Millis duration = argument_duration(L, 2, "the duration");
    bridge_check(L, plugrun_sleep(ctx, name, duration, option_flag(L, OPTIONS, "park")));
    return 0;
}

int durable_await_signal(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the signal's name");
    const Value *payload = NULL;
    lua_settop(L, 2);
    options_check(L, 2, PLUGRUN_LIST("timeout", "park"));
    Millis timeout = option_duration(L, 2, "timeout");
    bridge_check(L, plugrun_await_signal(ctx, name, timeout, option_flag(L, 2, "park"), &payload));
    values_push(L, payload);
    return 1;
}

static const Schema *option_schema(lua_State *L, const char *name) {
    return option_push(L, OPTIONS, name) ? schemas_check(L, -1, name) : NULL;
}

int durable_task(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the task's name");
    const Value *result = NULL;
    lua_settop(L, OPTIONS);
    options_check(
        L, OPTIONS,
        PLUGRUN_LIST(STEP_OPTIONS, "id", "input", "output", "runtime", "version", "queueTimeout"));
    plugrun_task_options options = {
        .step = take_step_options(L),
        .id = option_text(L, OPTIONS, "id"),
        .input = option_schema(L, "input"),
        .output = option_schema(L, "output"),
        .version = option_text(L, OPTIONS, "version"),
        .runtime = option_text(L, OPTIONS, "runtime"),
        .queue_timeout = option_duration(L, OPTIONS, "queueTimeout"),
    };
    bridge_check(L, plugrun_task(ctx, name, values_check(L, 2, &ctx->results, "the task's input"),
                                 &options, &result));
    values_push(L, result);
    return 1;
}
