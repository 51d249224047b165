#include "base/value.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const Value *value_null(void) {
    static const Value null = {.kind = VALUE_NULL};
    return &null;
}

const Value *value_boolean(bool boolean) {
    static const Value booleans[] = {{VALUE_BOOLEAN, {false}}, {VALUE_BOOLEAN, {true}}};
    return &booleans[boolean];
}

static Value *make(Arena *arena, Value contents) {
    Value *value = NEW(arena, Value);
    *value = contents;
    return value;
}

const Value *value_number(Arena *arena, double number) {
    return make(arena, (Value){.kind = VALUE_NUMBER, .number = number});
}

const Value *value_string(Arena *arena, const char *text) {
    if (!text)
        return value_null();
    return make(arena, (Value){.kind = VALUE_STRING, .string = arena_string(arena, text)});
}

Value *value_array(Arena *arena) {
    return make(arena, (Value){.kind = VALUE_ARRAY, .arena = arena});
}

Value *value_object(Arena *arena) {
    return make(arena, (Value){.kind = VALUE_OBJECT, .arena = arena});
}

Value *value_of_strings(Arena *arena, const char *const *strings) {
    Value *array = value_array(arena);
    for (; strings && *strings; strings++)
        value_push(array, value_string(arena, *strings));
    return array;
}

void value_push(Value *array, const Value *item) {
    value_add(array, NULL, item);
}

void value_add(Value *object, const char *new_key, const Value *member) {
    if (member)
        PUSH(object->arena, &object->members,
             (Member){arena_string(object->arena, new_key), member});
}

void value_add_string(Value *object, const char *new_key, const char *text) {
    if (text)
        value_add(object, new_key, value_string(object->arena, text));
}

void value_add_number(Value *object, const char *new_key, double number) {
    value_add(object, new_key, value_number(object->arena, number));
}

void value_set(Value *object, const char *key, const Value *member) {
    EACH (old, &object->members) {
        if (!text_equal(old->key, key))
            continue;
        Member *end = object->members.items + object->members.count;
        if (member) {
            old->value = member;
        } else {
            memmove(old, old + 1, (size_t)(end - old) * sizeof *old);
            object->members.count--;
        }
        return;
    }
    value_add(object, key, member);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const Member *)a)->key, ((const Member *)b)->key);
}

void value_sort(Value *object) {
    if (object->members.count > 1)
        qsort(object->members.items, object->members.count, sizeof(Member), compare_keys);
}

bool value_is(const Value *value, ValueKind kind) {
    return value && value->kind == kind;
}

bool value_is_integer(const Value *value) {
    return value_is(value, VALUE_NUMBER) && fabs(value->number) <= VALUE_MAX_INTEGER &&
           value->number == (double)(int64_t)value->number;
}

const char *value_kind_name(const Value *value) {
    static const char *const names[] = {"null", "boolean", "number", "string", "array", "object"};
    return names[value ? value->kind : VALUE_NULL];
}

static bool is_container(const Value *value) {
    return value && value->kind >= VALUE_ARRAY;
}

const Member *value_members(const Value *container) {
    return is_container(container) ? container->members.items : NULL;
}

size_t value_count(const Value *container) {
    return is_container(container) ? container->members.count : 0;
}

const Value *value_at(const Value *container, size_t index) {
    return index < value_count(container) ? container->members.items[index].value : NULL;
}

const Value *value_get(const Value *object, const char *key) {
    EACH_MEMBER (member, object)
        if (member->key && strcmp(member->key, key) == 0)
            return member->value;
    return NULL;
}

const char *value_text(const Value *value) {
    return value_is(value, VALUE_STRING) ? value->string : NULL;
}

int64_t value_integer(const Value *value) {
    return value_is_integer(value) ? (int64_t)value->number : 0;
}

bool value_true(const Value *value) {
    return value_is(value, VALUE_BOOLEAN) && value->boolean;
}

const char *value_get_text(const Value *object, const char *key) {
    return value_text(value_get(object, key));
}

Strings value_keys(Arena *arena, const Value *object) {
    Strings keys = {0};
    EACH_MEMBER (member, object)
        PUSH(arena, &keys, member->key);
    return keys;
}

Strings value_strings(Arena *arena, const Value *array) {
    Strings strings = {0};
    EACH_MEMBER (member, array)
        PUSH(arena, &strings, value_text(member->value));
    return strings;
}

bool value_equal(const Value *a, const Value *b) {
    if (a == b || !a || !b)
        return a == b;
    if (a->kind != b->kind || value_count(a) != value_count(b))
        return false;
    if (a->kind == VALUE_NUMBER)
        return a->number == b->number;
    for (size_t i = 0; i < value_count(a); i++) {
        const Member *left = &a->members.items[i], *right = &b->members.items[i];
        if (!text_equal(left->key, right->key) || !value_equal(left->value, right->value))
            return false;
    }
    return value_true(a) == value_true(b) && text_equal(value_text(a), value_text(b));
}

Value *value_shallow_copy(Arena *arena, const Value *container) {
    Value *copy = value_is(container, VALUE_ARRAY) ? value_array(arena) : value_object(arena);
    EACH_MEMBER (member, container)
        PUSH(arena, &copy->members, *member);
    return copy;
}

const Value *value_map(Arena *arena, const Value *value, StringMap *map, void *context) {
    if (value_is(value, VALUE_STRING))
        return value_string(arena, map(context, arena, value->string));
    if (!is_container(value))
        return value ? make(arena, *value) : NULL;
    Value *copy = make(arena, (Value){.kind = value->kind, .arena = arena});
    EACH_MEMBER (member, value)
        value_add(copy, member->key ? map(context, arena, member->key) : NULL,
                  value_map(arena, member->value, map, context));
    return copy;
}

static const char *unchanged(void *context, Arena *arena, const char *text) {
    return text;
}

const Value *value_copy(Arena *arena, const Value *value) {
    return value_map(arena, value, unchanged, NULL);
}

static Error *check_text(const char *text) {
    if (text && !text_is_valid(bytes_of(text)))
        return error_new(E_BAD_INPUT, "the text is not valid UTF-8");
    return NULL;
}

static Error *check(const Value *value, int depth) {
    if (is_container(value) && depth >= VALUE_MAX_DEPTH)
        return error_new(E_LIMIT, "the value is nested more than %d deep", VALUE_MAX_DEPTH);
    if (value_is(value, VALUE_NUMBER) && !isfinite(value->number))
        return error_new(E_BAD_INPUT, "%g is not a JSON number", value->number);
    EACH_MEMBER (member, value) {
        TRY(check_text(member->key));
        TRY(check(member->value, depth + 1));
    }
    return check_text(value_text(value));
}

Error *value_check(const Value *value) {
    return check(value, 0);
}
