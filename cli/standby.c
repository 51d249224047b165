// A warm runner of `plugrun serve`: see server/pool.h. Each errand has its own memory and its own
// Lua state. If one may have left more than that behind, the process does no other.
#include "base/text.h"
#include "cli/cli.h"
#include "host/real.h"
#include "runner/actions.h"
#include "runner/agent/probe.h"
#include "runner/cluster/remote.h"
#include "runner/jobs.h"
#include "runner/json_lines.h"
#include "runner/lifecycle.h"
#include "runner/recovery.h"
#include "runner/stop.h"
#include "runner/view.h"

typedef struct {
    Observer observer;
    JsonLines server;
    const char *project;
    const Value *draft;
    // Of the errand:
    Cli cli;
    const Value *request, *result;
    int64_t key;
} Standby;

static void hear_event(Observer *observer, const Session *session, const Event *event) {
    SCOPED_ARENA(scratch);
    Standby *self = (Standby *)observer;
    if (!event->seq || !text_equal(event->type, "run.started"))
        return;
    Value *news = value_object(&scratch);
    value_add_number(news, "begun", (double)(self->key = session->key));
    json_lines_send(&self->server, news);
    observer->has_left = true;
}

static int ignore_output(Observer *observer, Stream stream, Bytes bytes) {
    return 0;
}

static bool flag(const Standby *self, const char *name) {
    return value_true(value_get(self->request, name));
}

static RunOptions options_of(Standby *self) {
    return (RunOptions){
        .remove = flag(self, "rm"),
        .keep = flag(self, "keep"),
        .stops = flag(self, "stop"),
        .force = flag(self, "force"),
        .discard = flag(self, "discard"),
        .reload = flag(self, "reload"),
        .skip = value_strings(&self->cli.arena, value_get(self->request, "skip")),
        .prompt = value_get_text(self->request, "prompt"),
        .fingerprint = value_get_text(self->request, "fingerprint"),
    };
}

// A run that was acknowledged when it began has nobody waiting for this, but the supervisor.
static Error *describe(Standby *self) {
    return cli_describe(&self->cli, self->key, true, &self->result);
}

static Error *find_session(Standby *self, Session *session) {
    Cli *cli = &self->cli;
    TRY(view_find_in(&cli->runner, &cli->arena, self->project, value_get_text(self->request, "id"),
                     session));
    self->key = session->key;
    return view_refresh(&cli->runner, &cli->arena, session);
}

// Sets `key` if the same request has made a session already.
static Error *find_repeat(Standby *self, const char *id) {
    Store *store = self->cli.runner.store;
    const Value *fingerprint = NULL;
    Session other;
    TRY(store->ops->find(store, &self->cli.arena, id, &other));
    if (!text_equal(other.project, self->project) ||
        (other.status == STATUS_ENDED && !flag(self, "onlyOnce")))
        return NULL;
    TRY(store->ops->record(store, &self->cli.arena, other.key, RECORD_REQUEST, "", &fingerprint));
    self->key = value_equal(fingerprint, value_get(self->request, "fingerprint")) ? other.key : 0;
    if (!self->key && flag(self, "idIsOfKey"))
        return error_new(E_SESSION_EXISTS,
                         "this Idempotency-Key has made the session %s, with another body", id);
    return NULL;
}

static Error *check_plan(Standby *self, Plan *plan) {
    Cli *cli = &self->cli;
    const Value *inputs = value_get(self->request, "inputs");
    Draft draft = plan_draft_of_value(self->draft, &cli->arena);
    TRY(inputs ? plan_add_inputs(&draft, &cli->arena, "body.inputs", inputs) : NULL);
    Problems problems = plan_check(plan, &cli->arena, cli->runner.host, cli->runner.loader, &draft);
    plan->fresh = flag(self, "fresh");
    TRY(error_recode(problems_error(&problems), E_BAD_CONFIG));
    return probe_agents(&cli->runner, plan);
}

static Error *start(Standby *self, const char *verb) {
    const char *id = value_get_text(self->request, "id");
    RunOptions options = options_of(self);
    Outcome outcome;
    Plan plan;
    TRY(id ? find_repeat(self, id) : NULL);
    if (self->key)
        return NULL;
    TRY(check_plan(self, &plan));
    options.only_queues = text_equal(verb, "queue");
    TRY(lifecycle_start(&self->cli.runner, &plan, id, &options, &outcome));
    self->key = outcome.key;
    return options.only_queues || outcome.goes_on ? NULL : describe(self);
}

static Error *run_again(Standby *self, const char *verb) {
    const Runner *runner = &self->cli.runner;
    RunOptions options = options_of(self);
    Session session;
    Outcome outcome = {0};
    TRY(find_session(self, &session));
    if (text_equal(verb, "stop") && session.status == STATUS_QUEUED)
        return error_new(
            E_WRONG_STATUS,
            "session %s is queued, and has no run to stop; a teardown takes it out of the queue",
            session.id);
    if (text_equal(verb, "stop"))
        TRY(session_stop(runner, &session, &(bool){false}));
    if (text_equal(verb, "resume"))
        TRY(lifecycle_resume(runner, &session, &options, &outcome));
    if (text_equal(verb, "teardown"))
        TRY(lifecycle_teardown(runner, &session, &options, false, &outcome));
    return outcome.goes_on ? NULL : describe(self);
}

static Error *act(Standby *self, const char *verb) {
    Action action = {(ActionKind)text_index(action_names, verb),
                     value_get_text(self->request, "text"),
                     value_integer(value_get(self->request, "request"))};
    Session session;
    TRY(find_session(self, &session));
    return action_perform(&self->cli.runner, &self->cli.arena, &session, action, &self->result);
}

static Error *do_chore(Standby *self, const char *verb) {
    const Runner *runner = &self->cli.runner;
    int64_t run = value_integer(value_get(self->request, "run"));
    Session session;
    self->key = value_integer(value_get(self->request, "key"));
    if (!text_equal(verb, "recover"))
        return lifecycle_continue(runner, self->key, run,
                                  text_equal(verb, "wake") ? RUN_RESUME : RUN_TEARDOWN,
                                  &(RunOptions){0});
    TRY(runner->store->ops->get(runner->store, &self->cli.arena, self->key, &session));
    TRY(view_refresh(runner, &self->cli.arena, &session));
    if (session.run != run)
        return NULL;
    if (!session_is_here(runner->store, &session))
        return remote_settle(runner, &session);
    return session.pid ? NULL : recovery_settle(runner, &session);
}

static Error *finish_jobs(Standby *self, const char *verb) {
    Strings jobs = jobs_list(&self->cli.runner, &self->cli.arena);
    Error *error = NULL;
    EACH (job, &jobs)
        error = error_first(error, job_finish(&self->cli.runner, *job));
    return error;
}

static Error *perform(Standby *self) {
    static const struct {
        const char *verb;
        Error *(*perform)(Standby *, const char *verb);
    } errands[] = {
        {"start", start},        {"queue", start},      {"resume", run_again},
        {"teardown", run_again}, {"stop", run_again},   {"wake", do_chore},
        {"finish", do_chore},    {"recover", do_chore}, {"jobs", finish_jobs},
    };
    const char *verb = value_get_text(self->request, "do");
    for (size_t i = 0; i < COUNT(errands); i++)
        if (text_equal(errands[i].verb, verb))
            return errands[i].perform(self, verb);
    return act(self, verb);
}

// NULL once the server has gone, or a signal has come.
static const Value *await_message(Standby *self, Arena *arena) {
    Host *host = self->server.host;
    const Value *message = NULL;
    while (!error_dropped(json_lines_take(&self->server, arena, &message)) && !message &&
           !json_lines_are_over(&self->server) && !host->ops->interrupted(host))
        host->ops->wait(host, NEVER);
    return message;
}

static void report(Standby *self, Error *error, bool retires) {
    Host *host = self->server.host;
    Value *news = value_object(&self->cli.arena);
    value_add(news, "done", value_boolean(true));
    value_add_number(news, "key", (double)self->key);
    value_add(news, "result", self->result);
    value_add(news, "error", error ? error_to_value(news->arena, error) : NULL);
    value_add(news, "retires", retires ? value_boolean(true) : NULL);
    error_free(error);
    json_lines_send(&self->server, news);
    while (self->server.channel->unsent)
        host->ops->wait(host, NEVER);
}

static bool do_next_errand(Standby *self, const Cli *lasting) {
    Cli *cli = &self->cli;
    *cli = (Cli){.runner = lasting->runner};
    cli->runner.loader = &cli->catalog.loader;
    catalog_open(&cli->catalog, cli->runner.host);
    cli->catalog.home = cli->runner.home;
    self->result = NULL;
    self->observer.has_left = false;
    self->key = 0;
    bool goes_on = (self->request = await_message(self, &cli->arena));
    if (goes_on) {
        Error *error = perform(self);
        report(self, error, !(goes_on = real_host_begin_afresh()));
    }
    catalog_close(&cli->catalog);
    arena_free(&cli->arena);
    return goes_on;
}

static Error *stand_by(Cli *cli) {
    Standby self = {{hear_event, ignore_output},
                    {cli->runner.host, real_host_take_launcher(), true}};
    cli->runner.detached = cli->runner.is_served = true;
    cli->runner.observer = &self.observer;
    Error *error = cli_prepare_run(cli);
    error = error ? error : cli_open_store(cli);
    error = error ? error : cli->runner.store->ops->keep_open(cli->runner.store);
    real_host_catch_signals();
    self.draft = error ? NULL : await_message(&self, &cli->arena);
    self.project = value_get_text(self.draft, "project");
    while (self.project && do_next_errand(&self, cli))
        continue;
    cli->runner.host->ops->hang_up(cli->runner.host, self.server.channel);
    json_lines_free(&self.server);
    return error;
}

const CliCommand standby_command = {
    .name = "standby",
    .usage = "",
    .summary = "Wait for errands; `plugrun serve` starts this by itself",
    .is_hidden = true,
    .run = stand_by,
};
