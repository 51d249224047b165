// Runs of a session that this process holds: journaling each one's beginning, conducting it, and
// deciding what its end leads to.
#pragma once

#include "runner/lifecycle.h"

typedef struct {
    const Runner *runner;
    Arena arena;
    Session session;
    const Plan *plan;
    Bytes new_code; // to be frozen when the run begins
    RunOptions options;
    Outcome *outcome;
    bool has_parked;
} Tenure;

void tenure_freeze_code(Tenure *tenure);
MUST_CHECK Error *tenure_thaw(Tenure *tenure, Plan *plan); // the session's frozen one

// Does the run and those that follow from it at once, and gives up the claim on the session.
MUST_CHECK Error *tenure_run(Tenure *tenure, RunKind kind);

// The secrets of a plan that can be known without running it, for what is stored of a command line.
MUST_CHECK Error *tenure_learn_secrets(const Tenure *tenure, Secrets *secrets);
