// Errors and values under their public names.
#include "base/json.h"
#include "runner/run.h"

plugrun_error *plugrun_fail(const char *code, const char *format, ...) {
    SCOPED_ARENA(scratch);
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&scratch, format, arguments);
    va_end(arguments);
    return error_new(code ? code : E_PLUG_ERROR, "%s", message);
}

const char *plugrun_error_code(const plugrun_error *error) {
    return error->code;
}

const char *plugrun_error_message(const plugrun_error *error) {
    return error->message;
}

const char *plugrun_error_kind(const plugrun_error *error) {
    return error_kind_name(error);
}

plugrun_error *plugrun_error_of_kind(plugrun_error *error, const char *kind) {
    return error_of_kind(error, kind);
}

bool plugrun_error_is(const plugrun_error *error, const char *code) {
    return error_is(error, code);
}

void plugrun_error_free(plugrun_error *error) {
    error_free(error);
}

const char *plugrun_type_of(const plugrun_value *value) {
    return value_kind_name(value);
}

const char *plugrun_as_string(const plugrun_value *value) {
    return value_text(value);
}

double plugrun_as_number(const plugrun_value *value) {
    return value_is(value, VALUE_NUMBER) ? value->number : 0;
}

bool plugrun_as_boolean(const plugrun_value *value) {
    return value_true(value);
}

size_t plugrun_count(const plugrun_value *container) {
    return value_count(container);
}

const plugrun_value *plugrun_at(const plugrun_value *container, size_t index) {
    return value_at(container, index);
}

const char *plugrun_key_at(const plugrun_value *object, size_t index) {
    return index < value_count(object) ? value_members(object)[index].key : NULL;
}

const plugrun_value *plugrun_get(const plugrun_value *object, const char *key) {
    return value_get(object, key);
}

const plugrun_value *plugrun_null(void) {
    return value_null();
}

const plugrun_value *plugrun_boolean(bool boolean) {
    return value_boolean(boolean);
}

const plugrun_value *plugrun_number(plugrun_ctx *ctx, double number) {
    return value_number(&ctx->results, number);
}

const plugrun_value *plugrun_string(plugrun_ctx *ctx, const char *text) {
    return value_string(&ctx->results, text);
}

plugrun_value *plugrun_array(plugrun_ctx *ctx) {
    return value_array(&ctx->results);
}

plugrun_value *plugrun_object(plugrun_ctx *ctx) {
    return value_object(&ctx->results);
}

void plugrun_push(plugrun_value *array, const plugrun_value *item) {
    value_push(array, item ? item : value_null());
}

void plugrun_set(plugrun_value *object, const char *key, const plugrun_value *member) {
    value_set(object, key, member);
}

const char *plugrun_json_encode(plugrun_ctx *ctx, const plugrun_value *value) {
    return error_dropped(value_check(value)) ? NULL : json_print(&ctx->results, value);
}

plugrun_error *plugrun_json_decode(plugrun_ctx *ctx, const char *text,
                                   const plugrun_value **value) {
    return json_parse(&ctx->results, bytes_of(text), value);
}

Error *plugrun_scoped(plugrun_ctx *ctx, plugrun_callback *callback, void *argument) {
    Arena outside = ctx->results;
    ctx->results = (Arena){0};
    Error *error = callback(ctx, argument);
    arena_free(&ctx->results);
    ctx->results = outside;
    return error;
}

void *plugrun_allocate(plugrun_ctx *ctx, size_t size) {
    return arena_zeroed(&ctx->results, size);
}

const char *plugrun_format(plugrun_ctx *ctx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&ctx->results, format, arguments);
    va_end(arguments);
    return text;
}
