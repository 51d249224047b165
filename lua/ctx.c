// Each part of `ctx` is made when a hook first asks for it, since most use only a few.
#include "lua/ctx.h"

#include "base/json.h"
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/ctx_durable.h"
#include "lua/values.h"
#include "runner/hook.h"

#define CTX_TYPE "plugrun.ctx"
#define PAUSE_NOTE "pending pause"

static void push_pause(lua_State *L, Pause pause) {
    lua_createtable(L, 0, 2);
    lua_pushstring(L, pause.reason);
    lua_setfield(L, -2, "reason");
    lua_pushboolean(L, pause.may_resume);
    lua_setfield(L, -2, "mayResume");
}

static Pause take_pause(lua_State *L, int index, Ctx *ctx) {
    Pause pause = plugrun_current_pause(ctx);
    options_check(L, index, PLUGRUN_LIST("reason", "mayResume"));
    const char *reason = option_text(L, index, "reason");
    if (reason)
        pause.reason = reason;
    if (option_push(L, index, "mayResume"))
        pause.may_resume = option_flag(L, index, "mayResume");
    return pause;
}

static int call_next(lua_State *L, Ctx *ctx) {
    if (lua_gettop(L))
        bridge_raise(L, hook_misuse(ctx, "it called next() with arguments; `next` here is the "
                                         "rest of the chain, and Lua's own is _G.next"));
    agent_hand_over(L, ctx);
    bool first_call = !ctx->called_next;
    Error *error = plugrun_next(ctx);
    if (error && first_call && ctx->inner_failure) // it names its own place already
        bridge_reraise(L, error);
    bridge_check(L, error);
    if (ctx->run->kind == RUN_TEARDOWN)
        return 0;
    push_pause(L, plugrun_current_pause(ctx));
    return 1;
}

static int ctx_pause(lua_State *L, Ctx *ctx) {
    lua_settop(L, 1);
    push_pause(L, take_pause(L, 1, ctx));
    binding_push_notes(L, ctx);
    lua_pushvalue(L, -2);
    lua_setfield(L, -2, PAUSE_NOTE);
    lua_pop(L, 1);
    return 1;
}

void ctx_take_result(lua_State *L, Ctx *ctx) {
    int result = lua_gettop(L);
    binding_push_notes(L, ctx);
    if (lua_getfield(L, -1, PAUSE_NOTE) == LUA_TNIL)
        return;
    if (!lua_rawequal(L, -1, result))
        bridge_misuse(L, "it called ctx.pause() without returning what that gave");
    lua_pushnil(L);
    lua_setfield(L, result + 1, PAUSE_NOTE);
    bridge_check(L, plugrun_pause(ctx, take_pause(L, result, ctx)));
}

static int run_callback(lua_State *L) {
    const Callback *callback = lua_touserdata(L, 1);
    binding_push_kept(L, callback);
    if (!callback->argument) {
        lua_call(L, 0, 0);
        return 0;
    }
    values_push(L, callback->argument);
    lua_call(L, 1, 1);
    ctx_take_result(L, callback->ctx);
    return 0;
}

static Error *call_deferred(Ctx *ctx, void *callback) {
    return bridge_call(((Callback *)callback)->bridge, ctx, run_callback, callback);
}

static Error *call_handler(Ctx *ctx, const Value *event, void *callback) {
    ((Callback *)callback)->argument = event;
    return call_deferred(ctx, callback);
}

static int ctx_defer(lua_State *L, Ctx *ctx) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    plugrun_defer(ctx, call_deferred, binding_keep(L, ctx, 1));
    return 0;
}

static int ctx_on(lua_State *L, Ctx *ctx) {
    luaL_checktype(L, 2, LUA_TFUNCTION);
    plugrun_on(ctx, argument_text(L, 1, "the event's type"), call_handler, binding_keep(L, ctx, 2));
    return 0;
}

static Error *call_signal_handler(Ctx *ctx, const Value *event, void *callback) {
    return call_handler(ctx, value_get(event, "payload"), callback);
}

static int ctx_on_signal(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the signal's name");
    luaL_checktype(L, 2, LUA_TFUNCTION);
    bridge_check(L, plugrun_on_signal(ctx, name, call_signal_handler, binding_keep(L, ctx, 2)));
    return 0;
}

static int ctx_after(lua_State *L, Ctx *ctx) {
    luaL_checktype(L, 2, LUA_TFUNCTION);
    plugrun_after(ctx, argument_duration(L, 1, "the delay"), call_handler, binding_keep(L, ctx, 2));
    return 0;
}

// Unprotected, since plugrun_poll owns nothing that a jump could lose.
static Error *poll_once(Ctx *ctx, void *L, bool *done) {
    lua_settop(L, 1);
    lua_pushvalue(L, 1);
    lua_call(L, 0, 1);
    *done = lua_toboolean(L, -1);
    return NULL;
}

static int ctx_poll(lua_State *L, Ctx *ctx) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 2);
    options_check(L, 2, PLUGRUN_LIST("timeout", "interval"));
    Millis timeout = option_duration(L, 2, "timeout"), interval = option_duration(L, 2, "interval");
    bridge_check(L, plugrun_poll(ctx, poll_once, L, timeout, interval));
    return 1;
}

static int ctx_set_output(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the output's name");
    const Value *value =
        values_check(L, 2, &ctx->results, arena_printf(&ctx->results, "output %s", name));
    bridge_check(L, plugrun_set_output(ctx, name, value));
    return 0;
}

static int ctx_resource_name(lua_State *L, Ctx *ctx) {
    const char *name = NULL;
    lua_settop(L, 1);
    options_check(L, 1, PLUGRUN_LIST("max", "separator"));
    lua_Integer max = option_integer(L, 1, "max");
    bridge_check(L, plugrun_resource_name(ctx, max < 0 ? 1 : (size_t)max,
                                          option_text(L, 1, "separator"), &name));
    lua_pushstring(L, name);
    return 1;
}

static int ctx_private_dir(lua_State *L, Ctx *ctx) {
    const char *path = NULL;
    bridge_check(L, plugrun_private_dir(ctx, &path));
    lua_pushstring(L, path);
    return 1;
}

static int ctx_shared_dir(lua_State *L, Ctx *ctx) {
    const char *path = NULL;
    bridge_check(L, plugrun_shared_dir(ctx, &path));
    lua_pushstring(L, path);
    return 1;
}

static int ctx_off_limits(lua_State *L, Ctx *ctx) {
    const Value *places = NULL;
    bridge_check(L, plugrun_off_limits(ctx, &places));
    values_push(L, places);
    return 1;
}

static int ctx_reserve(lua_State *L, Ctx *ctx) {
    bool reserved = false;
    bridge_check(L, plugrun_reserve(ctx, argument_text(L, 1, "the name"), &reserved));
    lua_pushboolean(L, reserved);
    return 1;
}

static int ctx_keep_out_of_logs(lua_State *L, Ctx *ctx) {
    plugrun_keep_out_of_logs(ctx, argument_text(L, 1, "the value"));
    return 0;
}

static int ctx_secret(lua_State *L, Ctx *ctx) {
    plugrun_secret(ctx, argument_text(L, 1, "a secret"));
    lua_settop(L, 1);
    return 1;
}

static int ctx_holds_secret(lua_State *L, Ctx *ctx) {
    lua_pushboolean(L, plugrun_holds_secret(ctx, values_check(L, 1, &ctx->results, "holdsSecret")));
    return 1;
}

static int state_get(lua_State *L, Ctx *ctx) {
    const Value *value = NULL;
    bridge_check(L, plugrun_state_get(ctx, argument_text(L, 1, "the key"), &value));
    values_push(L, value);
    return 1;
}

static int state_set(lua_State *L, Ctx *ctx) {
    const char *key = argument_text(L, 1, "the key");
    const Value *value =
        values_check(L, 2, &ctx->results, arena_printf(&ctx->results, "state %s", key));
    bridge_check(L, plugrun_state_set(ctx, key, value));
    return 0;
}

static int state_delete(lua_State *L, Ctx *ctx) {
    bridge_check(L, plugrun_state_delete(ctx, argument_text(L, 1, "the key")));
    return 0;
}

// Like print, but a plain table shows as JSON.
int ctx_log_arguments(lua_State *L, Ctx *ctx, plugrun_level level) {
    int count = lua_gettop(L);
    luaL_checkstack(L, 2 * count + 4, NULL);
    for (int i = 1; i <= count; i++) {
        const Value *data = NULL;
        lua_pushstring(L, i > 1 ? " " : "");
        if (luaL_callmeta(L, i, "__tostring"))
            continue;
        if (lua_istable(L, i) && !error_dropped(values_take(L, i, &ctx->results, &data)))
            lua_pushstring(L, json_print(&ctx->results,
                                         secrets_mask(&ctx->run->secrets, &ctx->results, data)));
        else
            luaL_tolstring(L, i, NULL);
    }
    lua_concat(L, 2 * count);
    bridge_check(L, hook_check(ctx, CALL_EFFORT));
    plugrun_log(ctx, level, "%s", lua_tostring(L, -1));
    return 0;
}

static int log_debug(lua_State *L, Ctx *ctx) {
    return ctx_log_arguments(L, ctx, PLUGRUN_DEBUG);
}

static int log_info(lua_State *L, Ctx *ctx) {
    return ctx_log_arguments(L, ctx, PLUGRUN_INFO);
}

static int log_warn(lua_State *L, Ctx *ctx) {
    return ctx_log_arguments(L, ctx, PLUGRUN_WARN);
}

static int log_error(lua_State *L, Ctx *ctx) {
    return ctx_log_arguments(L, ctx, PLUGRUN_ERROR);
}

static const Method functions[] = {
    {"after", ctx_after},
    {"onSignal", ctx_on_signal},
    {"step", durable_step},
    {"undo", durable_undo},
    {"forget", durable_forget},
    {"continueAsNew", durable_continue},
    {"sleep", durable_sleep},
    {"awaitSignal", durable_await_signal},
    {"task", durable_task},
    {"usage", work_usage},
    {"defer", ctx_defer},
    {"exec", process_exec},
    {"on", ctx_on},
    {"pause", ctx_pause},
    {"poll", ctx_poll},
    {"privateDir", ctx_private_dir},
    {"secret", ctx_secret},
    {"setOutput", ctx_set_output},
    {"resourceName", ctx_resource_name},
    {"holdsSecret", ctx_holds_secret},
    {"sharedDir", ctx_shared_dir},
    {"offLimits", ctx_off_limits},
    {"reserve", ctx_reserve},
    {"keepOutOfLogs", ctx_keep_out_of_logs},
};

static int index_absent_input(lua_State *L) {
    const Schema *fields = lua_touserdata(L, lua_upvalueindex(1));
    Arena *scratch = &bridge_of(L)->scratch;
    const char *name = luaL_tolstring(L, 2, NULL);
    if (lua_type(L, 2) == LUA_TSTRING && !schema_field(fields, name))
        bridge_misuse(L, "the plug has no input \"%s\"%s", name,
                      text_suggest(scratch, name, schema_field_names(scratch, fields).items));
    return 0;
}

static void push_inputs(lua_State *L, Ctx *ctx) {
    values_push(L, ctx->inputs);
    lua_createtable(L, 0, 1);
    lua_pushlightuserdata(L, (void *)ctx->link->plug->inputs);
    lua_pushcclosure(L, index_absent_input, 1);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    values_make_read_only(L, "ctx.inputs");
}

static void push_session(lua_State *L, Ctx *ctx) {
    Value *session = value_object(&ctx->results);
    value_add_string(session, "id", ctx->info.session_id);
    value_add_string(session, "parent", ctx->info.parent_id);
    value_add_string(session, "project", ctx->info.project);
    value_add(session, "fresh", value_boolean(ctx->info.fresh));
    values_push(L, session);
    values_make_read_only(L, "ctx.session");
}

static void push_run(lua_State *L, Ctx *ctx) {
    Value *run = value_object(&ctx->results);
    value_add_string(run, "kind", ctx->info.run_kind);
    value_add_number(run, "number", (double)ctx->info.run_number);
    value_add(run, "recovered", value_boolean(ctx->info.recovered));
    value_add(run, "discard", value_boolean(ctx->info.discard));
    values_push(L, run);
    values_make_read_only(L, "ctx.run");
}

static void push_plug_id(lua_State *L, Ctx *ctx) {
    lua_pushstring(L, ctx->info.plug_id);
}

static void push_agent(lua_State *L, Ctx *ctx) {
    binding_push_proxy(L, ctx, agent_metamethods);
}

static void push_state(lua_State *L, Ctx *ctx) {
    static const Method methods[] = {
        {"get", state_get}, {"set", state_set}, {"delete", state_delete}, {0}};
    binding_push_table(L, ctx, methods);
    values_make_read_only(L, "ctx.state, which has get and set,");
}

static void push_log(lua_State *L, Ctx *ctx) {
    static const Method methods[] = {
        {"debug", log_debug}, {"info", log_info}, {"warn", log_warn}, {"error", log_error}, {0}};
    binding_push_table(L, ctx, methods);
}

static void push_children(lua_State *L, Ctx *ctx) {
    binding_push_table(L, ctx, children_methods);
}

static void push_report(lua_State *L, Ctx *ctx) {
    binding_push_table(L, ctx, report_methods);
}

static const struct {
    const char *name;
    const Method *methods;
} host_parts[] = {
    {"fs", fs_methods},   {"process", process_methods}, {"clock", clock_methods},
    {"env", env_methods}, {"random", random_methods},   {"lock", lock_methods},
    {"net", net_methods}, {"http", http_methods},
};

static Strings host_names(Arena *arena) {
    Strings names = {0};
    for (size_t i = 0; i < COUNT(host_parts); i++)
        PUSH(arena, &names, host_parts[i].name);
    return names;
}

static int index_host(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 2, "the key");
    Strings names = host_names(&ctx->results);
    int index = text_index(names.items, name);
    if (index < 0)
        bridge_misuse(L, "the host has no \"%s\"%s", name,
                      text_suggest(&ctx->results, name, names.items));
    binding_push_table(L, ctx, host_parts[index].methods);
    lua_pushvalue(L, -1);
    lua_setfield(L, 1, name);
    return 1;
}

// Makes every part of the value at 1, and copies it into the table on top.
static int iterate_parts(lua_State *L, const Strings *names) {
    int table = lua_gettop(L);
    values_push(L, value_of_strings(&bridge_of(L)->scratch, names->items));
    for (lua_Integer i = 1; lua_rawgeti(L, table + 1, i) != LUA_TNIL; i++) {
        lua_pushvalue(L, -1);
        lua_gettable(L, 1);
        lua_rawset(L, table);
    }
    lua_settop(L, table);
    return values_iterate(L);
}

static int pairs_of_host(lua_State *L, Ctx *ctx) {
    Strings names = host_names(&ctx->results);
    lua_settop(L, 1);
    return iterate_parts(L, &names);
}

void ctx_push_host(lua_State *L, Ctx *ctx) {
    static const Method metamethods[] = {{"__index", index_host}, {"__pairs", pairs_of_host}, {0}};
    binding_push_proxy(L, ctx, metamethods);
}

static const struct {
    const char *name;
    void (*push)(lua_State *, Ctx *);
} parts[] = {
    {"inputs", push_inputs}, {"session", push_session}, {"run", push_run},
    {"agent", push_agent},   {"state", push_state},     {"log", push_log},
    {"host", ctx_push_host}, {"plugId", push_plug_id},  {"children", push_children},
    {"report", push_report},
};

static Strings ctx_names(Arena *arena) {
    Strings names = {0};
    for (size_t i = 0; i < COUNT(parts); i++)
        PUSH(arena, &names, parts[i].name);
    for (size_t i = 0; i < COUNT(functions); i++)
        PUSH(arena, &names, functions[i].name);
    PUSH(arena, &names, "outputs");
    return names;
}

static void push_part(lua_State *L, Ctx *ctx, const char *name) {
    Strings names = ctx_names(&ctx->results);
    int index = text_index(names.items, name);
    if (index < 0)
        bridge_misuse(L, "ctx has no \"%s\"%s", name,
                      text_suggest(&ctx->results, name, names.items));
    if ((size_t)index < COUNT(parts))
        parts[index].push(L, ctx);
    else
        binding_push_method(L, ctx, &functions[(size_t)index - COUNT(parts)], 1);
}

static int pairs_of_ctx(lua_State *L) {
    Strings names = ctx_names(&binding_check(L, 1)->results);
    lua_newtable(L);
    return iterate_parts(L, &names);
}

static int index_ctx(lua_State *L) {
    const char *name = argument_text(L, 2, "the key");
    lua_getiuservalue(L, 1, 1);
    if (lua_getfield(L, 3, name) != LUA_TNIL)
        return 1;
    Ctx *ctx = binding_check(L, 1);
    arena_reset(&ctx->results);
    if (text_equal(name, "outputs")) { // never kept, since they change
        values_push(L, plugrun_outputs(ctx));
        values_make_read_only(L, "ctx.outputs");
        return 1;
    }
    push_part(L, ctx, name);
    lua_pushvalue(L, -1);
    lua_setfield(L, 3, name);
    return 1;
}

static int refuse_assignment(lua_State *L) {
    bridge_misuse(L, "ctx.%s cannot be set", luaL_tolstring(L, 2, NULL));
}

void ctx_push_new(lua_State *L, Ctx *ctx) {
    if (ctx->is_bound) { // by onRecall
        binding_push_self(L, ctx);
        return;
    }
    ctx->is_bound = true;
    binding_open(L, ctx, true);
    if (luaL_newmetatable(L, CTX_TYPE))
        luaL_setfuncs(L,
                      (luaL_Reg[]){{"__index", index_ctx},
                                   {"__pairs", pairs_of_ctx},
                                   {"__newindex", refuse_assignment},
                                   {0}},
                      0);
    lua_setmetatable(L, -2);
}

void ctx_push_next(lua_State *L, Ctx *ctx) {
    static const Method next = {"next", call_next};
    binding_push_method(L, ctx, &next, 0);
}
