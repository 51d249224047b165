// Nomad's HTTP API, reached as its own command would: by $NOMAD_ADDR and the variables beside it.
#pragma once

#include "base/value.h"
#include "host/host.h"

// What was last heard of the nodes. A zeroed one knows nothing.
typedef struct NomadNodes {
    Arena arena;
    const Value *by_id; // those that are ready; NULL if Nomad did not say
    Millis stale_at;
} NomadNodes;

// `body` may be NULL. What is not there, and a text that is no JSON, are no failure: `*answer` is
// NULL for the one, and a string for the other.
MUST_CHECK Error *nomad_call(Host *host, Arena *arena, const char *method, const char *path,
                             const Value *body, const Value **answer);

// Only if Nomad says so. It is asked at most every few seconds, and not for long.
bool nomad_has_lost(Host *host, NomadNodes *nodes, const char *node_id);
