// One connection to a SQLite file that many processes use at once: its format, its transactions,
// its syncs, and the named statements of queries.sql.
#pragma once

#include "host/host.h"

#include <sqlite3.h>

enum { DATABASE_FORMAT = 1 };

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

// Calls `run` in a write transaction.
MUST_CHECK Error *database_transact(Database *database, Error *(*run)(void *), void *context);
MUST_CHECK Error *database_sync(Database *database);

// Sets some room aside on the disk, for when it is full.
MUST_CHECK Error *database_reserve(Database *database);

// Runs a named statement, and `read` on each row if it is not NULL. `types` has a letter for each
// parameter: i for an int64_t, t for a string, b for Bytes.
typedef Error *RowReader(void *context, sqlite3_stmt *row);
MUST_CHECK Error *database_query(Database *database, const char *name, RowReader *read,
                                 void *context, const char *types, ...);

#define database_run(database, name, ...) database_query(database, name, NULL, NULL, __VA_ARGS__)
