// The boundary between C and Lua: calling in, and errors in both directions.
//
// A Lua error jumps past C's clean-up. So a function that may raise owns nothing: what it needs
// comes from an arena that somebody else frees.
#pragma once

#include "runner/run.h"

#include <lauxlib.h>
#include <lua.h>

// One for each Lua state.
typedef struct {
    lua_State *spare; // a thread on which nothing ever runs
    Arena arena;      // plugs and schemas, for as long as the state lives
    Arena scratch;    // emptied by whoever uses it next

    int64_t loading_effort;
} Bridge;

Bridge *bridge_of(lua_State *L); // made on first use
Ctx *bridge_current(void);       // whose hook is running on this thread; NULL while files load

// Calls `body`, with `argument` as light userdata, on a thread of its own, so that Lua's limit on
// nested C calls applies to each plug and not to the chain.
MUST_CHECK Error *bridge_call(Bridge *bridge, Ctx *ctx, lua_CFunction body, void *argument);

// The innermost Lua function whose chunk's name begins with one of `marks`: "@" for a file, and
// "=" for what is built in.
bool bridge_find_caller(lua_State *L, const char *marks, lua_Debug *frame);

// Calls the function under `arguments` values, as bridge_call would have, but on this thread. On
// success it leaves one result.
MUST_CHECK Error *bridge_pcall(lua_State *L, int arguments);

// Ties the table on top to a C object, under a `key` for its type.
void bridge_mark(lua_State *L, const void *key, const void *object);
const void *bridge_marked(lua_State *L, int index, const void *key); // NULL if it is not

// By the `kind` and `retryable` of the value at `table`, if that is one.
Error *bridge_give_kind(lua_State *L, int table, Error *error);

// These raise { code, message } and take over the error. The first adds the calling line.
_Noreturn void bridge_raise(lua_State *L, Error *error);
_Noreturn void bridge_reraise(lua_State *L, Error *error);

static inline void bridge_check(lua_State *L, Error *error) {
    if (error)
        bridge_raise(L, error);
}

#define bridge_misuse(L, ...) bridge_raise(L, error_new(E_MISUSE, __VA_ARGS__))
