// What `require("plugrun")` gives.
#pragma once

#include "lua/bridge.h"

int module_open(lua_State *L);
