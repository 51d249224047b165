// A duration is in range, and is shown as one that is within a twentieth of it.
#include "base/duration.h"
#include "tests/fuzz/fuzz.h"

static void fuzz(Arena *arena, Bytes input) {
    Millis duration = 0, shown = 0;
    if (error_dropped(duration_parse(input.data, &duration)))
        return;
    REQUIRE(duration >= 0 && duration <= LONGEST_DURATION);
    REQUIRE(!duration_parse(duration_text(arena, duration), &shown));
    REQUIRE(llabs(shown - duration) <= duration / 20);
}
