// Requests that follow a session: streams of its events, and waits for the end of a run that is
// not this server's errand.
#pragma once

#include "runner/runner.h"
#include "server/http.h"

typedef struct Server Server;

typedef struct {
    TAILQ_HEAD(, Watcher) all;
    size_t count;
} Watchers;

void watchers_open(Server *server);
void watchers_close(Server *server);
Millis watchers_turn(Server *server);
void watchers_stir(Server *server, int64_t key); // that session may have a new runner

// It ends after the session has.
MUST_CHECK Error *watchers_stream(Server *server, Exchange *exchange, const Session *session,
                                  int64_t after, bool with_output);
bool watchers_await(Server *server, Exchange *exchange,
                    const Session *session); // false if too many do
