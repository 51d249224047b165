#include "server/server.h"

#include "server/api.h"

#include <sys/param.h>
#include <unistd.h>

enum { USUAL_MOST_RUNS = 100, MOST_WARM = 8 };

int64_t server_setting(const Server *server, const char *name, int64_t usual) {
    const Value *given = value_get(server->plan->serve, name);
    return given ? value_integer(given) : usual;
}

int64_t server_room(const Server *server) {
    return server_setting(server, "runs", USUAL_MOST_RUNS) -
           (int64_t)(server->pool.places_taken + server->supervisor.found.count);
}

bool server_failed(Server *server, const char *subject, Error *error) {
    if (error)
        server->complain(server->context, subject, error);
    return error_dropped(error);
}

static Error *launch(Launcher *server, const Session *session, RunKind kind,
                     const RunOptions *options) {
    supervisor_attend((Server *)server, session->key);
    return NULL;
}

// With a database server, runners spend half their time waiting for it.
static int64_t usual_warm(const Server *server) {
    int64_t busy = sysconf(_SC_NPROCESSORS_ONLN) + 1;
    return MIN(server->runner.store->node ? 2 * busy : busy, MOST_WARM);
}

Error *server_open(Server *server, const Value *draft, const char *certificate, const char *key) {
    server->launcher.launch = launch;
    server->runner.launcher = &server->launcher;
    pool_open(&server->pool, server->runner.host, draft,
              (size_t)server_setting(server, "warm", usual_warm(server)));
    watchers_open(server);
    workers_open(server);
    return http_open(
        server->runner.host,
        &(HttpSettings){server->access->listener, certificate, key, api_admit, api_serve, server},
        &server->http);
}

static Millis earlier(Millis a, Millis b) {
    return MIN(a, b);
}

void server_run(Server *server) {
    Host *host = server->runner.host;
    while (!host->ops->interrupted(host)) {
        Millis next = http_turn(server->http);
        next = earlier(next, supervisor_turn(server));
        next = earlier(next, workers_turn(server));
        next = earlier(next, pool_turn(&server->pool));
        next = earlier(next, watchers_turn(server));
        next = earlier(next, server->supervisor.next_look);
        host->ops->wait(host, http_wants_turn(server->http) ? 0 : next);
    }
}

void server_close(Server *server) {
    pool_close(&server->pool);
    watchers_close(server);
    workers_close(server);
    http_close(server->http);
    arena_free(&server->supervisor.arena);
}
