// The HTTP server, on libmicrohttpd and the host's one loop. Nothing here blocks: a request that
// cannot be answered at once is put aside, and costs nothing until it is.
#pragma once

#include "base/value.h"
#include "host/host.h"

#include <sys/queue.h>

enum { LARGEST_REQUEST = 4 << 20 };

typedef struct Http Http;
typedef struct Exchange Exchange;

// One connection, and the request that it is at. Whoever is handed it may keep it until they have
// answered, or for a stream until `on_end`.
struct Exchange {
    Arena arena; // for this request
    const char *method, *path;
    Buffer body;

    Buffer unsent; // of a stream
    void (*on_end)(void *owner);
    void *owner;

    Http *http;
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
    Millis due; // for the request to have come in full; NEVER once it has
    bool has_begun, is_handed_over, is_aside, stream_is_over;
    TAILQ_ENTRY(Exchange) among_all;
};

typedef struct {
    int listener;                  // a socket
    const char *certificate, *key; // PEM, for TLS; else NULL
    // Once the headers have come. It may answer, and the body is then not read.
    void (*on_headers)(void *context, Exchange *exchange);
    void (*on_request)(void *context, Exchange *exchange);
    void *context;
} HttpSettings;

MUST_CHECK Error *http_open(Host *host, const HttpSettings *settings, Http **http);
void http_close(Http *http); // once nobody keeps a request that is not answered

// Does what can be done now. Returns when it has to be called again, unless the host's wait has
// returned before.
Millis http_turn(Http *http);
bool http_wants_turn(const Http *http); // since the last one, something has been answered
int64_t http_answered(const Http *http, unsigned hundreds); // how many with such a status

const char *http_header(const Exchange *exchange, const char *name);
const char *http_query(const Exchange *exchange, const char *name);
Strings http_query_names(Exchange *exchange);
bool http_client_has_gone(const Exchange *exchange);

void http_answer(Exchange *exchange, unsigned status, const char *type, const char *text);
void http_answer_json(Exchange *exchange, unsigned status, const Value *body);
void http_refuse(Exchange *exchange, unsigned status, Error *error); // takes the error

// Server-sent events. Add to `unsent`, and then flush.
void http_begin_stream(Exchange *exchange, void (*on_end)(void *owner), void *owner);
void http_flush(Exchange *exchange);
void http_end_stream(Exchange *exchange); // `on_end` is not called after this
