// A path, then a config's text: the line that is found is in that text.
#include "lua/config_lines.h"
#include "tests/fuzz/fuzz.h"

static void fuzz(Arena *arena, Bytes input) {
    const char *path = text_repair(arena, take_until(&input, '\n'));
    int line = config_line_of(input.data, path);
    REQUIRE(line >= 0 && (size_t)line <= input.size + 1);
}
