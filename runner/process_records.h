// Every process of a session is on record from before it starts until all of it is gone, so that
// a later run can end what a killed one left.
#pragma once

#include "runner/run.h"

// `name` is only for one that lasts until teardown. `plug` is NULL for the agent.
MUST_CHECK Error *process_records_add(Run *run, const Identity *identity, const char *plug,
                                      const char *name, const char *label);
void process_records_drop(Run *run, const Identity *identity);

// Finds one that lasts until teardown and is still alive.
MUST_CHECK Error *process_records_find(Run *run, const char *plug, const char *name,
                                       Identity *identity, bool *found);

// Each ends processes and waits until they are gone.
MUST_CHECK Error *process_records_end_one(Run *run, const Identity *identity, const char *label);
MUST_CHECK Error *process_records_end_lasting(Run *run, const char *plug); // NULL: of every plug
MUST_CHECK Error *process_records_end_leftovers(Run *run);                 // of runs that are over

// A keeper that finishes with no runner listening leaves a receipt, to show that it was not killed.
void process_records_write_receipt(const Run *run, const Identity *identity);

// Whether a `plugrun exec` is at work in the session. Only a teardown ends those.
bool process_records_have_guest(const Runner *runner, const Session *session);

// A crashed run's last sign of life: its last event, or the end of its last process. A process
// whose end nobody saw, as after a power loss, counts as having lived until `unseen_end`.
Millis process_records_last_seen(const Runner *runner, const Session *session, Millis unseen_end);
