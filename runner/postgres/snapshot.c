#include "runner/postgres/snapshot.h"

#include "base/text.h"

#include <string.h>

enum { MOST_RECORDS = 200 };

// Each between commas. None of them is written without a reader looking at the row again first.
#define KINDS                                                                               \
    "," RECORD_PLAN "," RECORD_REQUEST "," RECORD_RUN "," RECORD_PLUG "," RECORD_PROCESS    \
    "," RECORD_AGENT "," RECORD_REPORT "," RECORD_CHILD "," RECORD_DURABLE "," RECORD_ORDER \
    "," RECORD_RESERVATION ","

static bool is_for(const char *kind) {
    SCOPED_ARENA(scratch);
    return strstr(KINDS, arena_printf(&scratch, ",%s,", kind));
}

void snapshot_drop(Snapshot *self) {
    arena_free(&self->arena);
    *self = (Snapshot){.too_large = self->too_large};
}

static void put(Snapshot *self, StoredRecord record) {
    Arena *arena = &self->arena;
    record = (StoredRecord){arena_string(arena, record.kind), arena_string(arena, record.name),
                            arena_string(arena, record.json)};
    EACH (known, &self->records) {
        if (text_equal(known->name, record.name) && text_equal(known->kind, record.kind)) {
            *known = record;
            return;
        }
    }
    PUSH(arena, &self->records, record);
}

static Error *read_record(void *context, const Cell *row) {
    Snapshot *self = context;
    self->version = row[0].number;
    if (row[1].bytes.data)
        put(self, (StoredRecord){row[1].bytes.data, row[2].bytes.data, row[3].bytes.data});
    return NULL;
}

static Error *load(Snapshot *self, Connection *connection, int64_t key) {
    snapshot_drop(self);
    TRY(connection_query(connection, (Query){"snapshot",
                                             CELLS(cell_number(key), cell_text(KINDS),
                                                   cell_number(MOST_RECORDS + 1)),
                                             read_record, self}));
    *(self->records.count > MOST_RECORDS ? &self->too_large : &self->key) = key;
    return NULL;
}

Error *snapshot_read(Snapshot *self, Connection *connection, Arena *arena, int64_t key,
                     const char *kind, const char *name, const Value **by_name) {
    *by_name = NULL;
    if (key <= 0 || key == self->too_large || !is_for(kind))
        return NULL;
    TRY(self->key == key ? NULL : load(self, connection, key));
    if (self->key != key)
        return NULL;
    Value *found = value_object(arena);
    EACH (record, &self->records) {
        const Value *value = NULL;
        if (record->json && text_equal(record->kind, kind) &&
            (!name || text_equal(record->name, name)))
            TRY(sql_store_parse(arena, record->json, &value));
        value_add(found, record->name, value);
    }
    value_sort(found);
    *by_name = found;
    return NULL;
}

void snapshot_check(Snapshot *self, const Session *row) {
    if (!row->key || (row->key == self->key && row->version != self->version))
        snapshot_drop(self);
}

void snapshot_advance(Snapshot *self, int64_t key, int64_t version) {
    bool is_new = version == 1;
    if (is_new ||
        (key == self->key && (version != self->version + 1 || self->changes > MOST_RECORDS)))
        snapshot_drop(self);
    if (is_new || key == self->key) {
        self->key = key;
        self->version = version;
    }
}

void snapshot_put(Snapshot *self, int64_t key, StoredRecord record) {
    if (key == self->key && is_for(record.kind)) {
        put(self, record);
        self->changes++;
    }
}
