#include "runner/durable/waiting.h"

#include "base/text.h"
#include "runner/durable/mail.h"
#include "runner/hook.h"
#include "runner/view.h"

#include <sys/param.h>

// A teardown has to finish, so it waits where it is.
static bool will_park(const Run *run, const Wait *wait) {
    return wait->parks && run->kind != RUN_TEARDOWN && !run->runner->never_parks;
}

Error *waiting_announce(Ctx *ctx, Wait *wait) {
    Run *run = ctx->run;
    bool parks = will_park(run, wait);
    if (wait->announced == wait->due)
        return NULL;
    Value *record = value_object(&run->journal.arena), *event = ctx_event(ctx, "wait.started");
    Millis wake_at = MIN(wait->due, run_deadline(run));
    value_add_string(event, "kind", wait->kind);
    value_add_string(event, "name", wait->name);
    value_add_string(event, "until",
                     wait->due == NEVER ? NULL : timestamp_text(event->arena, wait->due));
    value_add(record, "about", value_shallow_copy(record->arena, event));
    value_add(event, "parked", value_boolean(parks));
    value_add(record, "parked", value_boolean(parks));
    value_add_number(record, "run", (double)run->journal.session.run);
    value_add_string(record, "box", wait->box);
    if (wake_at != NEVER)
        value_add_number(record, "due", (double)wake_at);
    journal_put(&run->journal, RECORD_DURABLE, "waiting", record);
    wait->announced = wait->due;
    return run_commit_durably(run); // with its deadline
}

Error *waiting_leave(Ctx *ctx, Leaving how) {
    ctx->leaving = how;
    ctx->abort = error_first(ctx->abort, error_new(E_LEAVING, "the run pauses here"));
    return error_copy(ctx->abort);
}

Error *waiting_go_on(Ctx *ctx, Wait *wait) {
    Run *run = ctx->run;
    TRY(hook_check_long(ctx));
    TRY(waiting_announce(ctx, wait));
    if (will_park(run, wait))
        return waiting_leave(ctx, LEAVING_PARKED);
    if (wait->due == NEVER && !run->runner->launcher)
        return error_new(
            E_UNSCRIPTED,
            "it would wait for ever for the %s \"%s\"; give it with testing.mock, or --signal",
            wait->kind, wait->name);
    return hook_wait_long(ctx, run_steady_at(run, wait->due));
}

void waiting_end(Ctx *ctx, Wait *wait) {
    if (wait->announced)
        journal_put(&ctx->run->journal, RECORD_DURABLE, "waiting", NULL);
    wait->announced = 0;
}

// An outer plug may have made another pause of it.
static Error *read_current(const Runner *runner, Arena *arena, const Session *session,
                           const Value **record) {
    const Value *run = NULL;
    *record = NULL;
    if (!session->pid && session->status != STATUS_PAUSED)
        return NULL;
    TRY(runner->store->ops->record(runner->store, arena, session->key, RECORD_DURABLE, "waiting",
                                   record));
    if (value_integer(value_get(*record, "run")) != session->run)
        *record = NULL;
    if (!*record || session->pid)
        return NULL;
    TRY(view_last_run(runner, arena, session, &run));
    if (!value_true(value_get(*record, "parked")) ||
        !text_equal(value_get_text(value_get(run, "pause"), "reason"), "waiting"))
        *record = NULL;
    return NULL;
}

Error *waiting_describe(const Runner *runner, Arena *arena, const Session *session,
                        const Value **description) {
    TRY(read_current(runner, arena, session, description));
    *description = value_get(*description, "about");
    return NULL;
}

Error *waiting_parked_until(const Runner *runner, const Session *session, Millis *due) {
    SCOPED_ARENA(scratch);
    const Value *record = NULL;
    Letter letter = {0};
    TRY(session->pid ? NULL : read_current(runner, &scratch, session, &record));
    const char *box = value_get_text(record, "box");
    TRY(box ? mail_first(runner, &scratch, session->key, box, &letter) : NULL);

    *due = letter.name                ? 0
           : value_get(record, "due") ? value_integer(value_get(record, "due"))
                                      : NEVER;
    return NULL;
}
