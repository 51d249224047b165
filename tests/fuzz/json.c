// What is read, strictly or not, comes back the same from its own text.
#include "tests/fuzz/fuzz.h"

static void require_round_trip(Arena *arena, const Value *value) {
    const Value *again = NULL;
    if (error_dropped(value_check(value)))
        return;
    Error *error = json_parse(arena, bytes_of(json_print(arena, value)), &again);
    REQUIRE(!error ||
            strstr(error->message, "is given twice")); // which only a lossy reading lets in
    if (error_dropped(error))
        return;
    REQUIRE(value_equal(value, again));
    REQUIRE(!json_parse(arena, bytes_of(json_print_indented(arena, value)), &again));
    REQUIRE(value_equal(value, again));
}

static void fuzz(Arena *arena, Bytes input) {
    const Value *strict = NULL, *lossy = NULL;
    bool is_strict = !error_dropped(json_parse(arena, input, &strict));
    bool is_lossy = !error_dropped(json_parse_lossy(arena, input, &lossy));
    REQUIRE(is_lossy || !is_strict);
    if (is_strict)
        require_round_trip(arena, strict);
    if (is_lossy)
        require_round_trip(arena, lossy);
}
