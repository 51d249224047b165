// One session's small records, fetched in one round trip in place of a dozen. They hold until a row
// or a write shows that the session has been written to by somebody else.
#pragma once

#include "runner/postgres/connection.h"

typedef struct {
    const char *kind, *name, *json;
} StoredRecord;

typedef struct {
    Arena arena;
    int64_t key, version; // the key is 0 if it holds nothing
    LIST(StoredRecord) records;
    size_t changes;
    int64_t too_large; // the key of a session that has too many records for this
} Snapshot;

// Sets `*by_name` if the snapshot is for records of this kind. With a `name`, it has only that one.
MUST_CHECK Error *snapshot_read(Snapshot *snapshot, Connection *connection, Arena *arena,
                                int64_t key, const char *kind, const char *name,
                                const Value **by_name);

void snapshot_check(Snapshot *snapshot, const Session *row);
// After a write, which has given the session that version, and `snapshot_put` for its records.
void snapshot_advance(Snapshot *snapshot, int64_t key, int64_t version);
void snapshot_put(Snapshot *snapshot, int64_t key, StoredRecord record); // no `json` deletes it
void snapshot_drop(Snapshot *snapshot);
