// Signals, and the waits that are on record: sleeps, and waits for a signal.
#pragma once

#include "runner/run.h"

// `*woke` says that the session was parked for it, and now has a runner.
MUST_CHECK Error *signal_send(const Runner *runner, const Session *session, const char *name,
                              const Value *payload, bool *woke);

// Calls handlers for the signals that wait, oldest first. Each is used up once its call has
// returned.
MUST_CHECK Error *signals_deliver(Run *run, bool *paused);
