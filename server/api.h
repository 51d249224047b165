// The HTTP API, which openapi.json describes.
#pragma once

#include "server/server.h"

#define E_BUSY "BUSY"

// A request that has been let in, with its body checked. All of it is in the exchange's arena.
typedef struct {
    Server *server;
    Exchange *exchange;
    Arena *arena;
    const char *subject; // what stands for the "*" in its route
    const char *verb;    // the route's last part
    const Value *body;
} Request;

// Answers the request, or keeps its exchange, or fails.
typedef Error *RequestHandler(const Request *request);

void api_admit(void *server, Exchange *exchange);
void api_serve(void *server, Exchange *exchange);
void api_refuse(Exchange *exchange, Error *error); // with the status that its code has

MUST_CHECK Error *api_flag(const Request *request, const char *name, bool *flag);
MUST_CHECK Error *api_number(const char *name, const char *text, int64_t least, int64_t most,
                             int64_t *number); // NULL leaves it

RequestHandler sessions_start, sessions_list, sessions_show, sessions_run, sessions_ask,
    sessions_signal, sessions_events;
RequestHandler workers_register, workers_poll, workers_report, metrics_show;
