// `plugrun serve`: one thread that never waits for a session. What takes time is an errand for a
// warm runner, and all that matters is in the store, so killing this process loses nothing.
#pragma once

#include "server/access.h"
#include "server/pool.h"
#include "server/supervisor.h"
#include "server/watchers.h"
#include "server/workers.h"

typedef struct Server {
    Launcher launcher; // hands a session that is due to the supervisor
    Runner runner;
    const Plan *plan;
    const Access *access;
    void (*complain)(void *context, const char *subject, const Error *error);
    void *context;

    Http *http;
    Pool pool;
    Supervisor supervisor;
    Watchers watchers;
    Workers workers;
    int64_t runs_begun;
} Server;

// The fields down to `context` must be set. `draft` is the plan as it was written.
MUST_CHECK Error *server_open(Server *server, const Value *draft, const char *certificate,
                              const char *key);
void server_run(Server *server); // until a signal says to stop
void server_close(Server *server);

// One of the config's `serve` settings.
int64_t server_setting(const Server *server, const char *name, int64_t usual);
int64_t server_room(const Server *server); // for how many more runs
bool server_failed(Server *server, const char *subject,
                   Error *error); // complains of it, and frees it
