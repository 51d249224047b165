// A host as a test sees it: the world, the sessions that were run in it, and a ctx of the test's
// own.
#pragma once

#include "host/memory.h"
#include "runner/run.h"
#include "testing/plugrun_testing.h"

enum { TEST_ACTOR = 1 }; // each run of a harness is another

typedef struct plugrun_host TestHost;

// Hears each call, a plug's or the test's, before it is made. An error fails the call.
typedef Error *CallWatcher(void *context, const Ctx *ctx, const char *call, const char *subject);

struct plugrun_host {
    Host real;          // this machine with the test's environment; unused in memory
    MemoryHost *memory; // NULL on the real host
    Arena arena;
    Strings *environment;
    const char *scratch; // to remove at the end
    Runner runner;
    Observer observer;
    int users, script_depth;
    bool closed;

    Sessions sessions;  // of its harnesses
    Store *stage_store; // unless its stages have a file
    void (*release_stage_store)(Store *store);
    LIST(Store *) stores; // the files
    LIST(plugrun_fault) faults;
    Error *script_failure; // fails the test, whatever the plug makes of it
    plugrun_mock *mock;
    void *mock_argument;
    CallWatcher *watcher;
    void *watcher_context;

    Plan plan; // of the test's own ctx
    Run run;
    Ctx ctx;
};

static inline TestHost *test_host_of(Ctx *own_ctx) {
    return (TestHost *)((char *)own_ctx - offsetof(TestHost, ctx));
}

// A share keeps it alive. The last release closes it, if plugrun_host_free has not.
TestHost *test_host_share(TestHost *host);
void test_host_release(TestHost *host);

Runner test_host_runner(TestHost *host); // for plugs, and not for the test's own ctx
Error *test_host_mock(TestHost *host, const Value *call, const Value **answer);

// Returns who was acting before.
int test_host_act_as(TestHost *host, int actor);
MUST_CHECK Error *test_host_check_alive(TestHost *host); // the runner that is acting
Error *test_host_hear_call(TestHost *host, const Ctx *ctx, const char *call, const char *subject);

// A script that failed, or a command that had none, since the last time of asking.
MUST_CHECK Error *test_host_take_mistake(TestHost *host);
