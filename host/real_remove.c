// Removing a tree. Every step is relative to an open folder, so swapping a link in on the way
// cannot lead it elsewhere. A folder is entered only after rmdir said that it has contents, which
// it never says of a mount point.
#include "base/text.h"
#include "host/real_parts.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MOST_OPEN_FOLDERS = 64, MOST_PASSES = 8 };

typedef struct {
    Buffer *path;    // of the entry at hand
    int top;         // the outermost open folder
    unsigned lifted; // subtrees that were moved there for being too deep
} Removal;

static int remove_entry(Removal *removal, int parent, const char *name, int depth);

// Read-only folders, like those of Go's module cache, are ours to open up.
static int open_for_emptying(int parent, const char *name) {
    struct stat info;
    if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        (info.st_mode & S_IRWXU) != S_IRWXU)
        fchmodat(parent, name, info.st_mode | S_IRWXU, AT_SYMLINK_NOFOLLOW);
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int remove_contents(Removal *removal, int folder, int depth) {
    DIR *listing = memory_required(fdopendir(folder));
    size_t path_size = removal->path->size;
    int failure = 0;
    for (struct dirent *entry; !failure && (entry = readdir(listing));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        buffer_add_char(removal->path, '/');
        buffer_add_text(removal->path, entry->d_name);
        failure = remove_entry(removal, folder, entry->d_name, depth + 1);
        if (failure == ENOENT)
            failure = 0;
        if (!failure)
            buffer_resize(removal->path, path_size);
    }
    closedir(listing);
    return failure;
}

// Keeps the number of descriptors bounded, however deep the tree is.
static int lift(Removal *removal, int parent, const char *name) {
    int failure;
    do {
        char lifted[32];
        snprintf(lifted, sizeof lifted, ".deep-%u", removal->lifted++);
        failure = errno_of(renameat(parent, name, removal->top, lifted));
    } while (failure == ENOTEMPTY || failure == EEXIST || failure == ENOTDIR);
    return failure;
}

static int remove_entry(Removal *removal, int parent, const char *name, int depth) {
    int failure = errno_of(unlinkat(parent, name, 0));
    if (failure != EISDIR)
        return failure;
    for (int pass = 0; (failure = errno_of(unlinkat(parent, name, AT_REMOVEDIR))) == ENOTEMPTY &&
                       pass < MOST_PASSES;) {
        int folder = open_for_emptying(parent, name);
        if (folder < 0)
            return errno;
        if (depth == MOST_OPEN_FOLDERS) {
            close(folder);
            return lift(removal, parent, name);
        }
        if (depth == 0)
            removal->top = folder;
        unsigned lifted = removal->lifted;
        if ((failure = remove_contents(removal, folder, depth)))
            break;
        pass += lifted == removal->lifted;
    }
    return failure;
}

int real_remove(Host *host, const char *path, bool recursive, Buffer *obstacle) {
    buffer_add_text(obstacle, path);
    if (!recursive)
        return errno_of(remove(path));
    return remove_entry(&(Removal){.path = obstacle}, AT_FDCWD, path, 0);
}
