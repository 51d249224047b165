// ctx.host.net and ctx.host.http
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/values.h"

#include <limits.h>

static int port_at(lua_State *L) {
    lua_Integer port = luaL_checkinteger(L, 1);
    return port < 0 || port > INT_MAX ? -1 : (int)port;
}

static int net_is_free(lua_State *L, Ctx *ctx) {
    bool is_free = false;
    bridge_check(L, plugrun_net_is_free(ctx, port_at(L), &is_free));
    lua_pushboolean(L, is_free);
    return 1;
}

static int net_can_connect(lua_State *L, Ctx *ctx) {
    bool connected = false;
    const char *name = lua_isnoneornil(L, 2) ? NULL : argument_text(L, 2, "the host's name");
    bridge_check(L, plugrun_net_can_connect(ctx, port_at(L), name, &connected));
    lua_pushboolean(L, connected);
    return 1;
}

static plugrun_request take_request(lua_State *L, Arena *arena) {
    lua_settop(L, 3);
    options_check(L, 3, PLUGRUN_LIST("headers", "body", "json", "timeout"));
    plugrun_request request = {
        .headers = option_headers(L, 3, arena),
        .json = option_push(L, 3, "json") ? values_check(L, -1, arena, "json") : NULL,
        .timeout = option_duration(L, 3, "timeout"),
    };
    if (option_push(L, 3, "body") &&
        !(request.body.data = lua_tolstring(L, -1, &request.body.size)))
        bridge_misuse(L, "`body` must be a string; give a table as `json`");
    return request;
}

static int http_request(lua_State *L, Ctx *ctx) {
    plugrun_request request = take_request(L, &ctx->results);
    plugrun_response response;
    bridge_check(L, plugrun_http_request(ctx, argument_text(L, 1, "the method"),
                                         argument_text(L, 2, "the URL"), &request, &response));
    lua_createtable(L, 0, 3);
    lua_pushinteger(L, response.status);
    lua_setfield(L, -2, "status");
    values_push(L, response.headers);
    lua_setfield(L, -2, "headers");
    lua_pushlstring(L, response.body.data, response.body.size);
    lua_setfield(L, -2, "body");
    return 1;
}

static int http_json(lua_State *L, Ctx *ctx) {
    plugrun_request request = take_request(L, &ctx->results);
    const Value *answer = NULL;
    bridge_check(L, plugrun_http_json(ctx, argument_text(L, 1, "the method"),
                                      argument_text(L, 2, "the URL"), &request, &answer));
    values_push(L, answer);
    return 1;
}

static int http_escape(lua_State *L, Ctx *ctx) {
    lua_pushstring(L, plugrun_http_escape(ctx, argument_text(L, 1, "the text")));
    return 1;
}

const Method net_methods[] = {{"isFree", net_is_free}, {"canConnect", net_can_connect}, {0}};
const Method http_methods[] = {
    {"request", http_request}, {"json", http_json}, {"escape", http_escape}, {0}};
