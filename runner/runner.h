// What every run is given from outside: a host, a store, plugs, and somebody to tell.
#pragma once

#include "host/host.h"
#include "runner/plan.h"
#include "runner/store.h"

typedef struct Observer {
    void (*event)(struct Observer *, const Session *session, const Event *event);
    // The agent's output, and that of commands that echo. Returns 0 or an errno value.
    int (*output)(struct Observer *, Stream stream, Bytes bytes);
    // Called often while a plug takes its time, and with NULL when none does. May itself be NULL.
    void (*progress)(struct Observer *, const char *plug, Millis elapsed);
    // Hears each call that a plug is about to make on the world, and may fail it. May be NULL.
    Error *(*call)(struct Observer *, const plugrun_ctx *ctx, const char *name,
                   const char *subject);
    // A test's stand-in for a step, a task or a signal: see plugrun_mock. May be NULL.
    Error *(*mock)(struct Observer *, const Value *call, const Value **answer);
    bool has_left; // it wants to hear no more of a run that another process conducts
} Observer;

typedef struct {
    bool remove, keep;          // start and resume
    bool force, discard, stops; // teardown; `stops` a runner first
    bool reload;                // resume and teardown
    Strings skip;               // resume
    const char *const *command; // resume
    const char *prompt;         // start and resume
    const char *fingerprint;    // start: of the request for it, to know that again
    bool only_queues;           // start: another runner is to do the run
    bool stays_here;            // even if the session is on Nomad
    const Value *order;         // that these have come from
} RunOptions;

// Gives the session's next run a runner of its own, unless there has been another run since
// `session` was read. Returns once that run has begun.
typedef struct Launcher {
    Error *(*launch)(struct Launcher *, const Session *session, RunKind kind,
                     const RunOptions *options);
} Launcher;

typedef struct {
    Host *host;
    Store *store;
    Loader *loader;
    Observer *observer;
    const char *home;       // logs, locks, jobs and plugs' private folders are under it
    const char *store_file; // NULL if the store is not a file
    Route agent_routes[STREAM_COUNT];
    Launcher *launcher;             // NULL if there can be no child sessions
    const char *program;            // plugrun itself, for an agent to start
    struct NomadNodes *nomad_nodes; // NULL if Nomad is not to be asked
    const char *nomad_node;         // its id for this node, if this process is part of a job
    int64_t most_effort; // that a hook may spend without waiting, whatever its timeout; 0 for any
    bool is_served;      // `plugrun serve` sees to it after a crash
    bool never_parks;    // nobody would wake it
    bool detached;       // nobody is at its standard streams
} Runner;

// A session's logs outlast it; its work folder does not.
const char *runner_log_folder(const Runner *runner, Arena *arena, const Session *session);
const char *runner_work_folder(const Runner *runner, Arena *arena, const Session *session);

int runner_lock(const Runner *runner, const char *name, LockAction action); // one of this node's

// A live runner's sockets. They are not in the work folder, which a sandboxed agent can reach.
#define SOCKET_CONTROL ""
#define SOCKET_TERMINAL ".tty"
const char *runner_socket(const Runner *runner, Arena *arena, const Session *session,
                          const char *which);
