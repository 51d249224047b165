// One connection to a SQLite file that many processes use at once: its format, its transactions,
// its syncs, and the named statements of sqlite_queries.sql.
#pragma once

#include "runner/sql/store.h"

#include <sqlite3.h>

typedef struct {
    const char *name;
    sqlite3_stmt *statement;
} Prepared;

typedef struct {
    Arena arena;
    Host *host; // for locks
    Host *disk; // NULL if it is in memory
    const char *path, *lock_path, *reserve_path;
    sqlite3 *connection;
    LIST(Prepared) prepared;
    bool stays_open;
    int frames; // in the log, as of our last commit
} Database;

MUST_CHECK Error *database_open(Database *database, Host *host, Host *disk, const char *path);
void database_close(Database *database);
MUST_CHECK Error *database_keep_open(Database *database);
MUST_CHECK Error *database_empty(Database *database, Host *host); // one in memory, for another host

// Calls `run` in a write transaction, or in the one that is open.
MUST_CHECK Error *database_transact(Database *database, Error *(*run)(void *), void *context);
MUST_CHECK Error *database_sync(Database *database);

// Sets some room aside on the disk, for when it is full.
MUST_CHECK Error *database_reserve(Database *database);

MUST_CHECK Error *database_query(Database *database, Query query);
