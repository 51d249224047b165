// Whole sessions on a memory host: the real lifecycle and the real store, with a thread for each
// runner in place of a process. The test's own thread is the operator.
#pragma once

#include "testing/test_host.h"

typedef struct {
    const char *use;
    const plugrun_plug *plug;
} GivenPlug;

typedef struct Stage {
    Launcher launcher;
    TestHost *host;
    Runner runner; // the operator's
    Observer observer;
    LIST(GivenPlug) plugs; // the rest are loaded anew for each run, as by a new process
    const char *folder;    // on the real disk, where their files are
    const Value *config;
    LIST(int) actors;
} Stage;

// It lasts as long as the host. With no `store_file`, its store is the host's own, in memory.
MUST_CHECK Error *stage_new(TestHost *host, const char *store_file, Stage **stage);

// Each returns once the run has begun. A start checks the config, and probes its agents.
MUST_CHECK Error *stage_start(Stage *stage, const char *id, const RunOptions *options);
MUST_CHECK Error *stage_continue(Stage *stage, const Session *session, RunKind kind,
                                 const RunOptions *options);

void stage_kill(Stage *stage, const Session *session); // NULL: every runner of this stage

// Lets all go on that can without the clock moving.
void stage_settle(Stage *stage);
// Lets time pass until the session has no runner. False if nothing can happen any more before that.
MUST_CHECK Error *stage_wait(Stage *stage, Arena *arena, Session *session, bool *is_over);
