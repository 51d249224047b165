// Where a session's runs happen, and whether that place can be reached.
//
// A session stays on the node of its first run, whose own lock is what lets only one runner hold
// it. So only that node can say that a runner has died; to the others it is just out of touch.
#pragma once

#include "runner/runner.h"

// Its runs are Nomad's to start, even on this node, unless this process is a job already.
bool reach_needs_job(const Runner *runner, const Session *session);
bool reach_can_launch(const Runner *runner, const Session *session); // here, or as a job

bool reach_node_is_lost(const Runner *runner, const Session *session);   // says Nomad
bool reach_is_silent(const Runner *runner, const Session *session);      // its runner is, elsewhere
bool reach_is_unreachable(const Runner *runner, const Session *session); // for either reason

MUST_CHECK Error *reach_check_here(const Runner *runner, const Session *session);
Error *reach_unreachable_error(const Session *session);

// For one who waits for a runner: fails once it has been silent for longer than a restart of
// the database explains. `*since` begins as 0.
MUST_CHECK Error *reach_keep_hope(const Runner *runner, const Session *session, Millis *since);
