#include "lua/globals.h"

#include "base/text.h"
#include "lua/arguments.h"
#include "lua/ctx.h"

typedef struct {
    const char *name, *instead;
} Refusal;

static int refuse(lua_State *L) {
    const Refusal *refusal = lua_touserdata(L, lua_upvalueindex(1));
    bridge_misuse(L, "plugs have no %s%s; use %s", lua_tostring(L, lua_upvalueindex(2)),
                  refusal->name, refusal->instead);
}

static void add_refusals(lua_State *L, const char *prefix, const Refusal *refusals) {
    for (; refusals->name; refusals++) {
        lua_pushlightuserdata(L, (void *)refusals);
        lua_pushstring(L, prefix);
        lua_pushcclosure(L, refuse, 2);
        lua_setfield(L, -2, refusals->name);
    }
}

static int refuse_io(lua_State *L) {
    const char *name = luaL_tolstring(L, 2, NULL);
    bool prints = text_index(PLUGRUN_LIST("write", "stdout", "stderr"), name) >= 0;
    bridge_misuse(L, "plugs have no io.%s; use %s", name,
                  prints                      ? "ctx.log.info"
                  : text_equal(name, "popen") ? "ctx.exec or ctx.host.process.run"
                                              : "ctx.host.fs.readFile or ctx.host.fs.writeFile");
}

static Host *host_of(lua_State *L) {
    const Ctx *ctx = bridge_current();
    return ctx ? ctx->run->host : lua_touserdata(L, lua_upvalueindex(1));
}

static int os_getenv(lua_State *L) {
    lua_pushstring(L, host_getenv(host_of(L), argument_text(L, 1, "a variable's name")));
    return 1;
}

static int call_original(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

static int os_time(lua_State *L) {
    if (!lua_isnoneornil(L, 1))
        return call_original(L);
    lua_pushinteger(L, host_now(host_of(L)) / SECOND);
    return 1;
}

static int os_date(lua_State *L) {
    if (lua_isnoneornil(L, 2)) {
        lua_settop(L, 1);
        lua_pushinteger(L, host_now(host_of(L)) / SECOND);
    }
    return call_original(L);
}

static int load_text_only(lua_State *L) {
    if (lua_gettop(L) < 3)
        lua_settop(L, 3);
    lua_pushliteral(L, "t");
    lua_replace(L, 3);
    return call_original(L);
}

// Standard output is the agent's.
static int print(lua_State *L) {
    Ctx *ctx = bridge_current();
    if (ctx)
        return ctx_log_arguments(L, ctx, PLUGRUN_INFO);
    for (int i = 1, count = lua_gettop(L); i <= count; i++, lua_pop(L, 1))
        fprintf(stderr, "%s%s", luaL_tolstring(L, i, NULL), i < count ? "\t" : "");
    fputc('\n', stderr);
    return 0;
}

// With the table to fill on top of the stack, and the original under it.
static void wrap(lua_State *L, Host *host, const char *name, lua_CFunction wrapper) {
    lua_pushlightuserdata(L, host);
    lua_getfield(L, -3, name);
    lua_pushcclosure(L, wrapper, 2);
    lua_setfield(L, -2, name);
}

static void borrow(lua_State *L, const char *const *names) {
    for (; *names; names++) {
        lua_getfield(L, -2, *names);
        lua_setfield(L, -2, *names);
    }
}

static void push_os(lua_State *L, Host *host) {
    static const Refusal refusals[] = {
        {"execute", "ctx.exec or ctx.host.process.run"},
        {"exit", "plugrun.fail, or return ctx.pause"},
        {"remove", "ctx.host.fs.rm"},
        {"rename", "ctx.host.fs.rename"},
        {"tmpname", "ctx.privateDir"},
        {0},
    };
    lua_getglobal(L, "os");
    lua_createtable(L, 0, 10);
    add_refusals(L, "os.", refusals);
    borrow(L, PLUGRUN_LIST("clock", "difftime"));
    wrap(L, host, "getenv", os_getenv);
    wrap(L, host, "time", os_time);
    wrap(L, host, "date", os_date);
    lua_replace(L, -2);
}

static void push_io(lua_State *L) {
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, refuse_io);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
}

void globals_push(lua_State *L, Host *host) {
    static const Refusal refusals[] = {{"dofile", "require"}, {"loadfile", "require"}, {0}};
    lua_pushglobaltable(L);
    lua_createtable(L, 0, 32);
    borrow(L, PLUGRUN_LIST("_VERSION", "assert", "collectgarbage", "coroutine", "error",
                           "getmetatable", "ipairs", "math", "next", "pairs", "pcall", "rawequal",
                           "rawget", "rawlen", "rawset", "select", "setmetatable", "string",
                           "table", "tonumber", "tostring", "type", "utf8", "xpcall"));
    add_refusals(L, "", refusals);
    wrap(L, host, "load", load_text_only);
    wrap(L, host, "print", print);
    push_os(L, host);
    lua_setfield(L, -2, "os");
    push_io(L);
    lua_setfield(L, -2, "io");
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "_G");
    lua_replace(L, -2);
}
