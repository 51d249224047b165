// The onion: each plug's hook, outermost first, with next() as a plain call to the rest.
#pragma once

#include "runner/run.h"

// Returns the failure that decided the run. On success, `run->pause` says how it paused.
MUST_CHECK Error *chain_run(Run *run);
