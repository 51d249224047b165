#include "host/keeper.h"

#include "base/text.h"
#include "host/proc.h"
#include "host/real_parts.h"
#include "host/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIPE_SIZE = 64 * 1024,
    FIRST_KILL_INTERVAL = 5,
    FIRST_BACKOFF = 100,
    LONGEST_BACKOFF = 10000
};

typedef struct {
    const ProcessSpec *spec;
    KeeperDescriptors descriptors;
    Identity identity;
    Terminal terminal;
    int signals;
    pid_t command;
    int status; // of the command; -1 while it runs
    Millis kill_at, kill_interval;
    bool told_to_stop;
    Millis launched_at, backoff;
} Keeper;

void keeper_send(int control, KeeperMessage message) {
    send(control, &message, sizeof message, MSG_NOSIGNAL);
}

static void tell(const Keeper *keeper, KeeperNews news, int number) {
    keeper_send(keeper->descriptors.control, (KeeperMessage){news, number, keeper->identity});
}

bool keeper_pump(const ProcessSpec *spec, Stream stream, int pipe) {
    static char bytes[PIPE_SIZE];
    ssize_t size = read(pipe, bytes, sizeof bytes);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return true;
    return spec->on_output(spec->context, stream, (Bytes){bytes, size > 0 ? (size_t)size : 0}) &&
           size > 0;
}

static char **marked_environment(const Keeper *keeper, Arena *arena) {
    Strings entries = {0};
    for (const char *const *entry = keeper->spec->env; entry && *entry; entry++)
        if (!text_starts(*entry, KEEPER_MARK))
            PUSH(arena, &entries, *entry);
    PUSH(arena, &entries, arena_printf(arena, KEEPER_MARK "%s", keeper->identity.text));
    return (char **)entries.items;
}

static _Noreturn void remove_tree(const char *const *argv) {
    Buffer obstacle = {0};
    closefrom(STDERR_FILENO + 1);
    while (argv[1])
        argv++;
    int failure = real_remove(NULL, *argv, true, &obstacle);
    _exit(failure && failure != ENOENT);
}

static _Noreturn void become_command(const Keeper *keeper, bool own_session, int failures) {
    const ProcessSpec *spec = keeper->spec;
    Arena arena = {0};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (own_session)
        setsid();
    for (int i = 0; i < 3; i++)
        if (keeper->descriptors.stdio[i] >= 0)
            dup2(keeper->descriptors.stdio[i], i);
    if (spec->talk == TALK_BY_TERMINAL)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    if (!spec->inherit_input)
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    real_signals_reset();
    if (spec->finishes) {
        sigset_t held;
        sigemptyset(&held);
        sigaddset(&held, SIGTERM);
        sigprocmask(SIG_BLOCK, &held, NULL);
    }
    if (spec->removes)
        remove_tree(spec->argv);
    environ = marked_environment(keeper, &arena); // so that execvp searches the command's PATH
    KeeperNews news = chdir(spec->cwd) < 0 ? KEEPER_NO_FOLDER : KEEPER_NO_PROGRAM;
    if (news == KEEPER_NO_PROGRAM)
        execvp(spec->argv[0], (char *const *)spec->argv);
    keeper_send(failures, (KeeperMessage){.news = news, .number = errno});
    _exit(127);
}

// A command that may use the terminal stays in the runner's process group, as if the shell had
// started it. The keeper never does, so that it survives a kill of the whole group.
static KeeperMessage launch(Keeper *keeper) {
    bool own_session = !keeper->spec->terminal || !terminal_is_controlling();
    KeeperMessage outcome = {.news = KEEPER_NO_PROGRAM};
    int failures[2];
    if (own_session)
        setsid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, failures) < 0 ||
        (keeper->command = fork()) < 0) {
        outcome.number = errno;
        return outcome;
    }
    if (keeper->command == 0)
        become_command(keeper, own_session, failures[1]);
    setpgid(0, 0);
    close(failures[1]);
    if (read(failures[0], &outcome, sizeof outcome) <= 0)
        outcome = (KeeperMessage){.news = KEEPER_STARTED, .number = keeper->command};
    close(failures[0]);
    keeper->launched_at = real_steady(NULL);
    return outcome;
}

// Holding on to the runner's locks, pipes or folder would outlast the runner.
static void let_go(const Keeper *keeper) {
    const KeeperDescriptors *own = &keeper->descriptors;
    const int *stdio = keeper->spec->restart ? own->stdio : (const int[]){-1, -1, -1};
    const int kept[] = {own->control,
                        own->outputs[STREAM_OUT],
                        own->outputs[STREAM_ERR],
                        keeper->terminal.descriptor,
                        stdio[0],
                        stdio[1],
                        stdio[2]};
    int nothing = open("/dev/null", O_RDWR), highest = STDERR_FILENO;
    for (int i = 0; i <= STDERR_FILENO; i++)
        dup2(nothing, i);
    for (size_t i = 0; i < COUNT(kept); i++)
        highest = MAX(highest, kept[i]);
    for (int descriptor = STDERR_FILENO + 1; descriptor < highest; descriptor++) {
        bool keep = false;
        for (size_t i = 0; i < COUNT(kept); i++)
            keep |= kept[i] == descriptor;
        if (!keep)
            close(descriptor);
    }
    closefrom(highest + 1);
    if (chdir("/") < 0)
        return; // there is nothing to do about it, but the result must be used
}

static void begin_stopping(Keeper *keeper) {
    if (keeper->kill_at != NEVER)
        return;
    proc_signal_descendants(SIGTERM);
    keeper->kill_at = real_steady(NULL) + keeper->spec->grace;
}

static void obey_stop(Keeper *keeper) {
    keeper->told_to_stop = true;
    begin_stopping(keeper);
}

static bool wants_restart(const Keeper *keeper) {
    Restart policy = keeper->told_to_stop ? RESTART_NEVER : keeper->spec->restart;
    return policy == RESTART_ALWAYS || (policy == RESTART_ON_FAILURE && keeper->status != 0);
}

// Again and again, since a descendant may fork while the others are being killed.
static void kill_when_due(Keeper *keeper) {
    if (real_steady(NULL) < keeper->kill_at)
        return;
    proc_signal_descendants(SIGKILL);
    keeper->kill_at = real_steady(NULL) + keeper->kill_interval;
    keeper->kill_interval = MIN(keeper->kill_interval + FIRST_KILL_INTERVAL, MINUTE);
}

// Returns whether any descendant is left.
static bool reap(Keeper *keeper) {
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        if (child != keeper->command)
            continue;
        if (!WIFSTOPPED(status)) {
            keeper->status = status;
            keeper->command = 0;
        }
        if (WIFSTOPPED(status) || !wants_restart(keeper))
            tell(keeper, WIFSTOPPED(status) ? KEEPER_SUSPENDED : KEEPER_EXITED, status);
    }
    return child == 0;
}

static void hear_runner(Keeper *keeper) {
    KeeperMessage message;
    bool runner_gone = recv(keeper->descriptors.control, &message, sizeof message, 0) <= 0;
    if (runner_gone) {
        close(keeper->descriptors.control);
        keeper->descriptors.control = -1;
    }
    if (!runner_gone || !keeper->spec->outlives)
        obey_stop(keeper);
}

static void hear_signal(Keeper *keeper) {
    struct signalfd_siginfo signal;
    if (read(keeper->signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGTERM)
        obey_stop(keeper);
}

// Returns whether there was any output.
static bool listen_once(Keeper *keeper, Millis deadline) {
    int *outputs = keeper->descriptors.outputs;
    struct pollfd sources[] = {
        {outputs[STREAM_OUT], POLLIN, 0},
        {outputs[STREAM_ERR], POLLIN, 0},
        {keeper->descriptors.control, POLLIN, 0},
        {keeper->signals, POLLIN, 0},
    };
    Millis patience = MIN(MAX(deadline - real_steady(NULL), 0), DAY);
    poll(sources, COUNT(sources), deadline == NEVER ? -1 : (int)patience);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        if (sources[stream].revents && !keeper_pump(keeper->spec, stream, outputs[stream])) {
            close(outputs[stream]);
            outputs[stream] = -1;
        }
    }
    if (sources[2].revents)
        hear_runner(keeper);
    if (sources[3].revents)
        hear_signal(keeper);
    return sources[STREAM_OUT].revents || sources[STREAM_ERR].revents;
}

static void drain(Keeper *keeper) {
    while (listen_once(keeper, 0))
        continue;
}

// The last of its descendants is gone by now, and with them whatever they held.
static bool restart(Keeper *keeper) {
    Millis now = real_steady(NULL);
    if (!wants_restart(keeper))
        return false;
    bool was_steady = !keeper->backoff || now - keeper->launched_at > LONGEST_BACKOFF;
    keeper->backoff = was_steady ? FIRST_BACKOFF : MIN(2 * keeper->backoff, LONGEST_BACKOFF);
    drain(keeper); // the pipe may be full, with nobody else to read it
    dprintf(keeper->descriptors.stdio[STDERR_FILENO],
            "plugrun: it ended with %s %d, and is restarted\n",
            WIFEXITED(keeper->status) ? "status" : "signal",
            WIFEXITED(keeper->status) ? WEXITSTATUS(keeper->status) : WTERMSIG(keeper->status));
    while (!keeper->told_to_stop && real_steady(NULL) < now + keeper->backoff)
        listen_once(keeper, now + keeper->backoff);
    if (keeper->told_to_stop)
        return false;
    keeper->kill_at = NEVER;
    keeper->kill_interval = 0;
    lseek(keeper->descriptors.stdio[STDIN_FILENO], 0, SEEK_SET);
    tell(keeper, KEEPER_RESTARTED, launch(keeper).number);
    return true;
}

static void watch_until_alone(Keeper *keeper) {
    const ProcessSpec *spec = keeper->spec;
    sigset_t heard;
    sigemptyset(&heard);
    sigaddset(&heard, SIGCHLD);
    sigaddset(&heard, SIGTERM);
    keeper->signals = signalfd(-1, &heard, SFD_CLOEXEC);
    do {
        while (reap(keeper)) {
            if (!keeper->command && (spec->ends_with_command || wants_restart(keeper)))
                begin_stopping(keeper);
            kill_when_due(keeper);
            listen_once(keeper, keeper->kill_at);
        }
    } while (restart(keeper));
    if (spec->restart) {
        tell(keeper, KEEPER_EXITED, keeper->status); // again, or instead of the restart
        close(keeper->descriptors.stdio[STDOUT_FILENO]);
        close(keeper->descriptors.stdio[STDERR_FILENO]);
    }
    keeper->kill_at = 0;
    drain(keeper);
}

void keeper_run(const ProcessSpec *spec, KeeperDescriptors descriptors) {
    Keeper keeper = {
        .spec = spec,
        .descriptors = descriptors,
        .identity = proc_self(),
        .terminal = {.descriptor = -1},
        .status = -1,
        .kill_at = NEVER,
    };
    uv_set_process_title("plug-keeper"); // `pkill -9 plugrun` must leave it to do its job
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    tell(&keeper, KEEPER_READY, 0);
    KeeperMessage go;
    if (recv(descriptors.control, &go, sizeof go, 0) <= 0)
        _exit(0);
    if (spec->routes[STREAM_OUT] == ROUTE_INHERIT)
        keeper.terminal = terminal_save();
    KeeperMessage outcome = launch(&keeper);
    keeper.told_to_stop = outcome.news != KEEPER_STARTED;
    let_go(&keeper);
    keeper_send(descriptors.control, outcome);
    watch_until_alone(&keeper);

    terminal_restore(&keeper.terminal, outcome.news == KEEPER_STARTED && keeper.status != 0);
    if (spec->on_unseen_end && (spec->outlives || keeper.descriptors.control < 0))
        spec->on_unseen_end(spec->context, &keeper.identity, keeper.status == 0);
    tell(&keeper, KEEPER_GONE, 0);
    _exit(0);
}
