#include "base/text.h"
#include "runner/durable/mail.h"
#include "runner/hook.h"
#include "server/api.h"

#include "base/json.h"
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_WORKERS = 1000, // past that, the one that was heard of longest ago has to register again
    MOST_POLLS = 200,
    LARGEST_REGISTRATION = 16 << 10,
    USUAL_LEASE = 30000,
    USUAL_POLL = 30,
    LONGEST_POLL = 300,
    LOOK_INTERVAL = 50,
    IDLE_SHARE = 20,
    ID_BYTES = 12,
    LONGEST_MESSAGE = 4000,
};

typedef struct Worker {
    Arena arena;
    const char *id;
    const Value *registration;
    TAILQ_ENTRY(Worker) among_all;
} Worker;

typedef struct Poll {
    Exchange *exchange;
    const Value *registration;
    Millis until;
    TAILQ_ENTRY(Poll) among_all;
} Poll;

void workers_open(Server *server) {
    Workers *self = &server->workers;
    TAILQ_INIT(&self->all);
    TAILQ_INIT(&self->polls);
    self->queue =
        (TaskQueue){&server->runner, server->plan->project,
                    server_setting(server, "lease", USUAL_LEASE), host_now(server->runner.host)};
}

static void forget_oldest(Workers *self) {
    Worker *worker = TAILQ_FIRST(&self->all);
    TAILQ_REMOVE(&self->all, worker, among_all);
    self->count--;
    arena_free(&worker->arena);
    free(worker);
}

static void answer(Workers *self, Poll *poll, const Value *delivery) {
    TAILQ_REMOVE(&self->polls, poll, among_all);
    if (delivery)
        http_answer_json(poll->exchange, 200, delivery);
    else
        http_answer(poll->exchange, 204, "text/plain", "");
}

void workers_close(Server *server) {
    Workers *self = &server->workers;
    while (!TAILQ_EMPTY(&self->polls))
        answer(self, TAILQ_FIRST(&self->polls), NULL);
    while (self->count)
        forget_oldest(self);
    arena_free(&self->queue.arena);
}

Error *workers_register(const Request *request) {
    Workers *self = &request->server->workers;
    Value *result = value_object(request->arena);
    TRY(error_context(json_check_fits(request->body, LARGEST_REGISTRATION), "the body"));
    if (self->count == MOST_WORKERS)
        forget_oldest(self);
    Worker *worker = memory_zeroed(sizeof *worker);
    worker->id = host_token(request->server->runner.host, &worker->arena, ID_BYTES);
    worker->registration = value_copy(&worker->arena, request->body);
    TAILQ_INSERT_TAIL(&self->all, worker, among_all);
    self->count++;
    value_add_string(result, "id", worker->id);
    http_answer_json(request->exchange, 200, result);
    return NULL;
}

Error *workers_poll(const Request *request) {
    Workers *self = &request->server->workers;
    Worker *worker = TAILQ_FIRST(&self->all);
    Poll *poll = NULL;
    int64_t seconds = USUAL_POLL, waiting = 0;
    TRY(api_number("seconds", http_query(request->exchange, "seconds"), 0, LONGEST_POLL, &seconds));
    while (worker && !text_equal(worker->id, request->subject))
        worker = TAILQ_NEXT(worker, among_all);
    if (!worker)
        return error_new("NO_WORKER", "this worker is not known, or no longer; register again");
    TAILQ_FOREACH (poll, &self->polls, among_all)
        if (++waiting >= MOST_POLLS)
            return error_new(E_BUSY, "%d workers are waiting already", MOST_POLLS);
    TAILQ_REMOVE(&self->all, worker, among_all);
    TAILQ_INSERT_TAIL(&self->all, worker, among_all);
    poll = NEW(request->arena, Poll);
    *poll = (Poll){request->exchange, value_copy(request->arena, worker->registration),
                   host_steady(request->server->runner.host) + seconds * SECOND};
    TAILQ_INSERT_TAIL(&self->polls, poll, among_all);
    self->next_look = 0;
    return NULL;
}

static Error *read_failure(const Request *request, const Value **failure) {
    const char *code = value_get_text(request->body, "code");
    TRY(code ? text_check_name(code, "body.code") : NULL);
    Error *error = error_new(
        code ? code : "TASK_FAILED", "%s",
        text_cut(request->arena, value_get_text(request->body, "message"), LONGEST_MESSAGE));
    error->kind =
        value_true(value_get(request->body, "retryable")) ? KIND_INFRASTRUCTURE : KIND_DEFECT;
    *failure = error_to_value(request->arena, error);
    error_free(error);
    return NULL;
}

Error *workers_report(const Request *request) {
    TaskQueue *queue = &request->server->workers.queue;
    Value *reply = value_object(request->arena);
    const Value *result = NULL, *failure = NULL;
    bool counted = true;
    Ticket ticket;
    TRY(ticket_parse(request->subject, &ticket));
    if (text_equal(request->verb, "fail"))
        TRY(read_failure(request, &failure));
    if (text_equal(request->verb, "complete")) {
        result =
            value_get(request->body, "result") ? value_get(request->body, "result") : value_null();
        TRY(error_context(json_check_fits(result, LARGEST_PAYLOAD), "body.result"));
    }
    TRY(result || failure ? task_queue_answer(queue, &ticket, result, failure, &counted)
                          : task_queue_renew(queue, &ticket));
    watchers_stir(request->server, ticket.session);
    value_add(reply, "counted", value_boolean(counted));
    http_answer_json(request->exchange, 200, reply);
    return NULL;
}

static bool can_do(const Value *registration, const QueuedTask *task) {
    if (task->runtime && !text_equal(task->runtime, value_get_text(registration, "runtime")))
        return false;
    EACH_MEMBER (kind, value_get(registration, "tasks")) {
        bool fits = !task->version;
        EACH_MEMBER (version, value_get(kind->value, "versions"))
            fits |= text_equal(value_text(version->value), task->version);
        if (fits && text_equal(value_get_text(kind->value, "name"), task->name))
            return true;
    }
    return false;
}

static Error *find_task(Workers *self, const Poll *poll, Millis now, const Value **delivery) {
    while (!*delivery) {
        QueuedTask *oldest = NULL;
        EACH (task, &self->queue.tasks)
            if (task->leased_until <= now && (!oldest || task->queued_at < oldest->queued_at) &&
                can_do(poll->registration, task))
                oldest = task;
        if (!oldest || http_client_has_gone(poll->exchange))
            return NULL;
        TRY(task_queue_take(&self->queue, oldest, &poll->exchange->arena, delivery));
    }
    self->deliveries++;
    return NULL;
}

// Runners do not tell of their tasks, so while a worker waits the queue is read again and again,
// the less often the longer it is.
Millis workers_turn(Server *server) {
    Workers *self = &server->workers;
    Host *host = server->runner.host;
    Millis now = host_steady(host);
    if (TAILQ_EMPTY(&self->polls) || now < self->next_look)
        return TAILQ_EMPTY(&self->polls) ? NEVER : self->next_look;
    if (now >= self->next_refresh) {
        server_failed(server, "the queue of tasks", task_queue_refresh(&self->queue));
        self->next_refresh = now + (host_steady(host) - now) * IDLE_SHARE;
    }
    for (Poll *poll = TAILQ_FIRST(&self->polls), *after; poll; poll = after) {
        const Value *delivery = NULL;
        after = TAILQ_NEXT(poll, among_all);
        server_failed(server, "the queue of tasks", find_task(self, poll, now, &delivery));
        if (delivery || now >= poll->until || http_client_has_gone(poll->exchange))
            answer(self, poll, delivery);
    }
    return self->next_look = now + LOOK_INTERVAL;
}
