// The memory host's calls on files. Each checks what Linux checks, in the same order.
#include "base/text.h"
#include "host/memory_parts.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum { UMASK = 022, USUAL_FILE = 0666, LINK_MODE = 0777, FOLDER_BITS = 01777, ALL_BITS = 07777 };

#define FAIL_IF(condition, number) \
    do {                           \
        if (condition)             \
            return number;         \
    } while (0)

#define CHECK(call)                \
    do {                           \
        int checked = (call);      \
        FAIL_IF(checked, checked); \
    } while (0)

static int find_node(Host *host, const char *path, bool follow, MemoryNode **node) {
    SCOPED_ARENA(scratch);
    MemoryPlace place;
    CHECK(memory_find(memory_of(host), &scratch, path, follow, &place));
    return (*node = place.node) ? 0 : ENOENT;
}

static bool is_folder(const MemoryNode *node) {
    return node->info.kind == FILE_FOLDER;
}

static bool is_dots(const MemoryPlace *place) {
    return text_equal(place->name, ".") || text_equal(place->name, "..");
}

static int add(MemoryHost *host, MemoryPlace *place, FileKind kind, unsigned mode) {
    FAIL_IF(place->node, EEXIST);
    FAIL_IF(!memory_may(host, place->parent, MAY_WRITE), EACCES);
    FAIL_IF(!memory_step_begin(host), EIO);
    memory_attach(host, place->node = memory_node_new(host, kind, mode), place);
    return 0;
}

static int memory_mkdir(Host *any, const char *path, unsigned mode) {
    SCOPED_ARENA(scratch);
    MemoryHost *host = memory_of(any);
    MemoryPlace place;
    CHECK(memory_find(host, &scratch, path, false, &place));
    CHECK(add(host, &place, FILE_FOLDER, mode & FOLDER_BITS & ~(unsigned)UMASK));
    if (host->on_folder_made)
        host->on_folder_made(host->context, path);
    memory_step_end(host, STEP_DONE);
    return 0;
}

static int memory_remove(Host *any, const char *path, bool recursive, Buffer *obstacle) {
    SCOPED_ARENA(scratch);
    MemoryHost *host = memory_of(any);
    MemoryPlace place;
    CHECK(memory_find(host, &scratch, path, false, &place));
    FAIL_IF(!place.node, ENOENT);
    FAIL_IF(is_dots(&place), EBUSY);
    FAIL_IF(!memory_may(host, place.parent, MAY_WRITE), EACCES);
    FAIL_IF(place.node->children.count && !recursive, ENOTEMPTY);
    FAIL_IF(!memory_step_begin(host), EIO);
    memory_detach(host, place.node);
    memory_node_free(place.node);
    memory_step_end(host, STEP_DONE);
    return 0;
}

static int memory_stat(Host *host, const char *path, bool follow, FileInfo *info) {
    MemoryNode *node = NULL;
    CHECK(find_node(host, path, follow, &node));
    *info = node->info;
    info->size = (int64_t)node->contents.size;
    return 0;
}

static int memory_read(Host *host, const char *path, int64_t from, size_t limit, Buffer *contents) {
    MemoryNode *node = NULL;
    CHECK(find_node(host, path, true, &node));
    FAIL_IF(!memory_may(memory_of(host), node, MAY_READ), EACCES);
    FAIL_IF(is_folder(node), EISDIR);
    size_t skipped = MIN((size_t)from, node->contents.size), size = node->contents.size - skipped;
    FAIL_IF(contents->size + size > limit, EFBIG);
    buffer_add(contents, buffer_text(&node->contents) + skipped, size);
    return 0;
}

static int open_for_writing(MemoryHost *host, const char *path, WriteOptions options,
                            MemoryNode **file) {
    SCOPED_ARENA(scratch);
    MemoryPlace place;
    int failure = memory_find(host, &scratch, path, !options.exclusive, &place);
    CHECK(place.named_a_folder ? EISDIR : failure);
    if (!place.node || options.exclusive) {
        unsigned mode = options.mode ? options.mode : USUAL_FILE;
        CHECK(add(host, &place, FILE_REGULAR, mode & ~(unsigned)UMASK));
    } else {
        FAIL_IF(is_folder(place.node), EISDIR);
        FAIL_IF(!memory_may(host, place.node, MAY_WRITE), EACCES);
        FAIL_IF(!memory_step_begin(host), EIO);
    }
    *file = place.node;
    (*file)->info.modified = host->micros / 1000;
    if (!options.append)
        buffer_resize(&(*file)->contents, 0);
    return 0;
}

static int memory_write(Host *host, const char *path, Bytes contents, WriteOptions options) {
    MemoryNode *file = NULL;
    CHECK(open_for_writing(memory_of(host), path, options, &file));
    buffer_add(&file->contents, contents.data, contents.size);
    memory_step_end(memory_of(host), STEP_DONE);
    return 0;
}

static int memory_copy(Host *host, const char *from, const char *to) {
    SCOPED_BUFFER(contents);
    MemoryNode *source = NULL, *copy = NULL;
    CHECK(memory_read(host, from, 0, SIZE_MAX, &contents));
    CHECK(find_node(host, from, true, &source));
    CHECK(open_for_writing(memory_of(host), to, (WriteOptions){0}, &copy));
    buffer_add(&copy->contents, contents.data, contents.size);
    copy->info.mode = source->info.mode;
    memory_step_end(memory_of(host), STEP_DONE);
    return 0;
}

static int memory_list(Host *host, const char *path, Arena *arena, Strings *names) {
    MemoryNode *folder = NULL;
    CHECK(find_node(host, path, true, &folder));
    FAIL_IF(!is_folder(folder), ENOTDIR);
    FAIL_IF(!memory_may(memory_of(host), folder, MAY_READ), EACCES);
    EACH (child, &folder->children)
        PUSH(arena, names, arena_string(arena, (*child)->name));
    return 0;
}

static bool is_inside(const MemoryNode *node, const MemoryNode *folder) {
    while (node != folder && node->parent != node)
        node = node->parent;
    return node == folder;
}

static int check_rename(const MemoryHost *host, const MemoryPlace *from, const MemoryPlace *to) {
    FAIL_IF(is_dots(from) || is_dots(to), EBUSY);
    FAIL_IF(!from->node, ENOENT);
    FAIL_IF(is_inside(to->parent, from->node), EINVAL);
    FAIL_IF(to->node && is_inside(from->parent, to->node), ENOTEMPTY);
    if (from->node == to->node)
        return 0;
    FAIL_IF(!memory_may(host, from->parent, MAY_WRITE) || !memory_may(host, to->parent, MAY_WRITE),
            EACCES);
    FAIL_IF(to->node && is_folder(from->node) != is_folder(to->node),
            is_folder(to->node) ? EISDIR : ENOTDIR);
    FAIL_IF(is_folder(from->node) && from->parent != to->parent &&
                !memory_may(host, from->node, MAY_WRITE),
            EACCES);
    return to->node && to->node->children.count ? ENOTEMPTY : 0;
}

static int memory_rename(Host *any, const char *from_path, const char *to_path) {
    SCOPED_ARENA(scratch);
    MemoryHost *host = memory_of(any);
    MemoryPlace from, to;
    CHECK(memory_find(host, &scratch, from_path, false, &from));
    CHECK(memory_find(host, &scratch, to_path, false, &to));
    CHECK(check_rename(host, &from, &to));
    FAIL_IF(!memory_step_begin(host), EIO);
    if (to.node && to.node != from.node) {
        memory_detach(host, to.node);
        memory_node_free(to.node);
    }
    memory_detach(host, from.node);
    memory_attach(host, from.node, &to);
    memory_step_end(host, STEP_DONE);
    return 0;
}

static int memory_symlink(Host *any, const char *target, const char *path) {
    SCOPED_ARENA(scratch);
    MemoryHost *host = memory_of(any);
    MemoryPlace place;
    FAIL_IF(!*target, ENOENT);
    CHECK(memory_find(host, &scratch, path, false, &place));
    CHECK(add(host, &place, FILE_LINK, LINK_MODE));
    buffer_add_text(&place.node->contents, target);
    memory_step_end(host, STEP_DONE);
    return 0;
}

static int memory_readlink(Host *host, const char *path, Arena *arena, const char **target) {
    MemoryNode *link = NULL;
    CHECK(find_node(host, path, false, &link));
    FAIL_IF(link->info.kind != FILE_LINK, EINVAL);
    *target = buffer_keep(&link->contents, arena);
    return 0;
}

static int memory_realpath(Host *host, const char *path, Arena *arena, const char **real) {
    MemoryNode *node = NULL;
    CHECK(find_node(host, path, true, &node));
    *real = memory_path_of(node, arena);
    return 0;
}

static int memory_chmod(Host *host, const char *path, unsigned mode) {
    MemoryNode *node = NULL;
    CHECK(find_node(host, path, true, &node));
    FAIL_IF(!memory_step_begin(memory_of(host)), EIO);
    node->info.mode = mode & ALL_BITS;
    memory_step_end(memory_of(host), STEP_DONE);
    return 0;
}

static int memory_sync(Host *host, const char *path) {
    return find_node(host, path, true, &(MemoryNode *){0});
}

static void memory_age_files(Host *host, int64_t micros) {
    // A file is stamped with the very moment of its birth, so there is nothing to wait for.
}

void memory_add_file_ops(HostOps *ops) {
    ops->mkdir = memory_mkdir;
    ops->remove = memory_remove;
    ops->stat = memory_stat;
    ops->read = memory_read;
    ops->write = memory_write;
    ops->list = memory_list;
    ops->rename = memory_rename;
    ops->copy = memory_copy;
    ops->symlink = memory_symlink;
    ops->readlink = memory_readlink;
    ops->realpath = memory_realpath;
    ops->chmod = memory_chmod;
    ops->sync = memory_sync;
    ops->age_files = memory_age_files;
}
