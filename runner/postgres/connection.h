// One connection to PostgreSQL, which is made again whenever it is lost.
//
// A statement is sent, and its answer is awaited. If the connection drops at any point, or the
// server is shutting down or has become a standby, the statement is sent again on a new one, until
// the patience is used up. So every statement must be safe to repeat, except in a transaction,
// which just fails. The time of an outage is no plug's own.
#pragma once

#include "host/real.h"
#include "runner/postgres/libpq.h"
#include "runner/sql/store.h"

#include <sys/queue.h>

typedef struct Connection {
    Arena arena;
    const char *url, *shown_url;
    Error *(*greet)(struct Connection *); // prepares each new one
    void *context;
    const OutageListener *waiting;
    Millis patience;
    Cell *repeats; // unless NULL, a parameter that becomes 1 when its statement is sent again

    PGconn *link; // NULL while there is none
    Millis lost_at;
    Strings prepared;
    bool is_greeting, in_transaction;

    LIST_HEAD(, Subscription) lines; // see lines.h
    Watch *watch;
} Connection;

// The fields down to `patience` must be set. Without `is_patient`, it waits only for a server that
// answers, but is starting or full.
MUST_CHECK Error *connection_open(Connection *connection, bool is_patient);
void connection_close(Connection *connection);

// Runs a named statement of postgres_queries.sql.
MUST_CHECK Error *connection_query(Connection *connection, Query query);

// Runs statements that take no parameters. The first cell of the last one's result, if there is
// one, goes to `*number`.
MUST_CHECK Error *connection_execute(Connection *connection, const char *sql, int64_t *number);

// Takes in what the server has sent unasked, which may be that the connection has ended.
void connection_hear(Connection *connection);

#define E_NO_TABLE "NO_TABLE"
