#include "runner/handlers.h"

#include "base/text.h"
#include "runner/durable/signals.h"
#include "runner/durable/step.h"
#include "runner/hook.h"

#include <sys/param.h>

// clang-format off
static const char *const heard[] = {
    "*", "log", "run.interrupted", "plug.entered", "plug.failed", "plug.skipped",
    "plug.retrying", "state.set", "state.deleted", "signal.received", "child.awaited", "step.forgotten",
    "agent.started", "agent.resumed", "agent.idle", "agent.finished", "agent.exited", "agent.retrying",
    "agent.text", "agent.tokens", "agent.rateLimit", "tool.started", "tool.finished",
    "permission.requested", "permission.decided", "action.applied", "action.rejected",
    "session.held", "session.released", "child.started", "child.finished",
    "step.started", "step.finished", "step.failed", "wait.started", "wait.finished", NULL};
// clang-format on

static void add_handler(Run *run, Handler handler) {
    EACH (spent, &run->handlers) {
        if (!spent->ctx && spent->due && handler.due) { // so that timers take no more room for ever
            *spent = handler;
            return;
        }
    }
    PUSH(&run->arena, &run->handlers, handler);
}

void plugrun_on(Ctx *ctx, const char *type, plugrun_handler *handler, void *argument) {
    if (text_index(heard, type) < 0)
        plugrun_log(ctx, PLUGRUN_WARN, "no event \"%s\" comes while the chain is open%s", type,
                    text_suggest(&ctx->results, type, heard));
    add_handler(ctx->run, (Handler){ctx, arena_string(&ctx->run->arena, type), handler, argument});
}

void plugrun_after(Ctx *ctx, Millis delay, plugrun_handler *handler, void *argument) {
    add_handler(ctx->run,
                (Handler){ctx, NULL, handler, argument, hook_deadline_in(ctx, MAX(delay, 1))});
}

Error *handlers_call(Handler handler, const Value *event, bool *paused, bool *returned) {
    Ctx *ctx = handler.ctx;
    Millis spent = ctx->spent;
    hook_resume_afresh(ctx);
    Error *error = handler.call(ctx, event, handler.argument);
    hook_suspend(ctx);
    error = error_first(error, ctx->abort);
    *paused |= ctx->paused;
    ctx->abort = NULL;
    ctx->paused = false;
    ctx->spent = spent;
    *returned = !error;
    if (ctx->leaving || (error_is(error, E_INTERRUPTED) && run_interruption(ctx->run))) {
        *paused |= ctx->leaving;
        if (ctx->leaving)
            hook_take_leave(ctx, false);
        error_free(error);
        return NULL;
    }
    if (error)
        step_forgive(ctx);
    return error_context(error, "%s, handling %s", ctx->title, value_get_text(event, "type"));
}

static Error *deliver_mail(Run *run, bool *paused) {
    EACH (event, &run->mail) {
        for (size_t i = 0; i < run->handlers.count; i++) {
            Handler handler = run->handlers.items[i];
            if (handler_wants(&handler, value_get_text(*event, "type")))
                TRY(handlers_call(handler, *event, paused, &(bool){false}));
        }
    }
    return NULL;
}

static Error *fire_timers(Run *run, bool *paused) {
    Millis now = host_steady(run->host);
    for (size_t i = 0; i < run->handlers.count; i++) {
        Handler timer = run->handlers.items[i];
        if (!timer.ctx || !timer.due || timer.due > now)
            continue;
        Value *event = value_object(&run->mailbox);
        value_add_string(event, "type", "timer");
        run->handlers.items[i].ctx = NULL;
        TRY(handlers_call(timer, event, paused, &(bool){false}));
    }
    return NULL;
}

Error *handlers_run(Run *run, bool *paused) {
    Error *error = run_commit(run);
    run->delivering = true;
    error = error ? error : deliver_mail(run, paused);
    error = error ? error : fire_timers(run, paused);
    error = error ? error : signals_deliver(run, paused);
    error = error_first(error, run_commit(run));
    run->delivering = false;
    run->mail = (__typeof__(run->mail)){0};
    arena_reset(&run->mailbox);
    return error;
}

Millis handlers_next_due(const Run *run) {
    Millis due = run->mail.count || run->signals_seen != run->control.rings ? 0 : NEVER;
    EACH (timer, &run->handlers)
        due = timer->ctx && timer->due ? MIN(due, timer->due) : due;
    return due;
}
