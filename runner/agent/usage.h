// What a session's agent has used up, over all its runs.
#pragma once

#include "runner/run.h"

typedef struct Usage {
    int64_t tokens;
    Millis time;
    Millis since; // when its clock was started; 0 while that is stopped
    bool has_run, is_held;
} Usage;

MUST_CHECK Error *usage_load(Run *run); // into `run->usage`

// Both add to the journal's pending changes.
void usage_set_clock(Run *run, bool running);
void usage_add_tokens(Run *run, int64_t tokens);
