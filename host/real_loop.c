// The libuv loop. It is made on first use, since most runs never have to wait.
#include "host/real_parts.h"

#include <stdlib.h>
#include <unistd.h>

static uv_loop_t loop;
static uv_timer_t timer;
static uv_async_t waker;
static volatile sig_atomic_t ready;

uv_loop_t *real_loop(void) {
    if (!ready) {
        if (uv_loop_init(&loop) != 0 || uv_async_init(&loop, &waker, NULL) != 0)
            abort();
        uv_timer_init(&loop, &timer);
        ready = true;
        real_host_wake(); // for a signal that came before there was a loop to wake
    }
    return &loop;
}

void real_host_wake(void) {
    if (ready)
        uv_async_send(&waker);
}

struct Watch {
    uv_poll_t poll;
    int descriptor; // a copy, since its owner may close the original in `on_readable`
    void (*on_readable)(void *context);
};

static void on_ready(uv_poll_t *poll, int status, int events) {
    if (((Watch *)poll)->on_readable)
        ((Watch *)poll)->on_readable(poll->data);
}

Watch *real_host_watch(int descriptor, void (*on_readable)(void *), void *context) {
    Watch *watch = memory_zeroed(sizeof *watch);
    *watch = (Watch){{.data = context}, fcntl(descriptor, F_DUPFD_CLOEXEC, 0), on_readable};
    if (watch->descriptor < 0 || uv_poll_init(real_loop(), &watch->poll, watch->descriptor) != 0) {
        free(watch);
        return NULL;
    }
    uv_poll_start(&watch->poll, UV_READABLE, on_ready);
    return watch;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void real_host_unwatch(Watch *watch) {
    if (watch) {
        uv_close((uv_handle_t *)&watch->poll, free_handle);
        close(watch->descriptor);
    }
}

void real_loop_close(void) {
    if (!ready)
        return;
    ready = false;
    uv_close((uv_handle_t *)&timer, NULL);
    uv_close((uv_handle_t *)&waker, NULL);
    uv_run(&loop, UV_RUN_NOWAIT);
    uv_loop_close(&loop);
}

static _Atomic Millis last_reading, skipped;

Millis real_steady(Host *host) {
    Millis now = (Millis)(uv_hrtime() / 1000000) - skipped;
    last_reading = now;
    return now;
}

// When it began is not known, only that the clock has not been read since.
void real_steady_skip_suspension(void) {
    skipped = (Millis)(uv_hrtime() / 1000000) - last_reading;
}

// A timer that is already due fires before the poll, which would then block with no timer left.
static void on_deadline(uv_timer_t *handle) {
    uv_stop(handle->loop);
}

void real_wait(Host *host, Millis deadline) {
    uv_update_time(real_loop());
    real_channels_listen_again();
    Millis remaining = deadline - real_steady(host);
    if (deadline != NEVER)
        uv_timer_start(&timer, on_deadline, remaining > 0 ? (uint64_t)remaining : 0, 0);
    uv_run(&loop, UV_RUN_ONCE);
    uv_timer_stop(&timer);
}
