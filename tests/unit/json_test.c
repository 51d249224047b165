#include "base/json.h"
#include "base/text.h"
#include "tests/unit/unit.h"

#include <math.h>

static void keeps_numbers_exactly(void **state) {
    SCOPED_ARENA(arena);
    const char *text = "[5000000000000001,0.30000000000000004,-9007199254740992,1e-07,0]";
    const Value *value = NULL;
    assert_ok(json_parse(&arena, bytes_of(text), &value));
    assert_string_equal(json_print(&arena, value), text);
}

static void refuses_what_cjson_would_change(void **state) {
    static const char *const cases[][2] = {
        {"9007199254740993", "beyond 2^53"},
        {"\"a\\u0000b\"", "\\u0000"},
        {"\"a\\uZZZZ\"", "four hex digits"},
        {"\"\xff\"", "UTF-8"},
        {"\"\xed\xa0\x80\"", "UTF-8"},
        {"{} x", "column 4"},
        {"{\"a\":1,\"a\":2}", "twice"},
        {"1e999", "too large"},
        {"", "it is empty"},
        {"{\"a\":1,\n}", "comma"},
        {"[1,]", "comma"},
        {"// note\n{}", "comments"},
        {"[1,\n,2]", "line 2"},
    };
    SCOPED_ARENA(arena);
    const Value *value = NULL;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(json_parse(&arena, bytes_of(cases[i][0]), &value), cases[i][1]);
}

static void keys_differ_by_case(void **state) {
    SCOPED_ARENA(arena);
    const Value *value = NULL;
    assert_ok(json_parse(&arena, bytes_of("{\"A\":1,\"a\":2,\"\\\\u0000\":3}"), &value));
    assert_int_equal(value_integer(value_get(value, "a")), 2);
    assert_int_equal(value_integer(value_get(value, "\\u0000")), 3);
}

static void refuses_to_store_what_it_could_not_read(void **state) {
    SCOPED_ARENA(arena);
    Value *nested = value_array(&arena);
    for (int depth = 1; depth <= VALUE_MAX_DEPTH; depth++) {
        assert_ok(value_check(nested));
        Value *outer = value_array(&arena);
        value_push(outer, nested);
        nested = outer;
    }
    assert_refused(value_check(nested), "nested");
}

static const Value *draw_value(Arena *arena, int depth) {
    uint64_t bits = draw(UINT64_MAX);
    double number;
    memcpy(&number, &bits, sizeof number);
    switch (draw(depth ? 7 : 5)) {
    case 0:
        return value_null();
    case 1:
        return value_boolean(draw(2));
    case 2:
        return value_number(arena, isfinite(number) ? number : 0);
    case 3:
        return value_number(arena, (double)(bits >> draw(64)));
    case 4:
        return value_string(arena, draw_text(arena, "a\"\\u0/\n\x01 9", 12));
    default:
        break;
    }
    Value *container = draw(2) ? value_array(arena) : value_object(arena);
    for (uint64_t i = draw(5); i; i--) {
        if (container->kind == VALUE_ARRAY)
            value_push(container, draw_value(arena, depth - 1));
        else
            value_set(container, draw_text(arena, "aA\"", 2), draw_value(arena, depth - 1));
    }
    return container;
}

static void any_value_comes_back_the_same(void **state) {
    for (int i = 0; i < 20000; i++) {
        SCOPED_ARENA(arena);
        const Value *value = draw_value(&arena, 4), *again = NULL;
        assert_ok(json_parse(&arena, bytes_of(json_print(&arena, value)), &again));
        if (!value_equal(value, again))
            fail_msg("%s came back as %s", json_print(&arena, value), json_print(&arena, again));
    }
}

static void a_bad_byte_is_found_at_any_place(void **state) {
    for (size_t place = 0; place < 20; place++) {
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "twenty plain letters";
            text[place] = (char)byte;
            assert_int_equal(text_is_valid((Bytes){text, 20}), byte > 0 && byte < 128);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_byte_is_found_at_any_place),
        cmocka_unit_test(keeps_numbers_exactly),
        cmocka_unit_test(refuses_what_cjson_would_change),
        cmocka_unit_test(keys_differ_by_case),
        cmocka_unit_test(refuses_to_store_what_it_could_not_read),
        cmocka_unit_test(any_value_comes_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
