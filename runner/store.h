// Where sessions are journalled. A store knows nothing of the lifecycle: it keeps a row, events
// and named records for each session, and says who holds it. What it reads goes into the
// caller's arena.
#pragma once

#include "base/buffer.h"
#include "base/duration.h"
#include "base/value.h"
#include "runner/status.h"

typedef struct {
    int64_t key;       // never used again in this store; 0 until it is first written
    const char *token; // random, so unique across stores too
    const char *id, *project;
    const char *code; // the hash of its frozen plugs
    Status status;
    int64_t run;        // the latest one's number
    const char *runner; // the identity of that run's process
    int64_t pid;        // its pid; 0 once the run has ended, or is known to have crashed
    Millis created, updated;
    int64_t parent; // its key; 0 for none
} Session;

typedef LIST(Session) Sessions;

typedef struct {
    int64_t seq;
    Millis time;
    int64_t run;
    const char *type;
    const Value *data;
} Event;

typedef struct {
    const char *kind, *name;
    const Value *value; // in a write, NULL deletes it
    bool is_shared;     // it is the whole store's, and is read with the key SHARED_RECORDS
    bool is_numbered; // its name goes on with the number of the last event that is written with it
} Record;

typedef struct {
    bool row_changed;
    Bytes code; // kept under the session's `code`, if not empty
    LIST(Event) events;
    LIST(Record) records;
} Changes;

// Sessions that have not ended come by id, and the others newest first.
typedef struct {
    const char *project;
    bool ended;
    const char *after_id; // "" for the first page
    int64_t after_key;    // for those that have ended; 0 for the first page
    int64_t limit;
} Paging;

typedef struct Store Store;
typedef Error *EventReader(void *context, const Event *event);

typedef struct {
    // All of it or none. Gives a new session its key, or fails with SESSION_EXISTS, and gives the
    // events their numbers. It survives a crash at once, and power loss after `sync`.
    Error *(*write)(Store *, Session *session, Changes *changes);
    Error *(*sync)(Store *);
    Error *(*check_room)(Store *); // fails if a new session might not fit to its end

    // A session that is not there comes back with the key 0.
    Error *(*find)(Store *, Arena *, const char *id, Session *latest);
    Error *(*get)(Store *, Arena *, int64_t key, Session *session);
    Error *(*list)(Store *, Arena *, bool ended_too, Sessions *sessions);
    Error *(*page)(Store *, Arena *, const Paging *paging, Sessions *sessions);
    Error *(*record)(Store *, Arena *, int64_t key, const char *kind, const char *name,
                     const Value **value);
    Error *(*records)(Store *, Arena *, int64_t key, const char *kind, const Value **by_name);
    // The first by name of those whose names begin so. Its key is NULL if there is none.
    Error *(*first_record)(Store *, Arena *, int64_t key, const char *kind, const char *prefix,
                           Member *record);
    Error *(*events)(Store *, int64_t key, int64_t after, EventReader *reader, void *context);
    Error *(*code)(Store *, Arena *, const char *hash, Bytes *code);

    Error *(*forget)(Store *, const Sessions *ended);

    // One runner at most holds a session, and its death lets go of it.
    Error *(*claim)(Store *, const Session *session, bool *claimed);
    void (*unclaim)(Store *, const Session *session);
    bool (*is_claimed)(Store *, const Session *session);

    void (*close)(Store *);
} StoreOps;

struct Store {
    const StoreOps *ops;
};

enum { SHARED_RECORDS = -1 };

// The kinds of record.
#define RECORD_RESERVATION "reservation" // by its name
#define RECORD_PLAN "plan"
#define RECORD_REQUEST "request" // over HTTP: its fingerprint, and "options"
#define RECORD_RUN "run"         // by number
#define RECORD_PLUG "plug"       // by plug id
#define RECORD_PROCESS "process" // by identity
#define RECORD_STATE "state"     // by "PLUG/KEY"
#define RECORD_AGENT "agent"     // "conversation" and "usage"
#define RECORD_REPORT "report"
#define RECORD_ACTION "action"    // an operator's, until it has its receipt; by number
#define RECORD_TURN "turn"        // until it is over; by number
#define RECORD_CHILD "child"      // by name
#define RECORD_DURABLE "durable"  // "waiting" and "epoch"
#define RECORD_STEP "step"        // by "PLUG/NAME"
#define RECORD_OLD_STEP "oldStep" // by "PLUG/NAME#GENERATION"
#define RECORD_WAIT "wait"        // by "PLUG/KIND NAME#USE"
#define RECORD_MAIL "mail"        // by "BOX/NUMBER"
#define RECORD_TASK "task"        // by its key

// Padded, so that records which are named by a number sort by it.
static inline const char *record_name(Arena *arena, int64_t number) {
    return arena_printf(arena, "%012lld", (long long)number);
}

static inline const char *record_full_name(Arena *arena, const Record *record, int64_t last_event) {
    return record->is_numbered
               ? arena_printf(arena, "%s%s", record->name, record_name(arena, last_event))
               : record->name;
}
