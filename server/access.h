// Where the server listens, and who may ask it what.
#pragma once

#include "runner/runner.h"
#include "server/http.h"

typedef enum {
    ROLE_ANYONE,
    ROLE_WORKER,
    ROLE_OPERATOR
} Role; // each may do what those before it may

typedef struct {
    const char *address; // HOST:PORT; NULL for a Unix socket
    const char *socket;  // NULL for the project's usual one
    Strings hosts;       // other names under which it is reached
    bool has_tls, is_behind_proxy;

    // Found by `access_open`:
    int listener;
    const char *token, *worker_token; // NULL on a Unix socket
    bool token_is_given, worker_token_is_given;
    const char *url;
} Access;

// Fails if the project has a server already. It takes the tokens out of the environment, so that
// no run inherits them.
MUST_CHECK Error *access_open(Access *access, Arena *arena, const Runner *runner,
                              const char *project);
void access_close(const Access *access);

// Answers the request if it has to be refused.
bool access_allows(const Access *access, Exchange *exchange, Role needed);
