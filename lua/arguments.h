// Reading what Lua passed. Each of these raises, with a message that says what was expected.
// A string that they return is alive for as long as the argument or the table is.
#pragma once

#include "lua/bridge.h"

const char *argument_text(lua_State *L, int index, const char *what); // a number will do
const char *const *argument_words(lua_State *L, int index, Arena *arena, const char *what);
Millis argument_duration(lua_State *L, int index, const char *what); // "5s", or milliseconds
unsigned argument_mode(lua_State *L, int index);                     // "755"

// An options table may be nil. A key that is not among `names` is refused.
void options_check(lua_State *L, int index, const char *const *names);

// Pushes the option and returns true, unless it is not there.
bool option_push(lua_State *L, int index, const char *name);
bool option_flag(lua_State *L, int index, const char *name);
lua_Integer option_integer(lua_State *L, int index, const char *name);    // 0 if it is not there
const char *const *option_headers(lua_State *L, int index, Arena *arena); // as "Name: value"
const char *option_text(lua_State *L, int index, const char *name);
Millis option_duration(lua_State *L, int index, const char *name); // 0 if it is not there
