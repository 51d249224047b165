// A plug's calls on the clock, the environment, randomness and locks.
#include "base/text.h"
#include "runner/hook.h"

#include <errno.h>
#include <sys/param.h>

enum { USUAL_POLL_INTERVAL = 50, LOCK_INTERVAL = 5 };

int64_t plugrun_clock_now(Ctx *ctx) {
    return host_now(ctx->run->host);
}

Error *plugrun_clock_sleep(Ctx *ctx, Millis duration) {
    Millis deadline = hook_deadline_in(ctx, MAX(duration, 0));
    TRY(hook_check(ctx, CALL_EFFORT));
    TRY(hook_record(ctx));
    while (host_steady(ctx->run->host) < deadline)
        TRY(hook_wait(ctx, deadline));
    return NULL;
}

Error *plugrun_poll(Ctx *ctx, plugrun_check *check, void *argument, Millis timeout,
                    Millis interval) {
    Millis deadline = hook_deadline_in(ctx, timeout > 0 ? timeout : NEVER);
    for (bool done = false;;) {
        TRY(check(ctx, argument, &done));
        Millis left = deadline - host_steady(ctx->run->host);
        if (done)
            return NULL;
        if (left <= 0)
            return error_new(E_TIMEOUT, "gave up waiting after %s",
                             duration_text(&ctx->results, timeout));
        TRY(plugrun_clock_sleep(ctx, MIN(left, interval > 0 ? interval : USUAL_POLL_INTERVAL)));
    }
}

const char *plugrun_env_get(Ctx *ctx, const char *name) {
    return host_getenv(ctx->run->host, name);
}

void plugrun_random_bytes(Ctx *ctx, void *bytes, size_t size) {
    ctx->run->host->ops->random(ctx->run->host, bytes, size);
}

static Error *try_lock(Ctx *ctx, void *name, bool *taken) {
    int failure = runner_lock(ctx->run->runner, name, LOCK_TRY);
    *taken = !failure;
    return error_system(failure == EAGAIN ? 0 : failure, "take it");
}

Error *plugrun_lock_acquire(Ctx *ctx, const char *name, Millis timeout) {
    TRY(hook_call(ctx, "lock.acquire", name));
    name = arena_string(&ctx->arena, name);
    TRY(error_context(plugrun_poll(ctx, try_lock, (void *)name, timeout, LOCK_INTERVAL), "lock %s",
                      name));
    PUSH(&ctx->arena, &ctx->locks, name);
    PUSH(&ctx->run->arena, &ctx->run->locks, name);
    return NULL;
}

// By its address, since each copy lasts only as long as the hook that holds it.
static void drop_one(Strings *names, const char *name) {
    size_t index = 0;
    while (names->items[index] != name)
        index++;
    names->items[index] = names->items[--names->count];
    names->items[names->count] = NULL;
}

// A run may hold a lock several times over, in one hook or in several.
void plugrun_lock_release(Ctx *ctx, const char *name) {
    Run *run = ctx->run;
    int index = text_index(ctx->locks.items, name);
    if (index < 0)
        return;
    name = ctx->locks.items[index];
    drop_one(&ctx->locks, name);
    drop_one(&run->locks, name);
    if (text_index(run->locks.items, name) < 0)
        runner_lock(run->runner, name, LOCK_RELEASE);
}
