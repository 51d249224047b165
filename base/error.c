#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT_INTO(text, format)                                  \
    SCOPED_ARENA(scratch);                                         \
    va_list arguments;                                             \
    va_start(arguments, format);                                   \
    const char *text = arena_vprintf(&scratch, format, arguments); \
    va_end(arguments)

static Error *make(const char *code, const char *message) {
    Error *error = memory_zeroed(sizeof *error);
    error->code = memory_required(strdup(code));
    error->message = memory_required(strdup(message));
    return error;
}

static Error *replace(Error *old, Error *replacement) {
    error_free(old);
    return replacement;
}

Error *error_new(const char *code, const char *format, ...) {
    FORMAT_INTO(message, format);
    return make(code, message);
}

Error *error_system(int number, const char *format, ...) {
    if (!number)
        return NULL;
    FORMAT_INTO(what, format);
    const char *name = strerrorname_np(number);
    return error_new(name ? name : "EUNKNOWN", "%s: %s", what, strerror(number));
}

Error *error_context(Error *error, const char *format, ...) {
    if (!error)
        return NULL;
    FORMAT_INTO(context, format);
    return replace(error, error_new(error->code, "%s: %s", context, error->message));
}

Error *error_advise(Error *error, const char *format, ...) {
    if (!error)
        return NULL;
    FORMAT_INTO(advice, format);
    return replace(error, error_new(error->code, "%s; %s", error->message, advice));
}

Error *error_recode(Error *error, const char *code) {
    return error ? replace(error, make(code, error->message)) : NULL;
}

Error *error_copy(const Error *error) {
    return error ? make(error->code, error->message) : NULL;
}

Error *error_first(Error *first, Error *second) {
    return first ? replace(second, first) : second;
}

bool error_is(const Error *error, const char *code) {
    return error && strcmp(error->code, code) == 0;
}

bool error_dropped(Error *error) {
    bool failed = error != NULL;
    error_free(error);
    return failed;
}

void error_free(Error *error) {
    if (error) {
        free(error->code);
        free(error->message);
        free(error);
    }
}
