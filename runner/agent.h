// The centre of a start or resume run: the agent as a command.
#pragma once

#include "runner/run.h"

// Runs it until it exits, the run is interrupted, or a handler pauses or fails.
MUST_CHECK Error *agent_run(Run *run, const Agent *agent);
