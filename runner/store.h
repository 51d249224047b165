// Where sessions are journalled. A store knows nothing of the lifecycle: it keeps a row, events
// and named records for each session, and says who holds it. What it reads goes into the
// caller's arena.
#pragma once

#include "base/text.h"
#include "base/value.h"
#include "host/host.h"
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
    int64_t parent;    // its key; 0 for none
    const char *node;  // that holds its resources; NULL if none does, or the store has no nodes
    const char *nomad; // Nomad's id of that node, or ANY_NODE; NULL if its runs are no jobs
    int64_t version;   // the store's own
} Session;

#define ANY_NODE "*"

typedef LIST(Session) Sessions;

typedef struct {
    int64_t seq;
    Millis time;
    int64_t run;
    const char *type;
    const Value *data;
} Event;

typedef LIST(Event) Events;

typedef struct {
    const char *kind, *name;
    const Value *value; // in a write, NULL deletes it
    bool is_shared;     // it is the whole store's, and is read with the key SHARED_RECORDS
    bool is_numbered; // its name goes on with the number of the last event that is written with it
} Record;

typedef struct {
    // Unless NULL, the write fails with FENCED if the session's run is not this one's any more or,
    // when it changes the row, its status.
    const Session *expected;
    bool expects_version; // in a store with nodes, also if anything else has been written to it
                          // since
    bool row_changed;
    Bytes code; // kept under the session's `code`, if not empty
    Events events;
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

typedef enum { LIST_LIVE = 0, LIST_ENDED_TOO = 1, LIST_ONLY_HERE = 2 } Listing;

// A session's followers hear of every write to it. Its runner hears only when it is rung.
typedef enum { LISTEN_AS_FOLLOWER, LISTEN_AS_RUNNER } Listener;

#define FOLLOWING_LASTS (10 * SECOND) // and then a follower has to listen anew

typedef struct Store Store;
typedef Error *EventReader(void *context, const Event *event);

typedef struct {
    // All of it or none. Gives a new session its key, or fails with SESSION_EXISTS, and gives the
    // events their numbers. It survives a crash at once, and power loss after `sync`.
    Error *(*write)(Store *, Session *session, Changes *changes);
    // The writes in `work` happen all or not at all.
    Error *(*transact)(Store *, Error *(*work)(Store *, void *context), void *context);
    Error *(*sync)(Store *);
    Error *(*check_room)(Store *); // fails if a new session might not fit to its end

    // A session that is not there comes back with the key 0. Its records are at least as new as the
    // row that was last read or written; mail, actions and stops are always current.
    Error *(*find)(Store *, Arena *, const char *id, Session *latest);
    Error *(*get)(Store *, Arena *, int64_t key, Session *session);
    Error *(*list)(Store *, Arena *, Listing which, Sessions *sessions);
    Error *(*page)(Store *, Arena *, const Paging *paging, Sessions *sessions);
    Error *(*record)(Store *, Arena *, int64_t key, const char *kind, const char *name,
                     const Value **value);
    Error *(*records)(Store *, Arena *, int64_t key, const char *kind, const Value **by_name);
    // The first by name of those whose names begin so. Its key is NULL if there is none.
    Error *(*first_record)(Store *, Arena *, int64_t key, const char *kind, const char *prefix,
                           Member *record);
    Error *(*kinds)(Store *, Arena *, int64_t key, Strings *of_records);
    Error *(*events)(Store *, int64_t key, int64_t after, EventReader *reader, void *context);
    Error *(*last_event)(Store *, int64_t key, Event *only_seq_and_time);
    Error *(*code)(Store *, Arena *, const char *hash, Bytes *code);

    Error *(*forget)(Store *, const Sessions *ended);

    // One runner of this node at most holds a session, and its death lets go of it.
    Error *(*claim)(Store *, const Session *session, bool *claimed);
    void (*unclaim)(Store *, const Session *session);
    bool (*is_claimed)(Store *, const Session *session);

    // Only a store with nodes has these four. A channel gets a byte for news, and ends when news
    // may have been missed. `listen` gives NULL, and does not wait, while the store is away.
    Channel *(*listen)(Store *, int64_t key, Listener listener);
    void (*hang_up)(Store *, Channel *channel);
    void (*ring)(Store *, int64_t key);
    bool (*is_in_touch)(Store *, const Session *session); // its runner is, with the store

    Error *(*keep_open)(Store *); // tunes it for a process that lasts
    void (*close)(Store *);
} StoreOps;

// Hears why, once, when a store has been away for some seconds. `tell` may be NULL.
typedef struct {
    void (*tell)(void *context, const Error *why);
    void *context;
} OutageListener;

struct Store {
    const StoreOps *ops;
    // For a store that several machines share, and else NULL:
    const char *node; // this one's name
    const char *url;  // without its password
    Millis patience;  // how long it is waited for when it has gone away, unless a session is held
    bool is_hasty;    // for now, it is not waited for at all
    OutageListener waiting;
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
#define RECORD_ORDER "order"      // for a run on another node
#define RECORD_NODE "node"        // shared, by its token: its name
#define RECORD_STOP "stop"        // asked for from another node
#define RECORD_LOG "log"          // by the log's name: which part of it is copied
#define RECORD_OUTPUT "output"    // that copy, by "LOG+NUMBER"

// Padded, so that records which are named by a number sort by it.
static inline const char *record_name(Arena *arena, int64_t number) {
    return arena_printf(arena, "%012lld", (long long)number);
}

static inline const char *record_full_name(Arena *arena, const Record *record, int64_t last_event) {
    return record->is_numbered
               ? arena_printf(arena, "%s%s", record->name, record_name(arena, last_event))
               : record->name;
}

// The name under which a session's record is there for the whole store. Each node has its own
// reservations.
static inline const char *record_shared_name(Arena *arena, const Session *session, const char *kind,
                                             const char *name) {
    return session->node && text_equal(kind, RECORD_RESERVATION)
               ? arena_printf(arena, "%s/%s", session->node, name)
               : name;
}

static inline bool session_is_here(const Store *store, const Session *session) {
    return !session->node || text_equal(session->node, store->node);
}
