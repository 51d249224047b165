// Giving up a session whose node will not come back. It ends with no hook run, its id and its
// reservations are free again, and a runner that it may still have is fenced off.
#pragma once

#include "runner/runner.h"

// Its children go with it. Adds a line to `left` for everything that stays on the node.
MUST_CHECK Error *session_abandon(const Runner *runner, const Session *session, Value *left);
