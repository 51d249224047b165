#include "base/duration.h"
#include "tests/unit/unit.h"

static void reads_durations_as_people_type_them(void **state) {
    static const struct {
        const char *text;
        Millis duration;
    } cases[] = {{"250ms", 250},
                 {"1.5s", 1500},
                 {" 1H 30 min ", 90 * MINUTE},
                 {"2 Days", 2 * DAY},
                 {"0s", 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Millis duration = -1;
        assert_ok(duration_parse(cases[i].text, &duration));
        assert_int_equal(duration, cases[i].duration);
    }
}

static void refuses_what_is_ambiguous(void **state) {
    static const char *const cases[] = {"",     "5", "-1s",  "1,5s", "1e3s",
                                        "0x1s", "s", "1h30", "infs", "1mo"};
    Millis duration;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(duration_parse(cases[i], &duration), "not a duration");
    assert_refused(duration_parse("99999999999999999999d", &duration), "100 years");
}

static void what_it_prints_reads_back_closely(void **state) {
    for (int i = 0; i < 10000; i++) {
        SCOPED_ARENA(arena);
        Millis duration = (Millis)draw((uint64_t)1 << draw(40)), again = -1;
        assert_ok(duration_parse(duration_text(&arena, duration), &again));
        assert_in_range(again, duration - duration / 24, duration + duration / 100);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_durations_as_people_type_them),
        cmocka_unit_test(refuses_what_is_ambiguous),
        cmocka_unit_test(what_it_prints_reads_back_closely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
