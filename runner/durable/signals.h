// Sending signals, taking them, and their handlers.
#pragma once

#include "runner/durable/mail.h"

// `*woke` says that the session was parked for it, and now has a runner.
MUST_CHECK Error *signal_send(const Runner *runner, const Session *session, const char *name,
                              const Value *payload, bool *woke);

// The oldest that waits; `letter->name` is NULL if there is none. It stays until it is received.
MUST_CHECK Error *signal_first(Ctx *ctx, Arena *arena, const char *name, bool for_handler,
                               Letter *letter);
void signal_receive(Ctx *ctx, const char *name, const Letter *letter);

// Calls handlers for the signals that wait, oldest first. Each is used up once its call has
// returned.
MUST_CHECK Error *signals_deliver(Run *run, bool *paused);
