// JSON messages over a channel, one to a line.
#pragma once

#include "base/value.h"
#include "host/host.h"

enum { LONGEST_JSON_LINE = 16 << 20 };

typedef struct {
    Host *host;
    Channel *channel;
    bool is_exact; // the other end is plugrun, whose nulls mean something
    Buffer held;
    size_t start;   // of the next line in `held`
    size_t scanned; // no line ends before this
    Bytes refused;  // the line that was no object, until the next call
} JsonLines;

// `*message` is an object, or NULL if no whole one has come. It fails for a line that is no
// object, too long, or cut short by the channel's end.
MUST_CHECK Error *json_lines_take(JsonLines *lines, Arena *arena, const Value **message);
bool json_lines_are_over(const JsonLines *lines);
void json_lines_send(JsonLines *lines, const Value *message);
void json_lines_free(JsonLines *lines); // but not its channel
