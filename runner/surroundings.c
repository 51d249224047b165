#include "runner/surroundings.h"

#include "base/text.h"
#include "host/files.h"

#include <inttypes.h>
#include <sys/param.h>

static const Value *mark_of(Ctx *ctx, const char *cwd) {
    Host *host = ctx->run->host;
    FileInfo info;
    if (text_equal(cwd, ctx->info.project) || host->ops->stat(host, cwd, false, &info) != 0)
        return NULL;
    Value *mark = value_array(&ctx->arena);
    value_push(mark, value_string(&ctx->arena,
                                  arena_printf(&ctx->arena, "%d:%" PRIu64, info.kind, info.inode)));
    value_push(mark, value_number(&ctx->arena, info.born_known ? (double)info.born : 0));
    return mark;
}

// The agent may have made its folder anew. One that is older than the last was only moved there.
void surroundings_update_mark(Ctx *ctx) {
    Entry *entry = ctx->entry;
    const char *cwd = value_text(entry->cwd);
    const Value *mark = entry->fresh_outputs && entry->cwd_mark ? mark_of(ctx, cwd) : NULL;
    if (mark && !value_equal(mark, entry->cwd_mark) && !files_is_link(ctx->run->host, cwd) &&
        value_integer(value_at(mark, 1)) >= value_integer(value_at(entry->cwd_mark, 1)))
        entry_set(entry, &ctx->run->arena, &entry->cwd_mark, mark);
}

const Value *surroundings_storable_env(Ctx *ctx) {
    if (!value_count(ctx->agent.lent))
        return ctx->agent.env;
    Value *env = value_object(&ctx->arena);
    EACH_MEMBER (variable, ctx->agent.env)
        value_add(env, variable->key,
                  value_get(ctx->agent.lent, variable->key) ? NULL : variable->value);
    return env;
}

void surroundings_record(Ctx *ctx) {
    Run *run = ctx->run;
    Entry *entry = ctx->entry;
    const Agent *agent = &ctx->agent;
    if (!entry->entered) {
        // Files are stamped by a clock that lags, so this errs towards "the plug made it".
        entry->since = MAX(run->began, run->host->ops->micros(run->host) - FILE_CLOCK_LAG);
        entry->entered = entry->changed = true;
    }
    entry_set(entry, &run->arena, &entry->cwd, value_string(&ctx->arena, agent->cwd));
    entry_set(entry, &run->arena, &entry->env, surroundings_storable_env(ctx));
    entry_set(entry, &run->arena, &entry->wrappers, agent->wrappers);
    entry_set(entry, &run->arena, &entry->cwd_mark, mark_of(ctx, agent->cwd));
}

// Never the project's folder instead, and never a link or another folder that took its place.
static void restore_cwd(Ctx *ctx) {
    Run *run = ctx->run;
    bool whole;
    const char *cwd =
        value_text(secrets_unseal(&run->secrets, &ctx->arena, ctx->entry->cwd, &whole));
    ctx->agent.cwd = cwd;
    if (cwd && whole && files_is_folder(run->host, cwd) &&
        (!ctx->entry->cwd_mark || value_equal(ctx->entry->cwd_mark, mark_of(ctx, cwd))))
        return;
    ctx->agent.cwd =
        arena_printf(&ctx->arena, "%s/empty",
                     runner_work_folder(run->runner, &ctx->arena, &run->journal.session));
    ctx->lost_cwd = cwd ? cwd : "its folder";
}

// A variable whose secret cannot be fetched again keeps what an outer plug has just set.
void surroundings_restore_env(Ctx *ctx, const Value *stored) {
    Value *env = value_shallow_copy(&ctx->arena, ctx->agent.env);
    EACH_MEMBER (variable, stored) {
        bool whole;
        const Value *value =
            secrets_unseal(&ctx->run->secrets, &ctx->arena, variable->value, &whole);
        if (whole)
            value_set(env, variable->key, value);
        else if (!value_get(env, variable->key) && value_names_a_secret(variable->value))
            ctx->missing_variable = variable->key;
    }
    ctx->agent.env = env;
    ctx->owns_env = false;
}

void surroundings_restore(Ctx *ctx) {
    bool whole;
    restore_cwd(ctx);
    surroundings_restore_env(ctx, ctx->entry->env);
    ctx->agent.wrappers =
        secrets_unseal(&ctx->run->secrets, &ctx->arena, ctx->entry->wrappers, &whole);
}
