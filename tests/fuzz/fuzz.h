// What the fuzz targets share. Each file beside this is one, and says what must hold.
#pragma once

#include "base/json.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(truth) \
    ((truth) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #truth), abort()))

// `input` is followed by a NUL, and may have others.
static void fuzz(Arena *arena, Bytes input);

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SCOPED_ARENA(arena);
    char *copy = memcpy(memory_zeroed(size + 1), data, size); // an arena would hide an overrun
    fuzz(&arena, (Bytes){copy, size});
    free(copy);
    return 0;
}

// Takes away what comes before the first such byte, and the byte.
static inline Bytes take_until(Bytes *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    Bytes taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest =
        (Bytes){taken.data + taken.size + (end != NULL), rest->size - taken.size - (end != NULL)};
    return taken;
}
