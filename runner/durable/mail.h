// What comes to a session from outside: signals, and workers' word of tasks. Each piece is a record
// in a box, in the order of the events that told of them, until the transaction that uses it up.
#pragma once

#include "runner/run.h"

enum { LARGEST_PAYLOAD = 1 << 20 };

typedef struct {
    const char *name; // of its record; NULL if the box is empty
    int64_t number;
    Millis time;
    const Value *contents;
} Letter;

const char *mail_signal_box(Arena *arena, const char *name);
const char *mail_task_box(Arena *arena, const char *key);

// After an event that tells of it. `contents` must last until the commit.
void mail_add(Journal *journal, const char *box, const Value *contents);
void mail_add_signal(Journal *journal, const char *name, const Value *payload);

MUST_CHECK Error *mail_first(const Runner *runner, Arena *arena, int64_t key, const char *box,
                             Letter *letter);
void mail_use_up(Run *run, const Letter *letter);

// For an outsider: commits and frees the journal, and then tells the session's runner, or launches
// one if the session is parked for this. `*woke` says that it did.
MUST_CHECK Error *mail_send(const Runner *runner, Journal *journal, bool *woke);
