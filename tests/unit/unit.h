// What the unit tests share.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#include <string.h>

#define assert_ok(call)                       \
    do {                                      \
        Error *failure = (call);              \
        if (failure)                          \
            fail_msg("%s", failure->message); \
    } while (0)

static inline void assert_refused(Error *error, const char *cause) {
    if (!error || !strstr(error->message, cause))
        fail_msg("expected \"%s\", got \"%s\"", cause, error ? error->message : "success");
    error_free(error);
}

// The same numbers on every run, from 0 up to but not including `limit`.
static inline uint64_t draw(uint64_t limit) {
    static uint64_t state = 0x9e3779b97f4a7c15;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state % limit;
}

static inline char *draw_text(Arena *arena, const char *alphabet, size_t longest) {
    size_t size = draw(longest + 1);
    char *text = arena_zeroed(arena, size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = alphabet[draw(strlen(alphabet))];
    return text;
}
