// A run that is asked of another process through the store: a Nomad job, or the `gc` or the server
// of the session's node.
//
// An order is { id, after, time, kind, options, served, job }. It holds only while `after` is the
// session's last run, and beginning a run is fenced by that number. So however many are sent to
// carry it out, one does.
#pragma once

#include "runner/journal.h"
#include "runner/runner.h"

// NULL unless it holds. One with no `kind` asks for no run, and only says when the last try was.
MUST_CHECK Error *order_read(const Runner *runner, Arena *arena, const Session *session,
                             const Value **order);

bool order_is_for(const Value *order, RunKind kind); // a start is ordered as a resume
const char *order_kind(const Value *order);          // as users know it; NULL for none
Error *order_overtaken(const Session *session);

const Value *order_pack_options(Arena *arena, const RunOptions *options, const Secrets *secrets);
// `*whole` is false if the prompt or the command held a secret that is not among `secrets`.
RunOptions order_options(Arena *arena, const Value *order, const Secrets *secrets, bool *whole);

typedef struct {
    const char *id, *job; // the job is NULL if the session is not on Nomad
    int64_t seq;          // of the event that tells of it
} Placed;

// Replaces the session's order, and has Nomad start a job for it if it has none waiting. A resume
// replaces no other order that may still be carried out, and fails with SESSION_BUSY, as does any
// order if the session has changed its run or its status.
MUST_CHECK Error *order_place(const Runner *runner, Arena *arena, const Session *session,
                              Value *order, Placed *placed);

// A start or a resume, if it has not begun: the one with that id or, for NULL, any.
MUST_CHECK Error *order_withdraw(const Runner *runner, const Session *session, const char *id,
                                 bool *was_there);
void order_withdraw_job(const Runner *runner, const Session *session); // as `session` was then

MUST_CHECK Error *order_read_settings(const Runner *runner, Arena *arena, const Session *session,
                                      const Value **nomad);
