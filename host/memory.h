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

    LIST(MemoryLock) locks;
    int actor; // who is acting: locks and processes are theirs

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

// As kill -9 does: the actor's locks go, and so do its processes, but for those that outlive it.
void memory_host_kill(MemoryHost *host);
bool memory_host_is_dead(const MemoryHost *host);

// Brackets a change. `begin` is false if the change must not happen.
bool memory_step_begin(MemoryHost *host);
void memory_step_end(MemoryHost *host, StepPhase phase);

Strings memory_host_paths(MemoryHost *host, Arena *arena); // of everything, sorted
