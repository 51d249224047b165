// Signals to the runner itself. These are plain handlers, not libuv's, because they must work
// while a C plug is stuck and the loop is not turning.
#include "host/real_parts.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    EXIT_WATCHDOG = 125,
    ECHO_WINDOW = 25, // `timeout` and closing terminals send one signal twice within this many ms
    STALL_PATIENCE = 500,
};

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP, STOP_SIGNAL};
static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
static const int ignored_signals[] = {SIGPIPE, SIGXFSZ}; // these come back as errors instead

volatile sig_atomic_t real_ordinal;
static volatile sig_atomic_t interrupted_by, keys_lent;
static const char *volatile watched, *volatile blame_file;
static struct itimerval watch_timer;
static bool armed;

static void say(const char *text) {
    descriptor_write_all(STDERR_FILENO, bytes_of(text));
}

static void last_words(const char *who, const char *what) {
    say("\nplugrun: ");
    say(who);
    say(what);
    say(". The rest is on record: `plugrun list` shows what to resume or tear down.\n");
}

static void on_stopping_signal(int number, siginfo_t *info, void *unused) {
    static Millis first_at;
    static int first;
    if (number == SIGINT && keys_lent && info->si_code == SI_KERNEL)
        return;
    if (number == STOP_SIGNAL && info->si_code == SI_QUEUE &&
        info->si_value.sival_int != real_ordinal)
        return;
    int saved = errno;
    Millis now = (Millis)(uv_hrtime() / 1000000);
    if (number != STOP_SIGNAL && !first) {
        first = number;
        first_at = now;
    } else if (number != STOP_SIGNAL && (number != first || now - first_at > ECHO_WINDOW)) {
        last_words("leaving", " at once");
        _exit(128 + number);
    }
    if (!interrupted_by)
        interrupted_by = number == STOP_SIGNAL ? SIGTERM : number;
    real_host_wake();
    errno = saved;
}

static void lay_blame(void) {
    int file = watched && blame_file ? open(blame_file, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
    if (file >= 0) {
        descriptor_write_all(file, bytes_of(watched));
        descriptor_write_all(file, bytes_of("\n"));
    }
}

static void on_watchdog(int number) {
    sigset_t pending;
    sigpending(&pending);
    if (watched && !sigismember(&pending, SIGCONT)) {
        lay_blame();
        last_words(watched, " ran past its timeout and cannot be stopped, so the runner ends");
        _exit(EXIT_WATCHDOG);
    }
}

static void on_crash(int number) {
    lay_blame();
    last_words(watched ? watched : "the runner", " crashed");
    raise(number);
}

static void on_crash_in_test(int number) {
    say("plugrun: ");
    say(watched);
    say(" crashed with SIG");
    say(sigabbrev_np(number));
    say("\n");
    raise(number);
}

static void on_exit_from_plug(void) {
    if (watched) {
        lay_blame();
        last_words(watched, " called exit()");
        _exit(EXIT_WATCHDOG);
    }
}

// Time spent suspended is nobody's fault.
static void on_continue(int number) {
    real_steady_skip_suspension();
    setitimer(ITIMER_REAL, &watch_timer, NULL);
}

static void set_handler(int number, void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigaddset(&action.sa_mask, SIGCONT);
    sigaction(number, &action, NULL);
}

static bool is_ignored(int number) {
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_handler == SIG_IGN;
}

void real_host_catch_signals(void) {
    // No SA_RESTART: a write to a stalled reader has to come back.
    struct sigaction stopping = {.sa_sigaction = on_stopping_signal, .sa_flags = SA_SIGINFO};
    sigfillset(&stopping.sa_mask);
    for (size_t i = 0; i < COUNT(stopping_signals); i++)
        if (stopping_signals[i] != SIGHUP || !is_ignored(SIGHUP)) // nohup means it
            sigaction(stopping_signals[i], &stopping, NULL);
    for (size_t i = 0; i < COUNT(ignored_signals); i++)
        set_handler(ignored_signals[i], SIG_IGN, 0);
    set_handler(SIGCHLD, SIG_DFL, 0);
}

void real_host_arm_watchdog(void) {
    for (size_t i = 0; i < COUNT(crash_signals); i++)
        set_handler(crash_signals[i], on_crash, (int)SA_RESETHAND);
    set_handler(SIGALRM, on_watchdog, SA_RESTART);
    set_handler(SIGCONT, on_continue, SA_RESTART);
    if (!armed)
        atexit(on_exit_from_plug);
    armed = true;
}

void real_host_name_test(const char *name) {
    for (size_t i = 0; i < COUNT(crash_signals) && !watched != !name; i++)
        set_handler(crash_signals[i], name ? on_crash_in_test : SIG_DFL, (int)SA_RESETHAND);
    watched = name;
}

void real_signals_reset(void) {
    for (size_t i = 0; i < COUNT(stopping_signals); i++)
        if (!is_ignored(stopping_signals[i]))
            set_handler(stopping_signals[i], SIG_DFL, 0);
    for (size_t i = 0; i < COUNT(ignored_signals); i++)
        set_handler(ignored_signals[i], SIG_DFL, 0);
    set_handler(SIGCONT, SIG_DFL, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void real_signals_lend_keys(bool lent) {
    keys_lent = lent;
    set_handler(SIGQUIT, lent ? SIG_IGN : SIG_DFL, 0);
    set_handler(SIGTSTP, lent ? SIG_IGN : SIG_DFL, 0);
}

void real_signals_suspend(void) {
    // With no shell to bring it back, a command run directly would not have stopped either.
    if (getsid(0) == getpgrp()) {
        kill(0, SIGCONT);
        return;
    }
    set_handler(SIGTSTP, SIG_DFL, 0);
    kill(0, SIGTSTP);
    set_handler(SIGTSTP, SIG_IGN, 0);
}

int real_interrupted(Host *host) {
    return interrupted_by;
}

void real_watchdog(Host *host, const char *who, Millis limit, const char *blame) {
    if (!armed)
        return;
    watch_timer = (struct itimerval){0};
    if (limit != NEVER)
        watch_timer.it_value = (struct timeval){limit / SECOND, limit % SECOND * 1000 + 1};
    setitimer(ITIMER_REAL, &watch_timer, NULL);
    watched = who;
    blame_file = blame;
}

void real_host_stand_still(bool still) {
    static struct itimerval left;
    if (still) {
        real_steady(NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){0}, &left);
    } else {
        real_steady_skip_suspension();
        setitimer(ITIMER_REAL, &left, NULL);
    }
}

int real_host_print(int descriptor, Bytes bytes) {
    for (bool wait_first = interrupted_by; bytes.size; wait_first = true) {
        struct pollfd output = {.fd = descriptor, .events = POLLOUT};
        int ready = wait_first ? poll(&output, 1, interrupted_by ? STALL_PATIENCE : -1) : 1;
        if (ready == 0)
            return EINTR;
        if (ready < 0)
            continue;
        // No more than a pipe that polls as writable is sure to take without blocking.
        size_t most = interrupted_by && bytes.size > PIPE_BUF ? PIPE_BUF : bytes.size;
        ssize_t written = write(descriptor, bytes.data, most);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return errno;
        if (written > 0)
            bytes = (Bytes){bytes.data + written, bytes.size - (size_t)written};
    }
    return 0;
}
