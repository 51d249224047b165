// `plugrun.schema`: constructors for the same schemas that C plugs write as structs.
#pragma once

#include "lua/bridge.h"

void schemas_push_library(lua_State *L);
const Schema *schemas_check(lua_State *L, int index, const char *what);
