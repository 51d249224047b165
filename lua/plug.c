#include "lua/plug.h"

#include "base/text.h"
#include "lua/arguments.h"
#include "lua/ctx.h"
#include "lua/schemas.h"

typedef struct {
    plugrun_plug plug;
    Bridge *bridge;
    int definition; // in the registry
} LuaPlug;

static const char plug_key;

static int call_hook(lua_State *L) {
    Ctx *ctx = lua_touserdata(L, 1);
    lua_rawgeti(L, LUA_REGISTRYINDEX, ((const LuaPlug *)ctx->link->plug)->definition);
    lua_getfield(L, -1,
                 ctx->recalling                   ? "onRecall"
                 : ctx->run->kind == RUN_TEARDOWN ? "onTeardown"
                                                  : "onSession");
    ctx_push_new(L, ctx);
    ctx_push_next(L, ctx);
    lua_call(L, 2, 1);
    ctx_take_result(L, ctx);
    return 0;
}

static Error *run_hook(Ctx *ctx) {
    return bridge_call(((const LuaPlug *)ctx->link->plug)->bridge, ctx, call_hook, ctx);
}

typedef struct {
    Ctx *ctx;
    plugrun_readiness *readiness;
} Probing;

static int call_probe(lua_State *L) {
    const Probing *probing = lua_touserdata(L, 1);
    Ctx *ctx = probing->ctx;
    lua_rawgeti(L, LUA_REGISTRYINDEX, ((const LuaPlug *)ctx->link->plug)->definition);
    lua_getfield(L, -1, "onProbe");
    ctx_push_new(L, ctx);
    lua_call(L, 1, 1);
    int answer = text_index(PLUGRUN_LIST("loggedIn", "ready"), lua_tostring(L, -1));
    if (answer < 0 && lua_toboolean(L, -1))
        bridge_misuse(L, "onProbe returns \"ready\", \"loggedIn\" or nothing");
    *probing->readiness = (plugrun_readiness)(PLUGRUN_LOGGED_IN + answer);
    return 0;
}

static Error *run_probe(Ctx *ctx, plugrun_readiness *readiness) {
    return bridge_call(((const LuaPlug *)ctx->link->plug)->bridge, ctx, call_probe,
                       &(Probing){ctx, readiness});
}

static plugrun_hook *take_hook(lua_State *L, const char *name) {
    if (!option_push(L, 1, name))
        return NULL;
    if (!lua_isfunction(L, -1))
        bridge_misuse(L, "`%s` must be a function(ctx, next), not a %s", name,
                      luaL_typename(L, -1));
    return run_hook;
}

static const Schema *take_fields(lua_State *L, const char *name) {
    if (!option_push(L, 1, name))
        return NULL;
    const Schema *schema = schemas_check(L, -1, name);
    if (schema->type != PLUGRUN_OBJECT)
        bridge_misuse(L, "`%s` must be s.object({ ... })", name);
    return schema->fields;
}

void plug_mark(lua_State *L, const plugrun_plug *plug) {
    bridge_mark(L, &plug_key, plug);
}

int plug_define(lua_State *L) {
    Bridge *bridge = bridge_of(L);
    luaL_checktype(L, 1, LUA_TTABLE);
    options_check(L, 1,
                  PLUGRUN_LIST("name", "description", "inputs", "outputs", "onSession",
                               "onTeardown", "onRecall", "onProbe"));
    LuaPlug *defined = NEW(&bridge->arena, LuaPlug);
    defined->bridge = bridge;
    defined->plug = (plugrun_plug){
        .abi = PLUGRUN_ABI,
        .name = arena_string(&bridge->arena, option_text(L, 1, "name")),
        .description = arena_string(&bridge->arena, option_text(L, 1, "description")),
        .inputs = take_fields(L, "inputs"),
        .outputs = take_fields(L, "outputs"),
        .on_session = take_hook(L, "onSession"),
        .on_teardown = take_hook(L, "onTeardown"),
        .on_recall = take_hook(L, "onRecall"),
        .on_probe = take_hook(L, "onProbe") ? run_probe : NULL,
    };
    bridge_check(L, plug_check(&defined->plug));
    lua_settop(L, 1);
    plug_mark(L, &defined->plug);
    lua_pushvalue(L, 1);
    defined->definition = luaL_ref(L, LUA_REGISTRYINDEX);
    return 1;
}

const plugrun_plug *plug_at(lua_State *L, int index) {
    return bridge_marked(L, index, &plug_key);
}
