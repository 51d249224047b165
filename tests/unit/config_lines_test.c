#include "lua/config_lines.h"
#include "tests/unit/unit.h"

static void follows_a_path_past_strings_comments_and_calls(void **state) {
    const char *source = "local function f() return 1 end\n"
                         "return { --[==[ plugs = { ]==]\n"
                         "  note = f('}', \"\\\"{\") .. [[\n"
                         "  } ]]; plugs = {\n"
                         "    { use = 'a' },\n"
                         "    computed(),\n"
                         "    { with = {\n"
                         "        root = x == 1 } } } }\n";
    assert_int_equal(config_line_of(source, "plugs"), 4);
    assert_int_equal(config_line_of(source, "plugs[2].with.root"), 6);
    assert_int_equal(config_line_of(source, "plugs[3].with.root"), 8);
    assert_int_equal(config_line_of(source, "plugs[3].with.missing"), 7);
    assert_int_equal(config_line_of("return build()", "plugs"), 0);
}

static void stays_within_any_text(void **state) {
    for (int i = 0; i < 50000; i++) {
        SCOPED_ARENA(arena);
        const char *source =
            arena_printf(&arena, "return {%s", draw_text(&arena, "{}()[]=a,-'\\ ", 20));
        assert_in_range(config_line_of(source, "a[1].a"), 0, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_path_past_strings_comments_and_calls),
        cmocka_unit_test(stays_within_any_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
