#include "runner/postgres/write.h"

#include "base/json.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

enum { TEXT_TYPE = 25, CELLS_OF_A_RECORD = 4 };

static void add_word(Buffer *buffer, size_t word) {
    uint32_t big_endian = htobe32((uint32_t)word);
    buffer_add(buffer, &big_endian, sizeof big_endian);
}

// In PostgreSQL's binary format: dimensions, flags, type, length and first index, then the items.
static Cell text_array(Buffer *array, const Strings *items) {
    const size_t header[] = {1, 1, TEXT_TYPE, items->count, 1};
    for (size_t i = 0; i < COUNT(header); i++)
        add_word(array, header[i]);
    EACH (item, items) {
        add_word(array, *item ? strlen(*item) : UINT32_MAX);
        buffer_add_text(array, *item ? *item : "");
    }
    return cell_bytes(buffer_bytes(array));
}

static Strings list_events(Arena *arena, const Changes *changes) {
    Strings items = {0};
    EACH (event, &changes->events) {
        PUSH(arena, &items, arena_printf(arena, "%" PRId64, event->time));
        PUSH(arena, &items, arena_printf(arena, "%" PRId64, event->run));
        PUSH(arena, &items, event->type);
        PUSH(arena, &items, json_print(arena, event->data));
    }
    return items;
}

static Strings list_records(Arena *arena, const Changes *changes) {
    Strings items = {0};
    EACH (record, &changes->records) {
        PUSH(arena, &items, record->is_shared ? "shared" : record->is_numbered ? "numbered" : "");
        PUSH(arena, &items, record->kind);
        PUSH(arena, &items, record->name);
        PUSH(arena, &items, record->value ? json_print(arena, record->value) : NULL);
    }
    return items;
}

typedef struct {
    const Session *session;
    int64_t key, last_seq, version;
} Result;

static Error *read_result(void *context, const Cell *row) {
    Result *result = context;
    *result = (Result){result->session, row[0].number, row[1].number, row[2].number};
    return row[3].bytes.data ? sql_store_clash(row[3].bytes.data, row[4].bytes.data)
           : !result->key    ? sql_store_fenced(result->session)
                             : NULL;
}

// The mark tells a repeated write whether its first attempt was committed after all.
static Error *send_changes(Connection *connection, const Changes *changes, const Strings *events,
                           const Strings *records, Result *result) {
    SCOPED_BUFFER(event_array);
    SCOPED_BUFFER(record_array);
    const Session *session = result->session, *expected = changes->expected;
    bool has_row = changes->row_changed || !session->key;
    int64_t mark = 0;
    real_host()->ops->random(real_host(), &mark, sizeof mark);
    Cell cells[] = {
        cell_number(0),
        cell_number(mark),
        expected ? cell_number(expected->run) : (Cell){0},
        cell_text(expected && has_row ? status_names[expected->status] : NULL),
        expected && changes->expects_version ? cell_number(expected->version) : (Cell){0},
        cell_number(session->key),
        cell_text(session->token),
        cell_text(session->id),
        cell_text(session->project),
        cell_text(session->code),
        cell_text(has_row ? status_names[session->status] : NULL),
        cell_number(session->run),
        cell_text(session->runner),
        cell_number(session->pid),
        cell_number(session->created),
        cell_number(session->updated),
        cell_number(session->parent),
        cell_text(session->node),
        cell_text(session->nomad),
        cell_bytes(changes->code),
        text_array(&event_array, events),
        text_array(&record_array, records),
    };
    connection->repeats = &cells[0];
    Error *error =
        connection_query(connection, (Query){"write", cells, COUNT(cells), read_result, result});
    connection->repeats = NULL;
    return error;
}

Error *postgres_write(Connection *connection, Snapshot *snapshot, Session *session,
                      Changes *changes) {
    SCOPED_ARENA(scratch);
    Strings events = list_events(&scratch, changes), records = list_records(&scratch, changes);
    Result result = {session};
    Error *error = send_changes(connection, changes, &events, &records, &result);
    if (error || !result.version) // it was done already, who knows how long ago
        snapshot_drop(snapshot);
    TRY(error);
    session->key = result.key;
    EACH (event, &changes->events)
        event->seq = result.last_seq - (changes->events.items + changes->events.count - 1 - event);
    snapshot_advance(snapshot, result.key, result.version);
    for (size_t i = 0; i < records.count / CELLS_OF_A_RECORD; i++) {
        const Record *record = &changes->records.items[i];
        snapshot_put(snapshot, record->is_shared ? SHARED_RECORDS : result.key,
                     (StoredRecord){record->kind,
                                    record_full_name(&scratch, record, result.last_seq),
                                    records.items[(i + 1) * CELLS_OF_A_RECORD - 1]});
    }
    return NULL;
}
