// Making up a value for a schema, for the simulator.
#include "base/duration.h"
#include "runner/schema.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LARGEST_SAMPLE = 1 << 16 };

static double within_bounds(const Schema *schema, double wanted) {
    bool is_whole = schema->type != PLUGRUN_NUMBER;
    if (schema->min && wanted < *schema->min)
        return is_whole ? ceil(*schema->min) : *schema->min;
    if (schema->max && wanted > *schema->max)
        return is_whole ? floor(*schema->max) : *schema->max;
    return wanted;
}

static size_t size_within_bounds(const Schema *schema, size_t wanted) {
    return (size_t)fmax(fmin(within_bounds(schema, (double)wanted), LARGEST_SAMPLE), 0);
}

static const Value *sample_text(Arena *arena, const Schema *schema, const char *wanted) {
    size_t size = size_within_bounds(schema, strlen(wanted));
    char *text = arena_zeroed(arena, size + 1);
    memset(text, 'x', size);
    memcpy(text, wanted, strnlen(wanted, size));
    return value_string(arena, text);
}

static const Value *sample_required(Arena *arena, const Schema *schema, const char *name);

static const Value *sample_collection(Arena *arena, const Schema *schema, const char *name) {
    bool is_list = schema->type == PLUGRUN_ARRAY;
    Value *collection = is_list ? value_array(arena) : value_object(arena);
    const Value *item = sample_required(arena, schema->items ? schema->items : &(Schema){0}, name);
    for (size_t i = 0; i < size_within_bounds(schema, 1); i++)
        value_add(collection,
                  is_list ? NULL
                  : i     ? arena_printf(arena, "%s%zu", name, i + 1)
                          : name,
                  item);
    return collection;
}

static const Value *sample_required(Arena *arena, const Schema *schema, const char *name) {
    Value *object = value_object(arena);
    switch (schema->type) {
    case PLUGRUN_NUMBER:
    case PLUGRUN_INTEGER:
        return value_number(arena, within_bounds(schema, 1));
    case PLUGRUN_BOOLEAN:
        return value_boolean(true);
    case PLUGRUN_ENUM:
        return value_string(arena, schema->choices[0]);
    case PLUGRUN_DURATION:
        return value_string(
            arena, arena_printf(arena, "%" PRId64 "ms", (int64_t)within_bounds(schema, 1)));
    case PLUGRUN_PATH:
        return sample_text(arena, schema, arena_printf(arena, "/%s", name));
    case PLUGRUN_ARRAY:
    case PLUGRUN_MAP:
        return sample_collection(arena, schema, name);
    case PLUGRUN_SECRET:
        value_add_string(object, "env", name);
        return object;
    case PLUGRUN_OBJECT:
        for (const Schema *field = schema->fields; field && field->name; field++)
            value_add(object, field->name, schema_sample(arena, field, field->name));
        return object;
    default:
        return sample_text(arena, schema, name);
    }
}

const Value *schema_sample(Arena *arena, const Schema *schema, const char *name) {
    if (schema->default_json || schema->optional)
        return schema_default(arena, schema);
    return sample_required(arena, schema, name);
}
