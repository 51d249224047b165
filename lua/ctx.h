// The `ctx` and `next` that a Lua hook is called with.
#pragma once

#include "lua/bridge.h"

void ctx_push_new(lua_State *L, Ctx *ctx);
void ctx_push_host(lua_State *L, Ctx *ctx);
void ctx_push_next(lua_State *L, Ctx *ctx);

// Acts on what a hook or a handler returned, which is on top of the stack.
void ctx_take_result(lua_State *L, Ctx *ctx);

int ctx_log_arguments(lua_State *L, Ctx *ctx, plugrun_level level);
