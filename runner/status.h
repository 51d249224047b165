// A session's status, and the only ways in which it may change.
#pragma once

#include <stdbool.h>

typedef enum {
    STATUS_NEW, // not in the store yet
    STATUS_QUEUED,
    STATUS_RUNNING,
    STATUS_PAUSED,
    STATUS_CRASHED,
    STATUS_ENDING,
    STATUS_ENDED,
    STATUS_COUNT,
} Status;

typedef enum { RUN_START, RUN_RESUME, RUN_TEARDOWN } RunKind;

typedef enum {
    MOVE_START = RUN_START,
    MOVE_RESUME = RUN_RESUME,
    MOVE_TEARDOWN = RUN_TEARDOWN,
    MOVE_QUEUE,
    MOVE_PAUSE,
    MOVE_OWE_TEARDOWN,
    MOVE_CRASH,
    MOVE_END,
    MOVE_COUNT,
} Move;

// Each ends with NULL.
extern const char *const status_names[], *const run_kind_names[], *const pause_reasons[];

Status status_after(Status status, Move move);
