#include "server/task_queue.h"

#include "base/text.h"
#include "runner/durable/mail.h"
#include "runner/durable/tasks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Error *no_task(void) {
    return error_new("NO_TASK", "there is no such task");
}

Error *ticket_parse(const char *id, Ticket *ticket) {
    char *rest = NULL;
    ticket->session = strtoll(id, &rest, 10);
    ticket->attempt = *rest == '.' ? strtoll(rest + 1, &rest, 10) : 0;
    if (*rest != '.' || ticket->attempt < 1 || strlen(rest + 1) != sizeof ticket->key - 1)
        return no_task();
    memcpy(ticket->key, rest + 1, sizeof ticket->key);
    return NULL;
}

static int compare_keys(const void *key, const void *task) {
    return strcmp(key, ((const QueuedTask *)task)->ticket.key);
}

static QueuedTask *find(const TaskQueue *queue, const char *key) {
    return queue->tasks.count ? bsearch(key, queue->tasks.items, queue->tasks.count,
                                        sizeof(QueuedTask), compare_keys)
                              : NULL;
}

static Error *recall_event(void *any, const Event *event) {
    QueuedTask *task = any;
    if (!text_starts(event->type, "task.") ||
        !text_equal(value_get_text(event->data, "key"), task->ticket.key))
        return NULL;
    bool is_answer = text_equal(event->type, "task.answered");
    bool is_this = value_integer(value_get(event->data, "attempt")) == task->ticket.attempt;
    task->was_taken |= is_this;
    bool was_refused =
        !is_this && event->time <= task->queued_at; // or there would be no new attempt
    task->has_succeeded |= is_answer && !value_get(event->data, "failed") && !was_refused;
    if (task->has_succeeded || (is_answer && is_this))
        task->leased_until = NEVER;
    return NULL;
}

static Error *recall(TaskQueue *queue, QueuedTask *task) {
    Store *store = queue->runner->store;
    TRY(store->ops->events(store, task->ticket.session, 0, recall_event, task));
    if (task->was_taken && !task->leased_until)
        task->leased_until = host_steady(queue->runner->host) + queue->lease;
    return NULL;
}

static Error *add_task(TaskQueue *fresh, const TaskQueue *old, const Member *record) {
    Arena *arena = &fresh->arena;
    const Value *entry = record->value;
    const QueuedTask *known = find(old, record->key);
    QueuedTask task = {
        {value_integer(value_get(entry, "session")), value_integer(value_get(entry, "attempt"))},
        arena_string(arena, value_get_text(entry, "name")),
        arena_string(arena, value_get_text(entry, "version")),
        arena_string(arena, value_get_text(entry, "runtime")),
        value_integer(value_get(entry, "time")),
    };
    snprintf(task.ticket.key, sizeof task.ticket.key, "%s", record->key);
    if (known && known->ticket.attempt == task.ticket.attempt) {
        task.leased_until = known->leased_until;
        task.was_taken = known->was_taken;
        task.has_succeeded = known->has_succeeded;
    } else if (task.queued_at <= fresh->opened_at || task.ticket.attempt > 1) {
        TRY(recall(fresh, &task));
    }
    PUSH(arena, &fresh->tasks, task);
    return NULL;
}

Error *task_queue_refresh(TaskQueue *queue) {
    SCOPED_ARENA(scratch);
    Store *store = queue->runner->store;
    TaskQueue fresh = {queue->runner, queue->project, queue->lease, queue->opened_at};
    const Value *records = NULL;
    Error *error = store->ops->records(store, &scratch, SHARED_RECORDS, RECORD_TASK, &records);
    EACH_MEMBER (record, records)
        error = error ? error : add_task(&fresh, queue, record);
    arena_free(error ? &fresh.arena : &queue->arena);
    if (!error)
        *queue = fresh;
    return error;
}

static Error *find_session(TaskQueue *queue, Arena *arena, const Ticket *ticket, Session *session) {
    TRY(queue->runner->store->ops->get(queue->runner->store, arena, ticket->session, session));
    return text_equal(session->project, queue->project) ? NULL : no_task();
}

static Error *tell(TaskQueue *queue, const Session *session, const TaskNews *news) {
    Journal journal = journal_of_outsider(queue->runner->store, queue->runner->host, session);
    tasks_add_news(&journal, news);
    return mail_send(queue->runner, &journal, &(bool){false});
}

static Error *read_entry(TaskQueue *queue, Arena *arena, const Ticket *ticket,
                         const Value **entry) {
    Store *store = queue->runner->store;
    TRY(store->ops->record(store, arena, SHARED_RECORDS, RECORD_TASK, ticket->key, entry));
    if (value_integer(value_get(*entry, "attempt")) != ticket->attempt ||
        value_integer(value_get(*entry, "session")) != ticket->session)
        *entry = NULL;
    return NULL;
}

Error *task_queue_take(TaskQueue *queue, QueuedTask *task, Arena *arena, const Value **delivery) {
    Store *store = queue->runner->store;
    const Ticket *ticket = &task->ticket;
    const Value *entry = NULL;
    Session session;
    *delivery = NULL;
    TRY(read_entry(queue, arena, ticket, &entry));
    if (entry)
        TRY(store->ops->get(store, arena, ticket->session, &session));
    if (!entry || !text_equal(session.project, queue->project)) {
        task->leased_until = NEVER;
        return NULL;
    }
    TRY(tell(queue, &session, &(TaskNews){ticket->key, ticket->attempt}));
    task->was_taken = true;
    task->leased_until = host_steady(queue->runner->host) + queue->lease;
    Value *told = value_object(arena);
    value_add_string(told, "id",
                     arena_printf(arena, "%" PRId64 ".%" PRId64 ".%s", ticket->session,
                                  ticket->attempt, ticket->key));
    value_add_string(told, "key", ticket->key);
    value_add_string(told, "name", task->name);
    value_add_string(told, "version", task->version);
    value_add(told, "input", value_get(entry, "input") ? value_get(entry, "input") : value_null());
    value_add_number(told, "attempt", (double)ticket->attempt);
    value_add_string(told, "session", session.id);
    value_add_number(told, "lease", (double)queue->lease);
    *delivery = told;
    return NULL;
}

// What is known of this attempt, from the queue if it is there, and else from the journal.
static Error *look_up(TaskQueue *queue, const Ticket *ticket, QueuedTask *spare,
                      QueuedTask **task) {
    *task = find(queue, ticket->key);
    if (!*task || (*task)->ticket.attempt != ticket->attempt ||
        (*task)->ticket.session != ticket->session) {
        SCOPED_ARENA(scratch);
        const Value *entry = NULL;
        TRY(read_entry(queue, &scratch, ticket, &entry));
        *(*task = spare) =
            (QueuedTask){*ticket, .queued_at = value_integer(value_get(entry, "time"))};
        TRY(recall(queue, spare));
    }
    return (*task)->was_taken ? NULL : no_task();
}

Error *task_queue_renew(TaskQueue *queue, const Ticket *ticket) {
    SCOPED_ARENA(scratch);
    const Value *entry = NULL;
    QueuedTask spare, *task = NULL;
    TRY(look_up(queue, ticket, &spare, &task));
    TRY(read_entry(queue, &scratch, ticket, &entry));
    if (!entry || task->leased_until == NEVER)
        return error_new("TASK_OVER", "this attempt is no longer waited for");
    task->leased_until = host_steady(queue->runner->host) + queue->lease;
    return NULL;
}

Error *task_queue_answer(TaskQueue *queue, const Ticket *ticket, const Value *result,
                         const Value *error, bool *counted) {
    SCOPED_ARENA(scratch);
    QueuedTask spare, *task = NULL, *current = find(queue, ticket->key);
    Session session;
    TRY(find_session(queue, &scratch, ticket, &session));
    TRY(look_up(queue, ticket, &spare, &task));
    *counted = session.status < STATUS_ENDED && !task->has_succeeded &&
               (result || task->leased_until != NEVER);
    if (!*counted)
        return NULL;
    TRY(tell(queue, &session, &(TaskNews){ticket->key, ticket->attempt, result, error}));
    task = result && current ? current : task;
    task->leased_until = NEVER;
    task->has_succeeded = result;
    return NULL;
}
