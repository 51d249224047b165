#include "runner/sql/store.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { EVENTS_AT_ONCE = 1000 };

Cell cell_number(int64_t number) {
    return (Cell){CELL_NUMBER, number};
}

Cell cell_text(const char *text) {
    return text ? (Cell){CELL_TEXT, .bytes = bytes_of(text)} : (Cell){0};
}

Cell cell_bytes(Bytes bytes) {
    return bytes.size ? (Cell){CELL_BYTES, .bytes = bytes} : (Cell){0};
}

const char *query_text(Arena *arena, const char *statements, const char *name) {
    const char *text = strstr(statements, arena_printf(arena, "-- name: %s\n", name));
    return arena_copy(arena, text, strcspn(text, ";"));
}

Error *query_read_number(void *number, const Cell *row) {
    *(int64_t *)number = row->number;
    return NULL;
}

Error *sql_store_parse(Arena *arena, const char *stored, const Value **value) {
    Error *error = json_parse(arena, bytes_of(stored ? stored : ""), value);
    return error_context(error_recode(error, E_STORE), "the store is damaged");
}

Error *sql_store_check_format(const char *place, int64_t format) {
    return format <= STORE_FORMAT ? NULL
                                  : error_new(E_STORE,
                                              "store %s has format %" PRId64
                                              ", from a newer plugrun; this one reads up to "
                                              "format %d, so upgrade it",
                                              place, format, STORE_FORMAT);
}

Error *sql_store_clash(const char *id, const char *project) {
    return error_new(E_SESSION_EXISTS, "session %s already exists, in %s", id, project);
}

Error *sql_store_fenced(const Session *session) {
    return error_new(E_FENCED, "session %s has gone on without this process, or was given up",
                     session->id);
}

// Where a query's rows go.
typedef struct {
    Arena *arena;
    void *result;
} Reading;

#define INTO(arena, result) (&(Reading){arena, result})

static Error *ask(Store *store, Query query) {
    return ((SqlStore *)store)->query(store, query);
}

static Error *read_session(void *context, const Cell *row) {
    Arena *arena = ((Reading *)context)->arena;
    Session *session = ((Reading *)context)->result;
    int status = text_index(status_names, row[5].bytes.data);
    if (status <= STATUS_NEW)
        return error_new(E_STORE, "the store is damaged: a session has an unknown status");
    *session = (Session){
        .key = row[0].number,
        .token = arena_string(arena, row[1].bytes.data),
        .id = arena_string(arena, row[2].bytes.data),
        .project = arena_string(arena, row[3].bytes.data),
        .code = arena_string(arena, row[4].bytes.data),
        .status = (Status)status,
        .run = row[6].number,
        .runner = arena_string(arena, row[7].bytes.data),
        .pid = row[8].number,
        .created = row[9].number,
        .updated = row[10].number,
        .parent = row[12].number,
        .node = arena_string(arena, row[13].bytes.data),
        .nomad = arena_string(arena, row[14].bytes.data),
        .version = row[15].number,
    };
    return NULL;
}

static Error *find(Store *store, Arena *arena, const char *id, Session *latest) {
    *latest = (Session){0};
    return ask(store, (Query){"find_session", CELLS(cell_text(text_repair(arena, bytes_of(id)))),
                              read_session, INTO(arena, latest)});
}

static Error *get(Store *store, Arena *arena, int64_t key, Session *session) {
    *session = (Session){0};
    return ask(store,
               (Query){"get_session", CELLS(cell_number(key)), read_session, INTO(arena, session)});
}

static Error *read_listed(void *context, const Cell *row) {
    Reading *reading = context;
    Session session;
    TRY(read_session(INTO(reading->arena, &session), row));
    PUSH(reading->arena, (Sessions *)reading->result, session);
    return NULL;
}

static Error *list(Store *store, Arena *arena, Listing which, Sessions *sessions) {
    static const char *const names[] = {
        [LIST_LIVE] = "live_sessions",
        [LIST_ENDED_TOO] = "all_sessions",
        [LIST_ONLY_HERE] = "live_sessions_here",
        [LIST_ONLY_HERE | LIST_ENDED_TOO] = "all_sessions_here",
    };
    Cell node = cell_text(store->node);
    return ask(store, (Query){names[which], &node, (which & LIST_ONLY_HERE) != 0, read_listed,
                              INTO(arena, sessions)});
}

static Error *page(Store *store, Arena *arena, const Paging *paging, Sessions *sessions) {
    Cell after = !paging->ended ? cell_text(text_repair(arena, bytes_of(paging->after_id)))
                                : cell_number(paging->after_key ? paging->after_key : INT64_MAX);
    return ask(store, (Query){paging->ended ? "ended_page" : "live_page",
                              CELLS(cell_text(paging->project), after, cell_number(paging->limit)),
                              read_listed, INTO(arena, sessions)});
}

static Error *read_value(void *context, const Cell *row) {
    Reading *reading = context;
    return sql_store_parse(reading->arena, row->bytes.data, reading->result);
}

static Error *record(Store *store, Arena *arena, int64_t key, const char *kind, const char *name,
                     const Value **value) {
    *value = NULL;
    return ask(store, (Query){"record", CELLS(cell_number(key), cell_text(kind), cell_text(name)),
                              read_value, INTO(arena, value)});
}

static Error *read_member(void *object, const Cell *row) {
    const Value *value = NULL;
    TRY(sql_store_parse(((Value *)object)->arena, row[1].bytes.data, &value));
    value_add(object, row[0].bytes.data, value);
    return NULL;
}

static Error *records(Store *store, Arena *arena, int64_t key, const char *kind,
                      const Value **by_name) {
    Value *object = value_object(arena);
    *by_name = object;
    return ask(store,
               (Query){"records", CELLS(cell_number(key), cell_text(kind)), read_member, object});
}

static Error *first_record(Store *store, Arena *arena, int64_t key, const char *kind,
                           const char *prefix, Member *first) {
    Value *found = value_object(arena);
    TRY(ask(store,
            (Query){"first_record", CELLS(cell_number(key), cell_text(kind), cell_text(prefix)),
                    read_member, found}));
    *first = value_count(found) ? *value_members(found) : (Member){0};
    return NULL;
}

static Error *read_name(void *context, const Cell *row) {
    Reading *reading = context;
    PUSH(reading->arena, (Strings *)reading->result, arena_string(reading->arena, row->bytes.data));
    return NULL;
}

static Error *kinds(Store *store, Arena *arena, int64_t key, Strings *names) {
    return ask(store, (Query){"kinds", CELLS(cell_number(key)), read_name, INTO(arena, names)});
}

static Error *read_event(void *context, const Cell *row) {
    Arena *arena = ((Reading *)context)->arena;
    Event event = {row[0].number, row[1].number, row[2].number,
                   arena_string(arena, row[3].bytes.data)};
    TRY(sql_store_parse(arena, row[4].bytes.data, &event.data));
    PUSH(arena, (Events *)((Reading *)context)->result, event);
    return NULL;
}

// A page at a time, so that a stalled reader holds up nothing in the database.
static Error *events(Store *store, int64_t key, int64_t after, EventReader *reader, void *context) {
    for (;;) {
        SCOPED_ARENA(scratch);
        Events some = {0};
        TRY(ask(store,
                (Query){"events",
                        CELLS(cell_number(key), cell_number(after), cell_number(EVENTS_AT_ONCE)),
                        read_event, INTO(&scratch, &some)}));
        EACH (event, &some)
            TRY(reader(context, event));
        if (some.count < EVENTS_AT_ONCE)
            return NULL;
        after = some.items[some.count - 1].seq;
    }
}

static Error *read_place(void *event, const Cell *row) {
    *(Event *)event = (Event){row[0].number, row[1].number};
    return NULL;
}

static Error *last_event(Store *store, int64_t key, Event *event) {
    *event = (Event){0};
    return ask(store, (Query){"last_event", CELLS(cell_number(key)), read_place, event});
}

static Error *read_bytes(void *context, const Cell *row) {
    Reading *reading = context;
    *(Bytes *)reading->result =
        (Bytes){arena_copy(reading->arena, row->bytes.data, row->bytes.size), row->bytes.size};
    return NULL;
}

static Error *code(Store *store, Arena *arena, const char *hash, Bytes *bytes) {
    *bytes = (Bytes){0};
    return ask(store, (Query){"code", CELLS(cell_text(hash)), read_bytes, INTO(arena, bytes)});
}

static Error *delete_sessions(Store *store, void *sessions) {
    const char *const steps[] = {"forget_session", "forget_events", "forget_records",
                                 ((SqlStore *)store)->forgets_too, NULL};
    EACH (session, (const Sessions *)sessions)
        for (size_t i = 0; steps[i]; i++)
            TRY(ask(store, (Query){steps[i], CELLS(cell_number(session->key))}));
    return ask(store, (Query){"forget_code"});
}

static Error *forget(Store *store, const Sessions *ended) {
    return store->ops->transact(store, delete_sessions, (void *)ended);
}

// By token, since a new session must be held before it has a key. Slot 0 is SQLite's writers'.
static int lock_session(Store *store, const Session *session, LockAction action) {
    SqlStore *self = (SqlStore *)store;
    return self->host->ops->lock(self->host, self->lock_path,
                                 1 + hash_number(bytes_of(session->token)), action);
}

static Error *claim(Store *store, const Session *session, bool *claimed) {
    int failure = lock_session(store, session, LOCK_TRY);
    *claimed = !failure;
    return error_system(failure == EAGAIN ? 0 : failure, "lock %s", ((SqlStore *)store)->lock_path);
}

static void unclaim(Store *store, const Session *session) {
    lock_session(store, session, LOCK_RELEASE);
}

static bool is_claimed(Store *store, const Session *session) {
    return lock_session(store, session, LOCK_PROBE) != 0;
}

const StoreOps sql_store_ops = {
    .find = find,
    .get = get,
    .list = list,
    .page = page,
    .record = record,
    .records = records,
    .first_record = first_record,
    .kinds = kinds,
    .events = events,
    .last_event = last_event,
    .code = code,
    .forget = forget,
    .claim = claim,
    .unclaim = unclaim,
    .is_claimed = is_claimed,
};

void sql_store_init(SqlStore *store, Host *host, Error *(*query)(Store *, Query)) {
    *store = (SqlStore){{&store->ops}, sql_store_ops, host, .query = query};
}
