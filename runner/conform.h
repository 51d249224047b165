// Holding a value to a schema: every mistake is collected, defaults are applied, and references,
// paths and durations are worked out.
#pragma once

#include "runner/reference.h"
#include "runner/schema.h"

typedef struct {
    const char *source; // where it was written, if not in the config: "--set dir.root"
    const char *path;   // "plugs[2].with.root"
    const char *message;
} Problem;

typedef LIST(Problem) Problems;

typedef struct {
    Arena *arena;
    Problems *problems;
    bool as_written;   // only check it and apply defaults: the result is conformed again later
    Resolver *resolve; // NULL if braces are plain text
    void *context;
    const char *project, *cwd, *home;
    bool used_cwd; // set if the result depends on `cwd`
} Conformer;

// `value` may be NULL. The result is only complete if no problem was added.
const Value *conform(Conformer *conformer, const Schema *schema, const Value *value,
                     const char *path);

void problem_add(Conformer *conformer, const char *path, const char *format, ...) PRINTF_LIKE(3);

// All the problems in one message, or NULL if there is none.
Error *problems_error(const Problems *problems);
