// Many runners on one memory host. Each has a thread, and whichever waits hands the turn to the
// next that has something to do. When none has, the clock jumps to the first that will.
#include "host/memory_parts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// The first thread waits for this when it only wants the others to come to rest.
#define AT_REST (NEVER - 1)

static Millis now_of(const MemoryHost *host) {
    return host->micros / 1000 - MEMORY_EPOCH;
}

static bool can_go_on(const MemoryThread *thread) {
    return thread->dead || thread->seen != thread->host->news ||
           thread->until <= now_of(thread->host);
}

static size_t position_of(const MemoryThread *thread) {
    size_t position = 0;
    while (thread->host->threads.items[position] != thread)
        position++;
    return position;
}

// The first thread is the last resort: if nothing else can ever happen, it is for it to say so.
static MemoryThread *choose_next(MemoryHost *host) {
    MemoryThread **threads = host->threads.items;
    size_t count = host->threads.count, after = position_of(host->running);
    for (;;) {
        Millis soonest = NEVER;
        for (size_t i = 1; i <= count; i++) {
            MemoryThread *thread = threads[(after + i) % count];
            if (!thread->over && can_go_on(thread))
                return thread;
            soonest = thread->over ? soonest : MIN(soonest, thread->until);
        }
        if (soonest >= AT_REST || threads[0]->until == AT_REST)
            return threads[0];
        host->micros = (MEMORY_EPOCH + soonest) * 1000;
    }
}

static void await_turn(MemoryThread *self, int actor) {
    MemoryHost *host = self->host;
    while (sem_wait(&self->turn) != 0)
        continue;
    host->running = self;
    host->actor = actor;
    if (host->on_turn)
        host->on_turn(host->turn_context);
}

static void bury_finished(MemoryHost *host) {
    size_t kept = 0;
    EACH (thread, &host->threads) {
        if ((*thread)->over)
            pthread_join((*thread)->id, NULL);
        else
            host->threads.items[kept++] = *thread;
    }
    host->threads.count = kept;
}

static void pass_turn(MemoryHost *host, Millis until) {
    MemoryThread *self = host->running;
    int actor = host->actor;
    self->until = until;
    self->seen = host->news;
    MemoryThread *next = choose_next(host);
    if (next == self)
        return;
    sem_post(&next->turn);
    await_turn(self, actor);
    bury_finished(host);
}

void memory_host_count_round(MemoryHost *host) {
    MemoryThread *self = host->running;
    if (self && self->body && !self->dead && host->most_rounds &&
        ++host->rounds > host->most_rounds)
        memory_host_kill_actor(host, self->actor);
}

void memory_wait_until(MemoryHost *host, Millis deadline) {
    MemoryThread *self = host->running;
    memory_host_count_round(host);
    if (self && self->dead)
        self->lead += deadline == NEVER ? 0 : MAX(deadline - host_steady(&host->host), 0);
    else if (self)
        pass_turn(host, deadline);
    else if (deadline != NEVER)
        host->micros += (deadline - now_of(host)) * 1000;
}

bool memory_host_let_run(MemoryHost *host, Millis deadline) {
    uint64_t news = host->news;
    if (host->running)
        pass_turn(host, deadline <= now_of(host) ? AT_REST : deadline);
    else
        memory_wait_until(host, MAX(deadline, now_of(host)));
    return host->news != news;
}

static void *live(void *thread) {
    MemoryThread *self = thread;
    MemoryHost *host = self->host;
    await_turn(self, self->actor);
    self->body(self->argument);
    memory_drop_holdings(host, self->actor);
    self->over = true;
    sem_post(&choose_next(host)->turn);
    return NULL;
}

static MemoryThread *add_thread(MemoryHost *host, MemoryThread settings) {
    MemoryThread *thread = NEW(&host->arena, MemoryThread);
    *thread = settings;
    sem_init(&thread->turn, false, 0);
    PUSH(&host->arena, &host->threads, thread);
    return thread;
}

int memory_host_start(MemoryHost *host, void (*body)(void *), void *argument) {
    if (!host->running)
        host->running = add_thread(host, (MemoryThread){host});
    MemoryThread *thread =
        add_thread(host, (MemoryThread){host, ++host->last_actor, body, argument});
    if (pthread_create(&thread->id, NULL, live, thread) != 0)
        memory_required(NULL);
    return thread->actor;
}

MemoryThread *memory_thread_of(MemoryHost *host, int actor) {
    EACH (thread, &host->threads)
        if ((*thread)->body && (*thread)->actor == actor && !(*thread)->over)
            return *thread;
    return NULL;
}

void memory_host_kill_threads(MemoryHost *host) {
    while (host->threads.count > 1) {
        for (size_t i = 1; i < host->threads.count; i++)
            memory_host_kill_actor(host, host->threads.items[i]->actor);
        pass_turn(host, AT_REST);
    }
}
