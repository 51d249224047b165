#include "host/proc.h"
#include "host/real_parts.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int64_t real_micros(Host *host) {
    uv_timeval64_t now;
    uv_gettimeofday(&now);
    return now.tv_sec * 1000000 + now.tv_usec;
}

static const char *const *real_environment(Host *host) {
    return (const char *const *)environ;
}

static void real_random(Host *host, void *bytes, size_t size) {
    if (uv_random(NULL, NULL, bytes, size, 0, NULL) != 0)
        abort();
}

static bool real_alive(Host *host, const Identity *identity) {
    return proc_signal(identity, 0) == 0;
}

// After a process's first run, its identity as a runner goes on with "#" and the run's ordinal.
static Identity real_self(Host *host) {
    Identity self = proc_self();
    size_t size = strlen(self.text);
    if (real_ordinal)
        snprintf(self.text + size, sizeof self.text - size, "#%d", (int)real_ordinal);
    return self;
}

static bool has_loaded_code;

bool real_host_begin_afresh(void) {
    siginfo_t child;
    real_ordinal++;
    return !real_interrupted(NULL) && !has_loaded_code &&
           waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0;
}

static int real_pid(Host *host) {
    return getpid();
}

static bool real_this_boot(Host *host, const Identity *identity) {
    return proc_this_boot(identity);
}

static int real_interrupt(Host *host, const Identity *runner) {
    int failure = proc_signal(runner, STOP_SIGNAL);
    if (!failure)
        proc_signal(runner, SIGCONT);
    return failure;
}

static const HostOps real_ops = {
    .mkdir = real_mkdir,
    .remove = real_remove,
    .stat = real_stat,
    .read = real_read,
    .write = real_write,
    .list = real_list,
    .rename = real_rename,
    .copy = real_copy,
    .symlink = real_symlink,
    .readlink = real_readlink,
    .realpath = real_realpath,
    .chmod = real_chmod,
    .sync = real_sync,
    .age_files = real_age_files,
    .lock = real_lock,
    .spawn = real_spawn,
    .stop = real_stop,
    .release = real_release,
    .alive = real_alive,
    .end = real_end,
    .self = real_self,
    .pid = real_pid,
    .this_boot = real_this_boot,
    .interrupt = real_interrupt,
    .listen = real_listen,
    .accept = real_accept,
    .connect = real_connect,
    .send = real_send,
    .resize = real_resize,
    .hang_up = real_hang_up,
    .port_in_use = real_port_in_use,
    .connects = real_connects,
    .http = real_http,
    .wait = real_wait,
    .interrupted = real_interrupted,
    .watchdog = real_watchdog,
    .micros = real_micros,
    .steady = real_steady,
    .environment = real_environment,
    .random = real_random,
};

Host *real_host(void) {
    static Host host = {&real_ops};
    return &host;
}

void real_host_close(void) {
    real_locks_close();
    real_loop_close();
}

char **real_host_adopt_arguments(int argc, char **argv) {
    prctl(PR_SET_NAME, "plugrun"); // one that was launched through /proc would be "exe"
    return uv_setup_args(argc, argv);
}

void real_host_share_symbols(void) {
    Dl_info self;
    if (dladdr(&real_ops, &self))
        dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

Error *real_host_load(Bytes library, const char *symbol, const void **address) {
    // The descriptor stays open: the loader knows libraries by name, and this name is its number.
    int descriptor = descriptor_in_memory("plug", library);
    TRY(error_system(errno_of(descriptor), "load it"));
    has_loaded_code = true;
    char path[32];
    size_t size = (size_t)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        const char *reason = dlerror();
        return error_new(E_BAD_PLUG, "%s", reason + (strncmp(reason, path, size) ? 0 : size + 2));
    }
    *address = dlsym(handle, symbol);
    return NULL;
}
