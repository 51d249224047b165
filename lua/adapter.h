// An adapter written in Lua, as the runner sees any adapter.
#pragma once

#include "lua/bridge.h"

int adapter_define(lua_State *L);                   // plugrun.defineAdapter
const Adapter *adapter_at(lua_State *L, int index); // NULL if that is not what it gave
