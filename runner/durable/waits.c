// The waits that are on record: sleeps, and waits for a signal.
#include "base/text.h"
#include "runner/durable/signals.h"
#include "runner/durable/step.h"
#include "runner/durable/waiting.h"

#include <inttypes.h>
#include <sys/param.h>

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
        TRY(signal_first(ctx, &scratch, name, false, &letter));
        if (letter.name && letter.time <= waiting->wait.due) {
            value_add(waiting->record, "payload",
                      value_copy(waiting->record->arena, letter.contents));
            signal_receive(ctx, name, &letter);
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
    TRY(text_check_name(name, "a signal's name"));
    TRY(open_wait(ctx, &scratch, timeout > 0 ? timeout : NEVER, &waiting));
    if (!value_get(waiting.record, "over")) {
        TRY(await_letter(ctx, name, &waiting));
        TRY(close_wait(ctx, &waiting));
    }
    *payload = value_copy(&ctx->results, value_get(waiting.record, "payload"));
    return NULL;
}
