// Taking hold of a session, and setting its record straight if its last runner died.
#pragma once

#include "runner/run.h"

// On success the caller holds the session, and `*session` is its current row.
MUST_CHECK Error *recovery_take_over(const Runner *runner, Arena *arena, Session *session);

// For a run that is open but has not begun: ends what earlier runs left running, and adds a crash
// that nobody has noticed yet to the pending changes.
MUST_CHECK Error *recovery_prepare(Run *run);

// The same for a session that is to stay as it is. One on another node is left to that.
MUST_CHECK Error *recovery_settle(const Runner *runner, const Session *session);
