#include "runner/control.h"

#include "base/path.h"
#include "host/files.h"
#include "runner/run.h"
#include "runner/view.h"

#include <sys/param.h>

enum {
    MOST_CALLERS = 200, // further ones have to keep looking
    LONGEST_INTERVAL = 100,
    REMOTE_INTERVAL = 2000, // for a follower to notice that a node is out of touch
    DEAF_INTERVAL = 1000,   // for a runner whose socket could not be made
};

Error *control_listen(Run *run, const char *path, Channel **listener) {
    SCOPED_ARENA(scratch);
    TRY(files_make_folders(run->host, path_parent(&scratch, path), PRIVATE_FOLDER));
    return error_system(run->host->ops->listen(run->host, path, listener), "listen at %s", path);
}

static void tell_callers(Run *run) {
    Control *control = &run->control;
    EACH (caller, &control->callers)
        if (control->has_news && !(*caller)->unsent) // a stalled one has that news already
            run->host->ops->send(run->host, *caller, bytes_of("\n"));
    control->has_news = false;
}

// Returns whether there were any.
static bool accept_calls(Run *run) {
    Host *host = run->host;
    Control *control = &run->control;
    uint64_t rings = control->rings;
    for (Channel *call; control->listener && (call = host->ops->accept(host, control->listener));) {
        control->rings++;
        if (control->callers.count < MOST_CALLERS) {
            PUSH(&run->arena, &control->callers, call);
            control->has_news = true; // for what was written while it waited to be accepted
        } else {
            host->ops->hang_up(host, call);
        }
    }
    return control->rings != rings;
}

bool control_before_wait(Run *run, Millis *deadline) {
    SCOPED_ARENA(scratch);
    Control *control = &run->control;
    if (accept_calls(run)) // they came during a wait of another kind, and would not wake this one
        *deadline = 0;
    if (control->is_wanted && run->runner->store->node && line_attend(run, deadline)) {
        control->rings++;
        *deadline = 0;
    }
    tell_callers(run);
    if (!control->is_wanted || control->listener)
        return true;
    control->rings++; // for whoever found no socket
    const char *path = runner_socket(run->runner, &scratch, &run->journal.session, SOCKET_CONTROL);
    *deadline = MIN(*deadline, host_steady(run->host) + DEAF_INTERVAL);
    return error_dropped(control_listen(run, path, &control->listener));
}

void control_after_wait(Run *run) {
    Host *host = run->host;
    Control *control = &run->control;
    size_t kept = 0;
    EACH (caller, &control->callers) {
        buffer_free(&(*caller)->input);
        if ((*caller)->ended)
            host->ops->hang_up(host, *caller);
        else
            control->callers.items[kept++] = *caller;
    }
    control->callers.count = kept;
    accept_calls(run);
}

void control_close(Run *run) {
    Control *control = &run->control;
    if (control->listener)
        run->host->ops->hang_up(run->host, control->listener);
    EACH (caller, &control->callers)
        run->host->ops->hang_up(run->host, *caller);
    line_close(run);
    *control = (Control){0};
}

void control_clear_away(Run *run) {
    SCOPED_ARENA(scratch);
    for (const char *const *which = PLUGRUN_LIST(SOCKET_CONTROL, SOCKET_TERMINAL); *which; which++)
        error_free(files_remove(run->host,
                                runner_socket(run->runner, &scratch, &run->journal.session, *which),
                                false, true));
}

static Channel *call(const Runner *runner, const Session *session) {
    SCOPED_ARENA(scratch);
    Channel *channel = NULL;
    runner->host->ops->connect(runner->host,
                               runner_socket(runner, &scratch, session, SOCKET_CONTROL), &channel);
    return channel;
}

// One that has no node yet may get any.
static bool is_beyond_socket(const Store *store, const Session *session) {
    return store->node && !text_equal(session->node, store->node);
}

void control_ring(const Runner *runner, const Session *session) {
    if (session->key && is_beyond_socket(runner->store, session))
        runner->store->ops->ring(runner->store, session->key);
    else if (session->key)
        runner->host->ops->hang_up(runner->host, call(runner, session));
}

static void follower_call(Follower *follower, const Session *session) {
    const Runner *runner = follower->runner;
    Store *store = runner->store;
    if (!is_beyond_socket(store, session)) {
        follower->call = call(runner, session);
        return;
    }
    follower->renew_at = host_steady(runner->host) + FOLLOWING_LASTS - REMOTE_INTERVAL;
    follower->call = store->ops->listen(store, session->key, LISTEN_AS_FOLLOWER);
    store->ops->ring(store, session->key);
}

// The call comes before the reading, so that nothing falls between the two.
Error *follower_look(Follower *follower, Arena *arena, Session *session, Millis *next_look) {
    const Runner *runner = follower->runner;
    const char *id = session->id;
    if (follower->call && follower->call->input.size) // a call that was refused brings nothing
        follower->interval = 0;
    if (follower->renew_at && host_steady(runner->host) >= follower->renew_at)
        follower_close(follower);
    if (follower->call && follower->call->ended)
        follower_close(follower);
    else if (follower->call)
        buffer_resize(&follower->call->input, 0);
    else
        follower_call(follower, session);
    follower->interval = MIN(2 * follower->interval + 1, LONGEST_INTERVAL);
    *next_look = !follower->call      ? host_steady(runner->host) + follower->interval
                 : follower->renew_at ? host_steady(runner->host) + REMOTE_INTERVAL
                                      : NEVER;
    TRY(runner->store->ops->get(runner->store, arena, session->key, session));
    if (!session->key)
        return error_new(E_NO_SESSION, "session %s has been forgotten", id);
    return view_refresh(runner, arena, session);
}

void follower_close(Follower *follower) {
    const Runner *runner = follower->runner;
    if (follower->call && follower->renew_at)
        runner->store->ops->hang_up(runner->store, follower->call);
    else if (follower->call)
        runner->host->ops->hang_up(runner->host, follower->call);
    follower->call = NULL;
    follower->renew_at = 0;
}
