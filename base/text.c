#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_NAME = 64, LONGEST_CHOICES = 160, LONGEST_COMMAND = 100, LONGEST_TAIL = 2000 };

bool text_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

bool text_is_name(const char *text) {
    size_t size = strspn(text, TEXT_NAME_CHARACTERS);
    return size > 0 && size <= LONGEST_NAME && !text[size];
}

// The size of the character at `at`, or 0 if it is NUL or not UTF-8.
static size_t character_size(Bytes bytes, size_t at) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)bytes.data + at;
    if (*byte < 0x80)
        return *byte ? 1 : 0;
    size_t size = *byte >= 0xf8 ? 0 : *byte >= 0xf0 ? 4 : *byte >= 0xe0 ? 3 : *byte >= 0xc0 ? 2 : 0;
    if (!size || size > bytes.size - at)
        return 0;
    uint32_t point = *byte & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (byte[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[size] || point > 0x10ffff || surrogate ? 0 : size;
}

// Whether each of eight bytes is from 1 to 127: a NUL borrows, and so gets its high bit too.
static bool is_plain_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return !((word | (word - 0x0101010101010101)) & 0x8080808080808080);
}

static size_t valid_until(Bytes bytes, size_t at) {
    for (size_t size = 1; at < bytes.size && size; at += size)
        size = bytes.size - at >= sizeof(uint64_t) && is_plain_word(bytes.data + at)
                   ? sizeof(uint64_t)
                   : character_size(bytes, at);
    return at;
}

bool text_is_valid(Bytes bytes) {
    return valid_until(bytes, 0) == bytes.size;
}

const char *text_repair(Arena *arena, Bytes bytes) {
    SCOPED_BUFFER(repaired);
    for (size_t at = 0, end; at < bytes.size; at = end + 1) {
        end = valid_until(bytes, at);
        buffer_add(&repaired, bytes.data + at, end - at);
        if (end < bytes.size)
            buffer_add_text(&repaired, "\uFFFD");
    }
    return buffer_keep(&repaired, arena);
}

const char *text_cut(Arena *arena, const char *text, size_t most) {
    if (strnlen(text, most + 1) <= most)
        return text;
    return arena_printf(arena, "%.*s…", (int)valid_until((Bytes){text, most}, 0), text);
}

Error *text_of_file(Bytes *contents) {
    if (contents->size >= 3 && memcmp(contents->data, "\uFEFF", 3) == 0)
        *contents = (Bytes){contents->data + 3, contents->size - 3};
    if (memchr(contents->data, '\0', contents->size))
        return error_new(E_BAD_INPUT, "it is binary or UTF-16; save it as UTF-8 text");
    return NULL;
}

const char *text_last_lines(Arena *arena, Bytes bytes, size_t count) {
    while (bytes.size && isspace((unsigned char)bytes.data[bytes.size - 1]))
        bytes.size--;
    size_t start = bytes.size;
    while (start && bytes.size - start < LONGEST_TAIL && (bytes.data[start - 1] != '\n' || --count))
        start--;
    return text_repair(arena, (Bytes){bytes.data + start, bytes.size - start});
}

int text_index(const char *const *names, const char *name) {
    for (int i = 0; names && names[i]; i++)
        if (text_equal(names[i], name))
            return i;
    return -1;
}

const char *text_join(Arena *arena, const char *const *names, const char *separator) {
    SCOPED_BUFFER(joined);
    for (size_t i = 0; names && names[i]; i++) {
        buffer_add_text(&joined, i ? separator : "");
        buffer_add_text(&joined, names[i]);
    }
    return buffer_keep(&joined, arena);
}

const char *text_command(Arena *arena, const char *const *argv) {
    const char *whole = text_join(arena, argv, " ");
    size_t size = MIN(strcspn(whole, "\n"), LONGEST_COMMAND);
    return arena_printf(arena, "%.*s%s", (int)size, whole, whole[size] ? " ..." : "");
}

// Edits between two names, ignoring case. A swap of neighbours counts as one.
static size_t distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST_NAME), columns = strnlen(b, LONGEST_NAME);
    unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i && j) {
                best = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
                best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[rows][columns];
}

const char *text_closest(const char *wrong, const char *const *names) {
    const char *closest = NULL;
    for (size_t best = strlen(wrong) < 5 ? 2 : 3; names && *names; names++) {
        size_t edits = distance(wrong, *names);
        if (edits < best) {
            best = edits;
            closest = *names;
        }
    }
    return closest;
}

const char *text_suggest(Arena *arena, const char *wrong, const char *const *names) {
    const char *closest = text_closest(wrong, names), *all = text_join(arena, names, ", ");
    if (closest)
        return arena_printf(arena, "; did you mean \"%s\"?", closest);
    if (!*all || strlen(all) > LONGEST_CHOICES)
        return "";
    return arena_printf(arena, "; the choices are: %s", all);
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(Strings *strings) {
    if (strings->count > 1)
        qsort(strings->items, strings->count, sizeof *strings->items, compare_strings);
}

Error *text_check_name(const char *text, const char *what) {
    return text_is_name(text)
               ? NULL
               : error_new(E_BAD_INPUT, "%s is 1 to 64 letters, digits, \"-\" and \"_\"", what);
}

const char *text_or_empty(const char *text) {
    return text ? text : "";
}

const char *text_lower(Arena *arena, const char *text) {
    char *copy = arena_string(arena, text);
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

bool text_url_has_password(const char *url) {
    const char *scheme_end = strstr(url, "://");
    if (!scheme_end)
        return false;
    const char *authority = scheme_end + 3, *at = memrchr(authority, '@', strcspn(authority, "/?"));
    return (at && memchr(authority, ':', (size_t)(at - authority))) ||
           strstr(authority, "?password=") || strstr(authority, "&password=");
}
