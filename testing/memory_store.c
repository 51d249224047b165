#include "testing/memory_store.h"

#include "base/text.h"

#include <errno.h>

typedef struct {
    int64_t key;
    const char *kind;
    Value *by_name;
    int64_t last_seq; // on the shelf of no kind
} Shelf;

typedef struct {
    Store store;
    Arena *arena;
    MemoryHost *host;
    LIST(Shelf) shelves;
} MemoryStore;

static Shelf *shelf_for(MemoryStore *store, int64_t key, const char *kind) {
    EACH (shelf, &store->shelves)
        if (shelf->key == key && text_equal(shelf->kind, kind))
            return shelf;
    PUSH(store->arena, &store->shelves, (Shelf){key, kind, value_object(store->arena)});
    return &store->shelves.items[store->shelves.count - 1];
}

static Error *check_alive(Store *store) {
    const MemoryHost *host = ((MemoryStore *)store)->host;
    return error_system(host && memory_host_is_dead(host) ? EIO : 0, "store");
}

static Error *write_changes(Store *any, Session *session, Changes *changes) {
    MemoryStore *store = (MemoryStore *)any;
    bool is_step = store->host && changes->records.count;
    if (is_step)
        memory_step_begin(store->host);
    TRY(check_alive(any));
    EACH (event, &changes->events)
        event->seq = ++shelf_for(store, session->key, NULL)->last_seq;
    int64_t seq = shelf_for(store, session->key, NULL)->last_seq;
    EACH (record, &changes->records)
        value_set(shelf_for(store, record->is_shared ? SHARED_RECORDS : session->key, record->kind)
                      ->by_name,
                  record_full_name(store->arena, record, seq),
                  value_copy(store->arena, record->value));
    if (is_step)
        memory_step_end(store->host, STEP_RECORDED);
    return NULL;
}

static Error *record(Store *store, Arena *arena, int64_t key, const char *kind, const char *name,
                     const Value **value) {
    *value =
        value_copy(arena, value_get(shelf_for((MemoryStore *)store, key, kind)->by_name, name));
    return check_alive(store);
}

static Error *records(Store *store, Arena *arena, int64_t key, const char *kind,
                      const Value **by_name) {
    *by_name = value_copy(arena, shelf_for((MemoryStore *)store, key, kind)->by_name);
    return check_alive(store);
}

// Names that differ only in their numbers were added in order.
static Error *first_record(Store *store, Arena *arena, int64_t key, const char *kind,
                           const char *prefix, Member *found) {
    *found = (Member){0};
    EACH_MEMBER (each, shelf_for((MemoryStore *)store, key, kind)->by_name)
        if (!found->key && text_starts(each->key, prefix))
            *found = (Member){arena_string(arena, each->key), value_copy(arena, each->value)};
    return check_alive(store);
}

Store *memory_store_new(Arena *arena, MemoryHost *host) {
    static const StoreOps ops = {.write = write_changes,
                                 .sync = check_alive,
                                 .record = record,
                                 .records = records,
                                 .first_record = first_record};
    MemoryStore *store = NEW(arena, MemoryStore);
    *store = (MemoryStore){{&ops}, arena, host};
    return &store->store;
}
