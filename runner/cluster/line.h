// A runner's line to the other nodes, in a store that has nodes. Over it come rings, which may mean
// that it is to stop or has been given up, and its output goes out.
#pragma once

#include "host/host.h"

typedef struct Run Run;

typedef struct {
    Channel *channel; // NULL while the store is away
    Millis next_try, next_copy;
    bool owes_copy;
} Line;

// Before a wait, whose deadline it may bring forward. Returns whether the runner has been rung.
bool line_attend(Run *run, Millis *deadline);
void line_copy_output(Run *run);
void line_close(Run *run);
