// Whose a folder is. Until a plug's set-up has been whole once, plugrun keeps track of what the
// plug makes, so that a folder of somebody else's is known even if the plug was killed before it
// got to look. Paths here are those that `files_locate` gives.
#pragma once

#include "runner/run.h"

// Before the plug makes `path`, or runs something that may make anything.
void ownership_claim(Ctx *ctx, const char *path);
void ownership_claim_unseen(Ctx *ctx);

// After the plug's mkdir found `path` there, or made it. Says whose it is from now on.
MUST_CHECK Error *ownership_decide(Ctx *ctx, const char *path, bool made, bool *ours);

bool ownership_is_foreign(Ctx *ctx, const char *path);
const char *ownership_foreign_within(Ctx *ctx, const char *path); // NULL if there is none

// Fails for the root, the home folder, the project, the store, and what holds them.
MUST_CHECK Error *ownership_check_protected(Ctx *ctx, const char *path);
