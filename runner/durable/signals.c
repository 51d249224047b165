#include "runner/durable/signals.h"

#include "base/text.h"
#include "runner/durable/step.h"
#include "runner/durable/waiting.h"
#include "runner/handlers.h"
#include "runner/hook.h"

#include "base/json.h"

Error *signal_send(const Runner *runner, const Session *session, const char *name,
                   const Value *payload, bool *woke) {
    TRY(text_check_name(name, "a signal's name"));
    TRY(error_context(payload ? json_check_fits(payload, LARGEST_PAYLOAD) : NULL, "the signal"));
    if (session->status == STATUS_ENDED)
        return error_new(E_WRONG_STATUS, "session %s has ended", session->id);
    Journal journal = journal_of_outsider(runner->store, runner->host, session);
    mail_add_signal(&journal, name, payload);
    return mail_send(runner, &journal, woke);
}

Error *signal_first(Ctx *ctx, Arena *arena, const char *name, bool for_handler, Letter *letter) {
    Run *run = ctx->run;
    const char *box = mail_signal_box(arena, name);
    const Value *mock = NULL;
    Value *call = value_object(arena);
    TRY(mail_first(run->runner, arena, run->journal.session.key, box, letter));
    value_add(call, "forHandler", value_boolean(for_handler));
    TRY(letter->name ? NULL : step_mock(ctx, call, "signal", name, &mock));
    if (!mock)
        return NULL;
    mail_add_signal(&run->journal, name, value_get(mock, "returns"));
    TRY(run_commit(run));
    return mail_first(run->runner, arena, run->journal.session.key, box, letter);
}

void signal_receive(Ctx *ctx, const char *name, const Letter *letter) {
    Value *event = ctx_event(ctx, "signal.received");
    value_add_string(event, "signal", name);
    value_add_number(event, "number", (double)letter->number);
    mail_use_up(ctx->run, letter);
}

Error *plugrun_on_signal(Ctx *ctx, const char *name, plugrun_handler *handler, void *argument) {
    Run *run = ctx->run;
    TRY(text_check_name(name, "a signal's name"));
    if (run->kind == RUN_TEARDOWN || ctx->called_next)
        return error_new(E_MISUSE, "onSignal %s: it must come before next(), in onSession", name);
    EACH (other, &run->handlers)
        if (other->ctx && text_equal(other->signal, name))
            return error_new(E_MISUSE, "onSignal %s: %s handles that already", name,
                             other->ctx->title);
    PUSH(&run->arena, &run->handlers,
         (Handler){ctx, NULL, handler, argument, .signal = arena_string(&run->arena, name)});
    run->signals_seen = UINT64_MAX;
    return NULL;
}

// Each call has steps of its own, which it finds again if a crash makes it run twice.
static Error *handle(Handler handler, Arena *arena, const Letter *letter, bool *paused) {
    Ctx *ctx = handler.ctx;
    Durable outside = ctx->durable;
    Value *event = value_object(arena);
    value_add_string(event, "type", handler.signal);
    value_add(event, "payload", letter->contents);
    ctx->durable = (Durable){.signal = handler.signal, .signal_number = letter->number};
    bool returned = false;
    Error *error = handlers_call(handler, event, paused, &returned);
    step_free_names(ctx);
    ctx->durable = outside;
    bool continues = !error && ctx->run->leaving == LEAVING_TO_CONTINUE;
    if (!returned && !continues)
        return error;
    if (continues) // with the signal's end, or a crash would have it continue again
        step_begin_epoch(ctx->run);
    signal_receive(ctx, handler.signal, letter);
    return run_commit_durably(ctx->run);
}

Error *signals_deliver(Run *run, bool *paused) {
    if (run->signals_seen == run->control.rings)
        return NULL;
    run->signals_seen = run->control.rings;
    while (!*paused && !run_interruption(run)) {
        SCOPED_ARENA(scratch);
        Letter oldest = {0}, letter;
        Handler chosen = {0};
        EACH (handler, &run->handlers) {
            if (!handler->ctx || !handler->signal)
                continue;
            TRY(signal_first(handler->ctx, &scratch, handler->signal, true, &letter));
            if (letter.name && (!oldest.name || letter.number < oldest.number)) {
                oldest = letter;
                chosen = *handler;
            }
        }
        if (!chosen.ctx)
            break;
        TRY(handle(chosen, &scratch, &oldest, paused));
    }
    return NULL;
}
