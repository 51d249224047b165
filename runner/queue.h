// New sessions that are put on record before any runner has them.
#pragma once

#include "runner/journal.h"
#include "runner/runner.h"

// `session` has its token, id, project and `code`, which is in the store unless it is given here.
// It gets its key.
MUST_CHECK Error *queue_session(const Runner *runner, Session *session, Bytes code,
                                const Value *frozen, const RunOptions *options,
                                const Secrets *secrets);

// For one on Nomad: any, unless the last session of its id has left saved work on one.
MUST_CHECK Error *queue_choose_node(const Runner *runner, Arena *arena, bool fresh,
                                    Session *session);

// If it is still queued, it is as if it had never been, so the same request can be made again.
MUST_CHECK Error *queue_take_back(const Runner *runner, const Session *session);

// What a start was asked to do. The options are there for a session that is only queued.
void queue_put_request(Journal *journal, const RunOptions *options, bool with_options);

// Adds to a SESSION_EXISTS what can be done about it.
Error *queue_explain_clash(const Runner *runner, const char *id, Error *error);
