// What the agent has been asked and has not finished, in order. A turn stays on record until it is
// over, so one that a crash or a stop cuts short is taken up again.
#pragma once

#include "runner/run.h"

enum { LONGEST_PROMPT = 1 << 20, MOST_TURNS = 1000 };

typedef struct {
    const char *name; // NULL if there is no turn
    const char *text;
    bool begun;
    size_t waiting; // turns behind it
    bool replaced;  // by a later prompt, and only to be ended
} Turn;

// A NULL prompt passes.
MUST_CHECK Error *turns_check_prompt(const char *prompt, bool has_agent);

// With no `name`, it is named after the journal's last pending event.
void turns_add(Journal *journal, const char *name, const char *text);
// The user's word on what is to be done now. It replaces earlier prompts and the turn that has
// begun, but no queued message.
MUST_CHECK Error *turns_give_prompt(Run *run, const char *prompt);
MUST_CHECK Error *turns_first(Run *run, Arena *arena, Turn *turn);
void turns_save(Run *run, const Turn *turn);
void turns_drop(Run *run, const Turn *turn);
MUST_CHECK Error *turns_drop_all(Run *run);
