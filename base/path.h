// Paths as text. Nothing here looks at a disk, so `..` is kept: a link may stand before it.
#pragma once

#include "base/arena.h"

// `path` seen from `base`, without repeated or trailing slashes and `.` parts.
const char *path_resolve(Arena *arena, const char *base, const char *path);
const char *path_parent(Arena *arena, const char *path);
const char *path_name(const char *path);
bool path_within(const char *path, const char *folder);         // the folder itself counts
const char *path_shortened(const char *path, const char *base); // relative, if it is inside
