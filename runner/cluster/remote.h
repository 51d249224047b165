// Runs that this process asks for, and another conducts.
//
// It places an order, waits for the run to begin, and tells its observer what the run journals and
// prints, as if it were here. If the run cannot begin, because Nomad is away, has no place for the
// job, or the job fails, a start or a resume is withdrawn, and a teardown stays owed.
#pragma once

#include "runner/lifecycle.h"

// `order` has its `options`, and an `id` if it has been placed before. The session is as the store
// has it.
MUST_CHECK Error *remote_conduct(const Runner *runner, const Session *session, RunKind kind,
                                 const Value *order, Outcome *outcome);

// Has its node look whether its runner is still there.
MUST_CHECK Error *remote_settle(const Runner *runner, const Session *session);

// The request stays on record if the runner cannot be reached.
MUST_CHECK Error *remote_stop(const Runner *runner, const Session *session);
