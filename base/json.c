#include "base/json.h"

#include "base/text.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The store wraps users' values in a few levels of its own.
enum { MAX_PARSE_DEPTH = VALUE_MAX_DEPTH + 8, NUMBER_SIZE = 32 };
enum { LOSSY_DEPTH = VALUE_MAX_DEPTH - 8, MOST_LOSSY_VALUES = 1 << 20, ESCAPE_SIZE = 6 };

static Error *error_at(Bytes text, const char *place, const char *cause) {
    size_t line = 1, column = 1;
    for (const char *at = text.data; at < place; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    return error_new(E_BAD_INPUT, "line %zu, column %zu: %s", line, column, cause);
}

static bool is_inexact_integer(const char *digits, size_t count) {
    static const char largest[] = "9007199254740992";
    if (digits[count] && strchr(".eE", digits[count]))
        return false;
    return count > strlen(largest) ||
           (count == strlen(largest) && strncmp(digits, largest, count) > 0);
}

// Finds what cJSON would accept and silently change. `text` ends with a NUL.
static Error *find_losses(Bytes text) {
    bool quoted = false;
    for (const char *at = text.data; *at; at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (quoted && *at == '\\' && at[1]) {
            if (*++at != 'u')
                continue;
            if (strspn(at + 1, TEXT_DIGITS "abcdefABCDEF") < 4)
                return error_at(text, at, "\\u needs four hex digits");
            if (text_starts(at, "u0000"))
                return error_at(text, at, "a string cannot hold \\u0000");
        } else if (!quoted && *at >= '0' && *at <= '9') {
            if (is_inexact_integer(at, strspn(at, TEXT_DIGITS)))
                return error_at(text, at, "this integer is beyond 2^53; write it as a string");
            at += strspn(at, TEXT_DIGITS ".eE+-") - 1;
        }
    }
    return NULL;
}

static Error *find_repeated_key(const Value *object) {
    SCOPED_ARENA(scratch);
    Strings keys = value_keys(&scratch, object);
    strings_sort(&keys);
    for (size_t i = 1; i < keys.count; i++)
        if (text_equal(keys.items[i - 1], keys.items[i]))
            return error_new(E_BAD_INPUT, "the key \"%s\" is given twice", keys.items[i]);
    return NULL;
}

typedef struct {
    Arena *arena;
    bool lossy;
} Reading;

static Error *from_cjson(Reading reading, const cJSON *node, int depth, const Value **value) {
    Arena *arena = reading.arena;
    bool is_infinite = cJSON_IsNumber(node) && !isfinite(node->valuedouble);
    if (reading.lossy && (is_infinite || depth >= LOSSY_DEPTH)) {
        *value = value_null();
        return NULL;
    }
    if (is_infinite)
        return error_new(E_BAD_INPUT, "a number is too large");
    if (!cJSON_IsArray(node) && !cJSON_IsObject(node)) {
        *value = cJSON_IsNumber(node) ? value_number(arena, node->valuedouble)
                 : cJSON_IsBool(node) ? value_boolean(cJSON_IsTrue(node))
                                      : value_string(arena, node->valuestring);
        return NULL;
    }
    if (depth >= MAX_PARSE_DEPTH)
        return error_new(E_LIMIT, "the value is nested more than %d deep", VALUE_MAX_DEPTH);
    Value *container = cJSON_IsArray(node) ? value_array(arena) : value_object(arena);
    for (const cJSON *child = node->child; child; child = child->next) {
        const Value *member = NULL;
        TRY(from_cjson(reading, child, depth + 1, &member));
        if (!reading.lossy || !child->string || member->kind != VALUE_NULL)
            value_add(container, child->string, member);
    }
    *value = container;
    return cJSON_IsObject(node) && !reading.lossy ? find_repeated_key(container) : NULL;
}

static const char *likely_cause(Bytes text, const char *place) {
    const char *before = place;
    while (before > text.data && strchr(" \t\r\n}]", before[-1]))
        before--;
    if (!text.data[strspn(text.data, " \t\r\n")])
        return "this is not valid JSON: it is empty";
    if (before > text.data && before[-1] == ',' && (!*place || strchr(" \t\r\n}]", *place)))
        return "this is not valid JSON: a comma has nothing after it";
    if (*place == '/' || (place > text.data && place[-1] == '/'))
        return "this is not valid JSON, which has no comments";
    return "this is not valid JSON";
}

// `text` ends with a NUL.
static Error *parse(Reading reading, Bytes text, const Value **value) {
    const char *end = text.data;
    cJSON *tree = cJSON_ParseWithLengthOpts(text.data, text.size + 1, &end, true);
    if (!tree)
        return error_at(text, end, likely_cause(text, end));
    Error *error = from_cjson(reading, tree, 0, value);
    cJSON_Delete(tree);
    return error;
}

Error *json_parse(Arena *arena, Bytes text, const Value **value) {
    if (!text_is_valid(text))
        return error_new(E_BAD_INPUT, "the text is not valid UTF-8");
    SCOPED_ARENA(scratch);
    text.data = arena_copy(&scratch, text.data, text.size);
    TRY(find_losses(text));
    return parse((Reading){arena}, text, value);
}

// What the \uXXXX at `at` stands for; -1 if there is none.
static long escaped_unit(const char *at) {
    char digits[5] = "";
    if (!text_starts(at, "\\u"))
        return -1;
    strncpy(digits, at + 2, sizeof digits - 1);
    return strspn(digits, TEXT_DIGITS "abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

// Returns the size of the escape at `at`, having replaced a NUL or half a surrogate pair.
static size_t mend_escape(char *at) {
    long unit = escaped_unit(at);
    if (unit < 0)
        return at[1] ? 2 : 1;
    if (unit >> 10 == 0xd800 >> 10 && escaped_unit(at + ESCAPE_SIZE) >> 10 == 0xdc00 >> 10)
        return 2 * (size_t)ESCAPE_SIZE;
    if (unit == 0 || unit >> 11 == 0xd800 >> 11)
        memcpy(at, "\\ufffd", ESCAPE_SIZE);
    return ESCAPE_SIZE;
}

Error *json_parse_lossy(Arena *arena, Bytes text, const Value **value) {
    SCOPED_ARENA(scratch);
    char *copy = text_is_valid(text) ? arena_copy(&scratch, text.data, text.size)
                                     : (char *)text_repair(&scratch, text);
    size_t values = 0;
    bool quoted = false;
    for (char *at = copy; *at; at += quoted && *at == '\\' ? mend_escape(at) : 1) {
        quoted ^= *at == '"';
        values += !quoted && (*at == ',' || *at == '[' || *at == '{');
    }
    if (values > MOST_LOSSY_VALUES)
        return error_new(E_LIMIT, "it has more than %d values", MOST_LOSSY_VALUES);
    return parse((Reading){arena, .lossy = true}, bytes_of(copy), value);
}

static char *number_text(Arena *arena, const Value *value) {
    char *text = arena_zeroed(arena, NUMBER_SIZE);
    if (value_is_integer(value)) {
        snprintf(text, NUMBER_SIZE, "%" PRId64, value_integer(value));
        return text;
    }
    // Large numbers get an exponent, or they would be read as inexact integers.
    const char *format = fabs(value->number) > VALUE_MAX_INTEGER ? "%.*e" : "%.*g";
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, NUMBER_SIZE, format, digits, value->number);
        if (strtod(text, NULL) == value->number)
            break;
    }
    return text;
}

static char *printable(Arena *arena, const char *text) {
    bool fine = !text || text_is_valid(bytes_of(text));
    return (char *)(fine ? text : text_repair(arena, bytes_of(text)));
}

// The tree lives in the arena and borrows the value's strings, so it is never cJSON_Deleted.
static cJSON *to_cjson(Arena *arena, const Value *value) {
    static const int types[] = {
        [VALUE_NULL] = cJSON_NULL,     [VALUE_BOOLEAN] = cJSON_False, [VALUE_NUMBER] = cJSON_Raw,
        [VALUE_STRING] = cJSON_String, [VALUE_ARRAY] = cJSON_Array,   [VALUE_OBJECT] = cJSON_Object,
    };
    cJSON *node = NEW(arena, cJSON);
    node->type = value_true(value) ? cJSON_True : types[value->kind];
    node->valuestring = value->kind == VALUE_NUMBER ? number_text(arena, value)
                                                    : printable(arena, value_text(value));
    cJSON **tail = &node->child;
    EACH_MEMBER (member, value) {
        *tail = to_cjson(arena, member->value);
        (*tail)->string = printable(arena, member->key);
        tail = &(*tail)->next;
    }
    return node;
}

static const char *print(Arena *arena, const Value *value, bool indented) {
    SCOPED_ARENA(scratch);
    cJSON *tree = to_cjson(&scratch, value ? value : value_null());
    char *text = memory_required(cJSON_PrintBuffered(tree, 512, indented));
    const char *kept = arena_string(arena, text);
    cJSON_free(text);
    return kept;
}

const char *json_print(Arena *arena, const Value *value) {
    return print(arena, value, false);
}

const char *json_print_indented(Arena *arena, const Value *value) {
    return print(arena, value, true);
}

const char *json_plain(Arena *arena, const Value *value) {
    return value_is(value, VALUE_STRING) ? value->string : json_print(arena, value);
}

Error *json_check_fits(const Value *value, size_t largest) {
    SCOPED_ARENA(scratch);
    if (!value)
        return error_new(E_BAD_INPUT, "it has no value");
    TRY(value_check(value));
    if (strlen(json_print(&scratch, value)) > largest)
        return error_new(E_LIMIT, "it is over %zu KiB as JSON", largest >> 10);
    return NULL;
}
