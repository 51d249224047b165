// Whole sessions on a memory host: the real lifecycle and the real store, with a thread for each
// runner in place of a process. The test's own thread is the operator.
#pragma once

#include "testing/test_host.h"

typedef struct {
    const char *use;
    const plugrun_plug *plug;
} GivenPlug;

// Where a config is from, on the real disk.
typedef struct {
    Draft draft;      // its `project` is the folder of the plugs' files
    const char *home; // where plugs from git are installed; may be NULL
} Origin;

typedef struct Stage {
    Launcher launcher;
    TestHost *host;
    Runner runner;         // the operator's
    LIST(GivenPlug) plugs; // the rest are loaded anew for each run, as by a new process
    Origin origin;
    LIST(int) actors;
    int launched;         // the actor whose run has not begun yet
    Millis last_event;    // when it was written
    int64_t crash_points; // so far: each event, and each call and its effect
    const Value *crashes; // the numbers of those at which the runner is killed
} Stage;

// It lasts as long as the host. With no `store_file`, its store is the host's own, in memory.
MUST_CHECK Error *stage_new(TestHost *host, const char *store_file, Stage **stage);

// Each returns once the run has begun. A start checks the config, and probes its agents.
MUST_CHECK Error *stage_start(Stage *stage, const char *id, const RunOptions *options);
MUST_CHECK Error *stage_continue(Stage *stage, const Session *session, RunKind kind,
                                 const RunOptions *options);

void stage_plan_crashes(Stage *stage, const Value *points);
void stage_kill(Stage *stage, const Session *session); // NULL: every runner of this stage

// Lets all go on that can without the clock moving.
void stage_settle(Stage *stage);
// Lets time pass until the session has no runner. False if nothing can happen any more before that.
MUST_CHECK Error *stage_wait(Stage *stage, Arena *arena, Session *session, bool *is_over);
