// A host that lives in memory: a file tree with the real error codes, scripted processes, a clock
// that only moves when something waits, and seeded randomness. It can be killed at any step.
#pragma once

#include "base/value.h"
#include "host/host.h"

#define MEMORY_EPOCH ((Millis)1767225600000) // 2026-01-01T00:00:00Z

typedef struct {
    Bytes out, err;
    int code, signal;
    Millis delay; // before it exits; NEVER to hang. Its output comes at once.
    int port;     // on which it listens while it runs; 0 for none
} MemoryAnswer;

// `call` is { argv, cwd, env, input }.
typedef Error *MemoryScript(void *context, const Value *call, MemoryAnswer *answer);

// A step changes either the world or a store's records of it.
typedef enum { STEP_COMING, STEP_DONE, STEP_RECORDED } StepPhase;

typedef struct MemoryNode MemoryNode;
typedef struct MemoryProcess MemoryProcess;
typedef struct MemoryChannel MemoryChannel;
typedef struct MemoryThread MemoryThread;

typedef struct {
    const char *const *pattern;
    MemoryScript *script;
    void *context;
} MemoryRule;

typedef struct {
    const char *path;
    int64_t slot;
    int holder;
} MemoryLock;

typedef struct MemoryHost {
    Host host;
    Arena arena;
    MemoryNode *root;
    uint64_t last_inode;
    bool as_root; // permissions do not hold it back
    int64_t micros;
    uint64_t random_state;
    Strings environment;

    LIST(MemoryRule) rules, routes;
    LIST(MemoryProcess *) processes;
    Value *calls, *requests;
    Error *unscripted; // the first command that no rule matched

    MemoryProcess *starting; // while its script runs

    LIST(MemoryChannel *) channels; // that are open
    LIST(MemoryLock) locks;
    int actor, last_actor; // who is acting: locks, channels and processes are theirs

    LIST(MemoryThread *) threads; // once there is more than one; the first is the caller's own
    MemoryThread *running;
    uint64_t news;                  // counts what a waiting thread may want to look at
    int64_t rounds, most_rounds;    // past that, unless it is 0, a thread that waits is killed
    void (*on_turn)(void *context); // a thread is about to go on; may be NULL
    void *turn_context;

    // Called before and after each change to the world, unless NULL. It may kill the actor.
    void (*on_step)(void *context, StepPhase phase);
    void (*on_folder_made)(void *context, const char *path);
    void *context;
    int killed; // an actor whose every call fails, without effect; 0 for none
} MemoryHost;

MemoryHost *memory_host_new(uint64_t seed);
void memory_host_free(MemoryHost *host);

// A command matches if it begins with the pattern's words, of which "*" is any. The last rule wins.
void memory_host_script(MemoryHost *host, const char *const *pattern, MemoryScript *script,
                        void *context);
// For requests with this method, or any for "*", whose URL begins so. The script gets { method,
// url, headers, body }. Its `code` is the status, `out` the body, `err` the headers' lines, and a
// `signal` refuses the connection.
void memory_host_route(MemoryHost *host, const char *method, const char *url, MemoryScript *script,
                       void *context);
const Value *memory_host_running(MemoryHost *host, Arena *arena); // the calls that have not ended

// For a script: the command's own end of its channel, or NULL if it does not talk. The command
// exits when its input ends, or when `memory_host_exit` says so.
Channel *memory_host_far_end(MemoryHost *host);
void memory_host_exit(MemoryHost *host, Channel *far_end, int code);

// Has a new actor run `body` on a thread of its own, and returns its number, which is also its pid.
// One thread goes at a time, in a fixed order, and only waiting gives the turn away.
int memory_host_start(MemoryHost *host, void (*body)(void *), void *argument);

// For the first thread. Lets the others go on until none can before `deadline`, with the clock
// jumping to whatever is due, or until one has news. False if nothing happened.
bool memory_host_let_run(MemoryHost *host, Millis deadline);
void memory_host_kill_actor(MemoryHost *host, int actor); // its thread unwinds, without effect
void memory_host_kill_threads(MemoryHost *host);
void memory_host_count_round(MemoryHost *host); // for a thread that may go round without waiting

// As kill -9 does: the actor's locks go, and so do its processes, but for those that outlive it.
void memory_host_kill(MemoryHost *host);
bool memory_host_is_dead(const MemoryHost *host);

// Brackets a change. `begin` is false if the change must not happen.
bool memory_step_begin(MemoryHost *host);
void memory_step_end(MemoryHost *host, StepPhase phase);

Strings memory_host_paths(MemoryHost *host, Arena *arena); // of everything, sorted
