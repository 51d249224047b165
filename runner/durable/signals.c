#include "runner/durable/signals.h"

#include "base/text.h"
#include "runner/durable/mail.h"
#include "runner/durable/step.h"
#include "runner/durable/waiting.h"
#include "runner/handlers.h"
#include "runner/hook.h"

#include <inttypes.h>
#include <sys/param.h>

static Error *check_name(const char *name) {
    return text_is_name(name)
               ? NULL
               : error_new(E_BAD_INPUT,
                           "a signal's name is 1 to 64 letters, digits, \"-\" and \"_\"");
}

Error *signal_send(const Runner *runner, const Session *session, const char *name,
                   const Value *payload, bool *woke) {
    TRY(check_name(name));
    TRY(error_context(payload ? check_storable(payload, LARGEST_PAYLOAD) : NULL, "the signal"));
    if (session->status == STATUS_ENDED)
        return error_new(E_WRONG_STATUS, "session %s has ended", session->id);
    Journal journal = journal_of_outsider(runner->store, runner->host, session);
    mail_add_signal(&journal, name, payload);
    return mail_send(runner, &journal, woke);
}

static Error *first_signal(Ctx *ctx, Arena *arena, const char *name, bool for_handler,
                           Letter *letter) {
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

static void receive(Ctx *ctx, const char *name, const Letter *letter) {
    Value *event = ctx_event(ctx, "signal.received");
    value_add_string(event, "signal", name);
    value_add_number(event, "number", (double)letter->number);
    mail_use_up(ctx->run, letter);
}

// A hook's third wait of a name is the same wait on every run.
typedef struct {
    Wait wait;
    const char *path;
    Value *record; // { scope, due, over, payload }
} Waiting;

static void save(Ctx *ctx, const Waiting *waiting) {
    Journal *journal = &ctx->run->journal;
    journal_put(journal, RECORD_WAIT, waiting->path, value_copy(&journal->arena, waiting->record));
}

static Error *open_wait(Ctx *ctx, Arena *arena, Millis timeout, Waiting *waiting) {
    Wait *wait = &waiting->wait;
    const char *scope = NULL;
    const Value *record = NULL;
    int64_t uses = 0;
    TRY(step_name(ctx, arena, wait->kind, &wait->name, &scope, &uses));
    waiting->path =
        arena_printf(arena, "%s/%s %s#%" PRId64, ctx->link->id, wait->kind, wait->name, uses);
    TRY(run_read(ctx->run, arena, RECORD_WAIT, waiting->path, &record));
    bool is_new = !text_equal(value_get_text(record, "scope"), scope);
    waiting->record = value_shallow_copy(arena, is_new ? NULL : record);
    if (is_new) {
        value_add_string(waiting->record, "scope", scope);
        if (timeout != NEVER)
            value_add_number(waiting->record, "due",
                             (double)(host_now(ctx->run->host) + MIN(timeout, LONGEST_DURATION)));
        save(ctx, waiting);
    }
    const Value *due = value_get(waiting->record, "due");
    wait->due = due ? value_integer(due) : NEVER;
    return NULL;
}

static Error *close_wait(Ctx *ctx, Waiting *waiting) {
    Value *event = ctx_event(ctx, "wait.finished");
    value_add_string(event, "kind", waiting->wait.kind);
    value_add_string(event, "name", waiting->wait.name);
    if (waiting->wait.box)
        value_add(event, "timedOut", value_boolean(!value_get(waiting->record, "payload")));
    value_add(waiting->record, "over", value_boolean(true));
    save(ctx, waiting);
    waiting_end(ctx, &waiting->wait);
    return run_commit_durably(ctx->run);
}

Error *plugrun_sleep(Ctx *ctx, const char *name, Millis duration, bool park) {
    SCOPED_ARENA(scratch);
    Waiting waiting = {{"sleep", name, .parks = park}};
    TRY(open_wait(ctx, &scratch, MIN(MAX(duration, 0), LONGEST_DURATION), &waiting));
    if (value_get(waiting.record, "over"))
        return NULL;
    while (host_now(ctx->run->host) < waiting.wait.due)
        TRY(waiting_go_on(ctx, &waiting.wait));
    return close_wait(ctx, &waiting);
}

// One that came after the deadline is too late for this wait, however late the run is.
static Error *await_letter(Ctx *ctx, const char *name, Waiting *waiting) {
    for (;;) {
        SCOPED_ARENA(scratch);
        Letter letter;
        TRY(first_signal(ctx, &scratch, name, false, &letter));
        if (letter.name && letter.time <= waiting->wait.due) {
            value_add(waiting->record, "payload",
                      value_copy(waiting->record->arena, letter.contents));
            receive(ctx, name, &letter);
            return NULL;
        }
        if (letter.name || host_now(ctx->run->host) >= waiting->wait.due)
            return NULL;
        TRY(waiting_go_on(ctx, &waiting->wait));
    }
}

Error *plugrun_await_signal(Ctx *ctx, const char *name, Millis timeout, bool park,
                            const Value **payload) {
    SCOPED_ARENA(scratch);
    Waiting waiting = {{"signal", name, mail_signal_box(&scratch, name), .parks = park}};
    TRY(check_name(name));
    TRY(open_wait(ctx, &scratch, timeout > 0 ? timeout : NEVER, &waiting));
    if (!value_get(waiting.record, "over")) {
        TRY(await_letter(ctx, name, &waiting));
        TRY(close_wait(ctx, &waiting));
    }
    *payload = value_copy(&ctx->results, value_get(waiting.record, "payload"));
    return NULL;
}

Error *plugrun_on_signal(Ctx *ctx, const char *name, plugrun_handler *handler, void *argument) {
    Run *run = ctx->run;
    TRY(check_name(name));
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
    receive(ctx, handler.signal, letter);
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
            TRY(first_signal(handler->ctx, &scratch, handler->signal, true, &letter));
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
