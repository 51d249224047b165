#include "base/json.h"
#include "runner/json_lines.h"
#include "tests/unit/unit.h"

static const char *const pieces[] = {"{\"a\":1}\n", "\r\n",
                                     " {\"b\":\"é\\u0000\\\\\",\"c\":null} \r\n", "\n",
                                     "{\"d\":[\"\\ud83d\\ude00\\udc00\"]}\n"};
static const char *const readings[] = {"{\"a\":1}", "", "{\"b\":\"é\uFFFD\\\\\"}", "",
                                       "{\"d\":[\"😀\uFFFD\"]}"};

static void take_all(JsonLines *lines, Buffer *read) {
    SCOPED_ARENA(arena);
    for (const Value *message = value_null(); message;) {
        assert_null(json_lines_take(lines, &arena, &message));
        buffer_add_text(read, message ? json_print(&arena, message) : "");
    }
}

static void the_same_messages_come_however_the_bytes_are_cut(void **state) {
    for (int round = 0; round < 500; round++) {
        SCOPED_BUFFER(sent);
        SCOPED_BUFFER(wanted);
        SCOPED_BUFFER(read);
        Channel channel = {0};
        JsonLines lines = {.channel = &channel};
        for (size_t count = draw(20); count; count--) {
            size_t which = draw(COUNT(pieces));
            buffer_add_text(&sent, pieces[which]);
            buffer_add_text(&wanted, readings[which]);
        }
        for (size_t at = 0, size; at < sent.size; at += size) {
            size = 1 + draw(sent.size - at < 30 ? sent.size - at : 30);
            buffer_add(&channel.input, sent.data + at, size);
            take_all(&lines, &read);
        }
        channel.ended = true;
        take_all(&lines, &read);
        assert_string_equal(buffer_text(&read), buffer_text(&wanted));
        assert_true(json_lines_are_over(&lines));
        json_lines_free(&lines);
        buffer_free(&channel.input);
    }
}

static void whatever_is_read_leniently_can_be_stored(void **state) {
    static const char *const parts[] = {"\\u0000", "\\ud800", "\\udc00", "\\", "\\\"",
                                        "\xff",    "é",       "\\u12",   "x"};
    for (int round = 0; round < 5000; round++) {
        SCOPED_ARENA(arena);
        SCOPED_BUFFER(text);
        const Value *value = NULL, *again = NULL;
        buffer_add_text(&text, "[\"");
        for (size_t count = draw(6); count; count--)
            buffer_add_text(&text, parts[draw(COUNT(parts))]);
        buffer_add_text(&text, "\"]");
        if (error_dropped(json_parse_lossy(&arena, buffer_bytes(&text), &value)))
            continue;
        assert_null(json_parse(&arena, bytes_of(json_print(&arena, value)), &again));
        assert_true(value_equal(value, again));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_messages_come_however_the_bytes_are_cut),
        cmocka_unit_test(whatever_is_read_leniently_can_be_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
