#include "runner/status.h"

#include <stdlib.h>

const char *const status_names[] = {"new",     "queued", "running", "paused",
                                    "crashed", "ending", "ended",   NULL};
const char *const run_kind_names[] = {"start", "resume", "teardown", NULL};
const char *const pause_reasons[] = {"idle",   "exited", "interrupted", "waiting",
                                     "failed", "closed", NULL};

// A move that is not listed is not legal. Nothing leads out of ending but to ended.
// clang-format off
static const Status moves[STATUS_COUNT][MOVE_COUNT] = {
    [STATUS_NEW]     = {[MOVE_START]        = STATUS_RUNNING,
                        [MOVE_QUEUE]        = STATUS_QUEUED},
    [STATUS_QUEUED]  = {[MOVE_START]        = STATUS_RUNNING,
                        [MOVE_TEARDOWN]     = STATUS_ENDING},
    [STATUS_RUNNING] = {[MOVE_PAUSE]        = STATUS_PAUSED,
                        [MOVE_RESUME]       = STATUS_RUNNING, // it continues as new
                        [MOVE_OWE_TEARDOWN] = STATUS_ENDING,
                        [MOVE_CRASH]        = STATUS_CRASHED},
    [STATUS_PAUSED]  = {[MOVE_RESUME]       = STATUS_RUNNING,
                        [MOVE_TEARDOWN]     = STATUS_ENDING},
    [STATUS_CRASHED] = {[MOVE_RESUME]       = STATUS_RUNNING,
                        [MOVE_TEARDOWN]     = STATUS_ENDING},
    [STATUS_ENDING]  = {[MOVE_TEARDOWN]     = STATUS_ENDING,
                        [MOVE_OWE_TEARDOWN] = STATUS_ENDING,
                        [MOVE_CRASH]        = STATUS_ENDING,
                        [MOVE_END]          = STATUS_ENDED},
};
// clang-format on

static bool allows(Status status, Move move) {
    return moves[status][move] != STATUS_NEW;
}

Status status_after(Status status, Move move) {
    if (!allows(status, move))
        abort();
    return moves[status][move];
}
