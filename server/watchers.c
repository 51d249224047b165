#include "base/json.h"
#include "base/text.h"
#include "runner/cluster/output_copy.h"
#include "runner/control.h"
#include "runner/journal.h"
#include "runner/view.h"
#include "server/api.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_WATCHERS = 200,
    ROOM = 64 << 10, // no more is read for a client that has this much to take
    MOST_OUTPUT = 256 << 10,
    RESTING_INTERVAL = 500,
    HEARTBEAT_INTERVAL = 10000,
};

#define E_NO_ROOM "NO_ROOM"

typedef struct Watcher {
    Server *server;
    Exchange *exchange;
    Session session;
    Follower follower;
    bool streams, is_behind;
    int64_t seen;
    OutputLog log; // with no host if the output is not wanted
    Millis next_look, next_heartbeat;
    TAILQ_ENTRY(Watcher) among_all;
} Watcher;

void watchers_open(Server *server) {
    TAILQ_INIT(&server->watchers.all);
}

static void drop(void *any) {
    Watcher *watcher = any;
    Watchers *watchers = &watcher->server->watchers;
    TAILQ_REMOVE(&watchers->all, watcher, among_all);
    watchers->count--;
    follower_close(&watcher->follower);
    free(watcher);
}

static void end(Watcher *watcher, Error *error) {
    if (watcher->streams)
        http_end_stream(watcher->exchange);
    if (watcher->streams || !error)
        error_free(error);
    else
        api_refuse(watcher->exchange, error);
    drop(watcher);
}

void watchers_close(Server *server) {
    for (Watcher *watcher = TAILQ_FIRST(&server->watchers.all), *after; watcher; watcher = after) {
        after = TAILQ_NEXT(watcher, among_all);
        end(watcher, error_new(E_CRASHED, "the server is stopping"));
    }
}

static Watcher *add(Server *server, Exchange *exchange, const Session *session) {
    if (server->watchers.count >= MOST_WATCHERS)
        return NULL;
    Watcher *watcher = memory_zeroed(sizeof *watcher);
    *watcher = (Watcher){server, exchange, *session, {&server->runner}};
    TAILQ_INSERT_TAIL(&server->watchers.all, watcher, among_all);
    server->watchers.count++;
    return watcher;
}

bool watchers_await(Server *server, Exchange *exchange, const Session *session) {
    return add(server, exchange, session);
}

Error *watchers_stream(Server *server, Exchange *exchange, const Session *session, int64_t after,
                       bool with_output) {
    Watcher *watcher = add(server, exchange, session);
    if (!watcher)
        return error_new(E_BUSY, "%d clients follow sessions already", MOST_WATCHERS);
    watcher->streams = true;
    watcher->seen = after;
    if (with_output)
        watcher->log =
            (OutputLog){server->runner.host,
                        runner_log_folder(&server->runner, &exchange->arena, session), AGENT_LOG};
    http_begin_stream(exchange, drop, watcher);
    return NULL;
}

void watchers_stir(Server *server, int64_t key) {
    Watcher *watcher = NULL;
    TAILQ_FOREACH (watcher, &server->watchers.all, among_all)
        if (watcher->session.key == key)
            watcher->next_look = 0;
}

static Error *send_event(void *any, const Event *event) {
    SCOPED_ARENA(scratch);
    Watcher *watcher = any;
    Buffer *unsent = &watcher->exchange->unsent;
    if (unsent->size >= ROOM)
        return error_new(E_NO_ROOM, "the client is behind");
    buffer_printf(unsent, "id: %" PRId64 "\ndata: %s\n\n", event->seq,
                  json_print(&scratch, event_to_value(&scratch, event)));
    watcher->seen = event->seq;
    return NULL;
}

// A character that has come only in part is read again with its rest.
static void leave_partial_character(OutputLog *log, Buffer *text) {
    for (size_t back = 1; back <= MIN(text->size, 3) && (int64_t)back <= log->size; back++) {
        Bytes tail = {text->data + text->size - back, back};
        if ((*tail.data & 0xc0) == 0xc0 && !text_is_valid(tail)) {
            log->size -= (int64_t)back;
            buffer_resize(text, text->size - back);
            return;
        }
    }
}

static Error *send_output(Watcher *watcher, const Session *session) {
    SCOPED_ARENA(scratch);
    SCOPED_BUFFER(text);
    Value *piece = value_object(&scratch);
    bool cut = false;
    TRY(output_read_on(&watcher->server->runner, session, &watcher->log, MOST_OUTPUT, &text, &cut));
    leave_partial_character(&watcher->log, &text);
    value_add_string(piece, "text", text_repair(&scratch, buffer_bytes(&text)));
    value_add(piece, "cut", value_boolean(cut));
    if (text.size)
        buffer_printf(&watcher->exchange->unsent, "event: output\ndata: %s\n\n",
                      json_print(&scratch, piece));
    return NULL;
}

static Error *feed(Watcher *watcher, const Session *session, bool *is_over) {
    Store *store = watcher->server->runner.store;
    Error *error = store->ops->events(store, session->key, watcher->seen, send_event, watcher);
    watcher->is_behind = error_is(error, E_NO_ROOM);
    if (watcher->is_behind)
        error_free(error);
    else
        TRY(error ? error : watcher->log.host ? send_output(watcher, session) : NULL);
    *is_over = session->status == STATUS_ENDED && !watcher->is_behind;
    return NULL;
}

static Error *look(Watcher *watcher, bool *is_over) {
    SCOPED_ARENA(scratch);
    const Runner *runner = &watcher->server->runner;
    Session session = watcher->session;
    const Value *view = NULL;
    TRY(follower_look(&watcher->follower, &scratch, &session, &watcher->next_look));
    if (!session.pid)
        watcher->next_look = host_steady(runner->host) + RESTING_INTERVAL;
    if (watcher->streams)
        return feed(watcher, &session, is_over);
    if (session.pid || session.status == STATUS_QUEUED)
        return NULL;
    TRY(runner->store->ops->sync(runner->store));
    TRY(view_describe(runner, &scratch, &session, true, &view));
    http_answer_json(watcher->exchange, 200, view);
    *is_over = true;
    return NULL;
}

// The library does not notice that a client has gone while there is nothing to send it.
static Error *show_life(Watcher *watcher, Millis now) {
    watcher->next_heartbeat = now + HEARTBEAT_INTERVAL;
    if (watcher->streams && !watcher->exchange->unsent.size)
        buffer_add_text(&watcher->exchange->unsent, ":\n\n");
    return http_client_has_gone(watcher->exchange) ? error_new(E_INTERRUPTED, "the client has gone")
                                                   : NULL;
}

static bool has_news(Watcher *watcher, Millis now) {
    Channel *call = watcher->follower.call;
    if (watcher->exchange->unsent.size >= ROOM)
        return false;
    return watcher->is_behind || now >= watcher->next_look ||
           (call && (call->input.size || call->ended));
}

Millis watchers_turn(Server *server) {
    Millis next = NEVER, now = host_steady(server->runner.host);
    for (Watcher *watcher = TAILQ_FIRST(&server->watchers.all), *after; watcher; watcher = after) {
        bool is_over = false;
        after = TAILQ_NEXT(watcher, among_all);
        Error *error = has_news(watcher, now) ? look(watcher, &is_over) : NULL;
        if (!error && !is_over && now >= watcher->next_heartbeat)
            error = show_life(watcher, now);
        if (error || is_over) {
            end(watcher, error);
            continue;
        }
        if (watcher->exchange->unsent.size)
            http_flush(watcher->exchange);
        next = MIN(next, watcher->next_heartbeat);
        next = MIN(next, watcher->exchange->unsent.size < ROOM ? watcher->next_look : NEVER);
    }
    return next;
}
