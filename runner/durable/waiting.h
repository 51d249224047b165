// A durable wait: what it is for is on record while it lasts, so that others can say why a session
// stands still, and can resume one that has parked.
#pragma once

#include "runner/run.h"

typedef struct {
    const char *kind, *name; // "sleep", "signal", "task" or "retry", and of which
    const char *box;         // the mail that ends it; may be NULL
    Millis due;              // since 1970; may be NEVER
    bool parks;
    Millis announced; // the `due` that is on record; 0 until one is
} Wait;

// For a caller that has just looked, and has to wait on. If it parks, this fails, as will all the
// hook's calls from now on.
MUST_CHECK Error *waiting_go_on(Ctx *ctx, Wait *wait);
MUST_CHECK Error *waiting_announce(Ctx *ctx, Wait *wait); // its first half
void waiting_end(Ctx *ctx, Wait *wait);

// Makes the hook leave, and the run pause as `waiting`.
MUST_CHECK Error *waiting_leave(Ctx *ctx, Leaving how);

// { plug, kind, name, until } if the session, which is refreshed, is in such a wait now; else NULL.
MUST_CHECK Error *waiting_describe(const Runner *runner, Arena *arena, const Session *session,
                                   const Value **description);

// When it wants a runner again: 0 if its mail has come, and NEVER unless it is parked.
MUST_CHECK Error *waiting_parked_until(const Runner *runner, const Session *session, Millis *due);
