// What `require("plugrun")` gives.
#pragma once

#include "lua/bridge.h"

int module_open(lua_State *L);
_Noreturn void module_refuse_late_require(lua_State *L, const char *name);
