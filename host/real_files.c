#include "base/path.h"
#include "base/text.h"
#include "host/real_parts.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_STEP = 16 * 1024 };

int real_host_read(int descriptor, size_t limit, Buffer *contents) {
    for (;;) {
        char *room = buffer_reserve(contents, READ_STEP);
        ssize_t size = read(descriptor, room, contents->capacity - contents->size - 1);
        if (size == 0 || (size < 0 && errno != EINTR))
            return errno_of(size);
        if (size > 0)
            buffer_resize(contents, contents->size + (size_t)size);
        if (contents->size > limit)
            return EFBIG;
    }
}

int descriptor_write_all(int descriptor, Bytes bytes) {
    while (bytes.size) {
        ssize_t written = write(descriptor, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0)
            bytes = (Bytes){bytes.data + written, bytes.size - (size_t)written};
    }
    return 0;
}

int descriptor_in_memory(const char *name, Bytes contents) {
    int descriptor = memfd_create(name, MFD_CLOEXEC);
    int failure = descriptor < 0 ? errno : descriptor_write_all(descriptor, contents);
    if (!failure) {
        lseek(descriptor, 0, SEEK_SET);
        return descriptor;
    }
    if (descriptor >= 0)
        close(descriptor);
    errno = failure;
    return -1;
}

int real_mkdir(Host *host, const char *path, unsigned mode) {
    return errno_of(mkdir(path, mode));
}

static int64_t micros_of(struct statx_timestamp time) {
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

int real_stat(Host *host, const char *path, bool follow, FileInfo *info) {
    struct statx found;
    int flags = follow ? 0 : AT_SYMLINK_NOFOLLOW;
    if (statx(AT_FDCWD, path, flags, STATX_BASIC_STATS | STATX_BTIME, &found) < 0)
        return errno;
    bool born_known = found.stx_mask & STATX_BTIME;
    *info = (FileInfo){
        .kind = S_ISREG(found.stx_mode)   ? FILE_REGULAR
                : S_ISDIR(found.stx_mode) ? FILE_FOLDER
                : S_ISLNK(found.stx_mode) ? FILE_LINK
                                          : FILE_OTHER,
        .mode = found.stx_mode & ALLPERMS,
        .owner = found.stx_uid,
        .size = (int64_t)found.stx_size,
        .modified = micros_of(found.stx_mtime) / 1000,
        .born = micros_of(born_known ? found.stx_btime : found.stx_ctime),
        .born_known = born_known,
        .inode = found.stx_ino,
    };
    return 0;
}

int real_read(Host *host, const char *path, int64_t from, size_t limit, Buffer *contents) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return errno;
    if (from)
        lseek(file, from, SEEK_SET);
    int failure = real_host_read(file, limit, contents);
    close(file);
    return failure;
}

int real_sync(Host *host, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    int failure = errno_of(fdatasync(file));
    close(file);
    return failure;
}

int real_write(Host *host, const char *path, Bytes contents, WriteOptions options) {
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (options.append ? O_APPEND : O_TRUNC) |
                (options.exclusive ? O_EXCL : 0);
    int file = open(path, flags, options.mode ? options.mode : DEFFILEMODE);
    if (file < 0)
        return errno;
    int failure = descriptor_write_all(file, contents);
    if (!failure && options.durable)
        failure = errno_of(fdatasync(file));
    if (close(file) < 0 && !failure)
        failure = errno;
    SCOPED_ARENA(scratch);
    return !failure && options.durable ? real_sync(host, path_parent(&scratch, path)) : failure;
}

int real_list(Host *host, const char *path, Arena *arena, Strings *names) {
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    for (struct dirent *entry; (errno = 0, entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            PUSH(arena, names, arena_string(arena, entry->d_name));
    int failure = errno;
    closedir(folder);
    return failure;
}

int real_rename(Host *host, const char *from, const char *to) {
    return errno_of(rename(from, to));
}

int real_copy(Host *host, const char *from, const char *to) {
    uv_fs_t request;
    int result = uv_fs_copyfile(NULL, &request, from, to, UV_FS_COPYFILE_FICLONE, NULL);
    uv_fs_req_cleanup(&request);
    return -result;
}

int real_symlink(Host *host, const char *target, const char *path) {
    return errno_of(symlink(target, path));
}

int real_readlink(Host *host, const char *path, Arena *arena, const char **target) {
    char text[PATH_MAX];
    ssize_t size = readlink(path, text, sizeof text);
    if (size >= 0)
        *target = arena_copy(arena, text, (size_t)size);
    return errno_of(size);
}

int real_realpath(Host *host, const char *path, Arena *arena, const char **real) {
    char text[PATH_MAX];
    if (!realpath(path, text))
        return errno;
    *real = arena_string(arena, text);
    return 0;
}

int real_chmod(Host *host, const char *path, unsigned mode) {
    return errno_of(chmod(path, mode));
}

// The kernel stamps files with a clock that only moves every few milliseconds.
void real_age_files(Host *host, int64_t micros) {
    Millis give_up = real_steady(host) + FILE_CLOCK_LAG / 1000;
    for (struct timespec now; real_steady(host) < give_up; usleep(100)) {
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        if (now.tv_sec * 1000000 + now.tv_nsec / 1000 > micros)
            return;
    }
}
