// Stopping and tearing down a session's children. Each teardown is a run, and so has a runner of
// its own.
#include "base/text.h"
#include "runner/children.h"
#include "runner/stop.h"
#include "runner/view.h"

// Stopping them takes a grace or two, which is no plug's own time.
static Error *stop_all(Run *run, const Sessions *sessions) {
    run->host->ops->watchdog(run->host, NULL, NEVER, NULL);
    run->stirred = true;
    return sessions_stop(run->runner, sessions);
}

void children_stop(Run *run) {
    SCOPED_ARENA(scratch);
    Sessions live = {0};
    if (!run->runner->launcher || run->kind == RUN_TEARDOWN)
        return;
    Error *error = children_sessions(run->runner, &scratch, &run->journal.session, &live);
    error = error ? error : stop_all(run, &live);
    if (error)
        run_warn(run, "a child may still be running: %s", error->message);
    error_free(error);
}

Error *children_stop_one(Run *run, Child *child) {
    SCOPED_ARENA(scratch);
    Sessions one = {0};
    Store *store = run->runner->store;
    Session session;
    TRY(store->ops->get(store, &scratch, child->session.key, &session));
    if (session.key)
        PUSH(&scratch, &one, session);
    child->is_under_way = false;
    child->next_look = 0;
    return stop_all(run, &one);
}

typedef struct {
    Run *run;
    const Session *child;
    Error *failure;
} Retelling;

// What a child's plugs say as it ends, such as where its work is saved, is for the parent's user.
static Error *retell(void *context, const Event *event) {
    Retelling *retelling = context;
    Run *run = retelling->run;
    if (event->run != retelling->child->run)
        return NULL;
    if (text_equal(event->type, "run.finished"))
        retelling->failure =
            error_first(retelling->failure, error_of_value(value_get(event->data, "error")));
    EACH_MEMBER (left, value_get(event->data, "leftovers"))
        PUSH(&run->arena, &run->leftovers,
             arena_printf(&run->arena, "%s: %s", retelling->child->id, value_text(left->value)));
    if (!text_equal(event->type, "log"))
        return NULL;
    Value *told = journal_event(&run->journal, "log");
    value_add_string(told, "child", retelling->child->id);
    EACH_MEMBER (field, event->data)
        value_add(told, field->key, value_copy(told->arena, field->value));
    return NULL;
}

static Error *await_runner(Run *run, Arena *arena, Session *session) {
    Follower follower = {run->runner};
    Error *error = NULL;
    for (Millis next_look = 0; !error; run_wait(run, next_look)) {
        SCOPED_ARENA(scratch);
        Session now = *session;
        error = follower_look(&follower, &scratch, &now, &next_look);
        if (error || !now.pid)
            break;
    }
    follower_close(&follower);
    Store *store = run->runner->store;
    return error ? error : store->ops->get(store, arena, session->key, session);
}

static Error *tear_down(Run *run, Arena *arena, Session *child) {
    Launcher *launcher = run->runner->launcher;
    Store *store = run->runner->store;
    RunOptions options = {.force = run->options.force,
                          .discard = run->options.discard,
                          .reload = run->options.reload};
    Retelling retelling = {run, child};
    TRY(await_runner(run, arena, child));
    if (child->status == STATUS_ENDED)
        return NULL;
    Event before;
    TRY(store->ops->last_event(store, child->key, &before));
    TRY(launcher->launch(launcher, child, RUN_TEARDOWN, &options));
    TRY(await_runner(run, arena, child));
    Error *error = store->ops->events(store, child->key, before.seq, retell, &retelling);
    error = error_first(retelling.failure, error);
    return error || child->status == STATUS_ENDED ? error : error_new(E_CRASHED, "its runner died");
}

Error *children_cancel(Run *run, Child *child) {
    SCOPED_ARENA(scratch);
    Session session = child->session;
    TRY(children_stop_one(run, child));
    TRY(session.key ? error_context(tear_down(run, &scratch, &session), "child %s", session.id)
                    : NULL);
    return run_commit(run);
}

Error *children_tear_down(Run *run) {
    SCOPED_ARENA(scratch);
    Sessions live = {0};
    Error *failure = NULL;
    if (!run->runner->launcher)
        return NULL;
    TRY(children_sessions(run->runner, &scratch, &run->journal.session, &live));
    TRY(live.count ? stop_all(run, &live) : NULL);
    EACH (child, &live) {
        const char *id = child->id;
        Error *error = error_context(tear_down(run, &scratch, child), "child %s", id);
        if (error && run->options.force && !error_is(error, E_UNSAVED_WORK)) {
            PUSH(&run->arena, &run->leftovers, arena_string(&run->arena, error->message));
            error_free(error);
        } else {
            failure = error_first(failure, error);
        }
    }
    return failure;
}
