// The files of a session's own plugs. An open bundle reads them from the disk and remembers
// them; a frozen one knows only what it was packed with.
#pragma once

#include "host/host.h"

typedef struct {
    const char *path;
    Bytes contents;
} BundledFile;

typedef struct {
    Arena *arena;
    Host *disk; // NULL once frozen
    LIST(BundledFile) files;
} Bundle;

MUST_CHECK Error *bundle_read(Bundle *bundle, const char *path, Bytes *contents);
Bytes bundle_pack(const Bundle *bundle, Arena *arena);
MUST_CHECK Error *bundle_unpack(Bundle *bundle, Arena *arena, Bytes packed); // borrows `packed`
