// Child sessions. A parent puts each on record, queued, and then launches a runner for it, so a
// child outlives its parent's runner, and the parent's next run finds it by its name.
#pragma once

#include "runner/run.h"

enum { MOST_CHILDREN = 1000, MOST_GENERATIONS = 5 };

typedef struct {
    const char *name;
    Value *record;   // { id, token, key, task, report }
    Session session; // its key is 0 until it is in the store, and once it has been forgotten
    Follower follower;
    Millis next_look;
    uint64_t rings;    // the parent's, as of the last look
    bool is_under_way; // this run has seen it go, so if it is stopped now, somebody wants that
    int revivals;
    int64_t launched;    // the number of the run that it was last given a runner for
    const Value *report; // with its `id`, once it is over
    int64_t stopped_in;  // the last run of which the user was told that
} Child;

typedef struct Children {
    LIST(Child *) all;
    int64_t limit;
    bool are_loaded;
} Children;

MUST_CHECK Error *children_load(Run *run); // into `run->children`
void children_close(Run *run);
Child *children_find(Run *run, const char *name);

bool children_name_is_free(Run *run, const char *name); // and so is the id that it would give

// `task`, unless NULL, is kept in its record.
MUST_CHECK Error *children_start(Run *run, const char *name, const plugrun_child_options *options,
                                 const char *task, Child **child);
void children_note(Run *run, Child *child, const char *key, const Value *value); // in its record

// Sets its `report` if it is over, and otherwise its `next_look`. It gets a new runner if it needs
// one.
MUST_CHECK Error *children_look(Run *run, Child *child);
MUST_CHECK Error *children_blocked_error(const Child *child); // NULL if it is done

void children_stop(Run *run);
MUST_CHECK Error *children_stop_one(Run *run, Child *child);
MUST_CHECK Error *children_cancel(Run *run, Child *child);
MUST_CHECK Error *children_tear_down(Run *run);

// Those of any session that have not ended, as they really are.
MUST_CHECK Error *children_sessions(const Runner *runner, Arena *arena, const Session *parent,
                                    Sessions *sessions);
