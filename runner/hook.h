// The life of one hook: its own time, what may cut it short, and what it leaves to clean up.
#pragma once

#include "runner/run.h"

enum { CALL_EFFORT = 500 };

void hook_begin(Ctx *ctx, Run *run, Ctx *outer, const Link *link, Entry *entry, const Agent *agent);

// Runs the deferred calls and ends the hook's processes and locks. Returns the first failure.
MUST_CHECK Error *hook_end(Ctx *ctx, Error *error);
void hook_free(Ctx *ctx);

// Its own time does not run while the rest of the chain does.
void hook_suspend(Ctx *ctx);
void hook_resume(Ctx *ctx);
void hook_resume_afresh(Ctx *ctx); // with a whole timeout, whatever came before

// Fails, from then on, once the hook is out of time. `effort` is about the number of Lua
// instructions since the last check.
MUST_CHECK Error *hook_check(Ctx *ctx, int64_t effort);

// Every call that acts on the world starts with this: what the plug has declared so far goes on
// record first.
MUST_CHECK Error *hook_call(Ctx *ctx, const char *name, const char *subject);
MUST_CHECK Error *hook_announce(Ctx *ctx, const char *name, const char *subject); // its first half
MUST_CHECK Error *hook_record(Ctx *ctx);                                          // its second

Millis hook_deadline_in(Ctx *ctx, Millis timeout);

// One turn of the loop. Also fails if the run is interrupted while the plug is still setting up.
MUST_CHECK Error *hook_wait(Ctx *ctx, Millis deadline);

// The same for a wait that may take days, and so is not the hook's own time.
MUST_CHECK Error *hook_wait_long(Ctx *ctx, Millis deadline);
MUST_CHECK Error *hook_check_long(Ctx *ctx); // whether it may wait so, even on its way out

// Makes the run's pause of a hook that has parked, or continues as new.
void hook_take_leave(Ctx *ctx, bool agent_is_done);

// A plug is about to learn something that could not be worked out again after a power loss, and
// may make things from it. So its entry goes to the disk first.
void hook_settle(Ctx *ctx);

// An error that fails the hook even if the plug catches it.
MUST_CHECK Error *hook_misuse(Ctx *ctx, const char *message);

// A teardown's removal of this path is on the disk by the time that the hook counts as finished.
// Otherwise a power loss could bring back what nothing is on record for any more.
void hook_note_removal(Ctx *ctx, const char *path);
