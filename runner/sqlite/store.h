// The store in a SQLite file, for the sessions of one machine.
#pragma once

#include "host/host.h"
#include "runner/store.h"

MUST_CHECK Error *sqlite_store_open(Host *host, const char *path, Store **store);
