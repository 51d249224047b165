// When to try again: the one rule for agents' turns, plugs and steps.
#pragma once

#include "base/duration.h"
#include "runner/schema.h"

typedef struct {
    int64_t attempts; // in all; 0 for the usual number
    Millis backoff;   // before the second, and twice as long each time after; 0 for the usual
} Retry;

extern const Schema retry_fields[];

Retry retry_of(const Value *setting); // which may be NULL

// How long to wait after `failures` attempts have failed, the last one so. NEVER if that was it.
Millis retry_delay(Retry retry, int64_t failures, const Error *error);
