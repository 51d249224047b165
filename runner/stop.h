// Stopping a session from outside.
#pragma once

#include "runner/runner.h"

// Asks the live runner, if there is one, to unwind, and waits until it has let go. A run that
// waits for Nomad is taken back. Its children
// are stopped too, whether it was live or not.
MUST_CHECK Error *session_stop(const Runner *runner, const Session *session, bool *was_live);

// All are asked at once, so that they share one grace.
MUST_CHECK Error *sessions_stop(const Runner *runner, const Sessions *sessions);
