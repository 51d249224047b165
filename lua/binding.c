#include "lua/binding.h"

#define BINDINGS_KEY "plugrun.bindings" // by ctx; weak

typedef struct {
    Ctx *ctx; // NULL once the hook has ended
    Bridge *bridge;
    int anchor;
} Binding;

static void push_bindings(lua_State *L) {
    if (luaL_getsubtable(L, LUA_REGISTRYINDEX, BINDINGS_KEY))
        return;
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
}

static Error *close_binding(Ctx *ctx, void *argument) {
    Binding *binding = argument;
    binding->ctx = NULL;
    luaL_unref(binding->bridge->spare, LUA_REGISTRYINDEX, binding->anchor);
    return NULL;
}

void binding_open(lua_State *L, Ctx *ctx, bool anchored) {
    Binding *binding = lua_newuserdatauv(L, sizeof *binding, 1);
    *binding = (Binding){ctx, bridge_of(L), LUA_NOREF};
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    push_bindings(L);
    lua_pushvalue(L, -2);
    lua_rawsetp(L, -2, ctx);
    lua_pop(L, 1);
    if (anchored) {
        lua_pushvalue(L, -1);
        binding->anchor = luaL_ref(L, LUA_REGISTRYINDEX);
    }
    plugrun_defer(ctx, close_binding, binding); // the first to be deferred, so the last to run
}

Ctx *binding_check(lua_State *L, int index) {
    const Binding *binding = lua_touserdata(L, index);
    if (!binding->ctx || binding->ctx != binding->ctx->run->active)
        bridge_misuse(L, "this ctx belongs to a hook that is not running");
    return binding->ctx;
}

void binding_push_self(lua_State *L, Ctx *ctx) {
    push_bindings(L);
    lua_rawgetp(L, -1, ctx);
    lua_replace(L, -2);
}

void binding_push_notes(lua_State *L, Ctx *ctx) {
    binding_push_self(L, ctx);
    lua_getiuservalue(L, -1, 1);
    lua_replace(L, -2);
}

// The owner may be seen through a read-only view.
static bool is_called_with_colon(lua_State *L) {
    if (!lua_istable(L, 1) || luaL_getmetafield(L, 1, "__index") == LUA_TNIL)
        return lua_rawequal(L, 1, lua_upvalueindex(3));
    bool is_view = lua_rawequal(L, -1, lua_upvalueindex(3));
    lua_pop(L, 1);
    return is_view || lua_rawequal(L, 1, lua_upvalueindex(3));
}

static int dispatch(lua_State *L) {
    Ctx *ctx = binding_check(L, lua_upvalueindex(1));
    const Method *method = lua_touserdata(L, lua_upvalueindex(2));
    if (is_called_with_colon(L))
        bridge_misuse(L, "call %s with a dot, not a colon", method->name);
    arena_reset(&ctx->results);
    lua_Debug caller;
    if (ctx->run->runner->observer->call && bridge_find_caller(L, "@=", &caller))
        plugrun_called_from(ctx, caller.source + 1, caller.currentline);
    return method->call(L, ctx);
}

static void push_closure(lua_State *L, Ctx *ctx, const Method *method, int owner, void *subject) {
    binding_push_self(L, ctx);
    lua_pushlightuserdata(L, (void *)method);
    if (owner)
        lua_pushvalue(L, owner);
    if (subject)
        lua_pushlightuserdata(L, subject);
    lua_pushcclosure(L, dispatch, 2 + !!owner + !!subject);
}

void binding_push_method(lua_State *L, Ctx *ctx, const Method *method, int owner) {
    push_closure(L, ctx, method, owner, NULL);
}

void binding_push_object(lua_State *L, Ctx *ctx, const Method *methods, void *subject) {
    int count = 0;
    while (methods[count].name)
        count++;
    luaL_checkstack(L, 6, NULL);
    lua_createtable(L, 0, count);
    for (int table = lua_gettop(L); methods->name; methods++) {
        push_closure(L, ctx, methods, table, subject);
        lua_setfield(L, table, methods->name);
    }
}

void *binding_subject(lua_State *L) {
    return lua_touserdata(L, lua_upvalueindex(4));
}

void binding_push_table(lua_State *L, Ctx *ctx, const Method *methods) {
    binding_push_object(L, ctx, methods, NULL);
}

void binding_push_proxy(lua_State *L, Ctx *ctx, const Method *metamethods) {
    lua_newtable(L);
    binding_push_table(L, ctx, metamethods);
    lua_setmetatable(L, -2);
}

Callback *binding_keep(lua_State *L, Ctx *ctx, int function) {

    Callback *callback = NEW(&ctx->arena, Callback);
    *callback = (Callback){.bridge = bridge_of(L), .ctx = ctx};
    binding_push_notes(L, ctx);
    lua_pushvalue(L, function);
    lua_rawsetp(L, -2, callback);
    lua_pop(L, 1);
    return callback;
}

void binding_push_kept(lua_State *L, const Callback *callback) {
    binding_push_notes(L, callback->ctx);
    lua_rawgetp(L, -1, callback);
    lua_replace(L, -2);
}
