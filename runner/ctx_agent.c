// A plug's say in how the agent, and the commands of plugs further in, will start.
#include "base/path.h"
#include "base/text.h"
#include "runner/hook.h"
#include "runner/inputs.h"

#include <string.h>

static Error *check_text(const char *what, const char *text) {
    if (text && !text_is_valid(bytes_of(text)))
        return error_new(E_BAD_INPUT, "%s is not valid UTF-8", what);
    return NULL;
}

const char *plugrun_agent_cwd(Ctx *ctx) {
    if (!ctx->chose_cwd)
        hook_settle(ctx);
    return ctx->agent.cwd;
}

Error *plugrun_agent_set_cwd(Ctx *ctx, const char *path) {
    if (!path || !*path)
        return error_new(E_BAD_INPUT, "agent.cwd must not be empty");
    TRY(check_text("agent.cwd", path));
    ctx->agent.cwd = path_resolve(&ctx->arena, ctx->info.project, path);
    ctx->chose_cwd = true;
    ctx->lost_cwd = NULL;
    return NULL;
}

const Value *plugrun_agent_env_changes(Ctx *ctx) {
    hook_settle(ctx);
    return ctx->agent.env ? ctx->agent.env : value_object(&ctx->results);
}

const char *plugrun_agent_env(Ctx *ctx, const char *name) {
    const Value *changed = value_get(plugrun_agent_env_changes(ctx), name);
    if (changed)
        return value_text(changed);
    return text_index(ctx->run->hidden.items, name) < 0 ? host_getenv(ctx->run->host, name) : NULL;
}

static Error *change_env(Ctx *ctx, const char *name, const char *value, bool lent) {
    if (!*name || strchr(name, '='))
        return error_new(E_BAD_INPUT, "\"%s\" cannot be the name of a variable", name);
    TRY(check_text("a variable's name", name));
    TRY(check_text(name, value));
    if (!ctx->owns_env) {
        ctx->agent.env = value_shallow_copy(&ctx->arena, ctx->agent.env);
        ctx->agent.lent = value_shallow_copy(&ctx->arena, ctx->agent.lent);
    }
    ctx->owns_env = true;
    value_set((Value *)ctx->agent.env, name, value_string(&ctx->arena, value));
    value_set((Value *)ctx->agent.lent, name, lent ? value_null() : NULL);
    return NULL;
}

Error *plugrun_agent_set_env(Ctx *ctx, const char *name, const char *value) {
    return change_env(ctx, name, value, false);
}

Error *plugrun_agent_lend_env(Ctx *ctx, const char *name, const char *value) {
    return change_env(ctx, name, value, true);
}

// Until the plugs that it refers to have run, the command shows as the config has it.
const char *const *plugrun_agent_command(Ctx *ctx) {
    Agent filled = ctx->agent;
    if (!error_dropped(inputs_fill_command(ctx->run, &filled)))
        ctx->agent = filled;
    return value_strings(&ctx->results, ctx->agent.command).items;
}

// A plug that adds to the command leaves its references to be filled at the centre.
Error *plugrun_agent_set_command(Ctx *ctx, const char *const *argv) {
    if (argv && !*argv)
        return error_new(E_BAD_INPUT, "agent.command must not be empty");
    plugrun_agent_command(ctx);
    ctx->agent.command = argv ? value_of_strings(&ctx->arena, argv) : NULL;
    return NULL;
}

Error *plugrun_agent_wrap(Ctx *ctx, const char *const *argv) {
    if (!argv || !*argv)
        return error_new(E_BAD_INPUT, "agent.wrap needs a command");
    Value *wrappers = value_array(&ctx->arena);
    EACH_MEMBER (word, ctx->agent.wrappers)
        value_push(wrappers, word->value);
    for (; *argv; argv++) {
        TRY(check_text("a wrapper", *argv));
        value_push(wrappers, value_string(&ctx->arena, *argv));
    }
    ctx->agent.wrappers = wrappers;
    return NULL;
}
