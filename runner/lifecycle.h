// Start, resume and teardown: whole runs, from taking hold of the session to letting go. A run that
// belongs on another node, or in a Nomad job, is ordered and followed instead.
//
// An Error from these means that a run could not begin, or that its end could not be recorded.
// A run that began and failed is in the journal, was told to the observer, and shows in `Outcome`.
#pragma once

#include "runner/run.h"

typedef struct {
    int64_t key;
    Status status;
    bool failed;
    bool goes_on; // in another process, since the observer has left
    int exit_status;
} Outcome;

MUST_CHECK Error *lifecycle_check_store(const Runner *runner, const Plan *plan); // will do for it

// With no `id`, it makes one up.
MUST_CHECK Error *lifecycle_start(const Runner *runner, const Plan *plan, const char *id,
                                  const RunOptions *options, Outcome *outcome);

// One that is queued gets its start run.
MUST_CHECK Error *lifecycle_resume(const Runner *runner, const Session *session,
                                   const RunOptions *options, Outcome *outcome);

// With `only_if_unchanged`, a session that has run since it was read is left alone.
MUST_CHECK Error *lifecycle_teardown(const Runner *runner, const Session *session,
                                     const RunOptions *options, bool only_if_unchanged,
                                     Outcome *outcome);

// What a launched runner does. It is no failure if the session has had a run after `last_run`, or
// another runner has it now.
MUST_CHECK Error *lifecycle_continue(const Runner *runner, int64_t key, int64_t last_run,
                                     RunKind kind, const RunOptions *options);

// Runs a command with the agent's last folder and environment, beside any runner. No hook but
// on_recall runs, and the journal gets no event.
MUST_CHECK Error *lifecycle_exec(const Runner *runner, const Session *session,
                                 const char *const *command, int *exit_status);
