// Deciding what `gc` has to do, and dropping history.
#pragma once

#include "runner/runner.h"

typedef enum {
    CHORE_RECOVER,
    CHORE_WAKE,
    CHORE_FINISH_TEARDOWN,
    CHORE_TEAR_DOWN_IDLE,
    CHORE_FORGET
} ChoreKind;

typedef struct {
    ChoreKind kind;
    Session session;
    Millis due; // since 1970; NEVER if there is nothing to do
} Chore;

typedef LIST(Chore) Chores;

typedef struct {
    Millis idle, forget; // NEVER unless asked for
    const char *project; // idle sessions of other projects are left; NULL for none
} GcPolicy;

// It is on this node, or a Nomad job can do its chores. No other has any.
bool gc_may_attend(const Runner *runner, const Session *session);

// `row` is as the store has it, and not refreshed.
MUST_CHECK Error *gc_judge(const Runner *runner, Arena *arena, GcPolicy policy, const Session *row,
                           Chore *chore);

// Those of this node. A session with a live runner is never among them.
MUST_CHECK Error *gc_find_chores(const Runner *runner, Arena *arena, GcPolicy policy,
                                 Chores *chores);
MUST_CHECK Error *gc_forget(const Runner *runner, const Chores *chores);
