#include "base/text.h"
#include "host/memory_parts.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUNNER_PREFIX "runner "

bool memory_host_is_dead(const MemoryHost *host) {
    const MemoryThread *thread = host->running;
    return (host->killed && host->killed == host->actor) ||
           (thread && thread->dead && thread->actor == host->actor);
}

bool memory_step_begin(MemoryHost *host) {
    if (host->on_step && !memory_host_is_dead(host))
        host->on_step(host->context, STEP_COMING);
    return !memory_host_is_dead(host);
}

void memory_step_end(MemoryHost *host, StepPhase phase) {
    if (host->on_step)
        host->on_step(host->context, phase);
}

void memory_drop_holdings(MemoryHost *host, int actor) {
    memory_end_processes(host, actor);
    memory_cut_channels(host, actor);
    EACH (lock, &host->locks)
        if (lock->holder == actor)
            lock->holder = 0;
    host->news++;
}

void memory_host_kill_actor(MemoryHost *host, int actor) {
    MemoryThread *thread = memory_thread_of(host, actor);
    if (thread)
        thread->dead = true;
    memory_drop_holdings(host, actor);
}

void memory_host_kill(MemoryHost *host) {
    host->killed = host->actor;
    memory_host_kill_actor(host, host->actor);
}

static int memory_lock(Host *any, const char *path, int64_t slot, LockAction action) {
    MemoryHost *host = memory_of(any);
    MemoryLock *found = NULL;
    if (memory_host_is_dead(host))
        return EIO;
    EACH (lock, &host->locks)
        found = lock->slot == slot && text_equal(lock->path, path) ? lock : found;
    if (!found) {
        PUSH(&host->arena, &host->locks, (MemoryLock){arena_string(&host->arena, path), slot, 0});
        found = &host->locks.items[host->locks.count - 1];
    }
    if (found->holder && found->holder != host->actor)
        return action == LOCK_RELEASE ? 0 : EAGAIN;
    if (action != LOCK_PROBE)
        found->holder = action == LOCK_RELEASE ? 0 : host->actor;
    return 0;
}

static int64_t memory_micros(Host *host) {
    return memory_of(host)->micros;
}

static Millis memory_steady(Host *host) {
    const MemoryThread *thread = memory_of(host)->running;
    return memory_of(host)->micros / 1000 - MEMORY_EPOCH + (thread ? thread->lead : 0);
}

static const char *const *memory_environment(Host *host) {
    return memory_of(host)->environment.items;
}

// SplitMix64: plenty for tests, and the same on every machine.
static void memory_random(Host *host, void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        uint64_t mixed = memory_of(host)->random_state += 0x9e3779b97f4a7c15;
        mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
        ((unsigned char *)bytes)[i] = (unsigned char)(mixed >> 56);
    }
}

static int memory_pid(Host *host) {
    return memory_of(host)->actor;
}

static Identity memory_self(Host *host) {
    Identity identity;
    snprintf(identity.text, sizeof identity.text, RUNNER_PREFIX "%d", memory_pid(host));
    return identity;
}

static int memory_interrupt(Host *any, const Identity *runner) {
    MemoryHost *host = memory_of(any);
    MemoryThread *thread =
        memory_thread_of(host, (int)strtol(runner->text + strlen(RUNNER_PREFIX), NULL, 10));
    if (!thread || thread->dead || memory_host_is_dead(host))
        return ESRCH;
    thread->interruption = SIGTERM;
    host->news++;
    return 0;
}

static int memory_interrupted(Host *host) {
    const MemoryThread *thread = memory_of(host)->running;
    return !thread ? 0 : thread->dead ? SIGKILL : thread->interruption;
}

// It has no reboots, and no way to stop C code that does not return.

static bool memory_this_boot(Host *host, const Identity *identity) {
    return true;
}

static void memory_watch(Host *host, const char *who, Millis limit, const char *blame) {
}

MemoryHost *memory_host_new(uint64_t seed) {
    MemoryHost *host = memory_zeroed(sizeof *host);
    HostOps *ops = NEW(&host->arena, HostOps);
    *ops = (HostOps){
        .lock = memory_lock,
        .self = memory_self,
        .pid = memory_pid,
        .this_boot = memory_this_boot,
        .interrupt = memory_interrupt,
        .interrupted = memory_interrupted,
        .watchdog = memory_watch,
        .micros = memory_micros,
        .steady = memory_steady,
        .environment = memory_environment,
        .random = memory_random,
    };
    memory_add_file_ops(ops);
    memory_add_process_ops(ops);
    memory_add_net_ops(ops);
    memory_add_channel_ops(ops);
    host->host.ops = ops;
    host->micros = MEMORY_EPOCH * 1000;
    host->random_state = seed;
    host->actor = host->last_actor = 1;
    host->calls = value_array(&host->arena);
    host->requests = value_array(&host->arena);
    host->root = memory_node_new(host, FILE_FOLDER, 0755);
    return host;
}

void memory_host_free(MemoryHost *host) {
    memory_host_kill_threads(host);
    memory_free_channels(host);
    memory_node_free(host->root);
    error_free(host->unscripted);
    arena_free(&host->arena);
    free(host);
}
