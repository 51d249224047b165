#include "base/path.h"

#include "base/buffer.h"

#include <string.h>

static void add_parts(Buffer *result, const char *path) {
    while (*(path += strspn(path, "/"))) {
        size_t size = strcspn(path, "/");
        if (size != 1 || *path != '.') {
            buffer_add_char(result, '/');
            buffer_add(result, path, size);
        }
        path += size;
    }
}

const char *path_resolve(Arena *arena, const char *base, const char *path) {
    SCOPED_BUFFER(result);
    if (*path != '/')
        add_parts(&result, base);
    add_parts(&result, path);
    return result.size ? buffer_keep(&result, arena) : "/";
}

const char *path_parent(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_within(const char *path, const char *folder) {
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || !path[size]);
}

const char *path_shortened(const char *path, const char *base) {
    size_t size = strlen(base);
    return path_within(path, base) && path[size] == '/' ? path + size + 1 : path;
}
