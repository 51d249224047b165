#include "lua/bridge.h"

#include "base/text.h"
#include "runner/hook.h"

#include <stdlib.h>
#include <string.h>

#define ERROR_TYPE "plugrun.error"

enum { CHECK_INTERVAL = 10000, MOST_LOADING_EFFORT = 300 * 1000 * 1000 };

static const char bridge_key;
static _Thread_local Ctx *current;

Ctx *bridge_current(void) {
    return current;
}

static int collect_bridge(lua_State *L) {
    Bridge *bridge = lua_touserdata(L, 1);
    arena_free(&bridge->arena);
    arena_free(&bridge->scratch);
    return 0;
}

Bridge *bridge_of(lua_State *L) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &bridge_key);
    Bridge *bridge = lua_touserdata(L, -1);
    lua_pop(L, 1);
    if (bridge)
        return bridge;
    bridge = lua_newuserdatauv(L, sizeof *bridge, 1);
    *bridge = (Bridge){.spare = lua_newthread(L)};
    lua_setiuservalue(L, -2, 1);
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, collect_bridge);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &bridge_key);
    return bridge;
}

// Leaves the field on the stack, which keeps the string alive.
static const char *text_field(lua_State *L, int table, const char *name) {
    lua_pushstring(L, name);
    return lua_rawget(L, table) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
}

static int error_tostring(lua_State *L) {
    lua_pushfstring(L, "%s: %s", text_field(L, 1, "code"), text_field(L, 1, "message"));
    return 1;
}

static int error_concat(lua_State *L) {
    luaL_tolstring(L, 1, NULL);
    luaL_tolstring(L, 2, NULL);
    lua_concat(L, 2);
    return 1;
}

static void push_error(lua_State *L, const Error *error) {
    lua_createtable(L, 0, 4);
    lua_pushstring(L, error->code);
    lua_setfield(L, -2, "code");
    lua_pushstring(L, error_kind_name(error));
    lua_setfield(L, -2, "kind");
    lua_pushboolean(L, error_kind(error) == KIND_INFRASTRUCTURE);
    lua_setfield(L, -2, "retryable");
    lua_pushstring(L, error->message);
    lua_setfield(L, -2, "message");
    if (luaL_newmetatable(L, ERROR_TYPE))
        luaL_setfuncs(
            L, (luaL_Reg[]){{"__tostring", error_tostring}, {"__concat", error_concat}, {0}}, 0);
    lua_setmetatable(L, -2);
}

bool bridge_find_caller(lua_State *L, const char *marks, lua_Debug *frame) {
    for (int level = 0; lua_getstack(L, level, frame) && lua_getinfo(L, "Sl", frame); level++)
        if (frame->currentline > 0 && strchr(marks, *frame->source))
            return true;
    return false;
}

// The innermost line of a user's file. Built-in plugs' lines would tell users nothing.
static void add_where(lua_State *L) {
    lua_Debug frame;
    if (bridge_find_caller(L, "@", &frame)) {
        lua_pushfstring(L, "%s:%d", frame.source + 1, frame.currentline);
        lua_setfield(L, -2, "where");
    }
}

static void on_instructions(lua_State *L, lua_Debug *frame);

static _Noreturn void raise_error(lua_State *L, Error *error, bool with_line) {
    Arena *scratch = &bridge_of(L)->scratch;
    arena_reset(scratch);
    Error copy = {arena_string(scratch, error->code), arena_string(scratch, error->message),
                  error->kind};
    error_free(error);
    luaL_checkstack(L, 4, NULL);
    push_error(L, &copy);
    if (with_line)
        add_where(L);
    if (current && current->abort && lua_gethook(L) == on_instructions) // so that no pcall goes on
        lua_sethook(L, on_instructions, LUA_MASKCOUNT, 1);
    lua_error(L);
    abort();
}

void bridge_raise(lua_State *L, Error *error) {
    raise_error(L, error, true);
}

void bridge_reraise(lua_State *L, Error *error) {
    raise_error(L, error, false);
}

// Whatever was raised, makes it { code, message }.
static int normalise_error(lua_State *L) {
    if (lua_istable(L, 1) && text_field(L, 1, "message")) {
        lua_settop(L, 1);
        return 1;
    }
    push_error(L, &(Error){E_PLUG_ERROR, (char *)luaL_tolstring(L, 1, NULL)});
    if (lua_type(L, 1) != LUA_TSTRING)
        add_where(L);
    return 1;
}

void bridge_mark(lua_State *L, const void *key, const void *object) {
    lua_createtable(L, 0, 1);
    lua_pushlightuserdata(L, (void *)object);
    lua_rawsetp(L, -2, key);
    lua_setmetatable(L, -2);
}

const void *bridge_marked(lua_State *L, int index, const void *key) {
    if (!lua_getmetatable(L, index))
        return NULL;
    lua_rawgetp(L, -1, key);
    const void *object = lua_touserdata(L, -1);
    lua_pop(L, 2);
    return object;
}

Error *bridge_give_kind(lua_State *L, int table, Error *error) {
    if (!lua_istable(L, table))
        return error;
    error = error_of_kind(error, text_field(L, table, "kind"));
    lua_pushliteral(L, "retryable");
    if (lua_rawget(L, table) == LUA_TBOOLEAN &&
        lua_toboolean(L, -1) != (error_kind(error) == KIND_INFRASTRUCTURE))
        error->kind = lua_toboolean(L, -1) ? KIND_INFRASTRUCTURE : KIND_DEFECT;
    return error;
}

static Error *take_error(lua_State *L) {
    int top = lua_gettop(L);
    if (!lua_istable(L, top)) // Lua ran out of memory, or failed in its own error handling
        return error_new(E_PLUG_ERROR, "%s",
                         lua_isstring(L, top) ? lua_tostring(L, top) : "it failed");
    const char *code = text_field(L, top, "code"), *where = text_field(L, top, "where");
    Error *error = error_new(code ? code : E_PLUG_ERROR, "%s", text_field(L, top, "message"));
    error = bridge_give_kind(L, top, error);
    return where ? error_context(error, "%s", where) : error;
}

// Once this has raised, it does so at every instruction, so no pcall can keep the hook going.
static void on_instructions(lua_State *L, lua_Debug *frame) {
    Bridge *bridge = bridge_of(L);
    int count = lua_gethookcount(L);
    Error *error = NULL;
    if (current)
        error = hook_check(current, count);
    else if ((bridge->loading_effort += count) > MOST_LOADING_EFFORT)
        error = error_new(E_TIMEOUT, "it seems to loop for ever while loading");
    lua_sethook(L, on_instructions, LUA_MASKCOUNT, error ? 1 : CHECK_INTERVAL);
    bridge_check(L, error);
}

Error *bridge_call(Bridge *bridge, Ctx *ctx, lua_CFunction body, void *argument) {
    lua_State *thread = lua_newthread(bridge->spare);
    int anchor = luaL_ref(bridge->spare, LUA_REGISTRYINDEX);
    Ctx *outer = current;
    current = ctx;
    bridge->loading_effort = 0;
    lua_sethook(thread, on_instructions, LUA_MASKCOUNT, CHECK_INTERVAL);
    lua_pushcfunction(thread, normalise_error);
    lua_pushcfunction(thread, body);
    lua_pushlightuserdata(thread, argument);
    Error *error = lua_pcall(thread, 1, 0, 1) == LUA_OK ? NULL : take_error(thread);
    current = outer;
    luaL_unref(bridge->spare, LUA_REGISTRYINDEX, anchor);
    return error;
}

Error *bridge_pcall(lua_State *L, int arguments) {
    int handler = lua_gettop(L) - arguments;
    lua_pushcfunction(L, normalise_error);
    lua_insert(L, handler);
    Error *error = lua_pcall(L, arguments, 1, handler) == LUA_OK ? NULL : take_error(L);
    if (error)
        lua_settop(L, handler - 1);
    else
        lua_remove(L, handler);
    return error;
}
