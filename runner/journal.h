// The writing end of one session, for the runner that holds it. Changes gather until a commit
// stores them all in one transaction, with the events masked.
#pragma once

#include "host/host.h"
#include "runner/secrets.h"
#include "runner/store.h"

typedef struct {
    Store *store;
    Host *host;
    const Secrets *secrets;
    Session session;   // as it will be after the next commit
    Session committed; // as it is in the store
    Changes pending;
    Arena arena; // for what is pending; emptied by each commit

    // Hears every event after its commit. One that could not be stored has the number 0. May be
    // NULL.
    void (*listener)(void *context, const Event *event);
    void *context;

    const Secrets *unlogged;
    bool is_fenced;    // its commits fail once the session has had another run
    bool drops_events; // after the listener has heard them
} Journal;

// For one who does not hold the session, and knows none of its secrets. Free its arena.
Journal journal_of_outsider(Store *store, Host *host, const Session *session);

// Returns the event's data, for the caller to fill in.
Value *journal_event(Journal *journal, const char *type);

// `value` must last until the commit. NULL deletes the record.
void journal_put(Journal *journal, const char *kind, const char *name, const Value *value);
// Named `prefix` and the number of the last event that is committed with it.
void journal_put_numbered(Journal *journal, const char *kind, const char *prefix,
                          const Value *value);
// For the whole store as well as for the session, which thereby knows what to take away.
void journal_put_twice(Journal *journal, const char *kind, const char *name, const Value *value);
void journal_move(Journal *journal, Move move);

// A commit that fails drops what was pending.
MUST_CHECK Error *journal_commit(Journal *journal);

const Value *error_to_value(Arena *arena, const Error *error); // { code, message, kind }, or null
Error *error_of_value(const Value *value);
const Value *event_to_value(Arena *arena, const Event *event);
