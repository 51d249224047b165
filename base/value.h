// A JSON value in an arena. Readers accept NULL and values of the wrong kind, and give nothing.
// Containers copy their keys but only point to their members, which must live as long.
#pragma once

#include "base/error.h"

enum { VALUE_MAX_DEPTH = 100 };
#define VALUE_MAX_INTEGER 9007199254740992.0 // beyond this, a double skips whole numbers

typedef enum {
    VALUE_NULL,
    VALUE_BOOLEAN,
    VALUE_NUMBER,
    VALUE_STRING,
    VALUE_ARRAY,
    VALUE_OBJECT,
} ValueKind;

typedef struct plugrun_value Value;

typedef struct {
    const char *key; // NULL in an array
    const Value *value;
} Member;

struct plugrun_value {
    ValueKind kind;
    union {
        bool boolean;
        double number;
        const char *string;
        struct {
            Arena *arena;
            LIST(Member) members;
        };
    };
};

#define EACH_MEMBER(member, container) \
    for (const Member *member = value_members(container); member && member->value; member++)

const Value *value_null(void);
const Value *value_boolean(bool boolean);
const Value *value_number(Arena *arena, double number);
const Value *value_string(Arena *arena, const char *text); // copies it; NULL gives null
Value *value_array(Arena *arena);
Value *value_object(Arena *arena);
Value *value_of_strings(Arena *arena, const char *const *strings);

void value_push(Value *array, const Value *item);
void value_add(Value *object, const char *new_key, const Value *member); // skips a NULL member
void value_add_string(Value *object, const char *new_key, const char *text);
void value_add_number(Value *object, const char *new_key, double number);
void value_set(Value *object, const char *key, const Value *member); // NULL removes it
void value_sort(Value *object);

bool value_is(const Value *value, ValueKind kind);
bool value_is_integer(const Value *value);
const char *value_kind_name(const Value *value);
const Member *value_members(const Value *container);
size_t value_count(const Value *container);
const Value *value_at(const Value *container, size_t index);
const Value *value_get(const Value *object, const char *key);
const char *value_text(const Value *value);
int64_t value_integer(const Value *value);
bool value_true(const Value *value);
const char *value_get_text(const Value *object, const char *key);
Strings value_keys(Arena *arena, const Value *object);
Strings value_strings(Arena *arena, const Value *array);

bool value_equal(const Value *a, const Value *b); // members must be in the same order
Value *value_shallow_copy(Arena *arena, const Value *container); // NULL gives an empty object
const Value *value_copy(Arena *arena, const Value *value);

// A deep copy in which every string, and every key, is what `map` makes of it.
typedef const char *StringMap(void *context, Arena *arena, const char *text);
const Value *value_map(Arena *arena, const Value *value, StringMap *map, void *context);

// Refuses what would not come back the same from JSON.
MUST_CHECK Error *value_check(const Value *value);
