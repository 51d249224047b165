// Keeping up with a session until its run is over.
#pragma once

#include "cli/cli.h"

#define FOLLOW_OPTION \
    { "follow", NULL, "go on until the session has no runner" }

typedef struct {
    // Called at once, on any news, and at the end. May be NULL.
    Error *(*print_news)(void *context, const Session *session);
    void *context;
    Millis timeout, interval; // between looks when there is no news; each may be NEVER
} Following;

// Leaves `*session` as it is at the end, which has a `pid` or is queued only after a timeout.
MUST_CHECK Error *follow_run(Cli *cli, Session *session, Following following);
bool follow_is_over(const Session *session);
