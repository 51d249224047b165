// ctx.host.clock, env, random and lock
#include "base/hash.h"
#include "lua/arguments.h"
#include "lua/binding.h"

enum { MOST_RANDOM_BYTES = 1 << 20 };

static int clock_now(lua_State *L, Ctx *ctx) {
    lua_pushinteger(L, plugrun_clock_now(ctx));
    return 1;
}

static int clock_sleep(lua_State *L, Ctx *ctx) {
    bridge_check(L, plugrun_clock_sleep(ctx, argument_duration(L, 1, "the duration")));
    return 0;
}

static int env_get(lua_State *L, Ctx *ctx) {
    lua_pushstring(L, plugrun_env_get(ctx, argument_text(L, 1, "a variable's name")));
    return 1;
}

static Bytes draw(lua_State *L, Ctx *ctx) {
    lua_Integer size = luaL_checkinteger(L, 1);
    luaL_argcheck(L, size >= 0 && size <= MOST_RANDOM_BYTES, 1, "at most 1 MiB can be drawn");
    char *bytes = arena_zeroed(&ctx->results, (size_t)size);
    plugrun_random_bytes(ctx, bytes, (size_t)size);
    return (Bytes){bytes, (size_t)size};
}

static int random_bytes(lua_State *L, Ctx *ctx) {
    Bytes bytes = draw(L, ctx);
    lua_pushlstring(L, bytes.data, bytes.size);
    return 1;
}

static int random_hex(lua_State *L, Ctx *ctx) {
    lua_pushstring(L, hex_text(&ctx->results, draw(L, ctx)));
    return 1;
}

static int random_integer(lua_State *L, Ctx *ctx) {
    lua_Integer low = luaL_checkinteger(L, 1), high = luaL_checkinteger(L, 2);
    luaL_argcheck(L, low <= high, 2, "the range is empty");
    lua_Unsigned span = (lua_Unsigned)high - (lua_Unsigned)low + 1, drawn;
    do // the lowest few values would favour the start of the range
        plugrun_random_bytes(ctx, &drawn, sizeof drawn);
    while (span && drawn < (0 - span) % span);
    lua_pushinteger(L, (lua_Integer)((lua_Unsigned)low + (span ? drawn % span : drawn)));
    return 1;
}

static int lock_acquire(lua_State *L, Ctx *ctx) {
    lua_settop(L, 2);
    options_check(L, 2, PLUGRUN_LIST("timeout"));
    bridge_check(L, plugrun_lock_acquire(ctx, argument_text(L, 1, "the lock's name"),
                                         option_duration(L, 2, "timeout")));
    return 0;
}

static int lock_release(lua_State *L, Ctx *ctx) {
    plugrun_lock_release(ctx, argument_text(L, 1, "the lock's name"));
    return 0;
}

static int lock_with(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the lock's name");
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 3);
    options_check(L, 3, PLUGRUN_LIST("timeout"));
    bridge_check(L, plugrun_lock_acquire(ctx, name, option_duration(L, 3, "timeout")));
    lua_settop(L, 2);
    int status = lua_pcall(L, 0, LUA_MULTRET, 0);
    plugrun_lock_release(ctx, name);
    return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

const Method clock_methods[] = {{"now", clock_now}, {"sleep", clock_sleep}, {0}};
const Method env_methods[] = {{"get", env_get}, {0}};
const Method random_methods[] = {
    {"bytes", random_bytes}, {"hex", random_hex}, {"integer", random_integer}, {0}};
const Method lock_methods[] = {
    {"acquire", lock_acquire}, {"release", lock_release}, {"with", lock_with}, {0}};
