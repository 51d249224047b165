// A plug from git, written URL#COMMIT:FILE.
#pragma once

#include "base/arena.h"

typedef struct {
    const char *url;
    const char *revision; // "" if none is given
    const char *file;     // "" likewise
} GitSource;

bool git_source_is_one(const char *use);
GitSource git_source_parse(Arena *arena, const char *use);
bool git_source_is_pinned(const GitSource *source); // to a whole commit id, and a file inside it
const char *git_source_folder(Arena *arena, const char *home, const GitSource *source);
