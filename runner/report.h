// What a session has to show once its agent has finished. It is stored, so that it can be given
// again, and goes when the agent has more to do.
#pragma once

#include "runner/run.h"

enum { LONGEST_REPORT = 1 << 20 };

MUST_CHECK Error *report_load(Run *run); // into `run->report`, which is NULL if there is none

// An answer that begins with BLOCKED_MARK is a reason, and not a result.
#define BLOCKED_MARK "BLOCKED:"
void report_finish(Run *run, const char *answer, bool blocked);
void report_drop(Run *run);

// Its result or else its text, and a line for each fact.
const char *report_text(Arena *arena, const Value *report);
