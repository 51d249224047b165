// Start, resume, teardown and stop: whole runs, from taking hold of the session to letting go.
//
// An Error from these means that a run could not begin, or that its end could not be recorded.
// A run that began and failed is in the journal, was told to the observer, and shows in `Outcome`.
#pragma once

#include "runner/run.h"

typedef struct {
    Status status;
    bool failed;
    int exit_status;
} Outcome;

// With no `id`, it makes one up.
MUST_CHECK Error *lifecycle_start(const Runner *runner, const Plan *plan, const char *id,
                                  const RunOptions *options, Outcome *outcome);
MUST_CHECK Error *lifecycle_resume(const Runner *runner, const Session *session,
                                   const RunOptions *options, Outcome *outcome);

// With `only_if_unchanged`, a session that has run since it was read is left alone.
MUST_CHECK Error *lifecycle_teardown(const Runner *runner, const Session *session,
                                     const RunOptions *options, bool only_if_unchanged,
                                     Outcome *outcome);

// Runs a command with the agent's last folder and environment, beside any runner. No hook but
// on_recall runs, and the journal gets no event.
MUST_CHECK Error *lifecycle_exec(const Runner *runner, const Session *session,
                                 const char *const *command, int *exit_status);

// Asks the live runner, if there is one, to unwind, and waits until it has let go.
MUST_CHECK Error *lifecycle_stop(const Runner *runner, const Session *session, bool *was_live);
