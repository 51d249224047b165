#include "base/error.h"

#include "base/text.h"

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

static Error *reworded(Error *old, Error *replacement) {
    replacement->kind = old->kind;
    return replace(old, replacement);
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
    return reworded(error, error_new(error->code, "%s: %s", context, error->message));
}

Error *error_advise(Error *error, const char *format, ...) {
    if (!error)
        return NULL;
    FORMAT_INTO(advice, format);
    return reworded(error, error_new(error->code, "%s; %s", error->message, advice));
}

Error *error_recode(Error *error, const char *code) {
    return error ? reworded(error, make(code, error->message)) : NULL;
}

Error *error_copy(const Error *error) {
    Error *copy = error ? make(error->code, error->message) : NULL;
    if (copy)
        copy->kind = error->kind;
    return copy;
}

const char *const error_kind_names[] = {"infrastructure", "defect",      "agent", "capability",
                                        "runaway",        "childBudget", NULL};

Error *error_of_kind(Error *error, const char *name) {
    if (error)
        error->kind = (ErrorKind)(text_index(error_kind_names, name) + KIND_INFRASTRUCTURE);
    return error;
}

// By how their codes begin.
static const struct {
    ErrorKind kind;
    const char *const *codes;
} usual_kinds[] = {
    {KIND_INFRASTRUCTURE,
     (const char *const[]){E_TIMEOUT,     E_NETWORK,  E_STORE,        E_CRASHED,   E_NOMAD,
                           E_UNREACHABLE, "HTTP_408", "HTTP_429",     "HTTP_5",    "EAGAIN",
                           "EBUSY",       "ECONN",    "EHOSTUNREACH", "EIO",       "EMFILE",
                           "ENETUNREACH", "ENOMEM",   "ENOSPC",       "ETIMEDOUT", NULL}},
    {KIND_CAPABILITY,
     (const char *const[]){E_AGENT_NOT_FOUND, E_AGENT_NOT_RUNNABLE, E_NOT_LOGGED_IN, NULL}},
    {KIND_AGENT, (const char *const[]){"AGENT_", E_CHILD_BLOCKED, NULL}},
    {KIND_RUNAWAY, (const char *const[]){E_DEADLINE, NULL}},
    {KIND_CHILD_BUDGET, (const char *const[]){E_CHILD_BUDGET, NULL}},
};

ErrorKind error_kind(const Error *error) {
    for (size_t i = 0; i < COUNT(usual_kinds) && !error->kind; i++)
        for (const char *const *code = usual_kinds[i].codes; *code; code++)
            if (text_starts(error->code, *code))
                return usual_kinds[i].kind;
    return error->kind ? error->kind : KIND_DEFECT;
}

const char *error_kind_name(const Error *error) {
    return error_kind_names[error_kind(error) - KIND_INFRASTRUCTURE];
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
