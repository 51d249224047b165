#include "runner/conform.h"

#include "base/duration.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"

#include <string.h>

void problem_add(Conformer *conformer, const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(conformer->arena, format, arguments);
    va_end(arguments);
    PUSH(conformer->arena, conformer->problems, (Problem){.path = path, .message = message});
}

static bool reported(Conformer *conformer, const char *path, Error *error) {
    if (error)
        problem_add(conformer, path, "%s", error->message);
    return error_dropped(error);
}

Error *problems_error(const Problems *problems) {
    SCOPED_BUFFER(message);
    EACH (problem, problems)
        buffer_printf(&message, "%s%s: %s", message.size ? "\n" : "", problem->path,
                      problem->message);
    return message.size ? error_new(E_BAD_INPUT, "%s", message.data) : NULL;
}

// An empty Lua table is a list as much as a map.
static bool is_container_of(const Value *value, ValueKind kind) {
    return value->kind == kind || (value->kind >= VALUE_ARRAY && !value_count(value));
}

static bool has_type(const Value *value, plugrun_type type) {
    switch (type) {
    case PLUGRUN_ANY:
        return true;
    case PLUGRUN_NUMBER:
        return value->kind == VALUE_NUMBER;
    case PLUGRUN_INTEGER:
        return value_is_integer(value);
    case PLUGRUN_BOOLEAN:
        return value->kind == VALUE_BOOLEAN;
    case PLUGRUN_ARRAY:
        return is_container_of(value, VALUE_ARRAY);
    case PLUGRUN_SECRET:
    case PLUGRUN_MAP:
    case PLUGRUN_OBJECT:
        return is_container_of(value, VALUE_OBJECT);
    default:
        return value->kind == VALUE_STRING;
    }
}

static const char *expectation(plugrun_type type) {
    static const char *const phrases[] = {
        [PLUGRUN_STRING] = "a string",
        [PLUGRUN_NUMBER] = "a number",
        [PLUGRUN_INTEGER] = "a whole number",
        [PLUGRUN_BOOLEAN] = "true or false",
        [PLUGRUN_ENUM] = "a string",
        [PLUGRUN_PATH] = "a path",
        [PLUGRUN_DURATION] = "a duration such as \"30s\"",
        [PLUGRUN_SECRET] = "{ env = \"NAME\" }, { file = \"PATH\" } or { command = { ... } }",
        [PLUGRUN_ARRAY] = "a list, { item, ... }",
        [PLUGRUN_MAP] = "a table with named keys",
        [PLUGRUN_OBJECT] = "a table with named keys",
    };
    return type == PLUGRUN_ANY ? "a value" : phrases[type];
}

static const char *describe(Arena *arena, const Schema *schema, const Value *value) {
    if (value->kind >= VALUE_ARRAY)
        return value->kind == VALUE_ARRAY ? "a list" : "a table with named keys";
    const char *json = json_print(arena, value);
    if (schema->type == PLUGRUN_SECRET || strlen(json) > 60)
        return arena_printf(arena, "a %s", value_kind_name(value));
    return text_starts(json, "\"$")
               ? arena_printf(arena, "%s; refer to an output as in {{ ports.web }}", json)
               : json;
}

static void check_bounds(Conformer *conformer, const Schema *schema, const Value *value,
                         const char *path) {
    double size = value->kind == VALUE_NUMBER   ? value->number
                  : value->kind == VALUE_STRING ? (double)strlen(value->string)
                                                : (double)value_count(value);
    bool low = schema->min && size < *schema->min;
    if (!low && !(schema->max && size > *schema->max))
        return;
    double bound = low ? *schema->min : *schema->max;
    const char *limit = schema->type == PLUGRUN_DURATION
                            ? duration_text(conformer->arena, (Millis)bound)
                            : arena_printf(conformer->arena, "%.15g", bound);
    if (low && size == 0 && value->kind != VALUE_NUMBER)
        problem_add(conformer, path, "must not be empty");
    else
        problem_add(conformer, path, "%smust be at %s %s",
                    value->kind == VALUE_NUMBER ? "" : "its length ", low ? "least" : "most",
                    limit);
}

// Whether item `index` of a command is the SCRIPT of `sh -c SCRIPT`.
static bool is_shell_source(const Value *command, size_t index) {
    const char *flag = index > 1 ? value_text(value_at(command, index - 1)) : NULL;
    if (!flag || flag[0] != '-' || flag[1] == '-' || !strchr(flag, 'c'))
        return false;
    for (size_t i = 0; i + 1 < index; i++) {
        const char *word = value_text(value_at(command, i));
        if (word && text_index(PLUGRUN_LIST("sh", "bash", "dash", "zsh", "ksh", "ash", "fish"),
                               path_name(word)) >= 0)
            return true;
    }
    return false;
}

static const Value *conform_items(Conformer *conformer, const Schema *items, const Value *list,
                                  const char *path) {
    Value *result = value_array(conformer->arena);
    for (size_t i = 0; i < value_count(list); i++) {
        Schema item = *items;
        item.script |= is_shell_source(list, i);
        const char *item_path = arena_printf(conformer->arena, "%s[%zu]", path, i + 1);
        const Value *conformed = conform(conformer, &item, value_at(list, i), item_path);
        value_push(result, conformed ? conformed : value_null());
    }
    return result;
}

static const char *member_path(Conformer *conformer, const char *path, const char *key) {
    return *path ? arena_printf(conformer->arena, "%s.%s", path, key) : key;
}

static const Value *conform_members(Conformer *conformer, const Schema *items, const Value *map,
                                    const char *path) {
    Value *result = value_object(conformer->arena);
    EACH_MEMBER (member, map)
        value_add(
            result, member->key,
            conform(conformer, items, member->value, member_path(conformer, path, member->key)));
    return result;
}

static const Value *conform_fields(Conformer *conformer, const Schema *fields, const Value *object,
                                   const char *path) {
    Arena *arena = conformer->arena;
    Strings misspelt = {0};
    EACH_MEMBER (member, object) {
        if (schema_field(fields, member->key))
            continue;
        const char *const *names = schema_field_names(arena, fields).items;
        PUSH(arena, &misspelt, text_closest(member->key, names));
        bool may_be_input = text_index(names, "with") >= 0 && !text_closest(member->key, names);
        problem_add(conformer, member_path(conformer, path, member->key), "unknown key%s",
                    may_be_input ? "; a plug's inputs go in `with`"
                    : names      ? text_suggest(arena, member->key, names)
                                 : "; none is expected here");
    }
    Value *result = value_object(arena);
    for (; fields && fields->name; fields++) {
        const Value *given = value_get(object, fields->name);
        bool already_reported = false;
        EACH (name, &misspelt)
            already_reported |= !given && text_equal(*name, fields->name);
        if (!already_reported)
            value_add(
                result, fields->name,
                conform(conformer, fields, given, member_path(conformer, path, fields->name)));
    }
    return result;
}

static const Value *conform_path(Conformer *conformer, const Schema *schema, const char *text,
                                 const char *path) {
    Arena *arena = conformer->arena;
    bool in_home = *text == '~' && (!text[1] || text[1] == '/');
    bool in_cwd = schema->relative_to_cwd && *text != '/' && !in_home;
    const char *base = in_home ? conformer->home : in_cwd ? conformer->cwd : conformer->project;
    if (!*text) {
        problem_add(conformer, path, "must not be empty");
        return NULL;
    }
    if (conformer->as_written && !in_home)
        return value_string(arena, text);
    if (!base) {
        problem_add(conformer, path, "%s is not known", in_home ? "$HOME" : "the agent's folder");
        return NULL;
    }
    conformer->used_cwd |= in_cwd;
    for (; !in_home && !in_cwd && text_starts(text, "../"); text += strspn(text + 2, "/") + 2)
        base = path_parent(arena, base); // safe, since the project's path has no links in it
    return value_string(arena, path_resolve(arena, base, in_home ? text + 1 + !!text[1] : text));
}

static const Value *conform_duration(Conformer *conformer, const Schema *schema, const Value *value,
                                     const char *path) {
    Millis duration = 0;
    if (reported(conformer, path, duration_parse(value->string, &duration)))
        return NULL;
    const Value *number = value_number(conformer->arena, (double)duration);
    check_bounds(conformer, schema, number, path);
    return conformer->as_written ? value : number;
}

static const Value *conform_typed(Conformer *conformer, const Schema *schema, const Value *value,
                                  const char *path) {
    static const Schema anything = {.type = PLUGRUN_ANY};
    const Schema *items = schema->items ? schema->items : &anything;
    if (schema->type == PLUGRUN_DURATION)
        return conform_duration(conformer, schema, value, path);
    check_bounds(conformer, schema, value, path);
    switch (schema->type) {
    case PLUGRUN_STRING:
        if (schema->url && text_url_has_password(value->string))
            problem_add(conformer, path, "a URL is stored, so give its password apart");
        return value;
    case PLUGRUN_ENUM:
        if (text_index(schema->choices, value->string) < 0)
            problem_add(conformer, path, "\"%s\" is not a choice%s", value->string,
                        text_suggest(conformer->arena, value->string, schema->choices));
        return value;
    case PLUGRUN_PATH:
        return conform_path(conformer, schema, value->string, path);
    case PLUGRUN_SECRET:
        if (value_count(value) != 1)
            problem_add(conformer, path, "expected one of %s", expectation(PLUGRUN_SECRET));
        return conform_fields(conformer, schema_secret_source.fields, value, path);
    case PLUGRUN_OBJECT:
        return conform_fields(conformer, schema->fields, value, path);
    case PLUGRUN_ARRAY:
        return conform_items(conformer, items, value, path);
    case PLUGRUN_MAP:
        return conform_members(conformer, items, value, path);
    default:
        return value->kind == VALUE_ARRAY    ? conform_items(conformer, items, value, path)
               : value->kind == VALUE_OBJECT ? conform_members(conformer, items, value, path)
                                             : value;
    }
}

static const Value *conform_literal(Conformer *conformer, const Schema *schema, const Value *value,
                                    const char *path) {
    if (has_type(value, schema->type))
        return conform_typed(conformer, schema, value, path);
    problem_add(conformer, path, "expected %s, not %s", expectation(schema->type),
                describe(conformer->arena, schema, value));
    return NULL;
}

// A port is a number but an argument is a string, and a script's outputs are all strings.
static const Value *coerce(Arena *arena, const Value *value, plugrun_type type) {
    const Value *other = NULL;
    if (has_type(value, type) || value->kind >= VALUE_ARRAY)
        return value;
    if (value->kind == VALUE_STRING)
        error_free(json_parse(arena, bytes_of(value->string), &other));
    else
        other = value_string(arena, json_print(arena, value));
    return other && has_type(other, type) ? other : value;
}

static const Value *conform_template(Conformer *conformer, const Schema *schema, const Value *value,
                                     const char *path) {
    Arena *arena = conformer->arena;
    const Value *filled = value;
    Reference reference;
    bool refers = reference_find(arena, value->string, &reference);
    if (refers && schema->script) {
        problem_add(conformer, path, "{{ %s.%s }} is never filled into shell source; write \"$%s\"",
                    reference.plug, reference.output, reference_variable(arena, reference));
        return NULL;
    }
    if (reported(
            conformer, path,
            reference_fill(arena, value->string, conformer->resolve, conformer->context, &filled)))
        return NULL;
    if (conformer->as_written && refers)
        return schema->type == PLUGRUN_PATH ? conform_path(conformer, schema, value->string, path)
                                            : value;
    // What came from a reference is data: it is never searched for more of them.
    Conformer plain = *conformer;
    plain.resolve = NULL;
    filled = conformer->as_written ? value : refers ? coerce(arena, filled, schema->type) : filled;
    filled = conform_literal(&plain, schema, filled, path);
    conformer->used_cwd = plain.used_cwd;
    return filled;
}

const Value *conform(Conformer *conformer, const Schema *schema, const Value *value,
                     const char *path) {
    if (!value || (value->kind == VALUE_NULL && schema->type != PLUGRUN_ANY))
        value = schema_default(conformer->arena, schema);
    if (!value) {
        if (!schema->optional)
            problem_add(conformer, path, "is missing; it should be %s", expectation(schema->type));
        return NULL;
    }
    bool is_template = conformer->resolve && value->kind == VALUE_STRING &&
                       schema->type != PLUGRUN_SECRET && strstr(value->string, "{{");
    return (is_template ? conform_template : conform_literal)(conformer, schema, value, path);
}
