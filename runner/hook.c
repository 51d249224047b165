#include "runner/hook.h"

#include "base/path.h"
#include "base/text.h"
#include "runner/command.h"
#include "runner/durable/step.h"

#include <sys/param.h>

enum {

    // With no timeout in the config, this much work without a wait counts as an endless loop.
    RUNAWAY_EFFORT = 1000 * 1000 * 1000,
    // A plug that is only finishing a short computation is not interrupted in it.
    INTERRUPTIBLE_EFFORT = 5 * 1000 * 1000,
    WATCHDOG_MARGIN = 1500,
    MOST_UNSYNCED_FOLDERS = 100,
};

static Millis allowance(const Ctx *ctx) {
    return ctx->link->timeout ? ctx->link->timeout : DEFAULT_TIMEOUT;
}

static Millis deadline_of(const Ctx *ctx) {
    return ctx->resumed_at + allowance(ctx) - ctx->spent;
}

void hook_resume(Ctx *ctx) {
    Run *run = ctx->run;
    run->active = ctx;
    ctx->resumed_at = host_steady(run->host);
    Millis left = MAX(allowance(ctx) - ctx->spent, 0);
    run->host->ops->watchdog(run->host, ctx->title, left + 2 * run->plan->grace + WATCHDOG_MARGIN,
                             run->blame_file);
}

void hook_suspend(Ctx *ctx) {
    Run *run = ctx->run;
    Observer *observer = run->runner->observer;
    run->active = NULL;
    ctx->spent += host_steady(run->host) - ctx->resumed_at;
    run->host->ops->watchdog(run->host, NULL, NEVER, NULL);
    if (observer->progress)
        observer->progress(observer, NULL, 0);
}

void hook_resume_afresh(Ctx *ctx) {
    error_free(ctx->abort);
    ctx->abort = NULL;
    ctx->spent = ctx->effort = 0;
    hook_resume(ctx);
}

void hook_begin(Ctx *ctx, Run *run, Ctx *outer, const Link *link, Entry *entry,
                const Agent *agent) {
    const Session *session = &run->journal.session;

    *ctx = (Ctx){
        .run = run,
        .outer = outer,
        .link = link,
        .entry = entry,
        .agent = *agent,
        .unwinding = run->kind == RUN_TEARDOWN,
        .info = {.session_id = session->id,
                 .parent_id = run->parent.id,
                 .project = run->plan->project,
                 .plug_id = link->id,
                 .run_kind = run_kind_name(run),
                 .fresh = run->plan->fresh,
                 .run_number = session->run,
                 .recovered = run->recovered,
                 .discard = run->options.discard},
    };
    ctx->title = arena_printf(&ctx->arena, "plug %s", link->id);
    hook_resume(ctx);
}

static Error *find_abort(Ctx *ctx, bool waiting) {
    Run *run = ctx->run;
    if (host_steady(run->host) >= deadline_of(ctx))
        return error_new(E_TIMEOUT, "it ran past its timeout of %s%s",
                         duration_text(&ctx->arena, allowance(ctx)),
                         ctx->link->timeout ? "" : "; set its `timeout` in the config for longer");
    if (ctx->durable.step_deadline && host_steady(run->host) >= ctx->durable.step_deadline)
        return error_new(E_STEP_TIMEOUT, "the step %s ran past its timeout", ctx->durable.step);
    TRY(ctx->unwinding ? NULL : run_check_deadline(run));
    if (run->runner->most_effort && ctx->effort > run->runner->most_effort)
        return error_new(E_TIMEOUT, "it seems to loop for ever");
    if (!ctx->link->timeout && ctx->effort > RUNAWAY_EFFORT)
        return error_new(E_TIMEOUT, "it seems to loop for ever; if it only needs long, "
                                    "set its `timeout` in the config");
    if ((waiting || ctx->effort > INTERRUPTIBLE_EFFORT) && !ctx->unwinding && run_interruption(run))
        return error_new(E_INTERRUPTED, "the run was interrupted");
    return NULL;
}

static Error *check(Ctx *ctx, bool waiting) {
    if (!ctx->abort)
        ctx->abort = find_abort(ctx, waiting);
    return error_copy(ctx->abort);
}

Error *hook_check(Ctx *ctx, int64_t effort) {
    // A long computation still shows progress.
    bool overdue =
        (ctx->effort + effort) / INTERRUPTIBLE_EFFORT > ctx->effort / INTERRUPTIBLE_EFFORT;
    ctx->effort += effort;
    if (overdue)
        run_wait(ctx->run, host_steady(ctx->run->host));
    return check(ctx, false);
}

Error *hook_announce(Ctx *ctx, const char *name, const char *subject) {
    Observer *observer = ctx->run->runner->observer;
    TRY(hook_check(ctx, CALL_EFFORT));
    return observer->call ? observer->call(observer, ctx, name, subject) : NULL;
}

Error *hook_record(Ctx *ctx) {
    if (ctx->run->owes_sync)
        return run_commit_durably(ctx->run);
    return ctx->entry->changed || ctx->run->owes_commit ? run_commit(ctx->run) : NULL;
}

Error *hook_call(Ctx *ctx, const char *name, const char *subject) {
    TRY(hook_announce(ctx, name, subject));
    return hook_record(ctx);
}

Ctx *plugrun_called_from(Ctx *ctx, const char *file, int line) {
    ctx->file = file;
    ctx->line = line;
    return ctx;
}

Error *hook_wait(Ctx *ctx, Millis deadline) {
    TRY(check(ctx, true));
    TRY(ctx->run->journal.pending.events.count ? run_commit(ctx->run) : NULL);
    ctx->effort = 0;
    deadline = MIN(deadline, ctx->durable.step_deadline ? ctx->durable.step_deadline : NEVER);
    deadline =
        MIN(deadline, ctx->unwinding ? NEVER : run_steady_at(ctx->run, run_deadline(ctx->run)));
    run_wait(ctx->run, MIN(deadline, deadline_of(ctx)));
    return NULL;
}

Error *hook_check_long(Ctx *ctx) {
    TRY(check(ctx, true));
    if (run_interruption(ctx->run))
        ctx->abort = error_new(E_INTERRUPTED, "the run was interrupted");
    else
        ctx->abort = run_check_deadline(ctx->run);
    return error_copy(ctx->abort);
}

Error *hook_wait_long(Ctx *ctx, Millis deadline) {
    TRY(hook_check_long(ctx));
    deadline = MIN(deadline, ctx->durable.step_deadline ? ctx->durable.step_deadline : NEVER);
    TRY(run_commit(ctx->run));
    ctx->effort = 0;
    hook_suspend(ctx);
    run_wait(ctx->run, MIN(deadline, run_steady_at(ctx->run, run_deadline(ctx->run))));
    hook_resume(ctx);
    return NULL;
}

void hook_take_leave(Ctx *ctx, bool agent_is_done) {
    Run *run = ctx->run;
    if (!run->leaving && agent_is_done && run->agent_ran)
        run->reason_before_leaving = run->pause.reason;
    run->leaving = run->leaving ? run->leaving : ctx->leaving;
    run->pause = (Pause){"waiting", true};
    ctx->leaving = LEAVING_NOT;
}

void hook_settle(Ctx *ctx) {
    Run *run = ctx->run;
    if (run->kind != RUN_TEARDOWN && ctx->link->plug->on_teardown &&
        (run->unsynced || run->owes_sync || ctx->entry->changed))
        ctx->abort = error_first(ctx->abort, run_commit_durably(run));
}

Error *hook_misuse(Ctx *ctx, const char *message) {
    Error *error = error_new(E_MISUSE, "%s", message);
    ctx->misuse = error_first(ctx->misuse, error_copy(error));
    return error;
}

void plugrun_defer(Ctx *ctx, plugrun_callback *callback, void *argument) {
    PUSH(&ctx->arena, &ctx->deferred, (Deferred){callback, argument});
}

// A folder that has gone itself is its own parent's matter.
static void sync_removals(Ctx *ctx) {
    EACH (folder, &ctx->emptied)
        ctx->run->host->ops->sync(ctx->run->host, *folder);
    ctx->emptied = (Strings){0};
}

void hook_note_removal(Ctx *ctx, const char *path) {
    SCOPED_ARENA(scratch);
    const char *folder = path_parent(&scratch, path);
    if (ctx->run->kind != RUN_TEARDOWN || text_index(ctx->emptied.items, folder) >= 0)
        return;
    if (ctx->emptied.count == MOST_UNSYNCED_FOLDERS)
        sync_removals(ctx);
    PUSH(&ctx->arena, &ctx->emptied, arena_string(&ctx->arena, folder));
}

Error *hook_end(Ctx *ctx, Error *error) {
    if (!error)
        error = error_copy(ctx->abort);
    hook_suspend(ctx);
    ctx->unwinding = ctx->ended = true;
    while (ctx->deferred.count) {
        Deferred last = ctx->deferred.items[--ctx->deferred.count];
        hook_resume_afresh(ctx);
        Error *failure = last.call(ctx, last.argument);
        if (failure && error)
            plugrun_log(ctx, PLUGRUN_ERROR, "a deferred call failed as well: %s", failure->message);
        error = error_first(error, failure);
        hook_suspend(ctx);
    }
    EACH (handler, &ctx->run->handlers)
        if (handler->ctx == ctx)
            handler->ctx = NULL;
    error = error_first(error, commands_end(ctx));
    sync_removals(ctx);
    while (ctx->locks.count)
        plugrun_lock_release(ctx, ctx->locks.items[0]);
    return error;
}

void hook_free(Ctx *ctx) {
    step_free_names(ctx);
    error_free(ctx->abort);
    error_free(ctx->misuse);
    error_free(ctx->inner_failure);
    arena_free(&ctx->results);
    arena_free(&ctx->arena);
}

Millis hook_deadline_in(Ctx *ctx, Millis timeout) {
    return timeout > LONGEST_DURATION ? NEVER : host_steady(ctx->run->host) + timeout;
}
