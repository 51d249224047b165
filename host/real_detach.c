// Copies of this process: runners that go on by themselves, and ones that may crash.
#include "host/real_parts.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t copy, was_signalled;
static bool inherited[256];
static int original = -1; // a pipe to it, on which a byte says that the copy has let go

static void point_at_nothing(int last_descriptor) {
    int nothing = open("/dev/null", O_RDWR);
    for (int i = 0; i <= last_descriptor; i++)
        dup2(nothing, i);
    close(nothing);
}

static _Noreturn void become_runner(const char *const *argv, int errors) {
    setsid();
    if (fork() != 0)
        _exit(0);
    point_at_nothing(STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    real_signals_reset();
    execv("/proc/self/exe", (char *const *)argv);
    perror("run plugrun");
    _exit(EXIT_FAILURE);
}

Error *real_host_launch(const char *const *argv, Channel **errors) {
    int pair[2];
    sigset_t all, before;
    TRY(error_system(errno_of(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)),
                     "start a runner"));
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t between = fork();
    int failure = errno_of(between);
    if (between == 0)
        become_runner(argv, pair[1]);
    if (between > 0)
        waitpid(between, NULL, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(pair[1]);
    *errors = real_channel_open(pair[0], pair[0]);
    return error_system(failure, "start a runner");
}

Channel *real_host_take_launcher(void) {
    int descriptor = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    point_at_nothing(STDERR_FILENO);
    return real_channel_open(descriptor, descriptor);
}

// The terminal's own signals reach the copy anyway.
static void pass_on(int number, siginfo_t *info, void *unused) {
    was_signalled = true;
    if (copy > 0 && info->si_code != SI_KERNEL)
        kill(copy, number);
}

static void pass_signals_on(int flags) {
    struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | flags};
    sigaction(SIGINT, &passing, NULL);
    sigaction(SIGTERM, &passing, NULL);
}

static int as_a_shell_would(int status) {
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int run_in_copy(int (*task)(void *), void *context, bool shepherds) {
    real_host_close(); // or the copy would share this process's locks and its event queue
    fflush(NULL);
    pid_t child = fork(), ended = 0;
    if (child == 0) {
        int status = task(context);
        real_host_close();
        exit(status);
    }
    if (shepherds) {
        copy = child;
        pass_signals_on(0);
    }
    int status = 0;
    while (child > 0 && ended != child && (ended >= 0 || errno == EINTR))
        ended = waitpid(shepherds ? -1 : child, &status, 0);
    copy = 0;
    return child < 0 ? EXIT_FAILURE : as_a_shell_would(status);
}

int real_host_isolate(int (*task)(void *), void *context) {
    return run_in_copy(task, context, false);
}

int real_host_shepherd(int (*task)(void *), void *context) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return run_in_copy(task, context, true);
}

void real_host_outlast_descendants(void) {
    while (!was_signalled && wait(NULL) > 0)
        continue;
}

static _Noreturn void await_copy(int news) {
    pass_signals_on(SA_RESTART);
    char byte;
    int status = 0;
    if (read(news, &byte, 1) != 1)
        waitpid(copy, &status, 0);
    _exit(as_a_shell_would(status));
}

// Whoever waits for one of these to close would otherwise wait for the whole run.
static void note_inherited(void) {
    for (int descriptor = STDERR_FILENO + 1; descriptor < (int)COUNT(inherited); descriptor++)
        inherited[descriptor] = fcntl(descriptor, F_GETFD) == 0;
}

Error *real_host_split(void) {
    int news[2];
    note_inherited();
    signal(SIGCHLD, SIG_DFL);
    TRY(error_system(errno_of(pipe2(news, O_CLOEXEC)), "detach"));
    TRY(error_system(errno_of(copy = fork()), "detach"));
    close(news[copy ? 1 : 0]);
    if (copy)
        await_copy(news[0]);
    original = news[1];
    return NULL;
}

void real_host_detach(void) {
    setsid();
    point_at_nothing(STDERR_FILENO);
    for (int descriptor = 0; descriptor < (int)COUNT(inherited); descriptor++)
        if (inherited[descriptor])
            close(descriptor);
    if (original >= 0) {
        descriptor_write_all(original, bytes_of("."));
        close(original);
    }
    original = -1;
}
