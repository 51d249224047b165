// Output that is kept for `plugrun logs`. A log is a row of numbered files, of which the last two
// stay, so it holds at least the last OUTPUT_LOG_PART bytes and at most twice that.
#pragma once

#include "host/host.h"

enum { OUTPUT_LOG_PART = 16 << 20 };
#define AGENT_LOG "@agent" // no plug can have this id

typedef struct {
    Host *host;
    const char *folder, *name;
    bool opened;
    int64_t part, size;
} OutputLog;

MUST_CHECK Error *output_log_append(OutputLog *log, Bytes bytes);

// Adds to `contents` what has come since the last call with this `log`. `*cut` says whether some of
// that is no longer kept.
MUST_CHECK Error *output_log_read_on(OutputLog *log, Buffer *contents, bool *cut);

// Has that go on with no more than `most` bytes. Returns whether any are passed over.
bool output_log_skip_to_last(OutputLog *log, int64_t most);

Strings output_log_names(Host *host, Arena *arena, const char *folder);
