// The end of each log, copied into a store that has nodes, so that any of them can show it.
//
// The copy is a row of records of CHUNK bytes each, in base64. The log's own record says where in
// the files it has got to, and which bytes of the copy are kept.
#pragma once

#include "runner/output_log.h"
#include "runner/runner.h"

enum { OUTPUT_COPY_SIZE = 1 << 20 };
#define OUTPUT_ALL INT64_MAX

// For the session's runner. Adds how many bytes there were to `*copied`.
MUST_CHECK Error *output_copy_update(const Runner *runner, const Session *session, size_t *copied);

// These read the files on the session's own node, and the copy on any other.
MUST_CHECK Error *output_names(const Runner *runner, Arena *arena, const Session *session,
                               Strings *names);
// What has come since the last call with this `log`, or its last `most` bytes. `*cut` says whether
// any were passed over.
MUST_CHECK Error *output_read_on(const Runner *runner, const Session *session, OutputLog *log,
                                 int64_t most, Buffer *contents, bool *cut);
