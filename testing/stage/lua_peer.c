// A scripted command's own end of a conversation in JSON lines, for stub_agents.lua to build agents
// on.
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/values.h"
#include "runner/json_lines.h"
#include "testing/lua/testing.h"

static MemoryHost *memory_in(Ctx *ctx) {
    return (MemoryHost *)ctx->run->host;
}

static int send_message(lua_State *L, Ctx *ctx) {
    json_lines_send(binding_subject(L), values_check(L, 1, &ctx->results, "the message"));
    return 0;
}

// The message that has come; else nil, and whether one still may.
static int take(lua_State *L, Ctx *ctx) {
    JsonLines *lines = binding_subject(L);
    const Value *message = NULL;
    bridge_check(L, json_lines_take(lines, &ctx->results, &message));
    values_push(L, message);
    lua_pushboolean(L, !json_lines_are_over(lines));
    return 2;
}

static int exit_with(lua_State *L, Ctx *ctx) {
    const JsonLines *lines = binding_subject(L);
    memory_host_exit(memory_in(ctx), lines->channel, (int)luaL_optinteger(L, 1, 0));
    lines->host->ops->send(lines->host, lines->channel, (Bytes){0});
    return 0;
}

static Error *free_lines(Ctx *ctx, void *lines) {
    json_lines_free(lines);
    return NULL;
}

static int push_peer(lua_State *L, Ctx *ctx, Channel *channel) {
    static const Method methods[] = {
        {"send", send_message}, {"take", take}, {"exit", exit_with}, {0}};
    if (!channel)
        return 0;
    JsonLines *lines = NEW(&ctx->arena, JsonLines);
    *lines = (JsonLines){ctx->run->host, channel};
    plugrun_defer(ctx, free_lines, lines);
    binding_push_object(L, ctx, methods, lines);
    return 1;
}

// Only inside a script, and only if its command talks.
static int far_end(lua_State *L, Ctx *ctx) {
    return push_peer(L, ctx, memory_host_far_end(memory_in(ctx)));
}

static int connect_to(lua_State *L, Ctx *ctx) {
    Channel *channel = NULL;
    ctx->run->host->ops->connect(ctx->run->host, argument_text(L, 1, "the socket"), &channel);
    return push_peer(L, ctx, channel);
}

// Until there is news, or for that long at most.
static int wait_for_news(lua_State *L, Ctx *ctx) {
    Host *host = ctx->run->host;
    host->ops->wait(host,
                    lua_isnoneornil(L, 1) ? NEVER : host_steady(host) + luaL_checkinteger(L, 1));
    return 0;
}

static int call_kept(lua_State *L) {
    binding_push_kept(L, lua_touserdata(L, 1));
    lua_call(L, 0, 0);
    return 0;
}

static void run_aside(void *kept) {
    const Callback *callback = kept;
    TestHost *host = test_host_of(callback->ctx);
    guard_set(callback->bridge->spare, false);
    Error *error = bridge_call(callback->bridge, NULL, call_kept, kept);
    host->script_failure = error_first(host->script_failure, error_context(error, "a stub agent"));
}

static int start_aside(lua_State *L, Ctx *ctx) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    memory_host_start(memory_in(ctx), run_aside, binding_keep(L, ctx, 1));
    return 0;
}

static int milliseconds(lua_State *L, Ctx *ctx) {
    lua_pushinteger(L, argument_duration(L, 1, "the duration"));
    return 1;
}

int peers_new(lua_State *L) {
    static const Method methods[] = {
        {"farEnd", far_end},    {"connect", connect_to},        {"wait", wait_for_news},
        {"aside", start_aside}, {"milliseconds", milliseconds}, {0}};
    binding_push_table(L, &host_check(L, 1)->ctx, methods);
    return 1;
}
