#include "runner/postgres/connection.h"

#include "base/text.h"
#include "runner/postgres/lines.h"

#include <endian.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

extern const char embedded_postgres_queries_sql[];

enum {
    SLICE = 250,
    FIRST_DELAY = 10,
    LONGEST_DELAY = 1000,
    INTERRUPTED_PATIENCE = 3000,
    LEAST_PATIENCE_WITH_SILENCE = 30000,
    HASTY_PATIENCE_WITH_SILENCE = 2000,
    TELLING_AFTER = 3000,
    BIGINT_TYPE = 20,
    BINARY = 1,
};

static Error *failure(const Connection *self, const char *code, const char *message) {
    return error_new(code, "store %s: %.*s", self->shown_url, (int)strcspn(message, "\n"), message);
}

static void drop(Connection *self) {
    lines_end_all(self);
    pq.finish(self->link);
    self->link = NULL;
    self->prepared.count = 0;
    self->lost_at = self->lost_at ? self->lost_at : host_now(real_host());
}

static Error *lose(Connection *self, const char *why) {
    Error *error = failure(self, E_STORE, why);
    drop(self);
    return error;
}

static bool is_overdue(Millis since, Millis patience) {
    Host *host = real_host();
    return host_now(host) - since >= (host->ops->interrupted(host) && patience != NEVER
                                          ? MIN(patience, INTERRUPTED_PATIENCE)
                                          : patience);
}

static void stand_still(const Connection *self, bool still) {
    if (!self->is_greeting) // then it does already
        real_host_stand_still(still);
}

static bool await_input(const Connection *self) {
    struct pollfd source = {pq.socket(self->link), POLLIN};
    bool has_come = poll(&source, 1, SLICE) > 0;
    if (has_come)
        return true;
    Millis patience = self->patience ? MAX(self->patience, LEAST_PATIENCE_WITH_SILENCE)
                                     : HASTY_PATIENCE_WITH_SILENCE;
    stand_still(self, true);
    for (Millis since = host_now(real_host()); !has_come && !is_overdue(since, patience);)
        has_come = poll(&source, 1, SLICE) > 0;
    stand_still(self, false);
    return has_come;
}

static Error *judge(Connection *self, const PGresult *result) {
    const char *state = pq.resultErrorField(result, PG_DIAG_SQLSTATE),
               *message = pq.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (pq.resultStatus(result) != PGRES_FATAL_ERROR)
        return NULL;
    if (!state || text_starts(state, "57P") || text_equal(state, "25006"))
        return lose(self, message ? message : pq.errorMessage(self->link));
    return failure(self,
                   text_equal(state, "53100")   ? "ENOSPC"
                   : text_equal(state, "42P01") ? E_NO_TABLE
                                                : E_STORE,
                   message);
}

// Leaves the last statement's result, for the caller to clear.
static Error *receive(Connection *self, bool was_sent, PGresult **last) {
    for (PGresult *next = NULL; was_sent; *last = next) {
        while (was_sent && pq.isBusy(self->link)) {
            if (!await_input(self))
                return lose(self, "the server does not answer");
            was_sent = pq.consumeInput(self->link);
        }
        if (!was_sent || !(next = pq.getResult(self->link)))
            break;
        pq.clear(*last);
    }
    if (!was_sent || pq.status(self->link) != CONNECTION_OK)
        return lose(self, pq.errorMessage(self->link));
    lines_take_news(self);
    return judge(self, *last);
}

static Error *prepare(Connection *self, const char *name) {
    SCOPED_ARENA(scratch);
    PGresult *result = NULL;
    EACH (known, &self->prepared)
        if (text_equal(*known, name))
            return NULL;
    const char *text = query_text(&scratch, embedded_postgres_queries_sql, name);
    Error *error = receive(self, pq.sendPrepare(self->link, name, text, 0, NULL), &result);
    pq.clear(result);
    if (!error)
        PUSH(&self->arena, &self->prepared, name);
    return error;
}

static Error *attempt(Connection *self, const Query *query, const char *sql, PGresult **result) {
    const char *values[MOST_CELLS];
    int sizes[MOST_CELLS], formats[MOST_CELLS];
    uint64_t numbers[MOST_CELLS];
    if (!query)
        return receive(self, pq.sendQuery(self->link, sql), result);
    TRY(prepare(self, query->name));
    for (size_t i = 0; i < query->count; i++) {
        const Cell *cell = &query->parameters[i];
        numbers[i] = htobe64((uint64_t)cell->number);
        values[i] = cell->kind == CELL_NUMBER ? (const char *)&numbers[i] : cell->bytes.data;
        sizes[i] = (int)(cell->kind == CELL_NUMBER ? sizeof *numbers : cell->bytes.size);
        formats[i] = BINARY;
    }
    return receive(self,
                   pq.sendQueryPrepared(self->link, query->name, (int)query->count, values, sizes,
                                        formats, BINARY),
                   result);
}

static void ignore_notice(void *unused, const char *message) {
}

// Whatever the URL says comes after these, and so counts instead.
static const char *const setting_names[] = {
    "application_name", "connect_timeout",     "tcp_user_timeout",
    "keepalives_idle",  "keepalives_interval", "target_session_attrs",
    "dbname",           "client_encoding",     NULL};
#define SETTINGS(url) \
    ((const char *const[]){"plugrun", "5", "20000", "10", "5", "read-write", url, "UTF8", NULL})

// libpq gives no code for a failure to connect.
static const char *const passing_troubles[] = {"too many", "connection slots",
                                               "the database system is", "closed the connection",
                                               "terminating connection"};

typedef enum { TROUBLE_PASSING, TROUBLE_REFUSAL, TROUBLE_LASTING } Trouble;

static Error *make_link(Connection *self, Trouble *trouble) {
    self->link = memory_required(pq.connectdbParams(setting_names, SETTINGS(self->url), true));
    if (pq.status(self->link) != CONNECTION_OK) {
        const char *why = pq.errorMessage(self->link);
        *trouble = TROUBLE_REFUSAL;
        for (size_t i = 0; i < COUNT(passing_troubles); i++)
            *trouble = strstr(why, passing_troubles[i]) ? TROUBLE_PASSING : *trouble;
        return lose(self, why);
    }
    pq.setNoticeProcessor(self->link, ignore_notice, NULL);
    self->is_greeting = true;
    Error *error = self->greet(self);
    self->is_greeting = false;
    *trouble = self->link ? TROUBLE_LASTING : TROUBLE_PASSING;
    if (error && self->link)
        drop(self);
    return error;
}

typedef enum { WAIT_IF_PASSING, WAIT_IF_AWAY_TOO, WAIT_IF_REFUSED_TOO } Hope;

// A server that refused the connection may have come back before the ping.
static bool may_pass(const Connection *self, Hope hope, Trouble trouble, const Error *error) {
    if (trouble != TROUBLE_REFUSAL)
        return trouble == TROUBLE_PASSING;
    return hope == WAIT_IF_REFUSED_TOO ||
           (hope == WAIT_IF_AWAY_TOO &&
            (strstr(error->message, "Connection refused") ||
             pq.pingParams(setting_names, SETTINGS(self->url), true) != PQPING_OK));
}

// At random times, so that a thousand runners do not all come back at once.
static Error *connect_in_time(Connection *self, Hope hope) {
    Error *error = NULL;
    bool has_told = !self->waiting->tell;
    real_host_stand_still(true);
    for (unsigned delay = FIRST_DELAY, chance = 0;; delay = MIN(2 * delay, LONGEST_DELAY)) {
        Trouble trouble;
        error = make_link(self, &trouble);
        if (!error || is_overdue(self->lost_at, self->patience) ||
            !may_pass(self, hope, trouble, error))
            break;
        if (!has_told && (has_told = is_overdue(self->lost_at, TELLING_AFTER)))
            self->waiting->tell(self->waiting->context, error);
        error_free(error);
        real_host()->ops->random(real_host(), &chance, sizeof chance);
        poll(NULL, 0, (int)(delay / 2 + chance % delay));
    }
    real_host_stand_still(false);
    return error;
}

static Error *persist(Connection *self, const Query *query, const char *sql, PGresult **result) {
    bool may_connect = !self->is_greeting && !self->in_transaction;
    for (Cell *repeats = may_connect ? self->repeats : NULL;;) {
        if (!self->link && !may_connect)
            return failure(self, E_STORE, "the connection was lost");
        TRY(self->link ? NULL : connect_in_time(self, WAIT_IF_REFUSED_TOO));
        Error *error = attempt(self, query, sql, result);
        if (self->link && !self->is_greeting)
            self->lost_at = 0;
        if (self->link || !may_connect || is_overdue(self->lost_at, self->patience))
            return error;
        error_free(error);
        if (repeats)
            repeats->number = 1;
    }
}

static Cell cell_in(const PGresult *result, int row, int column) {
    const char *value = pq.getvalue(result, row, column);
    uint64_t number = 0;
    if (pq.getisnull(result, row, column))
        return (Cell){0};
    if (pq.ftype(result, column) != BIGINT_TYPE)
        return (Cell){CELL_BYTES, .bytes = {value, (size_t)pq.getlength(result, row, column)}};
    memcpy(&number, value, sizeof number);
    return cell_number((int64_t)be64toh(number));
}

Error *connection_query(Connection *self, Query query) {
    PGresult *result = NULL;
    Error *error = persist(self, &query, NULL, &result);
    for (int row = 0; !error && query.read && row < pq.ntuples(result); row++) {
        Cell cells[MOST_CELLS] = {0};
        for (int column = 0; column < MIN(pq.nfields(result), MOST_CELLS); column++)
            cells[column] = cell_in(result, row, column);
        error = query.read(query.context, cells);
    }
    pq.clear(result);
    return error;
}

Error *connection_execute(Connection *self, const char *sql, int64_t *number) {
    PGresult *result = NULL;
    Error *error = persist(self, NULL, sql, &result);
    if (!error && number && pq.ntuples(result))
        *number = strtoll(pq.getvalue(result, 0, 0), NULL, 10);
    pq.clear(result);
    return error;
}

void connection_hear(Connection *self) {
    if (pq.consumeInput(self->link))
        lines_take_news(self);
    else
        drop(self);
}

Error *connection_open(Connection *self, bool is_patient) {
    Error *error = connect_in_time(self, is_patient ? WAIT_IF_AWAY_TOO : WAIT_IF_PASSING);
    self->lost_at = 0;
    return error;
}

void connection_close(Connection *self) {
    if (self->link)
        drop(self);
    arena_free(&self->arena);
}
