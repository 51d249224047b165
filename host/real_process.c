// The runner's side of the conversation in keeper.h. Callbacks here only record what happened.
#include "host/keeper.h"
#include "host/proc.h"
#include "host/real_parts.h"

#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CONTROL = STREAM_COUNT, WATCH_COUNT, SETTLING_TIME = 1000, SEARCH_INTERVAL = 10 };

typedef struct {
    Process shown;
    ProcessSpec spec; // only its callbacks and flags are valid after spawning
    pid_t keeper;
    int descriptors[WATCH_COUNT];
    uv_poll_t watches[WATCH_COUNT];
    int open_watches;
    bool has_keys, stopping, released, abandoned;
} RealProcess;

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static void free_if_unused(RealProcess *process) {
    if (process->released && !process->open_watches)
        free(process);
}

static void on_watch_closed(uv_handle_t *watch) {
    RealProcess *process = watch->data;
    process->open_watches--;
    free_if_unused(process);
}

static void unwatch(RealProcess *process, int index) {
    if (process->descriptors[index] >= 0 && process->watches[index].data)
        uv_close((uv_handle_t *)&process->watches[index], on_watch_closed);
    close_descriptor(&process->descriptors[index]);
    process->shown.drained =
        process->descriptors[STREAM_OUT] < 0 && process->descriptors[STREAM_ERR] < 0;
}

static void on_output(uv_poll_t *watch, int status, int events) {
    RealProcess *process = watch->data;
    Stream stream = (Stream)(watch - process->watches);
    if (!keeper_pump(&process->spec, stream, process->descriptors[stream]))
        unwatch(process, (int)stream);
}

// On failure, errno is EAGAIN unless the keeper is gone.
static bool receive(const RealProcess *process, KeeperMessage *message) {
    ssize_t size;
    while ((size = recv(process->descriptors[CONTROL], message, sizeof *message, 0)) < 0 &&
           (errno == EINTR || errno == ECONNRESET)) // a reset only says that STOP came too late
        continue;
    if (size == 0)
        errno = EPIPE;
    return size > 0;
}

static void note_exit(RealProcess *process, int status) {
    process->shown.exited = true;
    process->shown.code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    process->shown.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void on_news(uv_poll_t *watch, int status, int events) {
    RealProcess *process = watch->data;
    KeeperMessage message;
    while (receive(process, &message)) {
        if (message.news == KEEPER_EXITED)
            note_exit(process, message.number);
        else if (message.news == KEEPER_RESTARTED)
            process->shown.restarts++;
        else if (message.news == KEEPER_GONE)
            process->shown.gone = true;
        else if (process->has_keys && proc_is_suspended(process->shown.pid))
            real_signals_suspend();
    }
    if (errno == EAGAIN && !process->shown.gone)
        return;
    process->abandoned = !process->shown.gone;
    if (!process->shown.exited)
        note_exit(process, SIGKILL);
    unwatch(process, CONTROL);
}

static void watch_all(RealProcess *process) {
    for (int i = 0; i < WATCH_COUNT; i++) {
        if (process->descriptors[i] < 0)
            continue;
        uv_poll_t *watch = &process->watches[i];
        uv_poll_init(real_loop(), watch, process->descriptors[i]);
        watch->data = process;
        uv_poll_start(watch, UV_READABLE, i == CONTROL ? on_news : on_output);
        process->open_watches++;
    }
}

static int open_terminal(RealProcess *process, KeeperDescriptors *theirs) {
    struct winsize size = {(uint16_t)USUAL_SCREEN.rows, (uint16_t)USUAL_SCREEN.columns};
    int ours, *stdio = theirs->stdio;
    if (openpty(&ours, stdio, NULL, NULL, &size) < 0)
        return errno;
    fcntl(ours, F_SETFD, FD_CLOEXEC);
    fcntl(stdio[0], F_SETFD, FD_CLOEXEC);
    process->shown.channel = real_channel_open(ours, ours);
    for (int i = 1; i <= STDERR_FILENO; i++)
        if ((stdio[i] = fcntl(stdio[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
            return errno;
    return 0;
}

static int open_pipes(RealProcess *process, KeeperDescriptors *theirs) {
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) < 0)
        return errno;
    theirs->stdio[0] = input[0];
    int failure = errno_of(pipe2(output, O_CLOEXEC));
    if (failure) {
        close(input[1]);
        return failure;
    }
    theirs->stdio[1] = output[1];
    process->shown.channel = real_channel_open(output[0], input[1]);
    return 0;
}

static int open_input(RealProcess *process, KeeperDescriptors *theirs) {
    const ProcessSpec *spec = &process->spec;
    if (spec->talk || spec->inherit_input)
        return spec->talk ? open_pipes(process, theirs) : 0;
    return errno_of(theirs->stdio[0] = spec->input.size ? descriptor_in_memory("input", spec->input)
                                                        : open("/dev/null", O_RDONLY | O_CLOEXEC));
}

// Real pipes rather than sockets, so that the command can open /dev/stdout.
static int open_descriptors(RealProcess *process, KeeperDescriptors *theirs) {
    const ProcessSpec *spec = &process->spec;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return errno;
    process->descriptors[CONTROL] = pair[0];
    theirs->control = pair[1];
    if (spec->talk == TALK_BY_TERMINAL)
        return open_terminal(process, theirs);
    int failure = open_input(process, theirs);
    if (failure)
        return failure;
    for (Stream stream = spec->talk ? STREAM_ERR : STREAM_OUT; stream < STREAM_COUNT; stream++) {
        if (spec->routes[stream] != ROUTE_SINK)
            continue;
        if (pipe2(pair, O_CLOEXEC) < 0)
            return errno;
        *(spec->outlives ? &theirs->outputs[stream] : &process->descriptors[stream]) = pair[0];
        theirs->stdio[1 + stream] = pair[1];
    }
    if (spec->routes[STREAM_ERR] != ROUTE_MERGED)
        return 0;
    return errno_of(theirs->stdio[2] = fcntl(theirs->stdio[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

static int fork_keeper(RealProcess *process) {
    KeeperDescriptors theirs = {-1, {-1, -1, -1}, {-1, -1}};
    int failure = open_descriptors(process, &theirs);
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    if (!failure)
        failure = errno_of(process->keeper = fork());
    if (!failure && process->keeper == 0) {
        close(process->descriptors[CONTROL]);
        keeper_run(&process->spec, theirs);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close_descriptor(&theirs.control);
    for (size_t i = 0; i < COUNT(theirs.stdio); i++)
        close_descriptor(&theirs.stdio[i]);
    for (size_t i = 0; i < COUNT(theirs.outputs); i++)
        close_descriptor(&theirs.outputs[i]);
    return failure;
}

static Error *start(RealProcess *process) {
    const ProcessSpec *spec = &process->spec;
    KeeperMessage message;
    TRY(error_system(fork_keeper(process), "run %s", spec->argv[0]));
    TRY(error_system(receive(process, &message) ? 0 : ECHILD, "run %s", spec->argv[0]));
    process->shown.identity = message.identity;
    TRY(spec->on_record(spec->context, &message.identity));
    process->has_keys = spec->terminal && spec->routes[STREAM_OUT] == ROUTE_INHERIT;
    if (process->has_keys)
        real_signals_lend_keys(true);
    keeper_send(process->descriptors[CONTROL], (KeeperMessage){.news = KEEPER_GO});
    TRY(error_system(receive(process, &message) ? 0 : ECHILD, "run %s", spec->argv[0]));
    if (message.news == KEEPER_NO_FOLDER)
        return error_system(message.number, "enter the folder %s", spec->cwd);
    if (message.news == KEEPER_NO_PROGRAM)
        return error_system(message.number, "run %s", spec->argv[0]);
    process->shown.pid = message.number;
    return NULL;
}

Error *real_spawn(Host *host, const ProcessSpec *spec, Process **spawned) {
    RealProcess *process = memory_zeroed(sizeof *process);
    *process = (RealProcess){.spec = *spec, .descriptors = {-1, -1, -1}};
    Error *error = start(process);
    if (error) {
        process->shown.gone = true;
        real_release(host, &process->shown);
        return error;
    }
    watch_all(process);
    process->shown.drained = process->open_watches == 1;
    *spawned = &process->shown;
    return NULL;
}

static bool wait_until(Millis deadline, bool (*done)(const void *), const void *context) {
    for (Millis pause = 1; !done(context); pause = MIN(pause + 1, SEARCH_INTERVAL)) {
        if (real_steady(NULL) > deadline)
            return false;
        host_sleep(real_host(), pause);
    }
    return true;
}

static bool is_dead(const void *identity) {
    return proc_signal(identity, 0) == ESRCH;
}

static bool none_marked(const void *mark) {
    return proc_signal_marked(mark, 0) == 0;
}

static bool none_left_to_kill(const void *mark) {
    return proc_signal_marked(mark, SIGKILL) == 0;
}

static bool end_strays(const Identity *keeper, Millis grace) {
    char mark[sizeof KEEPER_MARK + IDENTITY_SIZE];
    snprintf(mark, sizeof mark, KEEPER_MARK "%s", keeper->text);
    return proc_signal_marked(mark, SIGTERM) == 0 ||
           wait_until(real_steady(NULL) + grace, none_marked, mark) ||
           wait_until(real_steady(NULL) + grace + SETTLING_TIME, none_left_to_kill, mark);
}

bool real_end(Host *host, const Identity *identity, Millis grace, bool (*unaccounted)(void *),
              void *context) {
    if (!proc_this_boot(identity))
        return true;
    proc_signal(identity, SIGTERM);
    return wait_until(real_steady(host) + 2 * grace + SETTLING_TIME, is_dead, identity) &&
           (!unaccounted(context) || end_strays(identity, grace));
}

void real_stop(Host *host, Process *shown) {
    RealProcess *process = (RealProcess *)shown;
    if (process->abandoned && !shown->gone)
        shown->gone = end_strays(&shown->identity, process->spec.grace);
    else if (!shown->gone && !process->stopping)
        keeper_send(process->descriptors[CONTROL], (KeeperMessage){.news = KEEPER_STOP});
    process->stopping = true;
}

void real_release(Host *host, Process *shown) {
    RealProcess *process = (RealProcess *)shown;
    if (process->has_keys)
        real_signals_lend_keys(false);
    real_hang_up(host, shown->channel);
    for (int i = 0; i < WATCH_COUNT; i++)
        unwatch(process, i);
    while (process->keeper > 0 && waitpid(process->keeper, NULL, shown->gone ? 0 : WNOHANG) < 0 &&
           errno == EINTR)
        continue;
    process->released = true;
    free_if_unused(process);
}
