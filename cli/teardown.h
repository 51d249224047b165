// Tearing down, for the commands that do.
#pragma once

#include "cli/cli.h"

typedef struct {
    Cli *cli;
    Session session;
    RunOptions options;

    bool by_gc; // a session that somebody else has taken up since is theirs, and no failure
} Teardown;

// Reports its own failures. In a process of its own, a plug that crashes spoils no other teardown.
bool teardown_session(Teardown *teardown, bool in_own_process);
