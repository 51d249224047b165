// The libuv loop. It is made on first use, since most runs never have to wait.
#include "host/real_parts.h"

#include <stdlib.h>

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
        real_loop_wake(); // for a signal that came before there was a loop to wake
    }
    return &loop;
}

void real_loop_wake(void) {
    if (ready)
        uv_async_send(&waker);
}

static void on_readable(uv_poll_t *watch, int status, int events) {
}

void real_host_wake_on(int descriptor) {
    static uv_poll_t watch;
    if (descriptor < 0)
        uv_close((uv_handle_t *)&watch, NULL);
    else if (uv_poll_init(real_loop(), &watch, descriptor) == 0)
        uv_poll_start(&watch, UV_READABLE, on_readable);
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
