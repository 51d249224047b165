// Who has which task. The queue is in the store and the leases are only here, so after a restart
// the journal says which tasks are taken, and each of those gets a new lease.
#pragma once

#include "runner/runner.h"

// It is all in the id that a worker gets, so an answer needs nothing else to find its session.
typedef struct {
    int64_t session, attempt;
    char key[33];
} Ticket;

typedef struct {
    Ticket ticket;
    const char *name, *version, *runtime;
    Millis queued_at;    // since 1970
    Millis leased_until; // on the steady clock; NEVER once it is answered
    bool was_taken, has_succeeded;
} QueuedTask;

typedef struct {
    const Runner *runner;
    const char *project;
    Millis lease, opened_at;
    Arena arena;
    LIST(QueuedTask) tasks; // by key
} TaskQueue;

MUST_CHECK Error *ticket_parse(const char *id, Ticket *ticket);

MUST_CHECK Error *task_queue_refresh(TaskQueue *queue);

// `*delivery` is what the worker gets, or NULL if the task has left the queue.
MUST_CHECK Error *task_queue_take(TaskQueue *queue, QueuedTask *task, Arena *arena,
                                  const Value **delivery);
MUST_CHECK Error *task_queue_renew(TaskQueue *queue, const Ticket *ticket);
MUST_CHECK Error *task_queue_answer(TaskQueue *queue, const Ticket *ticket, const Value *result,
                                    const Value *error, bool *counted);
