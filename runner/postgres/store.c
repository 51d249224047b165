#include "runner/postgres/store.h"

#include "runner/postgres/greeting.h"
#include "runner/postgres/lines.h"
#include "runner/postgres/url.h"
#include "runner/postgres/write.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    SqlStore sql;
    Connection connection;
    Node node;
    Snapshot snapshot;
    int claims;
} PostgresStore;

static Snapshot *snapshot_of(Store *store) {
    return &((PostgresStore *)store)->snapshot;
}

// A runner would sooner wait for ever than end its agent.
static Connection *connection_of(Store *store) {
    PostgresStore *self = (PostgresStore *)store;
    self->connection.patience = store->is_hasty ? 0 : self->claims ? NEVER : store->patience;
    return &self->connection;
}

static Connection *hasty_connection_of(Store *store) {
    Connection *connection = connection_of(store);
    connection->patience = 0;
    return connection;
}

static Error *query(Store *store, Query asked) {
    return connection_query(connection_of(store), asked);
}

static Error *write_store(Store *store, Session *session, Changes *changes) {
    return postgres_write(connection_of(store), snapshot_of(store), session, changes);
}

static Error *transact(Store *store, Error *(*work)(Store *, void *), void *context) {
    Connection *connection = connection_of(store);
    if (connection->in_transaction)
        return work(store, context);
    TRY(connection_execute(connection, "BEGIN", NULL));
    connection->in_transaction = true;
    Error *error = work(store, context);
    error = error_first(error, connection_execute(connection, error ? "ROLLBACK" : "COMMIT", NULL));
    connection->in_transaction = false;
    snapshot_drop(snapshot_of(store));
    return error;
}

static Error *nothing_to_do(Store *store) {
    return NULL;
}

static Error *find(Store *store, Arena *arena, const char *id, Session *latest) {
    TRY(sql_store_ops.find(store, arena, id, latest));
    snapshot_check(snapshot_of(store), latest);
    return NULL;
}

static Error *get(Store *store, Arena *arena, int64_t key, Session *session) {
    TRY(sql_store_ops.get(store, arena, key, session));
    snapshot_check(snapshot_of(store), session);
    return NULL;
}

static Error *list(Store *store, Arena *arena, Listing which, Sessions *sessions) {
    snapshot_drop(snapshot_of(store));
    return sql_store_ops.list(store, arena, which, sessions);
}

static Error *page(Store *store, Arena *arena, const Paging *paging, Sessions *sessions) {
    snapshot_drop(snapshot_of(store));
    return sql_store_ops.page(store, arena, paging, sessions);
}

static Error *record(Store *store, Arena *arena, int64_t key, const char *kind, const char *name,
                     const Value **value) {
    const Value *found = NULL;
    TRY(snapshot_read(snapshot_of(store), connection_of(store), arena, key, kind, name, &found));
    *value = value_at(found, 0);
    return found ? NULL : sql_store_ops.record(store, arena, key, kind, name, value);
}

static Error *records(Store *store, Arena *arena, int64_t key, const char *kind,
                      const Value **by_name) {
    TRY(snapshot_read(snapshot_of(store), connection_of(store), arena, key, kind, NULL, by_name));
    return *by_name ? NULL : sql_store_ops.records(store, arena, key, kind, by_name);
}

static Error *claim(Store *store, const Session *session, bool *claimed) {
    TRY(sql_store_ops.claim(store, session, claimed));
    ((PostgresStore *)store)->claims += *claimed;
    return NULL;
}

static void unclaim(Store *store, const Session *session) {
    sql_store_ops.unclaim(store, session);
    ((PostgresStore *)store)->claims--;
}

static const char *topic(Arena *arena, int64_t key, Listener listener) {
    return arena_printf(arena, "plugrun_%s_%" PRId64,
                        listener == LISTEN_AS_RUNNER ? "ring" : "news", key);
}

static void hang_up(Store *store, Channel *line) {
    if (line)
        lines_close(hasty_connection_of(store), line);
}

// A notification wakes every connection that listens to anything, and commits that have one wait
// for each other. So a write sends one only while the session has a follower.
static Channel *listen_to(Store *store, int64_t key, Listener listener) {
    SCOPED_ARENA(scratch);
    Connection *connection = hasty_connection_of(store);
    Channel *line = lines_open(connection, topic(&scratch, key, listener));
    if (!line || listener == LISTEN_AS_RUNNER ||
        !error_dropped(connection_query(
            connection,
            (Query){"follow", CELLS(cell_number(key), cell_number(FOLLOWING_LASTS + SECOND))})))
        return line;
    hang_up(store, line);
    return NULL;
}

static void ring(Store *store, int64_t key) {
    SCOPED_ARENA(scratch);
    error_free(
        query(store, (Query){"ring", CELLS(cell_text(topic(&scratch, key, LISTEN_AS_RUNNER)))}));
}

static bool is_in_touch(Store *store, const Session *session) {
    int64_t is_held = true; // unless the store says otherwise
    error_free(
        query(store, (Query){"is_in_touch", CELLS(cell_number(greeting_presence(session->runner))),
                             query_read_number, &is_held}));
    return is_held;
}

static void close_store(Store *store) {
    snapshot_drop(snapshot_of(store));
    connection_close(connection_of(store));
    free(store);
}

static void add_operations(StoreOps *ops) {
    ops->write = write_store;
    ops->transact = transact;
    ops->sync = ops->check_room = ops->keep_open = nothing_to_do;
    ops->find = find;
    ops->get = get;
    ops->list = list;
    ops->page = page;
    ops->record = record;
    ops->records = records;
    ops->claim = claim;
    ops->unclaim = unclaim;
    ops->listen = listen_to;
    ops->hang_up = hang_up;
    ops->ring = ring;
    ops->is_in_touch = is_in_touch;
    ops->close = close_store;
}

static Error *connect_as_node(PostgresStore *self, const char *url, const char *home,
                              bool is_patient) {
    Store *store = &self->sql.store;
    Connection *connection = connection_of(store);
    Arena *arena = &connection->arena;
    TRY(postgres_url_check(arena, url, &connection->shown_url));
    TRY(greeting_find_node(arena, home, &self->node));
    connection->url = arena_string(arena, url);
    connection->greet = greeting_make;
    connection->waiting = &store->waiting;
    connection->context = &self->node;
    TRY(connection_open(connection, is_patient));
    self->sql.lock_path = arena_printf(arena, "%s/claims", home);
    store->node = self->node.name;
    store->url = connection->shown_url;
    return NULL;
}

Error *postgres_store_open(const char *url, const char *home, bool is_patient,
                           OutageListener waiting, Store **store) {
    PostgresStore *self = memory_zeroed(sizeof *self);
    sql_store_init(&self->sql, real_host(), query);
    add_operations(&self->sql.ops);
    self->sql.store.patience = MINUTE;
    self->sql.store.waiting = waiting;
    Error *error = connect_as_node(self, url, home, is_patient);
    if (error)
        close_store(&self->sql.store);
    else
        *store = &self->sql.store;
    return error;
}
