#include "runner/cluster/remote.h"

#include "runner/cluster/nomad_job.h"
#include "runner/cluster/order.h"
#include "runner/cluster/output_copy.h"
#include "runner/cluster/reach.h"
#include "runner/view.h"

#include <sys/param.h>

enum {
    FIRST_JOB_LOOK = 100,
    LONGEST_JOB_INTERVAL = 2000,
    NODE_PATIENCE = 3000, // for a server there to notice an order, where no job brings it
};

typedef struct {
    const Runner *runner;
    const Session *ordered; // as it was then
    RunKind kind;
    Outcome *outcome;
    Placed placed;
    int64_t seen;
    OutputLog log;
    Follower follower;
    Millis began, room_patience, next_job_look, unreachable_since;
    bool has_begun, has_told_of_room, has_asked_to_stop, has_finished;
    const Session *session; // as of the look that is under way
} Escort;

static Error *ask_to_stop(const Runner *runner, const Session *session) {
    Journal journal = journal_of_outsider(runner->store, runner->host, session);
    journal_put(&journal, RECORD_STOP, "", value_string(&journal.arena, session->runner));
    Error *error = journal_commit(&journal);
    arena_free(&journal.arena);
    runner->store->ops->ring(runner->store, session->key);
    return error;
}

// Only to the observer, since the journal is the run's.
static void tell(Escort *self, const char *level, const char *message) {
    SCOPED_ARENA(scratch);
    Observer *observer = self->runner->observer;
    Value *data = value_object(&scratch);
    value_add_string(data, "level", level);
    value_add_string(data, "message", message);
    observer->event(observer, self->session, &(Event){.type = "log", .data = data});
}

static Error *relay_output(Escort *self) {
    SCOPED_BUFFER(output);
    Observer *observer = self->runner->observer;
    bool cut = false;
    TRY(output_read_on(self->runner, self->session, &self->log, OUTPUT_ALL, &output, &cut));
    if (cut)
        tell(self, "warn",
             "some output came too fast to be passed on; `plugrun logs` on its node has more");
    if (output.size)
        observer->output(observer, STREAM_OUT, buffer_bytes(&output));
    return NULL;
}

static void note_end(Escort *self, const Value *end) {
    Outcome *outcome = self->outcome;
    Error *failure = error_of_value(value_get(end, "error"));
    const char *reason = value_get_text(value_get(end, "pause"), "reason");
    if (failure || text_equal(reason, "failed"))
        outcome->exit_status = exit_status_of(failure);
    else if (reason)
        outcome->exit_status = (int)value_integer(value_get(end, "exit"));
    outcome->failed |= error_dropped(failure);
}

static Error *relay_event(void *context, const Event *event) {
    Escort *self = context;
    Observer *observer = self->runner->observer;
    bool is_end = text_equal(event->type, "run.finished");
    self->seen = event->seq;
    self->has_finished = is_end || (self->has_finished && !text_equal(event->type, "run.started"));
    if (is_end && event->run > self->ordered->run) {
        TRY(relay_output(self));
        note_end(self, event->data);
    }
    observer->event(observer, self->session, event);
    return NULL;
}

// A node that has the session may only be restarting, so it is waited for like room.
static Error *look_at_job(Escort *self, Arena *arena, Millis waited) {
    JobProgress job = {JOB_COMING};
    Error *error = nomad_job_look(self->runner->host, arena, self->placed.job, &job);
    if (error && waited >= self->room_patience)
        return error;
    if (error_dropped(error) || job.state == JOB_COMING)
        return NULL;
    if (job.state == JOB_LACKS_A_NODE && self->ordered->node)
        job.reason = arena_printf(arena, "the node %s is down, draining or ineligible (%s)",
                                  self->ordered->node, job.reason);
    if (job.state == JOB_OVER)
        return error_new(E_NOMAD, "the job %s ended before the run began, %s", self->placed.job,
                         job.reason);
    if (waited >= self->room_patience || (job.state == JOB_LACKS_A_NODE && !self->ordered->node))
        return error_new(E_NOMAD, "Nomad cannot place the job: %s", job.reason);
    if (!self->has_told_of_room)
        tell(self, "info", arena_printf(arena, "waiting for Nomad to find room: %s", job.reason));
    self->has_told_of_room = true;
    return NULL;
}

static Error *await_beginning(Escort *self, Arena *arena, Millis *next_look) {
    Host *host = self->runner->host;
    Millis now = host_steady(host), waited = now - self->began;
    if (host->ops->interrupted(host))
        return error_new(E_INTERRUPTED, "interrupted before the run began");
    if (reach_node_is_lost(self->runner, self->session))
        return reach_unreachable_error(self->session);
    if (!self->placed.job && waited >= NODE_PATIENCE)
        return error_new(E_ELSEWHERE, "session %s is on the node %s", self->session->id,
                         self->session->node);
    if (now >= self->next_job_look) {
        TRY(self->placed.job && waited ? look_at_job(self, arena, waited) : NULL);
        self->next_job_look = now + MIN(FIRST_JOB_LOOK + waited / 2, LONGEST_JOB_INTERVAL);
    }
    *next_look = MIN(*next_look, self->next_job_look);
    return NULL;
}

static Error *keep_up(Escort *self, bool *is_over) {
    const Runner *runner = self->runner;
    const Session *session = self->session;
    TRY(runner->store->ops->events(runner->store, session->key, self->seen, relay_event, self));
    TRY(relay_output(self));
    self->outcome->status = session->status;
    self->outcome->goes_on = session->pid && runner->observer->has_left;
    *is_over = !session->pid || self->outcome->goes_on;
    if (!session->pid && !self->has_finished)
        return error_new(E_CRASHED, "session %s: its runner died", session->id);
    if (*is_over)
        return NULL;
    if (runner->host->ops->interrupted(runner->host) && !self->has_asked_to_stop) {
        self->has_asked_to_stop = true;
        TRY(ask_to_stop(runner, session));
    }
    return error_advise(reach_keep_hope(runner, session, &self->unreachable_since),
                        "its run may be going on there");
}

// Nothing is lost if the run has begun after all.
static Error *give_up(Escort *self, Error *why) {
    SCOPED_ARENA(scratch);
    Store *store = self->runner->store;
    Session now = {0};
    error_free(order_withdraw(self->runner, self->ordered, self->placed.id, &(bool){false}));
    error_free(store->ops->get(store, &scratch, self->ordered->key, &now));
    if (now.key && now.run != self->ordered->run) {
        error_free(why);
        return NULL;
    }
    if (self->kind != RUN_TEARDOWN)
        return self->ordered->run ? error_advise(why, "it is not resumed") : why;
    if (error_is(why, E_UNREACHABLE))
        return error_advise(why,
                            "its teardown is owed, and finishes when the node is back; `plugrun "
                            "abandon %s` gives it up",
                            self->ordered->id);
    return error_advise(why, "its teardown is owed, and finishes %s",
                        self->placed.job ? "when Nomad can run it, or it is tried again"
                                         : "at the next `plugrun gc` there");
}

// Any teardown will do for one, but a resume has its own prompt. The row is read after the order,
// which the run's beginning takes away.
static Error *check_is_ours(Escort *self, Arena *arena, Session *session) {
    Store *store = self->runner->store;
    Session next = *self->ordered;
    const Value *record = NULL;
    TRY(order_read(self->runner, arena, self->ordered, &record));
    TRY(store->ops->get(store, arena, next.key, session));
    self->has_begun = session->run != next.run++;
    TRY(self->has_begun ? view_last_run(self->runner, arena, &next, &record) : NULL);
    bool is_ours =
        self->kind == RUN_TEARDOWN
            ? order_is_for(record, RUN_TEARDOWN)
            : text_equal(value_get_text(record, self->has_begun ? "order" : "id"), self->placed.id);
    return is_ours ? NULL : order_overtaken(self->ordered);
}

static Error *look(Escort *self, Millis *next_look, bool *is_over) {
    SCOPED_ARENA(scratch);
    Session session = *self->ordered;
    self->session = &session;
    TRY(follower_look(&self->follower, &scratch, &session, next_look));
    TRY(self->has_begun ? NULL : check_is_ours(self, &scratch, &session));
    if (self->has_begun)
        return keep_up(self, is_over);
    Error *error = await_beginning(self, &scratch, next_look);
    *next_look = error ? 0 : *next_look;
    return error ? give_up(self, error) : NULL;
}

static Error *check_may_order(const Runner *runner, const Session *session, RunKind kind,
                              bool stops) {
    if (!runner->store->node || (!session->nomad && kind != RUN_TEARDOWN))
        return reach_check_here(runner, session);
    if (kind != RUN_TEARDOWN && reach_node_is_lost(runner, session))
        return reach_unreachable_error(session);
    if (session->pid && !(reach_is_unreachable(runner, session) && (stops || kind != RUN_TEARDOWN)))
        return error_new(E_SESSION_BUSY, "session %s is %s, on the node %s", session->id,
                         session->status == STATUS_ENDING ? "being torn down" : "running",
                         session->node);
    return NULL;
}

static Error *place(Escort *self, Arena *arena, const Value *given) {
    SCOPED_BUFFER(earlier);
    const Runner *runner = self->runner;
    const Value *settings = NULL;
    Value *order = value_object(arena);
    TRY(order_read_settings(runner, arena, self->ordered, &settings));
    TRY(output_read_on(runner, self->ordered, &self->log, 0, &earlier, &(bool){false}));
    value_add_string(order, "kind", run_kind_names[self->kind]);
    value_add(order, "id", value_get(given, "id"));
    value_add(order, "options", value_get(given, "options"));
    value_add(order, "served",
              runner->is_served ? value_boolean(true) : value_get(given, "served"));
    Error *error = order_place(runner, arena, self->ordered, order, &self->placed);
    self->room_patience = value_integer(value_get(settings, "wait"));
    self->began = host_steady(runner->host);
    self->seen = self->placed.seq - 1; // its event is told too
    return error && self->placed.seq ? give_up(self, error) : error;
}

Error *remote_conduct(const Runner *runner, const Session *session, RunKind kind,
                      const Value *order, Outcome *outcome) {
    SCOPED_ARENA(scratch);
    Escort self = {runner,
                   session,
                   kind,
                   outcome,
                   .follower = {runner},
                   .log = {runner->host, runner_log_folder(runner, &scratch, session), AGENT_LOG}};
    outcome->key = session->key;
    TRY(check_may_order(runner, session, kind,
                        value_true(value_get(value_get(order, "options"), "stop"))));
    Error *error = place(&self, &scratch, order);
    Millis next_look = 0;
    for (bool is_over = false; !error && !is_over;) {
        runner->host->ops->wait(runner->host, next_look);
        error = look(&self, &next_look, &is_over);
    }
    follower_close(&self.follower);
    return error;
}

Error *remote_settle(const Runner *runner, const Session *session) {
    SCOPED_ARENA(scratch);
    const Value *order = NULL;
    TRY(order_read(runner, &scratch, session, &order));
    return order_place(runner, &scratch, session, value_shallow_copy(&scratch, order),
                       &(Placed){0});
}

static Error *await_stop(const Runner *runner, const Session *seen, Follower *follower) {
    Host *host = runner->host;
    bool was_interrupted = host->ops->interrupted(host);
    for (Millis next_look = 0, unreachable_since = 0;; host->ops->wait(host, next_look)) {
        SCOPED_ARENA(scratch);
        Session session = *seen;
        TRY(follower_look(follower, &scratch, &session, &next_look));
        if (!session.pid || !text_equal(session.runner, seen->runner))
            return NULL;
        if (!was_interrupted && host->ops->interrupted(host))
            return error_new(E_INTERRUPTED, "session %s is still stopping", session.id);
        TRY(error_advise(reach_keep_hope(runner, &session, &unreachable_since),
                         "it stops when it is back"));
    }
}

Error *remote_stop(const Runner *runner, const Session *session) {
    Follower follower = {runner};
    TRY(runner->store->node ? ask_to_stop(runner, session) : reach_check_here(runner, session));
    Error *error = await_stop(runner, session, &follower);
    follower_close(&follower);
    return error;
}
