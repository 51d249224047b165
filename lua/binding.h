// What the parts of Lua's `ctx` are made of: functions that are tied to one hook, and refuse to
// work once it has ended.
#pragma once

#include "lua/bridge.h"

// `ctx->results` is emptied before each call.
typedef struct {
    const char *name;
    int (*call)(lua_State *L, Ctx *ctx);
} Method;

// Pushes the userdata that stands for `ctx`, with no metatable yet. Unless it is anchored, the
// caller must keep it alive for as long as the hook.
void binding_open(lua_State *L, Ctx *ctx, bool anchored);
Ctx *binding_check(lua_State *L, int index);
void binding_push_self(lua_State *L, Ctx *ctx);
void binding_push_notes(lua_State *L, Ctx *ctx); // a table that lasts as long as the hook

// With `owner` not 0, calling it as `owner:method()` gets a clear error.
void binding_push_method(lua_State *L, Ctx *ctx, const Method *method, int owner);
void binding_push_table(lua_State *L, Ctx *ctx, const Method *methods);
void binding_push_proxy(lua_State *L, Ctx *ctx, const Method *metamethods);

// A table whose methods all act on `subject`, which `binding_subject` gives them.
void binding_push_object(lua_State *L, Ctx *ctx, const Method *methods, void *subject);
void *binding_subject(lua_State *L);

// A Lua function that C calls back later in the hook.
typedef struct Callback {
    Bridge *bridge;
    const Value *argument;
    Ctx *ctx;
} Callback;

Callback *binding_keep(lua_State *L, Ctx *ctx, int function);
void binding_push_kept(lua_State *L, const Callback *callback);

extern const Method fs_methods[], process_methods[], clock_methods[], env_methods[],
    random_methods[], lock_methods[], net_methods[], http_methods[], agent_metamethods[],
    children_methods[], report_methods[];
int work_usage(lua_State *L, Ctx *ctx);
int process_exec(lua_State *L, Ctx *ctx);
void agent_hand_over(lua_State *L, Ctx *ctx); // applies changes made to `agent.command` in place
