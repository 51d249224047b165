// JSON values to and from Lua. Whole numbers come back as integers, null is `json.null`, and an
// empty table is an object unless it came from an array or `json.array`.
#pragma once

#include "lua/bridge.h"

void values_push(lua_State *L, const Value *value); // nil for NULL
void values_mark_array(lua_State *L, int index);

// The results of a __pairs that goes through the table on top.
int values_iterate(lua_State *L);

// Replaces the table on top with a view of it that refuses assignment.
void values_make_read_only(lua_State *L, const char *name);

// Runs no Lua code. Keys come out sorted, and nil gives NULL.
MUST_CHECK Error *values_take(lua_State *L, int index, Arena *arena, const Value **value);

// The same, but raises, naming `what`.
const Value *values_check(lua_State *L, int index, Arena *arena, const char *what);
