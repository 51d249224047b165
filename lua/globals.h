// The globals that plugs and configs see: Lua's own, without the ways around the host.
#pragma once

#include "lua/bridge.h"

// Pushes a new table of them, made from the standard libraries that the state has open. Outside
// any hook, the clock and the environment are those of `host`.
void globals_push(lua_State *L, Host *host);
