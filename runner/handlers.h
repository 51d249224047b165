// Plugs' event handlers and timers. They run one at a time, from the centre of the chain.
#pragma once

#include "runner/run.h"

// Commits, and calls the handlers of the events that wait and the timers that are due. `*paused`
// is set if one asked to pause.
MUST_CHECK Error *handlers_run(Run *run, bool *paused);
// `*returned` is false if it failed, parked or was interrupted.
MUST_CHECK Error *handlers_call(Handler handler, const Value *event, bool *paused, bool *returned);
Millis handlers_next_due(const Run *run); // 0 if an event waits
