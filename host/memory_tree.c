// The memory host's files as a tree, and finding a path in it as the kernel would.
#include "base/text.h"
#include "host/memory_parts.h"

#include <errno.h>
#include <string.h>

enum { LONGEST_NAME = 255, LONGEST_PATH = 4095, MOST_LINKS = 40, OWNER = 1000 };

bool memory_may(const MemoryHost *host, const MemoryNode *node, unsigned what) {
    return host->as_root || (node->info.mode & what) == what;
}

// Each file takes a microsecond, so that no two are born at once.
MemoryNode *memory_node_new(MemoryHost *host, FileKind kind, unsigned mode) {
    MemoryNode *node = NEW(&host->arena, MemoryNode);
    node->info = (FileInfo){.kind = kind,
                            .mode = mode,
                            .owner = OWNER,
                            .modified = host->micros / 1000,
                            .born = host->micros++,
                            .born_known = true,
                            .inode = ++host->last_inode};
    node->parent = node;
    return node;
}

static size_t position_of(const MemoryNode *folder, const char *name) {
    size_t low = 0, high = folder->children.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(folder->children.items[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void memory_attach(MemoryHost *host, MemoryNode *node, const MemoryPlace *place) {
    MemoryNode *folder = node->parent = place->parent;
    size_t at = position_of(folder, node->name = arena_string(&host->arena, place->name));
    PUSH(&host->arena, &folder->children, node);
    MemoryNode **children = folder->children.items;
    memmove(children + at + 1, children + at, (folder->children.count - 1 - at) * sizeof *children);
    children[at] = node;
    folder->info.modified = host->micros / 1000;
}

void memory_detach(MemoryHost *host, MemoryNode *node) {
    MemoryNode *folder = node->parent, **children = folder->children.items;
    size_t at = position_of(folder, node->name);
    memmove(children + at, children + at + 1, (folder->children.count-- - at) * sizeof *children);
    folder->info.modified = host->micros / 1000;
}

void memory_node_free(MemoryNode *node) {
    EACH (child, &node->children)
        memory_node_free(*child);
    buffer_free(&node->contents);
}

static MemoryNode *child_of(MemoryNode *folder, const char *name) {
    if (text_equal(name, "."))
        return folder;
    if (text_equal(name, ".."))
        return folder->parent;
    size_t at = position_of(folder, name);
    MemoryNode *child = at < folder->children.count ? folder->children.items[at] : NULL;
    return child && text_equal(child->name, name) ? child : NULL;
}

int memory_find(MemoryHost *host, Arena *arena, const char *path, bool follow, MemoryPlace *place) {
    *place = (MemoryPlace){host->root, host->root, "."};
    if (memory_host_is_dead(host))
        return EIO;
    if (strlen(path) > LONGEST_PATH)
        return ENAMETOOLONG;
    for (int links = 0; *path;) {
        MemoryNode *folder = place->node;
        if (!folder || folder->info.kind != FILE_FOLDER)
            return folder ? ENOTDIR : ENOENT;
        if (!*(path += strspn(path, "/")))
            break;
        if (!memory_may(host, folder, MAY_SEARCH))
            return EACCES;
        size_t size = strcspn(path, "/");
        if (size > LONGEST_NAME)
            return ENAMETOOLONG;
        const char *name = arena_copy(arena, path, size);
        MemoryNode *node = child_of(folder, name);
        path += size;
        *place = (MemoryPlace){folder, node, name, place->named_a_folder || text_equal(path, "/")};
        if (!node || node->info.kind != FILE_LINK || !(*path || follow))
            continue;
        if (++links > MOST_LINKS)
            return ELOOP;
        path = arena_printf(arena, "%s%s", node->contents.data, path);
        folder = *path == '/' ? host->root : folder;
        *place = (MemoryPlace){folder, folder, ".", place->named_a_folder};
    }
    return 0;
}

const char *memory_path_of(const MemoryNode *node, Arena *arena) {
    const char *path = "";
    for (; node->parent != node; node = node->parent)
        path = arena_printf(arena, "/%s%s", node->name, path);
    return *path ? path : "/";
}

static void add_paths(const MemoryNode *folder, const char *prefix, Arena *arena, Strings *paths) {
    EACH (child, &folder->children) {
        const char *path = arena_printf(arena, "%s/%s", prefix, (*child)->name);
        PUSH(arena, paths, path);
        add_paths(*child, path, arena, paths);
    }
}

Strings memory_host_paths(MemoryHost *host, Arena *arena) {
    Strings paths = {0};
    add_paths(host->root, "", arena, &paths);
    strings_sort(&paths);
    return paths;
}
