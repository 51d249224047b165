#include "runner/entry.h"

#include <stddef.h>

typedef struct {
    const char *key;
    size_t offset;
} Field;

static const Field flags[] = {
    {"settled", offsetof(Entry, settled)},
    {"hasReservations", offsetof(Entry, has_reservations)},
    {"hasTasks", offsetof(Entry, has_tasks)},
    {"finished", offsetof(Entry, finished)},

    {"hasProcesses", offsetof(Entry, has_processes)},
};

static const Field values[] = {
    {"cwd", offsetof(Entry, cwd)},
    {"cwdMark", offsetof(Entry, cwd_mark)},
    {"env", offsetof(Entry, env)},
    {"wrappers", offsetof(Entry, wrappers)},
    {"innerCwd", offsetof(Entry, inner_cwd)},
    {"innerEnv", offsetof(Entry, inner_env)},
    {"foreign", offsetof(Entry, foreign)},
};

#define FIELD(type, entry, field) (*(type *)((char *)(entry) + (field).offset))

void entry_load(Entry *entry, const Value *record) {
    *entry = (Entry){
        .entered = record != NULL,
        .inputs = value_get(record, "inputs"),
        .outputs = value_get(record, "outputs"),
        .tracked = !value_true(value_get(record, "settled")),
        .made = value_get(record, "made"),
        .unseen = value_true(value_get(record, "unseen")),
        .since = value_integer(value_get(record, "since")),
    };
    for (size_t i = 0; i < COUNT(flags); i++)
        FIELD(bool, entry, flags[i]) = value_true(value_get(record, flags[i].key));
    for (size_t i = 0; i < COUNT(values); i++)
        FIELD(const Value *, entry, values[i]) = value_get(record, values[i].key);
}

const Value *entry_record(const Entry *entry, Arena *arena, const Secrets *secrets,
                          size_t position) {
    Value *record = value_object(arena), *outputs = value_object(arena);
    value_add_number(record, "position", (double)position);
    value_add(record, "inputs", entry->inputs); // sealed already, where they came from outputs
    EACH_MEMBER (output, entry->outputs)
        value_add(outputs, output->key, secrets_seal(secrets, arena, output->value));
    value_add(record, "outputs", outputs);
    for (size_t i = 0; i < COUNT(values); i++)
        value_add(record, values[i].key,
                  secrets_seal(secrets, arena, FIELD(const Value *, entry, values[i])));
    for (size_t i = 0; i < COUNT(flags); i++)
        value_add(record, flags[i].key, FIELD(bool, entry, flags[i]) ? value_boolean(true) : NULL);
    if (!entry->settled) {
        value_add(record, "made", secrets_seal(secrets, arena, entry->made));
        value_add(record, "unseen", value_boolean(entry->unseen));
        value_add_number(record, "since", (double)entry->since);
    }
    return record;
}

void entry_set(Entry *entry, Arena *arena, const Value **field, const Value *value) {
    if (!value_equal(*field, value)) {
        *field = value_copy(arena, value);
        entry->changed = true;
    }
}

void entry_set_flag(Entry *entry, bool *field, bool value) {
    entry->changed |= *field != value;
    *field = value;
}
