#include "runner/schema.h"

#include "base/json.h"
#include "base/text.h"

const char *const schema_type_names[] = {"any",  "string", "number",   "integer", "boolean",
                                         "enum", "path",   "duration", "secret",  "array",
                                         "map",  "object", NULL};

const Schema schema_secret_source = {
    .type = PLUGRUN_OBJECT,
    .fields =
        (const Schema[]){
            {"env", PLUGRUN_STRING, .optional = true, .min = PLUGRUN_BOUND(1)},
            {"file", PLUGRUN_PATH, .optional = true},
            {"command", PLUGRUN_ARRAY, .optional = true, .min = PLUGRUN_BOUND(1),
             .items = &(const Schema){.type = PLUGRUN_STRING}},
            {0},
        },
};

Schema schema_of_fields(const Schema *fields) {
    return (Schema){.type = PLUGRUN_OBJECT, .fields = fields};
}

const Schema *schema_field(const Schema *fields, const char *name) {
    for (; fields && fields->name; fields++)
        if (text_equal(fields->name, name))
            return fields;
    return NULL;
}

const Schema *schema_of_member(const Schema *container, const char *key) {
    if (!container)
        return NULL;
    return container->type == PLUGRUN_OBJECT ? schema_field(container->fields, key)
                                             : container->items;
}

Strings schema_field_names(Arena *arena, const Schema *fields) {
    Strings names = {0};
    for (; fields && fields->name; fields++)
        PUSH(arena, &names, fields->name);
    return names;
}

const Value *schema_default(Arena *arena, const Schema *schema) {
    const Value *value = NULL;
    if (schema->default_json)
        error_free(json_parse(arena, bytes_of(schema->default_json), &value));
    return value;
}

static bool is_required(const Schema *schema) {
    return !schema->optional && !schema->default_json;
}

static Error *check(const Schema *schema, int depth) {
    SCOPED_ARENA(scratch);
    bool collection = schema->type == PLUGRUN_ARRAY || schema->type == PLUGRUN_MAP;
    if (depth >= VALUE_MAX_DEPTH)
        return error_new(E_BAD_PLUG, "it is nested more than %d deep", VALUE_MAX_DEPTH);
    if (schema->type > PLUGRUN_OBJECT)
        return error_new(E_BAD_PLUG, "%u is not a type", schema->type);
    if (schema->type == PLUGRUN_ENUM && !(schema->choices && *schema->choices))
        return error_new(E_BAD_PLUG, "an enum needs choices");
    if (collection && !schema->items)
        return error_new(E_BAD_PLUG, "an array or a map needs a schema for its items");
    if (schema->default_json && !schema_default(&scratch, schema))
        return error_new(E_BAD_PLUG, "its default is not JSON");
    for (const Schema *field = schema->fields; field && field->name; field++)
        TRY(depth < 3 ? error_context(check(field, depth + 1), "%s", field->name)
                      : check(field, depth + 1));
    return collection ? check(schema->items, depth + 1) : NULL;
}

Error *schema_check(const Schema *schema) {
    return check(schema, 0);
}

static void add_fields(Value *json, const Schema *fields) {
    Value *properties = value_object(json->arena), *required = value_array(json->arena);
    for (; fields && fields->name; fields++) {
        value_add(properties, fields->name, schema_to_json(json->arena, fields));
        if (is_required(fields))
            value_push(required, value_string(json->arena, fields->name));
    }
    value_add(json, "properties", properties);
    value_add(json, "required", required);
    value_add(json, "additionalProperties", value_boolean(false));
}

const Value *schema_to_json(Arena *arena, const Schema *schema) {
    static const struct {
        const char *type, *min, *max, *items;
    } forms[] = {
        [PLUGRUN_STRING] = {"string", "minLength", "maxLength", NULL},
        [PLUGRUN_NUMBER] = {"number", "minimum", "maximum", NULL},
        [PLUGRUN_INTEGER] = {"integer", "minimum", "maximum", NULL},
        [PLUGRUN_BOOLEAN] = {.type = "boolean"},
        [PLUGRUN_ENUM] = {.type = "string"},
        [PLUGRUN_PATH] = {.type = "string"},
        [PLUGRUN_DURATION] = {.type = "string"},
        [PLUGRUN_SECRET] = {.type = "object"},
        [PLUGRUN_ARRAY] = {"array", "minItems", "maxItems", "items"},
        [PLUGRUN_MAP] = {"object", "minProperties", "maxProperties", "additionalProperties"},
        [PLUGRUN_OBJECT] = {.type = "object"},
    };
    plugrun_type type = schema->type;
    Value *json = value_object(arena);
    value_add_string(json, "type", forms[type].type);
    if (type == PLUGRUN_PATH || type == PLUGRUN_DURATION || type == PLUGRUN_SECRET)
        value_add_string(json, "format",
                         arena_printf(arena, "plugrun-%s", schema_type_names[type]));
    value_add_string(json, "description", schema->description);
    value_add(json, "default", schema_default(arena, schema));
    if (schema->min && forms[type].min)
        value_add_number(json, forms[type].min, *schema->min);
    if (schema->max && forms[type].max)
        value_add_number(json, forms[type].max, *schema->max);
    if (forms[type].items)
        value_add(json, forms[type].items, schema_to_json(arena, schema->items));
    if (type == PLUGRUN_ENUM)
        value_add(json, "enum", value_of_strings(arena, schema->choices));
    if (type == PLUGRUN_OBJECT || type == PLUGRUN_SECRET)
        add_fields(json, type == PLUGRUN_OBJECT ? schema->fields : schema_secret_source.fields);
    return json;
}
