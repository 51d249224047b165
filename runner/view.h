// Sessions as they really are, for commands that only read.
#pragma once

#include "runner/runner.h"

// The session that has this id, or had it last.
MUST_CHECK Error *view_find(const Runner *runner, Arena *arena, const char *id, Session *session);

// The same, but only among a project's sessions, and with no search for what was meant.
MUST_CHECK Error *view_find_in(const Runner *runner, Arena *arena, const char *project,
                               const char *id, Session *session);

// Corrects a row whose runner has died here: its status becomes crashed, and `pid` 0 unless one
// lives.
MUST_CHECK Error *view_refresh(const Runner *runner, Arena *arena, Session *session);

// What `show --json` and `list --json` print, for a refreshed session.
MUST_CHECK Error *view_describe(const Runner *runner, Arena *arena, const Session *session,
                                bool with_runs, const Value **description);

// The outputs, in a description, of the plug that gave the session a git checkout; else NULL.
const Value *view_workspace(const Value *description);

// Of a description's runs, the latest that is no teardown; NULL if there is none.
const Value *view_last_session_run(const Value *description);

// A run is { number, kind, began, ended, pause, error, exit }; `ended` is missing while it is open.
MUST_CHECK Error *view_last_run(const Runner *runner, Arena *arena, const Session *session,
                                const Value **run);

const Value *view_crash_error(Arena *arena);

bool view_run_crashed(const Value *run); // or has not ended
