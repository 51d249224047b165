// A detached agent's terminal, and the terminals that `plugrun attach` connects to it. One that
// falls behind misses output, and gets the whole screen again when it has caught up.
#pragma once

#include "runner/agent/screen.h"
#include "runner/command.h"

enum { MOST_VIEWERS = 16 };

typedef struct {
    Channel *channel;
    bool has_size, is_current;
} Viewer;

typedef struct {
    Command *command;
    Screen *screen; // made when it is first needed
    Channel *listener;
    LIST(Viewer) viewers;
    bool owes_return; // the log has yet to see whether a line feed follows it
} Attachment;

MUST_CHECK Error *attachment_open(Attachment *attachment, Command *command);
bool attachment_serve(Attachment *attachment); // returns whether anybody typed
void attachment_close(Attachment *attachment);
