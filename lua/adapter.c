#include "lua/adapter.h"

#include "base/text.h"
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/ctx.h"
#include "lua/values.h"
#include "runner/agent/adapter.h"

#define CONVERSATION_NOTE "the conversation"

typedef struct {
    Adapter adapter;
    Bridge *bridge;
    int definition; // in the registry
} LuaAdapter;

static const char adapter_key;

static int start(lua_State *L, Ctx *ctx) {
    const char *const *words =
        lua_isnoneornil(L, 1) ? NULL : argument_words(L, 1, &ctx->results, "the arguments");
    bridge_check(L, wire_start(binding_subject(L), words));
    return 0;
}

static int stop(lua_State *L, Ctx *ctx) {
    binding_push_notes(L, ctx);
    if (lua_getfield(L, -1, CONVERSATION_NOTE) != LUA_TNIL)
        bridge_misuse(L, "only `open` and `probe` can stop the agent");
    bridge_check(L, wire_stop(binding_subject(L), true));
    return 0;
}

static int send_message(lua_State *L, Ctx *ctx) {
    bridge_check(L,
                 wire_send(binding_subject(L), values_check(L, 1, &ctx->results, "the message")));
    return 0;
}

static int next_message(lua_State *L, Ctx *ctx) {
    const Value *message = NULL;
    Error *error = wire_await(binding_subject(L), &message);
    if (error) // the agent's doing, and no line of the adapter's
        bridge_reraise(L, error);
    values_push(L, message);
    return 1;
}

static int emit(lua_State *L, Ctx *ctx) {
    const char *type = argument_text(L, 1, "the event's type");
    bridge_check(L, wire_emit(binding_subject(L), type, values_check(L, 2, &ctx->results, type)));
    return 0;
}

typedef struct {
    const LuaAdapter *adapter;
    Wire *wire;
    const char *name;
    const Value *arguments, **result;
} Calling;

// Keeps the conversation, and gives what it says of itself.
static const Value *take_conversation(lua_State *L, Ctx *ctx) {
    int table = lua_gettop(L);
    if (!option_push(L, table, "receive") || !option_push(L, table, "prompt"))
        bridge_misuse(L, "its adapter's `open` must return { receive = ..., prompt = ... }");
    binding_push_notes(L, ctx);
    lua_pushvalue(L, table);
    lua_setfield(L, -2, CONVERSATION_NOTE);
    Value *opened = value_object(&ctx->results);
    value_add_string(opened, "id", option_text(L, table, "id"));
    value_add(opened, "canResume",
              value_boolean(!option_push(L, table, "canResume") || lua_toboolean(L, -1)));
    value_add(opened, "resumed", value_boolean(option_flag(L, table, "resumed")));
    return opened;
}

static int call_definition(lua_State *L) {
    static const Method methods[] = {{"start", start},       {"stop", stop}, {"send", send_message},
                                     {"next", next_message}, {"emit", emit}, {0}};
    const Calling *calling = lua_touserdata(L, 1);
    Ctx *ctx = calling->wire->ctx;
    lua_rawgeti(L, LUA_REGISTRYINDEX, calling->adapter->definition);
    if (lua_getfield(L, -1, calling->name) == LUA_TNIL)
        return 0;
    ctx_push_new(L, ctx);
    binding_push_object(L, ctx, methods, calling->wire);
    values_push(L, value_at(calling->arguments, 0));
    lua_call(L, 3, 1);
    if (text_equal(calling->name, "open"))
        *calling->result = take_conversation(L, ctx);
    return 0;
}

static bool push_function(lua_State *L, Ctx *ctx, const char *name) {
    binding_push_notes(L, ctx);
    lua_getfield(L, -1, CONVERSATION_NOTE);
    return lua_getfield(L, -1, name) != LUA_TNIL;
}

static int call_conversation(lua_State *L) {
    const Calling *calling = lua_touserdata(L, 1);
    if (!push_function(L, calling->wire->ctx, calling->name))
        return 0;
    EACH_MEMBER (argument, calling->arguments)
        values_push(L, argument->value);
    lua_call(L, (int)value_count(calling->arguments), 1);
    *calling->result = value_boolean(lua_toboolean(L, -1));
    return 0;
}

static Error *call(const Adapter *any, Wire *wire, const char *name, const Value *arguments,
                   const Value **result) {
    const LuaAdapter *adapter = (const LuaAdapter *)any;
    bool is_defined = text_equal(name, "open") || text_equal(name, "probe");
    return bridge_call(adapter->bridge, wire->ctx, is_defined ? call_definition : call_conversation,
                       &(Calling){adapter, wire, name, arguments, result});
}

static int receive_all(lua_State *L) {
    Wire *wire = lua_touserdata(L, 1);
    push_function(L, wire->ctx, "receive");
    for (const Value *message = NULL;;) {
        Error *error = wire_take(wire, &message);
        if (error)
            bridge_reraise(L, error);
        if (!message)
            return 0;
        lua_pushvalue(L, -1);
        values_push(L, message);
        lua_call(L, 1, 0);
    }
}

static Error *receive(const Adapter *adapter, Wire *wire) {
    return bridge_call(((const LuaAdapter *)adapter)->bridge, wire->ctx, receive_all, wire);
}

int adapter_define(lua_State *L) {
    Bridge *bridge = bridge_of(L);
    Arena *arena = &bridge->arena;
    luaL_checktype(L, 1, LUA_TTABLE);
    options_check(L, 1, PLUGRUN_LIST("name", "command", "probe", "open"));
    const char *name = option_text(L, 1, "name");
    if (!name || !option_push(L, 1, "open"))
        bridge_misuse(L, "an adapter needs a `name`, and an `open` function");
    const Value *command = option_push(L, 1, "command")
                               ? value_of_strings(arena, argument_words(L, -1, arena, "command"))
                               : NULL;
    LuaAdapter *defined = NEW(arena, LuaAdapter);
    lua_settop(L, 1);
    lua_pushvalue(L, 1);
    *defined = (LuaAdapter){{{PLUGRUN_ABI, arena_string(arena, name)}, command, call, receive},
                            bridge,
                            luaL_ref(L, LUA_REGISTRYINDEX)};
    bridge_mark(L, &adapter_key, defined);
    return 1;
}

const Adapter *adapter_at(lua_State *L, int index) {
    return bridge_marked(L, index, &adapter_key);
}
