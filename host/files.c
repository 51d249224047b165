#include "host/files.h"

#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

bool files_exist(Host *host, const char *path) {
    FileInfo info;
    return host->ops->stat(host, path, false, &info) == 0;
}

bool files_is_folder(Host *host, const char *path) {
    FileInfo info;
    return host->ops->stat(host, path, true, &info) == 0 && info.kind == FILE_FOLDER;
}

bool files_is_link(Host *host, const char *path) {
    FileInfo info;
    return host->ops->stat(host, path, false, &info) == 0 && info.kind == FILE_LINK;
}

bool files_find_program(Host *host, const char *cwd, const char *program) {
    SCOPED_ARENA(scratch);
    const char *path = host_getenv(host, "PATH");
    if (strchr(program, '/'))
        return files_exist(host, path_resolve(&scratch, cwd, program));
    path = path ? path : "/bin:/usr/bin";
    for (size_t size; (size = strcspn(path += strspn(path, ":"), ":")); path += size)
        if (files_exist(host,
                        path_resolve(&scratch, cwd,
                                     arena_printf(&scratch, "%.*s/%s", (int)size, path, program))))
            return true;
    return false;
}

Error *files_read(Host *host, Arena *arena, const char *path, Bytes *contents) {
    SCOPED_BUFFER(buffer);
    int failure = host->ops->read(host, path, 0, FILES_READ_LIMIT, &buffer);
    if (failure == EFBIG)
        return error_new(E_LIMIT, "read %s: it is over %d MiB", path, FILES_READ_LIMIT >> 20);
    TRY(error_system(failure, "read %s", path));
    *contents = (Bytes){buffer_keep(&buffer, arena), buffer.size};
    return NULL;
}

Error *files_write(Host *host, const char *path, Bytes contents, WriteOptions options) {
    return error_system(host->ops->write(host, path, contents, options), "write %s", path);
}

Error *files_list(Host *host, Arena *arena, const char *path, Strings *sorted_names) {
    *sorted_names = (Strings){0};
    TRY(error_system(host->ops->list(host, path, arena, sorted_names), "list %s", path));
    strings_sort(sorted_names);
    return NULL;
}

Error *files_make_folders(Host *host, const char *path, unsigned mode) {
    int failure = host->ops->mkdir(host, path, mode);
    if (failure == ENOENT && !text_equal(path, "/")) {
        SCOPED_ARENA(scratch);
        TRY(files_make_folders(host, path_parent(&scratch, path), mode | PRIVATE_FOLDER));
        failure = host->ops->mkdir(host, path, mode);
    }
    if (failure == EEXIST && files_is_folder(host, path))
        return NULL;
    return error_system(failure, "mkdir %s", path);
}

Error *files_remove(Host *host, const char *path, bool recursive, bool may_be_missing) {
    SCOPED_BUFFER(obstacle);
    int failure = host->ops->remove(host, path, recursive, &obstacle);
    if (may_be_missing && (failure == ENOENT || failure == ENOTDIR))
        return NULL;
    Error *error = error_system(failure, "remove %s", obstacle.size ? obstacle.data : path);
    return failure == EBUSY ? error_advise(error, "something is mounted there") : error;
}

static Error *copy_tree(Host *host, const char *from, const char *to);

static Error *copy_folder(Host *host, const char *from, const char *to, unsigned mode) {
    SCOPED_ARENA(scratch);
    Strings names;
    TRY(files_list(host, &scratch, from, &names));
    if (files_is_link(host, to))
        TRY(files_remove(host, to, false, true));
    int failure = host->ops->mkdir(host, to, PRIVATE_FOLDER);
    if (failure == EEXIST && files_is_folder(host, to))
        failure = host->ops->chmod(host, to, mode | PRIVATE_FOLDER);
    TRY(error_system(failure, "copy to %s", to));
    EACH (name, &names)
        TRY(copy_tree(host, path_resolve(&scratch, from, *name),
                      path_resolve(&scratch, to, *name)));
    return error_system(host->ops->chmod(host, to, mode), "chmod %s", to);
}

static Error *copy_tree(Host *host, const char *from, const char *to) {
    FileInfo info, old;
    TRY(error_system(host->ops->stat(host, from, false, &info), "copy %s", from));
    if (info.kind == FILE_FOLDER)
        return copy_folder(host, from, to, info.mode);
    if (info.kind == FILE_OTHER)
        return NULL;
    // Replaced, not written to: the old one may be a link, or read-only.
    if (host->ops->stat(host, to, false, &old) == 0) {
        TRY(error_system(old.kind == FILE_FOLDER ? EISDIR : 0, "copy to %s", to));
        TRY(files_remove(host, to, false, true));
    }
    if (info.kind == FILE_REGULAR)
        return error_system(host->ops->copy(host, from, to), "copy %s to %s", from, to);
    SCOPED_ARENA(scratch);
    const char *target = NULL;
    TRY(error_system(host->ops->readlink(host, from, &scratch, &target), "readlink %s", from));
    return error_system(host->ops->symlink(host, target, to), "symlink %s", to);
}

Error *files_copy(Host *host, const char *from, const char *to) {
    SCOPED_ARENA(scratch);
    if (path_within(files_locate(host, &scratch, to), files_locate(host, &scratch, from)))
        return error_system(EINVAL, "copy %s into itself", from);
    return copy_tree(host, from, to);
}

const char *files_locate(Host *host, Arena *arena, const char *path) {
    const char *name = path_name(path), *parent = path_parent(arena, path), *real = NULL;
    if (!*name)
        return path;
    if (host->ops->realpath(host, parent, arena, &real) != 0)
        real = files_locate(host, arena, parent);
    return text_equal(name, "..") ? path_parent(arena, real) : path_resolve(arena, real, name);
}
