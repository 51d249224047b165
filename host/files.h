// File operations that are made of the host's, and so are the same on every back end.
#pragma once

#include "host/host.h"

enum { FILES_READ_LIMIT = 256 << 20, PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600 };

bool files_exist(Host *host, const char *path); // a broken link does
bool files_is_folder(Host *host, const char *path);
bool files_is_link(Host *host, const char *path);

// By its path from `cwd` or, if its name has no slash, along $PATH.
bool files_find_program(Host *host, const char *cwd, const char *program);

MUST_CHECK Error *files_read(Host *host, Arena *arena, const char *path, Bytes *contents);
MUST_CHECK Error *files_write(Host *host, const char *path, Bytes contents, WriteOptions options);
MUST_CHECK Error *files_list(Host *host, Arena *arena, const char *path, Strings *sorted_names);
MUST_CHECK Error *files_make_folders(Host *host, const char *path, unsigned mode);
MUST_CHECK Error *files_remove(Host *host, const char *path, bool recursive, bool may_be_missing);

// Keeps links and modes, skips sockets and devices, and overwrites, so that it can be run again.
MUST_CHECK Error *files_copy(Host *host, const char *from, const char *to);

// The path without links or `..`, except that a link at its end stays. It need not exist.
const char *files_locate(Host *host, Arena *arena, const char *path);
