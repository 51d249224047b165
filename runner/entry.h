// What is on record about one plug of one session: all that its teardown needs, and all that
// tells its folders from other people's. Secrets in it are sealed on the way to the store.
#pragma once

#include "runner/secrets.h"

typedef struct {
    bool entered;
    bool settled;       // it has reached next() once, so its set-up was whole
    bool finished;      // its teardown has
    bool has_processes; // that last until teardown

    bool has_reservations, has_tasks;

    // What it last had, and what it last handed inward.
    const Value *inputs, *cwd, *env, *wrappers;
    const Value *cwd_mark; // [inode, birth] of what stood at `cwd`; NULL for the project
    const Value *outputs, *inner_cwd, *inner_env;

    const Value *foreign; // folders that it found full of somebody else's things
    // Stored until it has settled, and kept up until the end of the run in which it does:
    bool tracked;
    const Value *made; // paths that it made through the host
    bool unseen;       // it may have made others, say with a command
    int64_t since;     // when it was first entered, in microseconds

    Value *fresh_outputs; // those of this run; NULL until it is entered
    bool untold;          // a test tears it down without a run before: it has what it is given now
    bool changed;
} Entry;

void entry_load(Entry *entry, const Value *record);
const Value *entry_record(const Entry *entry, Arena *arena, const Secrets *secrets,
                          size_t position);

// These mark the entry as changed if it did.
void entry_set(Entry *entry, Arena *arena, const Value **field, const Value *value);
void entry_set_flag(Entry *entry, bool *field, bool value);
