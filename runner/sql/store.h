// What the stores on SQLite and on PostgreSQL have in common: the same tables, read by statements
// of the same names, and claims that are locks in a file of this machine.
#pragma once

#include "host/host.h"
#include "runner/store.h"

enum { STORE_FORMAT = 1, MOST_CELLS = 24 };

// A statement's parameter, or a column of its result.
typedef struct {
    enum { CELL_NULL, CELL_NUMBER, CELL_TEXT, CELL_BYTES } kind;
    int64_t number;
    Bytes bytes; // text goes on with a NUL
} Cell;

Cell cell_number(int64_t number);
Cell cell_text(const char *text); // NULL gives NULL
Cell cell_bytes(Bytes bytes);     // and so do empty bytes

typedef Error *RowReader(void *context, const Cell *row);

typedef struct {
    const char *name;
    const Cell *parameters;
    size_t count;
    RowReader *read; // may be NULL
    void *context;
} Query;

#define CELLS(...) (const Cell[]){__VA_ARGS__}, COUNT(((const Cell[]){__VA_ARGS__}))

// The text of a file's statement that follows the line "-- name: NAME".
const char *query_text(Arena *arena, const char *statements, const char *name);
Error *query_read_number(void *number, const Cell *row);

typedef struct {
    Store store;
    StoreOps ops;
    Host *host;
    const char *lock_path;
    Error *(*query)(Store *, Query query);
    const char *forgets_too; // a further query for each session that is forgotten, or NULL
} SqlStore;

// Those that need no more than `query` and `transact`. A new store's `ops` begin as these.
extern const StoreOps sql_store_ops;
void sql_store_init(SqlStore *store, Host *host, Error *(*query)(Store *, Query));

MUST_CHECK Error *sql_store_check_format(const char *place, int64_t format);
MUST_CHECK Error *sql_store_parse(Arena *arena, const char *stored, const Value **value);

// Why a write was refused.
Error *sql_store_clash(const char *id, const char *project);
Error *sql_store_fenced(const Session *session);
