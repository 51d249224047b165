#include "runner/sqlite/store.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "host/real.h"
#include "runner/sqlite/database.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    Store store;
    Database database;
} SqliteStore;

// Where a query's rows go.
typedef struct {
    Arena *arena;
    void *result;
} Reading;

static Database *database_of(Store *store) {
    return &((SqliteStore *)store)->database;
}

static const char *text_in(sqlite3_stmt *row, int column, Arena *arena) {
    return arena_string(arena, (const char *)sqlite3_column_text(row, column));
}

static Error *json_in(sqlite3_stmt *row, int column, Arena *arena, const Value **value) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    Error *error = json_parse(arena, bytes_of(text ? text : ""), value);
    return error_context(error_recode(error, E_STORE), "the store is damaged");
}

static Error *read_session(void *context, sqlite3_stmt *row) {
    Arena *arena = ((Reading *)context)->arena;
    Session *session = ((Reading *)context)->result;
    int status = text_index(status_names, (const char *)sqlite3_column_text(row, 5));
    if (status <= STATUS_NEW)
        return error_new(E_STORE, "the store is damaged: a session has an unknown status");
    *session = (Session){
        .key = sqlite3_column_int64(row, 0),
        .token = text_in(row, 1, arena),
        .id = text_in(row, 2, arena),
        .project = text_in(row, 3, arena),
        .code = text_in(row, 4, arena),
        .status = (Status)status,
        .run = sqlite3_column_int64(row, 6),
        .runner = text_in(row, 7, arena),
        .pid = sqlite3_column_int64(row, 8),
        .created = sqlite3_column_int64(row, 9),
        .updated = sqlite3_column_int64(row, 10),
        .parent = sqlite3_column_int64(row, 12),
    };
    return NULL;
}

static Error *find_among(Database *database, Arena *arena, int64_t ended, const char *id,
                         Session *session) {
    *session = (Session){0};
    return database_query(database, "find_session", read_session, &(Reading){arena, session}, "it",
                          ended, id);
}

static Error *find(Store *store, Arena *arena, const char *id, Session *latest) {
    TRY(find_among(database_of(store), arena, false, id, latest));
    return latest->key ? NULL : find_among(database_of(store), arena, true, id, latest);
}

static Error *get(Store *store, Arena *arena, int64_t key, Session *session) {
    *session = (Session){0};
    return database_query(database_of(store), "get_session", read_session,
                          &(Reading){arena, session}, "i", key);
}

static Error *read_listed(void *context, sqlite3_stmt *row) {
    Reading *reading = context;
    Session session;
    TRY(read_session(&(Reading){reading->arena, &session}, row));
    PUSH(reading->arena, (Sessions *)reading->result, session);
    return NULL;
}

static Error *list(Store *store, Arena *arena, bool ended_too, Sessions *sessions) {
    return database_query(database_of(store), ended_too ? "all_sessions" : "live_sessions",
                          read_listed, &(Reading){arena, sessions}, "");
}

static Error *page(Store *store, Arena *arena, const Paging *paging, Sessions *sessions) {
    Reading reading = {arena, sessions};
    if (!paging->ended)
        return database_query(database_of(store), "live_page", read_listed, &reading, "tti",
                              paging->project, paging->after_id, paging->limit);
    return database_query(database_of(store), "ended_page", read_listed, &reading, "tii",
                          paging->project, paging->after_key ? paging->after_key : INT64_MAX,
                          paging->limit);
}

static Error *read_value(void *context, sqlite3_stmt *row) {
    return json_in(row, 0, ((Reading *)context)->arena, ((Reading *)context)->result);
}

static Error *record(Store *store, Arena *arena, int64_t key, const char *kind, const char *name,
                     const Value **value) {
    *value = NULL;
    return database_query(database_of(store), "record", read_value, &(Reading){arena, value}, "itt",
                          key, kind, name);
}

static Error *read_member(void *object, sqlite3_stmt *row) {
    const Value *value = NULL;
    TRY(json_in(row, 1, ((Value *)object)->arena, &value));
    value_add(object, (const char *)sqlite3_column_text(row, 0), value);
    return NULL;
}

static Error *records(Store *store, Arena *arena, int64_t key, const char *kind,
                      const Value **by_name) {
    Value *object = value_object(arena);
    *by_name = object;
    return database_query(database_of(store), "records", read_member, object, "it", key, kind);
}

static Error *first_record(Store *store, Arena *arena, int64_t key, const char *kind,
                           const char *prefix, Member *record) {
    Value *found = value_object(arena);
    TRY(database_query(database_of(store), "first_record", read_member, found, "itt", key, kind,
                       prefix));
    *record = value_count(found) ? *value_members(found) : (Member){0};
    return NULL;
}

typedef LIST(Event) Page;

static Error *read_event(void *context, sqlite3_stmt *row) {
    Arena *arena = ((Reading *)context)->arena;
    Event event = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                   sqlite3_column_int64(row, 2), text_in(row, 3, arena), NULL};
    TRY(json_in(row, 4, arena, &event.data));
    PUSH(arena, (Page *)((Reading *)context)->result, event);
    return NULL;
}

// A page at a time, so that a stalled reader holds no snapshot and the log can be reused.
static Error *events(Store *store, int64_t key, int64_t after, EventReader *reader, void *context) {
    for (;;) {
        SCOPED_ARENA(scratch);
        Page page = {0};
        TRY(database_query(database_of(store), "events", read_event, &(Reading){&scratch, &page},
                           "ii", key, after));
        if (!page.count)
            return NULL;
        EACH (event, &page)
            TRY(reader(context, event));
        after = page.items[page.count - 1].seq;
    }
}

static Error *read_bytes(void *context, sqlite3_stmt *row) {
    const void *blob = sqlite3_column_blob(row, 0);
    size_t size = (size_t)sqlite3_column_bytes(row, 0);
    Reading *reading = context;
    *(Bytes *)reading->result = (Bytes){arena_copy(reading->arena, blob, size), size};
    return NULL;
}

static Error *code(Store *store, Arena *arena, const char *hash, Bytes *bytes) {
    *bytes = (Bytes){0};
    return database_query(database_of(store), "code", read_bytes, &(Reading){arena, bytes}, "t",
                          hash);
}

typedef struct {
    Database *database;
    const Session *session;
    Changes *changes;
    int64_t key;
} Writing;

static Error *insert_row(Writing *writing, Arena *scratch) {
    const Session *session = writing->session;
    Session other;
    TRY(find_among(writing->database, scratch, false, session->id, &other));
    if (other.key)
        return error_new(E_SESSION_EXISTS, "session %s already exists, in %s", other.id,
                         other.project);
    TRY(database_run(writing->database, "insert_session", "ittitiittti", session->key,
                     session->code, status_names[session->status], session->run, session->runner,
                     session->pid, session->updated, session->token, session->id, session->project,
                     session->parent));
    writing->key = sqlite3_last_insert_rowid(writing->database->connection);
    return NULL;
}

static Error *update_row(Database *database, const Session *session) {
    TRY(database_run(database, "update_session", "ittitii", session->key, session->code,
                     status_names[session->status], session->run, session->runner, session->pid,
                     session->updated));
    return session->status == STATUS_ENDED
               ? database_run(database, "end_session", "i", session->key)
               : NULL;
}

static Error *read_number(void *number, sqlite3_stmt *row) {
    *(int64_t *)number = sqlite3_column_int64(row, 0);
    return NULL;
}

static Error *write_changes(void *context) {
    SCOPED_ARENA(scratch);
    Writing *writing = context;
    Database *database = writing->database;
    Changes *changes = writing->changes;
    if (!writing->session->key)
        TRY(insert_row(writing, &scratch));
    else if (changes->row_changed)
        TRY(update_row(database, writing->session));
    if (changes->code.size)
        TRY(database_run(database, "put_code", "tb", writing->session->code, changes->code));
    int64_t seq = 0, key = writing->key;
    if (changes->events.count)
        TRY(database_query(database, "last_event", read_number, &seq, "i", key));
    EACH (event, &changes->events)
        TRY(database_run(database, "insert_event", "iiiitt", key, event->seq = ++seq, event->time,
                         event->run, event->type, json_print(&scratch, event->data)));
    EACH (change, &changes->records) {
        key = change->is_shared ? SHARED_RECORDS : writing->key;
        const char *name = record_full_name(&scratch, change, seq);
        TRY(change->value
                ? database_run(database, "put_record", "ittt", key, change->kind, name,
                               json_print(&scratch, change->value))
                : database_run(database, "delete_record", "itt", key, change->kind, name));
    }
    return NULL;
}

static Error *write_store(Store *store, Session *session, Changes *changes) {
    Writing writing = {database_of(store), session, changes, session->key};
    TRY(database_transact(writing.database, write_changes, &writing));
    session->key = writing.key;
    return NULL;
}

static Error *sync_store(Store *store) {
    return database_sync(database_of(store));
}

static Error *check_room(Store *store) {
    return database_reserve(database_of(store));
}

typedef struct {
    Database *database;
    const Sessions *sessions;
} Forgetting;

static Error *delete_sessions(void *context) {
    static const char *const steps[] = {"forget_events", "forget_records", "forget_session"};
    Forgetting *forgetting = context;
    EACH (session, forgetting->sessions)
        for (size_t i = 0; i < COUNT(steps); i++)
            TRY(database_run(forgetting->database, steps[i], "i", session->key));
    return database_run(forgetting->database, "forget_code", "");
}

static Error *forget(Store *store, const Sessions *ended) {
    Forgetting forgetting = {database_of(store), ended};
    return database_transact(forgetting.database, delete_sessions, &forgetting);
}

// By token, since a new session must be held before it has a key. Slot 0 is the writers'.
static int lock_session(Store *store, const Session *session, LockAction action) {
    Database *database = database_of(store);
    return database->host->ops->lock(database->host, database->lock_path,
                                     1 + hash_number(bytes_of(session->token)), action);
}

static Error *claim(Store *store, const Session *session, bool *claimed) {
    int failure = lock_session(store, session, LOCK_TRY);
    *claimed = !failure;
    return error_system(failure == EAGAIN ? 0 : failure, "lock %s", database_of(store)->lock_path);
}

static void unclaim(Store *store, const Session *session) {
    lock_session(store, session, LOCK_RELEASE);
}

static bool is_claimed(Store *store, const Session *session) {
    return lock_session(store, session, LOCK_PROBE) != 0;
}

static void close_store(Store *store) {
    database_close(database_of(store));
    free(store);
}

static Error *open_store(Host *host, Host *disk, const char *path, Store **store) {
    static const StoreOps ops = {
        .write = write_store,
        .sync = sync_store,
        .check_room = check_room,
        .find = find,
        .get = get,
        .list = list,
        .page = page,
        .record = record,
        .records = records,
        .first_record = first_record,
        .events = events,
        .code = code,
        .forget = forget,
        .claim = claim,
        .unclaim = unclaim,
        .is_claimed = is_claimed,
        .close = close_store,
    };
    SqliteStore *sqlite = memory_zeroed(sizeof *sqlite);
    sqlite->store.ops = &ops;
    Error *error = database_open(&sqlite->database, host, disk, path);
    if (error)
        close_store(&sqlite->store);
    else
        *store = &sqlite->store;
    return error;
}

Error *sqlite_store_open(Host *host, const char *path, Store **store) {
    return open_store(host, host, path, store);
}

Error *sqlite_store_open_for_test(Host *host, const char *path, Store **store) {
    return open_store(host, path ? real_host() : NULL, path ? path : ":memory:", store);
}

Error *sqlite_store_keep_open(Store *store) {
    return database_keep_open(database_of(store));
}

Error *sqlite_store_empty(Store *store, Host *host) {
    return database_empty(database_of(store), host);
}
