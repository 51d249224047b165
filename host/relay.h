// Joining this process's standard streams to a local socket.
#pragma once

#include "host/host.h"

// What a terminal sends is in frames: a kind, a size of one byte, and that much.
typedef enum {
    FRAME_KEYS,
    FRAME_SIZE, // rows and columns, two bytes each, the high one first
} FrameKind;

#define LEAVING_KEY '\x1d' // Ctrl-]

// Byte for byte, until either side ends.
MUST_CHECK Error *relay_streams(const char *socket);

// With the terminal raw. `*left` says that the user pressed LEAVING_KEY.
MUST_CHECK Error *relay_terminal(const char *socket, bool *left);
