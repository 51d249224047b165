#include "runner/actions.h"

#include "base/text.h"
#include "runner/agent/turns.h"
#include "runner/cluster/reach.h"
#include "runner/view.h"

#include <stdlib.h>
#include <sys/param.h>

enum { RECEIPT_PATIENCE = 30000 };

const char *const action_names[] = {"steer",   "message", "interrupt", "release",
                                    "approve", "deny",    NULL};

Action action_of_record(const Member *record) {
    return (Action){(ActionKind)text_index(action_names, value_get_text(record->value, "action")),
                    value_get_text(record->value, "text"),
                    value_integer(value_get(record->value, "permission")),
                    strtoll(record->key, NULL, 10)};
}

void action_answer(Journal *journal, const Action *action, const char *refusal) {
    Value *receipt = journal_event(journal, refusal ? "action.rejected" : "action.applied");
    value_add_string(receipt, "action", action_names[action->kind]);
    value_add_number(receipt, "request", (double)action->number);
    value_add_string(receipt, "text", refusal ? NULL : action->text);
    value_add_string(receipt, "reason", refusal);
    journal_put(journal, RECORD_ACTION, record_name(&journal->arena, action->number), NULL);
}

typedef struct {
    const Runner *runner;
    Journal journal;
    Action action;
    Value *receipt;
} Asking;

static void note_number(void *asking, const Event *event) {
    if (text_equal(event->type, "action.requested"))
        ((Asking *)asking)->action.number = event->seq;
}

// The event has no text, since only the runner knows which secrets to mask.
static Error *request(Asking *asking) {
    Journal *journal = &asking->journal;
    const Action *action = &asking->action;
    Value *record = value_object(&journal->arena);
    value_add_string(record, "action", action_names[action->kind]);
    value_add_string(record, "text", action->text);
    value_add_number(record, "permission", (double)action->permission);
    value_add_string(journal_event(journal, "action.requested"), "action",
                     action_names[action->kind]);
    journal_put_numbered(journal, RECORD_ACTION, "", record);
    return journal_commit(journal);
}

static Error *find_receipt(void *context, const Event *event) {
    Asking *asking = context;
    bool is_rejection = text_equal(event->type, "action.rejected");
    if ((is_rejection || text_equal(event->type, "action.applied")) &&
        value_integer(value_get(event->data, "request")) == asking->action.number) {
        value_add_string(asking->receipt, "status", is_rejection ? "rejected" : "applied");
        value_add_string(asking->receipt, "reason", value_get_text(event->data, "reason"));
    }
    return NULL;
}

static Error *is_open(Asking *asking, bool *open) {
    SCOPED_ARENA(scratch);
    Store *store = asking->runner->store;
    const Value *record = NULL;
    TRY(store->ops->record(store, &scratch, asking->journal.session.key, RECORD_ACTION,
                           record_name(&scratch, asking->action.number), &record));
    *open = record;
    return NULL;
}

// What is said to the agent waits for its next run. The rest means nothing without a turn.
static const char *refusal_without_runner(Arena *arena, const Session *session, ActionKind kind) {
    bool waits = kind == ACTION_MESSAGE || kind == ACTION_RELEASE ||
                 (kind == ACTION_STEER && session->status != STATUS_PAUSED);
    if (waits && session->status < STATUS_ENDING)
        return NULL;
    return arena_printf(arena, "session %s is %s, so no turn is running", session->id,
                        status_names[session->status]);
}

// Under the session's claim, and fenced for other nodes' sake, so that a runner which begins now
// cannot answer it as well.
static Error *reject_if_open(Asking *asking, int64_t last_run, const char *refusal, bool *settled) {
    Store *store = asking->runner->store;
    Journal *journal = &asking->journal;
    bool open = false;
    TRY(store->ops->claim(store, &journal->session, settled));
    if (!*settled)
        return NULL;
    Error *error = is_open(asking, &open);
    journal->is_fenced = true;
    journal->committed.run = journal->session.run = last_run;
    if (!error && open)
        action_answer(journal, &asking->action, refusal);
    error = error_first(error, journal_commit(journal));
    store->ops->unclaim(store, &journal->session);
    if (!error_is(error, E_FENCED))
        return error;
    *settled = !error_dropped(error);
    return NULL;
}

static Error *look(Asking *asking, Follower *follower, Millis *next_look, bool *settled) {
    SCOPED_ARENA(scratch);
    Session session = asking->journal.session;
    bool open = false;
    TRY(follower_look(follower, &scratch, &session, next_look));
    TRY(is_open(asking, &open));
    const char *refusal = refusal_without_runner(&scratch, &session, asking->action.kind);
    *settled = !open || (session.pid ? reach_is_silent(asking->runner, &session) &&
                                           reach_node_is_lost(asking->runner, &session)
                                     : !refusal);
    return *settled || session.pid ? NULL : reject_if_open(asking, session.run, refusal, settled);
}

static Error *await_receipt(Asking *asking) {
    Host *host = asking->runner->host;
    Follower follower = {asking->runner};
    Millis give_up = host_steady(host) + RECEIPT_PATIENCE, next_look = 0;
    Error *error = NULL;
    for (bool settled = false;; host->ops->wait(host, MIN(next_look, give_up))) {
        error = look(asking, &follower, &next_look, &settled);
        if (error || settled || host_steady(host) >= give_up)
            break;
    }
    follower_close(&follower);
    return error;
}

static Error *refuse_or_await(Asking *asking, Arena *arena) {
    Store *store = asking->runner->store;
    const Value *plan = NULL;
    TRY(store->ops->record(store, arena, asking->journal.session.key, RECORD_PLAN, "", &plan));
    if (value_get(value_get(plan, "agent"), "protocol"))
        return await_receipt(asking);
    action_answer(
        &asking->journal, &asking->action,
        "its agent has no `protocol`, so plugrun cannot talk to it; try `plugrun attach`");
    return journal_commit(&asking->journal);
}

Error *action_perform(const Runner *runner, Arena *arena, const Session *session, Action action,
                      const Value **receipt) {

    Store *store = runner->store;
    Asking asking = {runner, .action = action, .receipt = value_object(arena)};
    asking.journal = journal_of_outsider(store, runner->host, session);
    asking.journal.listener = note_number;
    asking.journal.context = &asking;
    TRY(turns_check_prompt(action.text, true));
    Error *error = request(&asking);
    value_add_string(asking.receipt, "action", action_names[action.kind]);
    value_add_number(asking.receipt, "request", (double)asking.action.number);
    error = error ? error : refuse_or_await(&asking, arena);
    arena_free(&asking.journal.arena);
    TRY(error);
    TRY(store->ops->events(store, session->key, asking.action.number, find_receipt, &asking));
    if (!value_get(asking.receipt, "status"))
        value_add_string(asking.receipt, "status", "queued");
    *receipt = asking.receipt;
    return store->ops->sync(store);
}
