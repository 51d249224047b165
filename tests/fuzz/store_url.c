// In what is shown of a store's URL, libpq finds no password, and all else as it was.
#include "runner/postgres/libpq.h"
#include "runner/postgres/url.h"
#include "tests/fuzz/fuzz.h"

static void fuzz(Arena *arena, Bytes input) {
    const char *url = arena_printf(arena, "postgres://%s", input.data), *shown = NULL;
    if (error_dropped(postgres_url_check(arena, url, &shown)))
        return;
    PQconninfoOption *given = pq.conninfoParse(url, NULL), *kept = pq.conninfoParse(shown, NULL);
    for (size_t i = 0; given[i].keyword; i++)
        REQUIRE(
            text_equal(kept[i].val, text_ends(given[i].keyword, "password") ? NULL : given[i].val));
    pq.conninfoFree(given);
    pq.conninfoFree(kept);
}
