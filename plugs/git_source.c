#include "plugs/git_source.h"

#include "base/text.h"

#include <string.h>

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64 };

static size_t commit_digits(const char *text) {
    size_t digits = strspn(text, TEXT_DIGITS "abcdef");
    return digits == SHA1_DIGITS || digits == SHA256_DIGITS ? digits : 0;
}

bool git_source_is_one(const char *use) {
    const char *mark = strchr(use, '#');
    return strstr(use, "://") || text_starts(use, "git@") || (mark && commit_digits(mark + 1));
}

GitSource git_source_parse(Arena *arena, const char *use) {
    const char *revision = use + strcspn(use, "#");
    revision += *revision == '#';
    const char *file = revision + strcspn(revision, ":");
    return (GitSource){arena_copy(arena, use, strcspn(use, "#")),
                       arena_copy(arena, revision, (size_t)(file - revision)),
                       file + (*file == ':')};
}

bool git_source_is_pinned(const GitSource *source) {
    size_t digits = commit_digits(source->revision);
    return digits && !source->revision[digits] && text_ends(source->file, ".lua") &&
           *source->file != '/' && !strstr(source->file, "../");
}

const char *git_source_folder(Arena *arena, const char *home, const GitSource *source) {
    return arena_printf(arena, "%s/plugs/%s", home, source->revision);
}
