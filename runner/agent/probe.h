// Finding out, before anything is made and with no prompt, whether a config's agents can start.
#pragma once

#include "runner/runner.h"

// For a plan from `plan_check`, and its children's. The runner needs no store.
MUST_CHECK Error *probe_agents(const Runner *runner, const Plan *plan);
