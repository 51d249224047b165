// Packed, each file is: its path, NUL, its size in decimal, NUL, its contents, NUL.
#include "runner/bundle.h"

#include "base/text.h"
#include "host/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

Error *bundle_read(Bundle *bundle, const char *path, Bytes *contents) {
    EACH (file, &bundle->files) {
        *contents = file->contents;
        if (text_equal(file->path, path))
            return NULL;
    }
    if (!bundle->disk)
        return error_system(ENOENT, "read the frozen copy of %s", path);
    TRY(files_read(bundle->disk, bundle->arena, path, contents));
    PUSH(bundle->arena, &bundle->files,
         (BundledFile){arena_string(bundle->arena, path), *contents});
    return NULL;
}

Bytes bundle_pack(const Bundle *bundle, Arena *arena) {
    SCOPED_BUFFER(packed);
    EACH (file, &bundle->files) {
        buffer_add(&packed, file->path, strlen(file->path) + 1);
        buffer_printf(&packed, "%zu", file->contents.size);
        buffer_add_char(&packed, '\0');
        buffer_add(&packed, file->contents.data, file->contents.size);
        buffer_add_char(&packed, '\0');
    }
    return (Bytes){buffer_keep(&packed, arena), packed.size};
}

static const char *take(Bytes *rest, size_t size) {
    const char *taken = rest->data;
    if (size >= rest->size)
        return NULL;
    *rest = (Bytes){rest->data + size + 1, rest->size - size - 1};
    return taken;
}

static const char *take_text(Bytes *rest) {
    return take(rest, strnlen(rest->data, rest->size));
}

Error *bundle_unpack(Bundle *bundle, Arena *arena, Bytes packed) {
    *bundle = (Bundle){.arena = arena};
    while (packed.size) {
        const char *path = take_text(&packed), *digits = take_text(&packed);
        size_t size = digits ? strtoul(digits, NULL, 10) : SIZE_MAX;
        const char *contents = take(&packed, size);
        if (!contents)
            return error_new(E_STORE, "the store is damaged: the frozen plugs are cut short");
        PUSH(arena, &bundle->files, (BundledFile){path, {contents, size}});
    }
    return NULL;
}
