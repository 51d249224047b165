// The part of a store that one run of the chain needs: records, and nothing of the lifecycle.
// Its other operations are NULL.
#pragma once

#include "host/memory.h"
#include "runner/store.h"

// With `host`, which may be NULL, each write is one of that host's steps.
Store *memory_store_new(Arena *arena, MemoryHost *host);
