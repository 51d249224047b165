#include "lua/config_lines.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define WORD_CHARACTERS TEXT_LETTERS TEXT_DIGITS "_"

// Past a long bracket such as [==[ ... ]==], or `at` itself if none opens there.
static const char *past_long_bracket(const char *at) {
    size_t level = *at == '[' ? strspn(at + 1, "=") : 0;
    if (*at != '[' || at[level + 1] != '[')
        return at;
    for (const char *end = at; (end = strchr(end + 1, ']'));)
        if (strspn(end + 1, "=") == level && end[level + 1] == ']')
            return end + level + 2;
    return at + strlen(at);
}

static const char *past_blanks(const char *at) {
    while (text_starts(at += strspn(at, " \t\r\n"), "--")) {
        const char *end = past_long_bracket(at + 2);
        at = end > at + 2 ? end : at + strcspn(at, "\n");
    }
    return at;
}

static const char *next_token(const char *at) {
    const char *end = past_long_bracket(at);
    if (*at == '"' || *at == '\'') {
        for (end++; *end && *end != *at;)
            end += *end == '\\' && end[1] ? 2 : 1;
    }
    size_t word = strspn(at, WORD_CHARACTERS);
    return past_blanks(word ? at + word : *at == '[' && end > at ? end : end + !!*end);
}

static const char *next_outer_token(const char *at) {
    int depth = 0;
    do {
        depth += *at && strchr("{(", *at) ? 1 : *at && strchr("})", *at) ? -1 : 0;
        at = next_token(at);
    } while (*at && depth > 0);
    return at;
}

static bool is_word(const char *at, const char *word, size_t size) {
    return strspn(at, WORD_CHARACTERS) == size && strncmp(at, word, size) == 0;
}

// Where the member that the path's first step names begins, in the table that opens at `at`.
static const char *find_member(const char *at, const char *step, const char **value) {
    long wanted = *step == '[' ? strtol(step + 1, NULL, 10) : 0, position = 0;
    for (at = next_token(at); *at && *at != '}';) {
        const char *after = next_token(at);
        bool named = *after == '=' && after[1] != '=';
        *value = named ? next_token(after) : at;
        if (named ? is_word(at, step, strcspn(step, ".[")) : ++position == wanted)
            return at;
        while (*at && !strchr(",;}", *at))
            at = next_outer_token(at);
        if (*at && *at != '}')
            at = next_token(at);
    }
    return NULL;
}

int config_line_of(const char *source, const char *path) {
    const char *table = NULL, *found = NULL;
    for (const char *at = past_blanks(source); *at; at = next_outer_token(at))
        if (is_word(at, "return", strlen("return")))
            table = next_token(at);
    for (const char *member;
         table && *table == '{' && *path && (member = find_member(table, path, &table));) {
        found = member;
        path += 1 + strcspn(path + 1, ".[");
        path += *path == '.';
    }
    int line = found ? 1 : 0;
    for (const char *at = source; found && at < found; at++)
        line += *at == '\n';
    return line;
}
