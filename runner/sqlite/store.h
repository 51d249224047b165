// The store in a SQLite file, for the sessions of one machine.
#pragma once

#include "host/host.h"
#include "runner/store.h"

MUST_CHECK Error *sqlite_store_open(Host *host, const char *path, Store **store);

// With its locks on a host in memory. It is a file of the real disk, or for a NULL path in memory.
MUST_CHECK Error *sqlite_store_open_for_test(Host *host, const char *path, Store **store);
MUST_CHECK Error *sqlite_store_empty(Store *store, Host *host); // one in memory, to use it again
