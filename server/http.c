#include "server/http.h"

#include "base/json.h"
#include "base/text.h"
#include "host/library.h"
#include "host/real.h"
#include "runner/journal.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 600,
    IDLE_PATIENCE = 120000, // between requests
    REQUEST_PATIENCE = 10000,
    STALL_SECONDS = 150, // for a client that does not read
    STREAM_BLOCK = 16 << 10,
};

// It brings GnuTLS with it, which no other command should have to load.
// clang-format off
#define MHD_FUNCTIONS(X) \
    X(MHD_, start_daemon) X(MHD_, stop_daemon) X(MHD_, run) X(MHD_, get_timeout) \
    X(MHD_, get_daemon_info) X(MHD_, get_connection_info) X(MHD_, lookup_connection_value) \
    X(MHD_, create_response_from_buffer) X(MHD_, create_response_from_callback) \
    X(MHD_, add_response_header) X(MHD_, queue_response) X(MHD_, destroy_response) \
    X(MHD_, suspend_connection) X(MHD_, resume_connection) X(MHD_, get_connection_values)
// clang-format on

static struct { MHD_FUNCTIONS(LIBRARY_MEMBER) } mhd;

struct Http {
    Host *host;
    HttpSettings settings;
    struct MHD_Daemon *daemon;
    Watch *watch;
    TAILQ_HEAD(, Exchange) all;
    size_t connections;
    int64_t answered[6];
    bool has_resumed, is_closing;
};

static Exchange *exchange_of(struct MHD_Connection *connection) {
    return mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static int socket_of(const Exchange *exchange) {
    return mhd.get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

const char *http_header(const Exchange *exchange, const char *name) {
    return mhd.lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *http_query(const Exchange *exchange, const char *name) {
    return mhd.lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

typedef struct {
    Arena *arena;
    Strings names;
} Naming;

static enum MHD_Result add_name(void *context, enum MHD_ValueKind kind, const char *name,
                                const char *value) {
    Naming *naming = context;
    PUSH(naming->arena, &naming->names, text_repair(naming->arena, bytes_of(name)));
    return MHD_YES;
}

Strings http_query_names(Exchange *exchange) {
    Naming naming = {&exchange->arena};
    mhd.get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_name, &naming);
    return naming.names;
}

bool http_client_has_gone(const Exchange *exchange) {
    return poll(&(struct pollfd){socket_of(exchange), POLLRDHUP}, 1, 0) > 0;
}

static void put_aside(Exchange *exchange) {
    exchange->is_aside = true;
    mhd.suspend_connection(exchange->connection);
}

void http_flush(Exchange *exchange) {
    if (exchange->is_aside)
        mhd.resume_connection(exchange->connection);
    exchange->http->has_resumed |= exchange->is_aside;
    exchange->is_aside = false;
}

static void respond(Exchange *exchange, unsigned status, const char *type,
                    struct MHD_Response *response) {
    exchange->status = status;
    exchange->response = memory_required(response);
    exchange->http->answered[status / 100]++;
    mhd.add_response_header(response, "Content-Type", type);
    mhd.add_response_header(response, "Cache-Control", "no-store");
    mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (text_starts(type, "text/html"))
        mhd.add_response_header(response, "Content-Security-Policy",
                                "default-src 'self'; img-src data:; frame-ancestors 'none'");
    if (status == MHD_HTTP_UNAUTHORIZED)
        mhd.add_response_header(response, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS)
        mhd.add_response_header(response, "Retry-After", "1");
    http_flush(exchange);
}

void http_answer(Exchange *exchange, unsigned status, const char *type, const char *text) {
    respond(exchange, status, type,
            mhd.create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
}

void http_answer_json(Exchange *exchange, unsigned status, const Value *body) {
    http_answer(exchange, status, "application/json",
                arena_printf(&exchange->arena, "%s\n", json_print(&exchange->arena, body)));
}

static const Value *refusal_of(Arena *arena, Error *error) {
    Value *body = value_object(arena);
    value_add(body, "error", error_to_value(arena, error));
    error_free(error);
    return body;
}

void http_refuse(Exchange *exchange, unsigned status, Error *error) {
    http_answer_json(exchange, status, refusal_of(&exchange->arena, error));
}

// The library takes no answer in the middle of a request, so this one goes past it.
static void cut_off(Exchange *exchange, const char *status, Error *error) {
    const char *body = json_print(&exchange->arena, refusal_of(&exchange->arena, error));
    const char *text = arena_printf(&exchange->arena,
                                    "HTTP/1.1 %s\r\nConnection: close\r\nContent-Type: "
                                    "application/json\r\nContent-Length: %zu\r\n\r\n%s",
                                    status, strlen(body), body);
    if (exchange->has_begun && !exchange->http->settings.key &&
        send(socket_of(exchange), text, strlen(text), MSG_NOSIGNAL) > 0)
        exchange->http->answered[4]++;
    shutdown(socket_of(exchange), SHUT_RDWR);
    exchange->due = NEVER;
    exchange->is_handed_over = true;
}

static Error *too_large(void) {
    return error_new(E_LIMIT, "the request is over %d MiB", LARGEST_REQUEST >> 20);
}

static ssize_t read_stream(void *context, uint64_t position, char *into, size_t room) {
    Exchange *exchange = context;
    size_t size = MIN(room, exchange->unsent.size);
    if (!size && exchange->stream_is_over)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!size)
        put_aside(exchange);
    memcpy(into, buffer_text(&exchange->unsent), size);
    buffer_keep_last(&exchange->unsent, exchange->unsent.size - size);
    exchange->http->has_resumed |= size && !exchange->unsent.size; // its owner may have more
    return (ssize_t)size;
}

void http_begin_stream(Exchange *exchange, void (*on_end)(void *), void *owner) {
    exchange->on_end = on_end;
    exchange->owner = owner;
    respond(exchange, MHD_HTTP_OK, "text/event-stream",
            mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, exchange,
                                              NULL));
}

void http_end_stream(Exchange *exchange) {
    exchange->on_end = NULL;
    exchange->stream_is_over = true;
    http_flush(exchange);
}

static void hear_headers(Exchange *exchange, const char *path, const char *method) {
    const HttpSettings *settings = &exchange->http->settings;
    const char *length = http_header(exchange, "Content-Length");
    exchange->path = text_repair(&exchange->arena, bytes_of(path));
    exchange->method = method;
    settings->on_headers(settings->context, exchange);
    if (!exchange->response && length && strtoull(length, NULL, 10) > LARGEST_REQUEST)
        http_refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, too_large());
}

static enum MHD_Result hear_request(void *context, struct MHD_Connection *connection,
                                    const char *path, const char *method, const char *version,
                                    const char *upload, size_t *upload_size, void **unused) {
    Http *http = context;
    Exchange *exchange = exchange_of(connection);
    if (!exchange->path) {
        hear_headers(exchange, path, method);
    } else if (*upload_size) {
        if (exchange->body.size + *upload_size <= LARGEST_REQUEST)
            buffer_add(&exchange->body, upload, *upload_size);
        else if (!exchange->is_handed_over)
            cut_off(exchange, "413 Content Too Large", too_large());
        *upload_size = 0;
    } else if (!exchange->is_handed_over) {
        exchange->is_handed_over = true;
        exchange->due = NEVER;
        if (http->is_closing)
            http_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                        error_new(E_CRASHED, "the server is stopping"));
        else
            http->settings.on_request(http->settings.context, exchange);
        if (!exchange->response)
            put_aside(exchange);
    } else if (!exchange->response) { // it has been cut off
        return MHD_NO;
    }
    return exchange->response ? mhd.queue_response(connection, exchange->status, exchange->response)
                              : MHD_YES;
}

static void *hear_first_line(void *context, const char *target, struct MHD_Connection *connection) {
    Exchange *exchange = exchange_of(connection);
    exchange->has_begun = true;
    exchange->due = host_steady(exchange->http->host) + REQUEST_PATIENCE;
    return exchange;
}

static void end_request(Exchange *exchange) {
    if (exchange->on_end)
        exchange->on_end(exchange->owner);
    if (exchange->response)
        mhd.destroy_response(exchange->response);
    arena_free(&exchange->arena);
    buffer_free(&exchange->body);
    buffer_free(&exchange->unsent);
    *exchange = (Exchange){.http = exchange->http,
                           .connection = exchange->connection,
                           .due = host_steady(exchange->http->host) + IDLE_PATIENCE,
                           .among_all = exchange->among_all};
}

static void hear_end(void *context, struct MHD_Connection *connection, void **unused,
                     enum MHD_RequestTerminationCode why) {
    end_request(exchange_of(connection));
}

// So that clients which only hold connections cannot keep others out.
static void make_room(Http *http) {
    Exchange *exchange = NULL, *laziest = NULL;
    TAILQ_FOREACH (exchange, &http->all, among_all)
        if (exchange->due < (laziest ? laziest->due : NEVER))
            laziest = exchange;
    if (laziest)
        laziest->due = 0;
}

static void hear_connection(void *context, struct MHD_Connection *connection, void **kept,
                            enum MHD_ConnectionNotificationCode what) {
    Http *http = context;
    Exchange *exchange = *kept;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        end_request(exchange);
        TAILQ_REMOVE(&http->all, exchange, among_all);
        http->connections--;
        free(exchange);
        return;
    }
    if (++http->connections > MOST_CONNECTIONS)
        make_room(http);
    *kept = exchange = memory_zeroed(sizeof *exchange);
    *exchange = (Exchange){
        .http = http, .connection = connection, .due = host_steady(http->host) + REQUEST_PATIENCE};
    TAILQ_INSERT_TAIL(&http->all, exchange, among_all);
}

Error *http_open(Host *host, const HttpSettings *settings, Http **opened) {
    TRY(LIBRARY_LOAD("libmicrohttpd.so.12", "libmicrohttpd12", MHD_FUNCTIONS, &mhd));
    Http *http = memory_zeroed(sizeof *http);
    *http = (Http){host, *settings};
    TAILQ_INIT(&http->all);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, settings->listener},
        {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS + 1},
        {MHD_OPTION_CONNECTION_TIMEOUT, STALL_SECONDS},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)hear_connection, http},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)hear_end, http},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)hear_first_line, http},
        {settings->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (void *)settings->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->certificate},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (settings->key ? MHD_USE_TLS : 0);
    http->daemon = mhd.start_daemon(flags, 0, NULL, NULL, hear_request, http, MHD_OPTION_ARRAY,
                                    options, MHD_OPTION_END);
    if (!http->daemon) {
        free(http);
        return error_new(E_USAGE, "the server could not start%s",
                         settings->key ? "; are the certificate and its key a pair, in PEM?" : "");
    }
    http->watch = real_host_watch(
        mhd.get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, NULL, NULL);
    *opened = http;
    return NULL;
}

Millis http_turn(Http *http) {
    MHD_UNSIGNED_LONG_LONG timeout = 0;
    Exchange *exchange = NULL;
    http->has_resumed = false;
    mhd.run(http->daemon);
    Millis now = host_steady(http->host);
    Millis next = mhd.get_timeout(http->daemon, &timeout) ? now + (Millis)timeout : NEVER;
    TAILQ_FOREACH (exchange, &http->all, among_all) {
        if (exchange->due <= now)
            cut_off(exchange, "408 Request Timeout",
                    error_new(E_TIMEOUT, "the request did not come in time"));
        next = MIN(next, exchange->due);
    }
    return next;
}

bool http_wants_turn(const Http *http) {
    return http->has_resumed;
}

int64_t http_answered(const Http *http, unsigned hundreds) {
    return http->answered[hundreds];
}

void http_close(Http *http) {
    if (!http)
        return;
    http->is_closing = true;
    http_turn(http); // the last answers
    real_host_unwatch(http->watch);
    mhd.stop_daemon(http->daemon);
    free(http);
}
