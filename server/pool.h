// Warm runners. Each is a process of its own, `plugrun standby`, which does one errand at a time
// and goes on with it whatever becomes of the server. They talk in JSON lines:
//
//   server  -> standby   the config, once
//   server  -> standby   { do, ... }: see cli/standby.c
//   standby -> server    { begun: KEY } when a run is on record
//   standby -> server    { done, key, result, error, retires }
#pragma once

#include "runner/json_lines.h"

#include <sys/queue.h>

typedef struct Errand Errand;

struct Errand {
    Arena arena;
    Value *request;
    bool takes_place;   // among the runs that are limited
    const char *new_id; // another errand with the same waits until this one's session is on record
    int64_t key;        // of its session; 0 while that is not known
    // Hears each message. It is freed after one that says `done`.
    void (*hear)(Errand *errand, const Value *news);
    void *owner, *subject;

    TAILQ_ENTRY(Errand) in_line;
};

typedef struct PooledRunner {
    JsonLines lines;
    Errand *errand;
    Millis idle_since;
    bool has_spoken;
    TAILQ_ENTRY(PooledRunner) among_all;
} PooledRunner;

typedef struct {
    Host *host;
    const Value *greeting;
    size_t warm; // how many are kept with nothing to do
    TAILQ_HEAD(, PooledRunner) standbys;
    TAILQ_HEAD(, Errand) line;
    size_t standby_count, errand_count, places_taken;
    Millis grown_at;
} Pool;

void pool_open(Pool *pool, Host *host, const Value *greeting, size_t warm);
void pool_close(Pool *pool); // errands hear that they are done; the runs go on

Errand *errand_new(const char *verb, void (*hear)(Errand *, const Value *), void *owner);
void pool_submit(Pool *pool, Errand *errand);
bool pool_is_at(const Pool *pool, int64_t key); // it has an errand for that session

Millis pool_turn(Pool *pool); // returns when to turn again at the latest
