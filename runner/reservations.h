// Names, such as a port's, that only one session of a node may hold. They are released when it
// ends.
#pragma once

#include "runner/run.h"

// Adds the release of all that the session holds to the pending changes.
MUST_CHECK Error *reservations_release(Run *run);
