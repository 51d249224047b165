#include "runner/reference.h"
#include "tests/unit/unit.h"

#include "base/buffer.h"

static Error *resolve_to(void *value, Reference reference, const Value **resolved) {
    *resolved = value;
    return NULL;
}

static void a_filled_in_value_is_never_searched_again(void **state) {
    for (int i = 0; i < 5000; i++) {
        SCOPED_ARENA(arena);
        const char *inserted = draw_text(&arena, "{{}}a.b ", 14);
        const Value *filled = NULL;
        assert_ok(reference_fill(&arena, "<{{ a.b }}|{{a.b}}>", resolve_to,
                                 (void *)value_string(&arena, inserted), &filled));
        assert_string_equal(value_text(filled),
                            arena_printf(&arena, "<%s|%s>", inserted, inserted));
    }
}

static void any_text_can_be_escaped(void **state) {
    for (int i = 0; i < 20000; i++) {
        SCOPED_ARENA(arena);
        SCOPED_BUFFER(escaped);
        const char *text = draw_text(&arena, "{{{}}a.\" ", 20);
        for (const char *at = text; *at; at++) {
            if (at[0] == '{' && at[1] == '{') {
                buffer_add_text(&escaped, "{{ \"{{\" }}");
                at++;
            } else {
                buffer_add_char(&escaped, *at);
            }
        }
        const Value *filled = NULL;
        assert_ok(reference_fill(&arena, buffer_text(&escaped), resolve_to, NULL, &filled));
        assert_string_equal(value_text(filled), text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filled_in_value_is_never_searched_again),
        cmocka_unit_test(any_text_can_be_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
