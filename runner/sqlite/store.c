#include "runner/sqlite/store.h"

#include "base/json.h"
#include "base/text.h"
#include "host/real.h"
#include "runner/sqlite/database.h"

#include <stdlib.h>

enum { LARGE_VALUE = 8 << 10 }; // see the table `large`

typedef struct {
    SqlStore sql;
    Database database;
} SqliteStore;

static Database *database_of(Store *store) {
    return &((SqliteStore *)store)->database;
}

static Error *query(Store *store, Query asked) {
    return database_query(database_of(store), asked);
}

typedef struct {
    Store *store;
    Error *(*work)(Store *, void *context);
    void *context;
} Transaction;

static Error *work_in(void *any) {
    const Transaction *transaction = any;
    return transaction->work(transaction->store, transaction->context);
}

static Error *transact(Store *store, Error *(*work)(Store *, void *), void *context) {
    return database_transact(database_of(store), work_in, &(Transaction){store, work, context});
}

typedef struct {
    const Session *session;
    Changes *changes;
    int64_t key, seq;
} Writing;

#define CHANGING_CELLS(session)                                                  \
    cell_number((session)->key), cell_text((session)->code),                     \
        cell_text(status_names[(session)->status]), cell_number((session)->run), \
        cell_text((session)->runner), cell_number((session)->pid),               \
        cell_number((session)->updated), cell_text((session)->node), cell_text((session)->nomad)

static Error *refuse_clash(void *unused, const Cell *row) {
    return sql_store_clash(row[0].bytes.data, row[1].bytes.data);
}

static Error *insert_row(Store *store, Writing *writing) {
    const Session *session = writing->session;
    if (session->status != STATUS_ENDED)
        TRY(query(store, (Query){"find_clash", CELLS(cell_text(session->id)), refuse_clash}));
    TRY(query(store, (Query){"insert_session",
                             CELLS(CHANGING_CELLS(session), cell_text(session->token),
                                   cell_text(session->id), cell_text(session->project),
                                   cell_number(session->created), cell_number(session->parent))}));
    writing->key = sqlite3_last_insert_rowid(database_of(store)->connection);
    return NULL;
}

static Error *read_standing(void *context, const Cell *row) {
    Writing *writing = context;
    const Session *expected = writing->changes->expected;
    if (!expected || (expected->run == row[0].number &&
                      (!writing->changes->row_changed ||
                       text_equal(status_names[expected->status], row[1].bytes.data))))
        writing->seq = row[2].number;
    return NULL;
}

static Error *update_row(Store *store, Writing *writing) {
    const Session *session = writing->session;
    Cell key = cell_number(session->key);
    writing->seq = -1;
    TRY(query(store, (Query){"standing", CELLS(key), read_standing, writing}));
    if (writing->seq < 0)
        return sql_store_fenced(session);
    if (!writing->changes->row_changed)
        return NULL;
    TRY(query(store, (Query){"update_session", CELLS(CHANGING_CELLS(session))}));
    return session->status == STATUS_ENDED ? query(store, (Query){"end_session", CELLS(key)})
                                           : NULL;
}

static bool is_large(Cell value) {
    return value.bytes.size >= LARGE_VALUE;
}

static Error *write_event(Store *store, Writing *writing, Event *event) {
    SCOPED_ARENA(scratch);
    Cell key = cell_number(writing->key), seq = cell_number(event->seq = ++writing->seq),
         data = cell_text(json_print(&scratch, event->data));
    if (is_large(data))
        TRY(query(store, (Query){"put_large", CELLS(key, cell_text(""), seq, data)}));
    return query(store, (Query){"insert_event",
                                CELLS(key, seq, cell_number(event->time), cell_number(event->run),
                                      cell_text(event->type), is_large(data) ? (Cell){0} : data)});
}

static Error *write_record(Store *store, const Writing *writing, const Record *record) {
    SCOPED_ARENA(scratch);
    Cell key = cell_number(record->is_shared ? SHARED_RECORDS : writing->key),
         kind = cell_text(record->kind),
         name = cell_text(record_full_name(&scratch, record, writing->seq)),
         value = cell_text(record->value ? json_print(&scratch, record->value) : NULL);
    TRY(query(store, is_large(value) ? (Query){"put_large", CELLS(key, kind, name, value)}
                                     : (Query){"delete_large", CELLS(key, kind, name)}));
    if (!record->value)
        return query(store, (Query){"delete_record", CELLS(key, kind, name)});
    return query(
        store, (Query){"put_record", CELLS(key, kind, name, is_large(value) ? (Cell){0} : value)});
}

static Error *write_changes(Store *store, void *context) {
    Writing *writing = context;
    Changes *changes = writing->changes;
    writing->seq = 0;
    TRY((writing->session->key ? update_row : insert_row)(store, writing));
    if (changes->code.size)
        TRY(query(store, (Query){"put_code", CELLS(cell_text(writing->session->code),
                                                   cell_bytes(changes->code))}));
    EACH (event, &changes->events)
        TRY(write_event(store, writing, event));
    EACH (record, &changes->records)
        TRY(write_record(store, writing, record));
    return NULL;
}

static Error *write_store(Store *store, Session *session, Changes *changes) {
    Writing writing = {session, changes, session->key};
    TRY(transact(store, write_changes, &writing));
    session->key = writing.key;
    return NULL;
}

static Error *sync_store(Store *store) {
    return database_sync(database_of(store));
}

static Error *check_room(Store *store) {
    return database_reserve(database_of(store));
}

static Error *keep_open(Store *store) {
    return database_keep_open(database_of(store));
}

static void close_store(Store *store) {
    database_close(database_of(store));
    free(store);
}

static Error *open_store(Host *host, Host *disk, const char *path, Store **store) {
    SqliteStore *sqlite = memory_zeroed(sizeof *sqlite);
    StoreOps *ops = &sqlite->sql.ops;
    sql_store_init(&sqlite->sql, host, query);
    sqlite->sql.forgets_too = "forget_large";
    ops->write = write_store;
    ops->transact = transact;
    ops->sync = sync_store;
    ops->check_room = check_room;
    ops->keep_open = keep_open;
    ops->close = close_store;
    Error *error = database_open(&sqlite->database, host, disk, path);
    sqlite->sql.lock_path = sqlite->database.lock_path;
    if (error)
        close_store(&sqlite->sql.store);
    else
        *store = &sqlite->sql.store;
    return error;
}

Error *sqlite_store_open(Host *host, const char *path, Store **store) {
    return open_store(host, host, path, store);
}

Error *sqlite_store_open_for_test(Host *host, const char *path, Store **store) {
    return open_store(host, path ? real_host() : NULL, path ? path : ":memory:", store);
}

Error *sqlite_store_empty(Store *store, Host *host) {
    ((SqlStore *)store)->host = host;
    return database_empty(database_of(store), host);
}
