// The harness, as the crash test and the Lua binding see it.
#pragma once

#include "testing/test_host.h"

typedef struct plugrun_harness Harness;

typedef enum {
    TEARDOWN_ALL,   // as a test of that hook alone expects
    TEARDOWN_OWED,  // as the real runner does: the plugs that were entered and have not finished
    TEARDOWN_AGAIN, // all that were entered
} TeardownMode;

struct plugrun_harness {
    Observer observer;
    Arena arena;
    TestHost *host;
    plugrun_harness_options options;
    Plan plan;
    size_t first; // the links before this one only stand in for plugs further out
    const Value *state_to_store;

    TeardownMode teardown_mode;

    Runner runner;
    Run run;
    bool has_run, is_running, failed;
    bool mistaken; // the failure is the test's own, such as a command that is not scripted
    const plugrun_centre *centre;
    LIST(Event) events;
    const Value *agent;
};
