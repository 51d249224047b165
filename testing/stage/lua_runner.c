// The operator's side of a stage, for testing.createRunner and testing.simulate to build on.
#include "base/path.h"
#include "base/text.h"
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/plug.h"
#include "lua/values.h"
#include "runner/actions.h"
#include "runner/durable/signals.h"
#include "runner/durable/waiting.h"
#include "runner/stop.h"
#include "runner/view.h"
#include "testing/lua/testing.h"
#include "testing/stage/stage.h"

#include <limits.h>
#include <unistd.h>

// A script that failed, or a command that had none, is the test's mistake wherever it happened.
static void check(lua_State *L, Stage *stage, Error *error) {
    stage_settle(stage);
    bridge_check(L, error_first(test_host_take_mistake(stage->host), error));
}

// Other threads reset the test's `results` as they go, so each call has an arena of its own.
static Session find_session(lua_State *L, Stage *stage, Arena **arena) {
    const char *id = argument_text(L, 1, "the session's id");
    Session session;
    lua_settop(L, 3);
    *arena = arena_push(L);
    stage_settle(stage);
    bridge_check(L, view_find(&stage->runner, *arena, id, &session));
    bridge_check(L, view_refresh(&stage->runner, *arena, &session));
    return session;
}

static RunOptions take_options(lua_State *L, Arena *arena, const char *const *names) {
    options_check(L, 2, names);
    RunOptions options = {.remove = option_flag(L, 2, "rm"),
                          .keep = option_flag(L, 2, "keep"),
                          .force = option_flag(L, 2, "force"),
                          .discard = option_flag(L, 2, "discard"),
                          .prompt = option_text(L, 2, "prompt")};
    if (option_push(L, 2, "skip"))
        options.skip.items = (const char **)argument_words(L, -1, arena, "skip");
    return options;
}

static int start(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    const char *id = argument_text(L, 1, "the session's id");
    lua_settop(L, 2);
    RunOptions options = take_options(L, NULL, PLUGRUN_LIST("prompt", "rm", "keep"));
    check(L, stage, stage_start(stage, id, &options));
    return 0;
}

static int continue_as(lua_State *L, RunKind kind, const char *const *option_names) {
    Stage *stage = binding_subject(L);
    Arena *arena = NULL;
    Session session = find_session(L, stage, &arena);
    RunOptions options = take_options(L, arena, option_names);
    if (session.pid)
        bridge_raise(L, error_new(E_SESSION_BUSY, "session %s is running", session.id));
    check(L, stage, stage_continue(stage, &session, kind, &options));
    return 0;
}

static int resume(lua_State *L, Ctx *ctx) {
    return continue_as(L, RUN_RESUME, PLUGRUN_LIST("prompt", "rm", "skip"));
}

static int teardown(lua_State *L, Ctx *ctx) {
    return continue_as(L, RUN_TEARDOWN, PLUGRUN_LIST("force", "discard"));
}

static int stop(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Arena *arena = NULL;
    Session session = find_session(L, stage, &arena);
    check(L, stage, session_stop(&stage->runner, &session, &(bool){false}));
    return 0;
}

static int kill_runner(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Arena *arena = NULL;
    bool kills_all = lua_isnoneornil(L, 1);
    Session session = kills_all ? (Session){0} : find_session(L, stage, &arena);
    stage_kill(stage, kills_all ? NULL : &session);
    return 0;
}

static int push_view(lua_State *L, Stage *stage, Arena *arena, const Session *session) {
    const Value *view = NULL;
    check(L, stage, view_describe(&stage->runner, arena, session, true, &view));
    values_push(L, view);
    return 1;
}

static int show(lua_State *L, Ctx *ctx) {
    Arena *arena = NULL;
    Session session = find_session(L, binding_subject(L), &arena);
    return push_view(L, binding_subject(L), arena, &session);
}

static int wait_for(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Arena *arena = NULL;
    Session session = find_session(L, stage, &arena);
    bool is_over = false;
    check(L, stage, stage_wait(stage, arena, &session, &is_over));
    return is_over ? push_view(L, stage, arena, &session) : 0;
}

static Error *add_event(void *list, const Event *event) {
    value_push(list, event_to_value(((Value *)list)->arena, event));
    return NULL;
}

static int events(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Store *store = stage->runner.store;
    Arena *arena = NULL;
    Session session = find_session(L, stage, &arena);
    Value *list = value_array(arena);
    check(L, stage, store->ops->events(store, session.key, 0, add_event, list));
    values_push(L, list);
    return 1;
}

static int act(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Arena *arena = NULL;
    Session session = find_session(L, stage, &arena);
    Action action = {(ActionKind)luaL_checkoption(L, 2, NULL, action_names)};
    const Value *receipt = NULL;
    if (action.kind == ACTION_STEER || action.kind == ACTION_MESSAGE)
        action.text = argument_text(L, 3, "the text");
    else
        action.permission = luaL_optinteger(L, 3, 0);
    check(L, stage, action_perform(&stage->runner, arena, &session, action, &receipt));
    values_push(L, receipt);
    return 1;
}

static int send_signal(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Arena *arena = NULL;
    Session session = find_session(L, stage, &arena);
    const char *name = argument_text(L, 2, "the signal's name");
    const Value *payload = values_check(L, 3, arena, "the signal");
    check(L, stage, signal_send(&stage->runner, &session, name, payload, &(bool){false}));
    return 0;
}

static int records(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Store *store = stage->runner.store;
    Arena *arena = NULL;
    Session session = find_session(L, stage, &arena);
    const Value *found = NULL;
    check(L, stage, store->ops->records(store, arena, session.key, luaL_checkstring(L, 2), &found));
    values_push(L, found);
    return 1;
}

static Error *add_glance(Stage *stage, Session *session, Value *list) {
    Value *glance = value_object(list->arena);
    const Value *waiting = NULL;
    Millis due = NEVER;
    TRY(view_refresh(&stage->runner, list->arena, session));
    TRY(waiting_describe(&stage->runner, list->arena, session, &waiting));
    TRY(waiting ? waiting_parked_until(&stage->runner, session, &due) : NULL);
    value_add_string(glance, "id", session->id);
    value_add_string(glance, "status", status_names[session->status]);
    value_add(glance, "hasRunner", value_boolean(session->pid));
    value_add(glance, "waiting", waiting);
    if (due != NEVER)
        value_add_number(glance, "due", (double)due);
    value_push(list, glance);
    return NULL;
}

// Every session, oldest first, once all has come to rest.
static int sessions(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Store *store = stage->runner.store;
    Arena *arena = arena_push(L);
    Value *list = value_array(arena);
    Sessions all = {0};
    stage_settle(stage);
    bridge_check(L, store->ops->list(store, arena, LIST_ENDED_TOO, &all));
    EACH (session, &all)
        bridge_check(L, add_glance(stage, session, list));
    check(L, stage, NULL);
    values_push(L, list);
    return 1;
}

// Lets time pass until something happens, or until the time that is given. False if nothing has.
static int step(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    Millis deadline = lua_isnoneornil(L, 1) ? NEVER : luaL_checkinteger(L, 1) - MEMORY_EPOCH;
    lua_pushboolean(L, memory_host_let_run(stage->host->memory, deadline));
    check(L, stage, NULL);
    return 1;
}

// (the most rounds, the crash points at which to kill)
static int limit(lua_State *L, Ctx *ctx) {
    Stage *stage = binding_subject(L);
    stage->host->memory->most_rounds = luaL_checkinteger(L, 1);
    stage_plan_crashes(stage, values_check(L, 2, &stage->host->arena, "crashAt"));
    return 0;
}

static int progress(lua_State *L, Ctx *ctx) {
    const Stage *stage = binding_subject(L);
    lua_pushinteger(L, stage->host->memory->rounds);
    lua_pushinteger(L, stage->last_event);
    lua_pushinteger(L, stage->crash_points);
    return 3;
}

// (host, config, plugs by their `use`, store file, Origin)
int runner_new(lua_State *L) {
    static const Method methods[] = {
        {"start", start},       {"resume", resume}, {"teardown", teardown},  {"stop", stop},
        {"kill", kill_runner},  {"show", show},     {"wait", wait_for},      {"events", events},
        {"act", act},           {"step", step},     {"signal", send_signal}, {"records", records},
        {"sessions", sessions}, {"limit", limit},   {"progress", progress},  {0}};
    TestHost *host = host_check(L, 1);
    Arena *arena = &host->arena;
    Stage *stage = NULL;
    bridge_check(L, stage_new(host, luaL_optstring(L, 4, NULL), &stage));
    guard_follow_threads(L, host->memory);
    const Origin *origin = lua_touserdata(L, 5);
    stage->origin = origin ? *origin : (Origin){{spec_folder(L, arena)}};
    stage->origin.draft.config = values_check(L, 2, arena, "the config");
    for (lua_pushnil(L); lua_next(L, 3); lua_pop(L, 1)) {
        if (!plug_at(L, -1))
            bridge_misuse(L, "`use` is a name, a path, or what plugrun.definePlug gave");
        PUSH(arena, &stage->plugs,
             (GivenPlug){arena_string(arena, lua_tostring(L, -2)), plug_at(L, -1)});
    }
    binding_push_object(L, &host->ctx, methods, stage);
    return 1;
}
