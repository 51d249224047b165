#include "runner/queue.h"

#include "runner/agent/turns.h"
#include "runner/view.h"

void queue_put_request(Journal *journal, const RunOptions *options, bool with_options) {
    Value *carried = value_object(&journal->arena);
    value_add(carried, "remove", options->remove ? value_boolean(true) : NULL);
    value_add(carried, "keep", options->keep ? value_boolean(true) : NULL);
    if (options->fingerprint)
        journal_put(journal, RECORD_REQUEST, "",
                    value_string(&journal->arena, options->fingerprint));
    if (with_options && value_count(carried))
        journal_put(journal, RECORD_REQUEST, "options", carried);
}

Error *queue_explain_clash(const Runner *runner, const char *id, Error *error) {
    SCOPED_ARENA(scratch);
    Session other;
    if (!error_is(error, E_SESSION_EXISTS) ||
        error_dropped(view_find(runner, &scratch, id, &other)) ||
        error_dropped(view_refresh(runner, &scratch, &other)) || other.status == STATUS_ENDED)
        return error;
    const char *verb = other.status == STATUS_RUNNING  ? "stop"
                       : other.status == STATUS_ENDING ? "teardown"
                                                       : "resume";
    return error_advise(error, "it is %s: `plugrun %s %s`, or choose another id",
                        status_names[other.status], verb, other.id);
}

Error *queue_session(const Runner *runner, Session *session, Bytes code, const Value *frozen,
                     const RunOptions *options, const Secrets *secrets) {
    session->runner = "";
    Journal journal = journal_of_outsider(runner->store, runner->host, session);
    journal.secrets = secrets;
    journal.pending.code = code;
    journal_move(&journal, MOVE_QUEUE);
    journal_event(&journal, "session.queued");
    journal_put(&journal, RECORD_PLAN, "", plan_seal(frozen, &journal.arena, secrets));
    queue_put_request(&journal, options, true);
    if (options->prompt)
        turns_add(&journal, NULL, options->prompt);
    Error *error = journal_commit(&journal);
    arena_free(&journal.arena);
    *session = error ? *session : journal.committed;
    return error;
}

Error *queue_choose_node(const Runner *runner, Arena *arena, bool fresh, Session *session) {
    const Value *view = NULL;
    Session last;
    session->nomad = ANY_NODE;
    TRY(runner->store->ops->find(runner->store, arena, session->id, &last));
    if (fresh || !last.nomad || !text_equal(last.project, session->project))
        return NULL;
    TRY(view_describe(runner, arena, &last, false, &view));
    if (value_get(view_workspace(view), "saved"))
        session->nomad = last.nomad;
    return NULL;
}

Error *queue_take_back(const Runner *runner, const Session *session) {
    Journal journal = journal_of_outsider(runner->store, runner->host, session);
    Sessions one = {&journal.session, 1};
    journal.is_fenced = true;
    journal_move(&journal, MOVE_TEARDOWN);
    journal_move(&journal, MOVE_END);
    Error *error = journal_commit(&journal);
    arena_free(&journal.arena);
    return error ? error : runner->store->ops->forget(runner->store, &one);
}
