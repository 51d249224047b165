// ctx.agent: reading and assigning its fields go straight to the runner.
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/values.h"

#define COMMAND_NOTE "agent's command"

static const char *const fields[] = {"cwd", "env", "command", "wrap", "lendEnv", NULL};

static void set_variable(lua_State *L, Ctx *ctx, int name, int value) {
    if (lua_type(L, name) != LUA_TSTRING)
        bridge_misuse(L, "a variable's name must be a string");
    const char *text =
        lua_toboolean(L, value) ? argument_text(L, value, lua_tostring(L, name)) : NULL;
    bridge_check(L, plugrun_agent_set_env(ctx, argument_text(L, name, "a variable's name"), text));
}

static int env_index(lua_State *L, Ctx *ctx) {
    lua_pushstring(L, plugrun_agent_env(ctx, argument_text(L, 2, "a variable's name")));
    return 1;
}

static int env_assign(lua_State *L, Ctx *ctx) {
    set_variable(L, ctx, 2, 3);
    return 0;
}

// Over the variables that plugs have set.
static int env_pairs(lua_State *L, Ctx *ctx) {
    Value *set = value_object(&ctx->results);
    EACH_MEMBER (change, plugrun_agent_env_changes(ctx))
        value_add_string(set, change->key, value_text(change->value));
    values_push(L, set);
    return values_iterate(L);
}

static int wrap(lua_State *L, Ctx *ctx) {
    bridge_check(L, plugrun_agent_wrap(ctx, argument_words(L, 1, &ctx->results, "a wrapper")));
    return 0;
}

static int lend_env(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "a variable's name");
    bridge_check(L, plugrun_agent_lend_env(ctx, name, argument_text(L, 2, name)));
    return 0;
}

// The same table each time, so that table.insert on it takes effect.
static void push_command(lua_State *L, Ctx *ctx) {
    binding_push_notes(L, ctx);
    if (lua_getfield(L, -1, COMMAND_NOTE) != LUA_TNIL)
        return;
    const char *const *command = plugrun_agent_command(ctx);
    values_push(L, command ? value_of_strings(&ctx->results, command) : NULL);
    lua_pushvalue(L, -1);
    lua_setfield(L, -4, COMMAND_NOTE);
}

static void set_command(lua_State *L, Ctx *ctx, int index) {
    const char *const *command =
        lua_isnil(L, index) ? NULL : argument_words(L, index, &ctx->results, "agent.command");
    bridge_check(L, plugrun_agent_set_command(ctx, command));
}

void agent_hand_over(lua_State *L, Ctx *ctx) {
    binding_push_notes(L, ctx);
    if (lua_getfield(L, -1, COMMAND_NOTE) != LUA_TNIL)
        set_command(L, ctx, -1);
    lua_pop(L, 2);
}

static _Noreturn void refuse_field(lua_State *L, Ctx *ctx, const char *name) {
    bridge_misuse(L, "ctx.agent has no setting \"%s\"%s", name,
                  text_suggest(&ctx->results, name, fields));
}

static int agent_index(lua_State *L, Ctx *ctx) {
    static const Method env[] = {
        {"__index", env_index}, {"__newindex", env_assign}, {"__pairs", env_pairs}, {0}};
    static const Method wrap_method = {"wrap", wrap}, lend_method = {"lendEnv", lend_env};
    const char *name = argument_text(L, 2, "the key");
    if (text_equal(name, "cwd"))
        lua_pushstring(L, plugrun_agent_cwd(ctx));
    else if (text_equal(name, "env"))
        binding_push_proxy(L, ctx, env);
    else if (text_equal(name, "command"))
        push_command(L, ctx);
    else if (text_equal(name, "wrap"))
        binding_push_method(L, ctx, &wrap_method, 1);
    else if (text_equal(name, "lendEnv"))
        binding_push_method(L, ctx, &lend_method, 1);
    else
        refuse_field(L, ctx, name);
    return 1;
}

static int agent_assign(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 2, "the key");
    if (text_equal(name, "cwd")) {
        bridge_check(L, plugrun_agent_set_cwd(ctx, argument_text(L, 3, "agent.cwd")));
    } else if (text_equal(name, "command")) {
        set_command(L, ctx, 3);
        binding_push_notes(L, ctx);
        lua_pushvalue(L, 3);
        lua_setfield(L, -2, COMMAND_NOTE);
    } else if (text_equal(name, "env")) {
        bridge_misuse(L, "set variables one by one: ctx.agent.env.NAME = value");
    } else {
        refuse_field(L, ctx, name);
    }
    return 0;
}

const Method agent_metamethods[] = {{"__index", agent_index}, {"__newindex", agent_assign}, {0}};
