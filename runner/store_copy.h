// Copying every session from one store into another, in one transaction.
#pragma once

#include "runner/store.h"

typedef struct {
    size_t copied, known; // the target had those already, as they are
} CopyCounts;

// The source stays as it is, and none of its sessions may have a runner. Sessions get new keys.
// Those of this machine are the target's of this machine.
MUST_CHECK Error *store_copy(Store *from, Store *to, CopyCounts *counts);
