// ctx.step and the rest of durable work.
#pragma once

#include "lua/bridge.h"

int durable_step(lua_State *L, Ctx *ctx);
int durable_undo(lua_State *L, Ctx *ctx);
int durable_forget(lua_State *L, Ctx *ctx);
int durable_continue(lua_State *L, Ctx *ctx);
int durable_sleep(lua_State *L, Ctx *ctx);
int durable_await_signal(lua_State *L, Ctx *ctx);
int durable_task(lua_State *L, Ctx *ctx);
