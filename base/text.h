// Small things about text that people write and read.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define TEXT_DIGITS "0123456789"
#define TEXT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define TEXT_NAME_CHARACTERS TEXT_LETTERS TEXT_DIGITS "_-"

bool text_equal(const char *a, const char *b); // NULL equals only NULL
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
bool text_is_name(const char *text);                        // 1 to 64 letters, digits, `_` and `-`
Error *text_check_name(const char *text, const char *what); // such as "a task's name"
const char *text_or_empty(const char *text);

const char *text_lower(Arena *arena, const char *text);

bool text_is_valid(Bytes bytes);                    // UTF-8 with no NUL
const char *text_repair(Arena *arena, Bytes bytes); // U+FFFD for each byte that is not
Error *text_of_file(Bytes *contents);               // drops a BOM; refuses what is not text
const char *text_cut(Arena *arena, const char *text, size_t most); // ends with "…" if it was
const char *text_last_lines(Arena *arena, Bytes bytes, size_t count);

// `names` ends with NULL, and may itself be NULL.
int text_index(const char *const *names, const char *name); // -1 if it is not there
const char *text_join(Arena *arena, const char *const *names, const char *separator);
const char *text_command(Arena *arena, const char *const *argv); // shortened, for a message

const char *text_closest(const char *wrong, const char *const *names); // NULL if none is close

// "; did you mean X?", or else the choices, or else nothing.
const char *text_suggest(Arena *arena, const char *wrong, const char *const *names);

void strings_sort(Strings *strings);

bool text_url_has_password(const char *url);
