// A function that can fail returns an Error, or NULL for success. Whoever receives an Error
// owns it: return it, perhaps with more context, or free it.
#pragma once

#include "base/arena.h"

// Whose fault a failure is. Only the first kind is worth trying again.
typedef enum {
    KIND_OF_CODE, // nobody has said, so its code tells
    KIND_INFRASTRUCTURE,
    KIND_DEFECT,
    KIND_AGENT,
    KIND_CAPABILITY,
    KIND_RUNAWAY,
    KIND_CHILD_BUDGET,
} ErrorKind;

extern const char *const error_kind_names[]; // from KIND_INFRASTRUCTURE on; ends with NULL

typedef struct plugrun_error {
    char *code; // one of those below, the name of an errno value, or a plug's own
    char *message;
    ErrorKind kind;
} Error;

#define E_AGENT_DIED "AGENT_DIED"
#define E_AGENT_FAILED "AGENT_FAILED"
#define E_AGENT_NOT_FOUND "AGENT_NOT_FOUND"
#define E_AGENT_NOT_RUNNABLE "AGENT_NOT_RUNNABLE"
#define E_AGENT_PROTOCOL "AGENT_PROTOCOL"
#define E_AGENT_SILENT "AGENT_SILENT"
#define E_BAD_CONFIG "BAD_CONFIG"
#define E_BAD_INPUT "BAD_INPUT"
#define E_BAD_PLUG "BAD_PLUG"
#define E_CHILD_BLOCKED "CHILD_BLOCKED"
#define E_CHILD_BUDGET "CHILD_BUDGET"
#define E_COMMAND_FAILED "COMMAND_FAILED"
#define E_CRASHED "CRASHED"
#define E_CRASH_TEST "CRASH_TEST"
#define E_DEADLINE "DEADLINE"
#define E_ELSEWHERE "ELSEWHERE"
#define E_FENCED "FENCED"
#define E_INTERRUPTED "INTERRUPTED"
#define E_LEAVING "LEAVING"
#define E_LIMIT "LIMIT"
#define E_MISUSE "MISUSE"
#define E_NETWORK "NETWORK"
#define E_NOMAD "NOMAD"
#define E_NOT_LOGGED_IN "NOT_LOGGED_IN"
#define E_NO_SESSION "NO_SESSION"
#define E_PLUG_ERROR "PLUG_ERROR"
#define E_PROTECTED "PROTECTED"
#define E_SECRET_REFUSED "SECRET_REFUSED"
#define E_SECRET_UNAVAILABLE "SECRET_UNAVAILABLE"
#define E_SESSION_BUSY "SESSION_BUSY"
#define E_SESSION_EXISTS "SESSION_EXISTS"
#define E_STEP_TIMEOUT "STEP_TIMEOUT"
#define E_STORE "STORE"
#define E_TIMEOUT "TIMEOUT"
#define E_UNKILLABLE "UNKILLABLE"
#define E_UNREACHABLE "UNREACHABLE"
#define E_UNSAVED_WORK "UNSAVED_WORK"
#define E_UNSCRIPTED "UNSCRIPTED"
#define E_USAGE "USAGE"
#define E_WRONG_STATUS "WRONG_STATUS"

#define MUST_CHECK __attribute__((warn_unused_result))

#define TRY(call)              \
    do {                       \
        Error *tried = (call); \
        if (tried)             \
            return tried;      \
    } while (0)

__attribute__((returns_nonnull)) Error *error_new(const char *code, const char *format, ...)
    PRINTF_LIKE(2);

// "what: reason", with the name of the errno value as its code. NULL if `number` is 0.
Error *error_system(int number, const char *format, ...) PRINTF_LIKE(2);

// These pass NULL through, so that they can wrap any call.
Error *error_context(Error *error, const char *format, ...) PRINTF_LIKE(2); // "context: message"
Error *error_advise(Error *error, const char *format, ...) PRINTF_LIKE(2);  // "message; advice"
Error *error_recode(Error *error, const char *code);
Error *error_of_kind(Error *error, const char *name); // any other name leaves it to the code
Error *error_copy(const Error *error);
Error *error_first(Error *first, Error *second); // keeps the first that is set, frees the other
bool error_is(const Error *error, const char *code);
ErrorKind error_kind(const Error *error);
const char *error_kind_name(const Error *error);
bool error_dropped(Error *error); // frees it, and says whether there was one
void error_free(Error *error);
