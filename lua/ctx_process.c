// ctx.exec, ctx.host.process, and the handles that `spawn` gives.
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/binding.h"

#include <string.h>

#define COMMON_OPTIONS "cwd", "env", "input", "echo", "terminal", "finishes"

static const char *const *take_env(lua_State *L, Arena *arena) {
    Strings changes = {0};
    int table = lua_gettop(L);
    if (!lua_istable(L, table))
        bridge_misuse(L, "`env` must be a table of variables");
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        if (!*name || strchr(name, '='))
            bridge_misuse(L, "`env` must have variables' names as its keys");
        PUSH(arena, &changes,
             lua_toboolean(L, -1) ? arena_printf(arena, "%s=%s", name, argument_text(L, -1, name))
                                  : name);
    }
    strings_sort(&changes);
    return changes.items;
}

// The first choice is the default.
static int take_choice(lua_State *L, Arena *arena, const char *option, const char *const *choices) {
    const char *name = option_text(L, 2, option);
    int index = name ? text_index(choices, name) : 0;
    if (index < 0)
        bridge_misuse(L, "`%s` cannot be \"%s\"%s", option, name,
                      text_suggest(arena, name, choices));
    return index;
}

static plugrun_process_options take_options(lua_State *L, Arena *arena, const char *const *names) {
    lua_settop(L, 2);
    options_check(L, 2, names);
    plugrun_process_options options = {
        .cwd = option_text(L, 2, "cwd"),
        .env = option_push(L, 2, "env") ? take_env(L, arena) : NULL,
        .timeout = option_duration(L, 2, "timeout"),
        .echo = option_flag(L, 2, "echo"),
        .terminal = option_flag(L, 2, "terminal"),
        .finishes = option_flag(L, 2, "finishes"),
        .as_agent = option_flag(L, 2, "asAgent"),
        .lifetime = (plugrun_lifetime)take_choice(L, arena, "lifetime",
                                                  PLUGRUN_LIST("run", "session", "job")),
        .restart = (plugrun_restart)take_choice(L, arena, "restart",
                                                PLUGRUN_LIST("never", "on-failure", "always")),
        .name = option_text(L, 2, "name"),
    };
    if (option_push(L, 2, "input") &&
        !(options.input.data = lua_tolstring(L, -1, &options.input.size)))
        bridge_misuse(L, "`input` must be a string");
    return options;
}

static int push_result(lua_State *L, const plugrun_result *result) {
    lua_createtable(L, 0, 3);
    lua_pushinteger(L, result->signal ? result->signal : result->code);
    lua_setfield(L, -2, result->signal ? "signal" : "code");
    lua_pushlstring(L, result->out.data, result->out.size);
    lua_setfield(L, -2, "stdout");
    lua_pushlstring(L, result->err.data, result->err.size);
    lua_setfield(L, -2, "stderr");
    return 1;
}

static const char *const *command_at(lua_State *L, Ctx *ctx) {
    return argument_words(L, 1, &ctx->results, "the command");
}

int process_exec(lua_State *L, Ctx *ctx) {
    plugrun_process_options options =
        take_options(L, &ctx->results, PLUGRUN_LIST(COMMON_OPTIONS, "timeout"));
    plugrun_result result;
    bridge_check(L, plugrun_exec(ctx, command_at(L, ctx), &options, &result));
    return push_result(L, &result);
}

static int process_run(lua_State *L, Ctx *ctx) {
    plugrun_process_options options =
        take_options(L, &ctx->results, PLUGRUN_LIST(COMMON_OPTIONS, "timeout", "asAgent"));
    plugrun_result result;
    bridge_check(L, plugrun_process_run(ctx, command_at(L, ctx), &options, &result));
    return push_result(L, &result);
}

static int handle_wait(lua_State *L, Ctx *ctx) {
    plugrun_result result;
    lua_settop(L, 1);
    options_check(L, 1, PLUGRUN_LIST("timeout"));
    bridge_check(
        L, plugrun_process_wait(binding_subject(L), option_duration(L, 1, "timeout"), &result));
    return push_result(L, &result);
}

static int handle_stop(lua_State *L, Ctx *ctx) {
    bridge_check(L, plugrun_process_stop(binding_subject(L)));
    return 0;
}

static int handle_running(lua_State *L, Ctx *ctx) {
    lua_pushboolean(L, plugrun_process_running(binding_subject(L)));
    return 1;
}

static int handle_output(lua_State *L, Ctx *ctx) {
    plugrun_bytes output = plugrun_process_output(binding_subject(L));
    lua_pushlstring(L, output.data, output.size);
    return 1;
}

static int handle_restarts(lua_State *L, Ctx *ctx) {
    lua_pushinteger(L, plugrun_process_restarts(binding_subject(L)));
    return 1;
}

static int push_handle(lua_State *L, Ctx *ctx, plugrun_process *process) {
    static const Method methods[] = {{"wait", handle_wait},         {"stop", handle_stop},
                                     {"running", handle_running},   {"output", handle_output},
                                     {"restarts", handle_restarts}, {0}};
    if (!process)
        return 0;
    binding_push_object(L, ctx, methods, process);
    if (plugrun_process_pid(process)) {
        lua_pushinteger(L, plugrun_process_pid(process));
        lua_setfield(L, -2, "pid");
    }
    return 1;
}

static int process_spawn(lua_State *L, Ctx *ctx) {
    plugrun_process_options options = take_options(
        L, &ctx->results, PLUGRUN_LIST(COMMON_OPTIONS, "asAgent", "lifetime", "name", "restart"));
    plugrun_process *process = NULL;
    bridge_check(L, plugrun_process_spawn(ctx, command_at(L, ctx), &options, &process));
    return push_handle(L, ctx, process);
}

static int process_find(lua_State *L, Ctx *ctx) {
    plugrun_process *process = NULL;
    bridge_check(L, plugrun_process_find(ctx, argument_text(L, 1, "the name"), &process));
    return push_handle(L, ctx, process);
}

const Method process_methods[] = {
    {"run", process_run}, {"spawn", process_spawn}, {"find", process_find}, {0}};
