// Locks are single bytes of a file, held through its open description: unlike classic POSIX
// locks, they survive somebody in this process opening and closing the same file.
#include "base/text.h"
#include "host/files.h"
#include "host/real_parts.h"

#include <unistd.h>

typedef struct {
    const char *path;
    int descriptor;
} LockFile;

static Arena arena;
static LIST(LockFile) files;
static bool holding_briefly;

static int descriptor_for(const char *path) {
    EACH (file, &files)
        if (text_equal(file->path, path))
            return file->descriptor;
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
    if (descriptor >= 0)
        PUSH(&arena, &files, (LockFile){arena_string(&arena, path), descriptor});
    return descriptor;
}

// A process that is suspended while it holds a brief lock would stall every other.
static void defer_suspension(bool defer) {
    if (defer == holding_briefly)
        return;
    sigset_t suspension;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    sigprocmask(defer ? SIG_BLOCK : SIG_UNBLOCK, &suspension, NULL);
    holding_briefly = defer;
}

int real_lock(Host *host, const char *path, int64_t slot, LockAction action) {
    static const int commands[] = {[LOCK_TRY] = F_OFD_SETLK,
                                   [LOCK_BRIEFLY] = F_OFD_SETLKW,
                                   [LOCK_PROBE] = F_OFD_GETLK,
                                   [LOCK_RELEASE] = F_OFD_SETLK};
    int descriptor = descriptor_for(path), failure;
    if (descriptor < 0)
        return errno;
    struct flock lock = {
        .l_type = action == LOCK_RELEASE ? F_UNLCK : F_WRLCK, .l_start = slot, .l_len = 1};
    if (action == LOCK_BRIEFLY)
        defer_suspension(true);
    while ((failure = errno_of(fcntl(descriptor, commands[action], &lock))) == EINTR)
        continue;
    if (action == LOCK_RELEASE || failure)
        defer_suspension(false);
    return !failure && action == LOCK_PROBE && lock.l_type != F_UNLCK ? EAGAIN : failure;
}

void real_locks_close(void) {
    EACH (file, &files)
        close(file->descriptor);
    files = (__typeof__(files)){0};
    arena_free(&arena);
}
