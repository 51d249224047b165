// ctx.children, ctx.report and ctx.usage.
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/values.h"

static const char *child_name(lua_State *L) {
    lua_settop(L, 2);
    return argument_text(L, 1, "the child's name");
}

static int children_start(lua_State *L, Ctx *ctx) {
    const char *name = child_name(L), *id = NULL;
    options_check(L, 2, PLUGRUN_LIST("prompt", "chain", "inputs"));
    plugrun_child_options options = {
        .prompt = option_text(L, 2, "prompt"),
        .chain = option_text(L, 2, "chain"),
        .inputs = option_push(L, 2, "inputs") ? values_check(L, -1, &ctx->results, "inputs") : NULL,
    };
    bridge_check(L, plugrun_children_start(ctx, name, &options, &id));
    lua_pushstring(L, id);
    return 1;
}

static int children_wait(lua_State *L, Ctx *ctx) {
    const char *name = child_name(L);
    const Value *report = NULL;
    options_check(L, 2, PLUGRUN_LIST("timeout", "allowBlocked"));
    bridge_check(L, plugrun_children_wait(ctx, name, option_duration(L, 2, "timeout"),
                                          option_flag(L, 2, "allowBlocked"), &report));
    values_push(L, report);
    return 1;
}

static int children_cancel(lua_State *L, Ctx *ctx) {
    bridge_check(L, plugrun_children_cancel(ctx, child_name(L)));
    return 0;
}

static int children_limit(lua_State *L, Ctx *ctx) {
    plugrun_children_limit(ctx, luaL_checkinteger(L, 1));
    return 0;
}

const Method children_methods[] = {{"start", children_start},
                                   {"wait", children_wait},
                                   {"cancel", children_cancel},
                                   {"limit", children_limit},
                                   {0}};

static int report_get(lua_State *L, Ctx *ctx) {
    const Value *report = NULL;
    bridge_check(L, plugrun_report_get(ctx, &report));
    values_push(L, report);
    return 1;
}

static int report_set(lua_State *L, Ctx *ctx) {
    bridge_check(L, plugrun_report_set(ctx, values_check(L, 1, &ctx->results, "the report")));
    return 0;
}

static int report_add_fact(lua_State *L, Ctx *ctx) {
    const char *name = argument_text(L, 1, "the fact's name");
    bridge_check(L, plugrun_report_add_fact(ctx, name, values_check(L, 2, &ctx->results, name)));
    return 0;
}

const Method report_methods[] = {
    {"get", report_get}, {"set", report_set}, {"addFact", report_add_fact}, {0}};

int work_usage(lua_State *L, Ctx *ctx) {
    const Value *usage = NULL;
    bridge_check(L, plugrun_usage(ctx, &usage));
    values_push(L, usage);
    return 1;
}
