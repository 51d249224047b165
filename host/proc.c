#include "host/proc.h"

#include "base/text.h"
#include "host/real_parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BOOT_ID_SIZE = 36, LARGEST_ENVIRONMENT = 8 << 20 };

// The numbers of fields in /proc/PID/stat.
enum { FIELD_STATE = 3, FIELD_PARENT = 4, FIELD_THREADS = 20, FIELD_STARTED = 22 };

typedef struct {
    long pid, parent, threads;
    int64_t started;
    char state;
    bool chosen;
} Proc;

typedef LIST(Proc) Procs;

static bool read_small(int folder, const char *path, char *text, size_t room) {
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, text, room - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static bool read_stat(int folder, const char *path, Proc *proc) {
    char text[1024];
    if (!read_small(folder, path, text, sizeof text))
        return false;
    *proc = (Proc){.pid = strtol(text, NULL, 10)};
    const char *at = strrchr(text, ')'); // the name before it may hold anything
    for (int field = FIELD_STATE; at && (at = strchr(at + 1, ' ')); field++) {
        if (field == FIELD_STATE)
            proc->state = at[1];
        else if (field == FIELD_PARENT)
            proc->parent = strtol(at, NULL, 10);
        else if (field == FIELD_THREADS)
            proc->threads = strtol(at, NULL, 10);
        else if (field == FIELD_STARTED)
            proc->started = strtoll(at, NULL, 10);
    }
    return true;
}

// A process whose main thread has left looks like a zombie while its other threads work on.
static bool is_living(const Proc *proc) {
    return (proc->state != 'Z' && proc->state != 'X') || proc->threads > 1;
}

// "BOOT.NAMESPACE.": within it, a pid and a starting time mean one process.
static const char *realm(void) {
    static char text[BOOT_ID_SIZE + 24];
    if (!*text) {
        char boot[BOOT_ID_SIZE + 1] = "";
        struct stat space = {0};
        read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot, sizeof boot);
        stat("/proc/self/ns/pid", &space);
        snprintf(text, sizeof text, "%s.%ju.", boot, (uintmax_t)space.st_ino);
    }
    return text;
}

Identity proc_self(void) {
    Proc self = {0};
    Identity identity;
    read_stat(AT_FDCWD, "/proc/self/stat", &self);
    snprintf(identity.text, sizeof identity.text, "%s%d.%" PRId64, realm(), (int)self.pid,
             self.started);
    return identity;
}

bool proc_this_boot(const Identity *identity) {
    return strncmp(identity->text, realm(), strcspn(realm(), ".") + 1) == 0;
}

static int open_folder(long pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%ld", pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool proc_is_suspended(int pid) {
    Proc proc;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return read_stat(AT_FDCWD, path, &proc) && proc.state == 'T';
}

static int signal_exactly(long pid, int64_t started, int signal, int ordinal) {
    siginfo_t info = {.si_signo = signal, .si_code = SI_QUEUE};
    info.si_value.sival_int = ordinal;
    int folder = open_folder(pid), failure = ESRCH;
    if (folder < 0)
        return ESRCH;
    Proc now;
    if (read_stat(folder, "stat", &now) && now.started == started && is_living(&now))
        failure = signal ? errno_of(syscall(SYS_pidfd_send_signal, folder, signal,
                                            signal == SIGUSR1 ? &info : NULL, 0))
                         : 0;
    if (!failure && signal == SIGTERM) // a suspended process could not act on it
        syscall(SYS_pidfd_send_signal, folder, SIGCONT, NULL, 0);
    close(folder);
    return failure;
}

int proc_signal(const Identity *identity, int signal) {
    if (!text_starts(identity->text, realm()))
        return ESRCH;
    char *end = NULL;
    long pid = strtol(identity->text + strlen(realm()), &end, 10);
    if (*end != '.')
        return ESRCH;
    int64_t started = strtoll(end + 1, &end, 10);
    return signal_exactly(pid, started, signal, *end == '#' ? (int)strtol(end + 1, NULL, 10) : 0);
}

static int compare_pids(const void *a, const void *b) {
    return (int)(((const Proc *)a)->pid - ((const Proc *)b)->pid);
}

static Procs list_all(Arena *arena) {
    Procs all = {0};
    Strings names = {0};
    real_list(NULL, "/proc", arena, &names);
    EACH (name, &names) {
        Proc proc;
        char path[32];
        snprintf(path, sizeof path, "/proc/%s/stat", *name);
        if (strspn(*name, TEXT_DIGITS) && read_stat(AT_FDCWD, path, &proc))
            PUSH(arena, &all, proc);
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(Proc), compare_pids);
    return all;
}

// The listing is no snapshot, so a "parent" that is younger than its child is somebody else.
static void choose_descendants(Procs *all) {
    for (bool grew = true; grew;) {
        grew = false;
        EACH (proc, all) {
            const Proc *parent = bsearch(&(Proc){.pid = proc->parent}, all->items, all->count,
                                         sizeof(Proc), compare_pids);
            if (!proc->chosen && parent && parent->chosen && parent->started <= proc->started)
                proc->chosen = grew = true;
        }
    }
}

static size_t signal_trees(bool (*is_root)(const Proc *, const void *), const void *context,
                           int signal) {
    SCOPED_ARENA(scratch);
    Procs all = list_all(&scratch);
    Proc self = {0};
    read_stat(AT_FDCWD, "/proc/self/stat", &self);
    EACH (proc, &all)
        proc->chosen = is_root ? is_root(proc, context) : proc->pid == self.pid;
    choose_descendants(&all);
    size_t found = 0;
    EACH (proc, &all)
        if (proc->chosen && proc->pid != self.pid)
            found += signal_exactly(proc->pid, proc->started, signal, 0) != ESRCH;
    return found;
}

size_t proc_signal_descendants(int signal) {
    return signal_trees(NULL, NULL, signal);
}

static bool carries(const Proc *proc, const void *environment_entry) {
    SCOPED_BUFFER(environment);
    char path[32];
    snprintf(path, sizeof path, "/proc/%ld/environ", proc->pid);
    real_read(NULL, path, 0, LARGEST_ENVIRONMENT, &environment);
    for (size_t at = 0; at < environment.size; at += strlen(environment.data + at) + 1)
        if (text_equal(environment.data + at, environment_entry))
            return true;
    return false;
}

size_t proc_signal_marked(const char *environment_entry, int signal) {
    return signal_trees(carries, environment_entry, signal);
}
