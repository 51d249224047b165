// What an operator asks of a session's agent. The request is stored first, so that it survives any
// crash, and stays until it has a receipt in the journal.
#pragma once

#include "runner/control.h"
#include "runner/journal.h"

typedef enum {
    ACTION_STEER,
    ACTION_MESSAGE,
    ACTION_INTERRUPT,
    ACTION_RELEASE,
    ACTION_APPROVE,
    ACTION_DENY,
} ActionKind;

extern const char *const action_names[]; // ends with NULL

typedef struct {
    ActionKind kind;
    const char *text;
    int64_t permission; // the request to approve or deny; 0 for the only one
    int64_t number;     // of the event that asked for it
} Action;

// Returns once it has a receipt, or will have to wait for one. `*receipt` is { action, request,
// status: "applied", "rejected" or "queued", reason }.
MUST_CHECK Error *action_perform(const Runner *runner, Arena *arena, const Session *session,
                                 Action action, const Value **receipt);

// For the runner. With a `refusal`, the receipt is a rejection.
Action action_of_record(const Member *record);
void action_answer(Journal *journal, const Action *action, const char *refusal);
