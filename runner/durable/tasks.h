// Steps that an outside worker does. The queue is the store's shared records of the kind "task", by
// key: { session, name, version, input, runtime, attempt, time }. Workers' word comes back as mail.
#pragma once

#include "runner/run.h"

// What a worker has to tell of one attempt: that it has taken it, or with a `result` or an `error`,
// how it ended. A result counts whichever attempt it is of, and only the first does.
typedef struct {
    const char *key;
    int64_t attempt;
    const Value *result, *error;
} TaskNews;

void tasks_add_news(Journal *journal, const TaskNews *news);

// Takes all the session's tasks off the queue.
MUST_CHECK Error *tasks_withdraw(Run *run);
