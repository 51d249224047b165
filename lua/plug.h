// A plug written in Lua, as the runner sees any plug.
#pragma once

#include "lua/bridge.h"

int plug_define(lua_State *L);                          // plugrun.definePlug
void plug_mark(lua_State *L, const plugrun_plug *plug); // the table on top stands for it
const plugrun_plug *plug_at(lua_State *L, int index);   // NULL if that is not what definePlug gave
