// A run that is asked of another process through the store: a Nomad job, or the `gc` or the server
// of the session's node.
//
// An order is { after, time, kind, options, served, job }. It holds only while `after` is the
// session's last run, and beginning a run is fenced by that number. So however many are sent to
// carry it out, one does.
#pragma once

#include "runner/journal.h"
#include "runner/runner.h"

// NULL unless it holds. One with no `kind` asks for no run, and only says when the last try was.
MUST_CHECK Error *order_read(const Runner *runner, Arena *arena, const Session *session,
                             const Value **order);

bool order_is_for(const Value *order, RunKind kind);

const Value *order_pack_options(Arena *arena, const RunOptions *options, const Secrets *secrets);
// `*whole` is false if the prompt or the command held a secret that is not among `secrets`.
RunOptions order_options(Arena *arena, const Value *order, const Secrets *secrets, bool *whole);

// Replaces the session's order, and has Nomad start a job for it if the session is on Nomad and has
// none coming. `*job` is that job, and `*seq` the event that tells of it.
MUST_CHECK Error *order_place(const Runner *runner, Arena *arena, const Session *session,
                              Value *order, const char **job, int64_t *seq);

// Fails with FENCED if it is too late.
MUST_CHECK Error *order_withdraw(const Runner *runner, const Session *session);
void order_withdraw_job(const Runner *runner, const Session *session); // as `session` was then

MUST_CHECK Error *order_read_settings(const Runner *runner, Arena *arena, const Session *session,
                                      const Value **nomad);
