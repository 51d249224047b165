#include "testing/stage/stage.h"

#include "base/text.h"
#include "host/real.h"
#include "plugs/catalog.h"
#include "runner/agent/probe.h"
#include "runner/lifecycle.h"
#include "runner/sqlite/store.h"
#include "runner/view.h"

#include <stdlib.h>

#define LONGEST_WAIT (3653 * DAY)

enum { MOST_SPARE_STORES = 256 };

// What the one who launches a runner waits for. It is theirs, and the runner lets go of it.
typedef struct {
    bool is_over;
    Error *error;
} Launch;

typedef struct {
    Loader loader;
    Observer observer;
    Stage *stage;
    Arena arena;
    Catalog catalog;
    Runner runner;
    Launch *launch;
    const char *new_id; // for a start from the config
    int64_t key, last_run;
    RunKind kind;
    RunOptions options;
} Actor;

static Actor *actor_of(Observer *observer) {
    return (Actor *)((char *)observer - offsetof(Actor, observer));
}

static void end_launch(Actor *actor, Error *error) {
    if (actor->launch)
        *actor->launch = (Launch){true, error};
    else
        error_free(error);
    actor->launch = NULL;
    actor->stage->launched = 0;
    actor->stage->host->memory->news++;
}

static void pass_crash_point(Stage *stage) {
    MemoryHost *memory = stage->host->memory;
    if (memory->actor == TEST_ACTOR || memory->actor == stage->launched ||
        memory_host_is_dead(memory))
        return;
    stage->crash_points++;
    EACH_MEMBER (point, stage->crashes)
        if (value_integer(point->value) == stage->crash_points)
            memory_host_kill_actor(memory, memory->actor);
}

static void hear_step(void *stage, StepPhase phase) {
    if (phase == STEP_DONE)
        pass_crash_point(stage);
}

void stage_plan_crashes(Stage *stage, const Value *points) {
    stage->crashes = points;
    stage->host->memory->on_step = hear_step;
    stage->host->memory->context = stage;
}

static void hear_event(Observer *observer, const Session *session, const Event *event) {
    Actor *actor = actor_of(observer);
    MemoryHost *memory = actor->stage->host->memory;
    bool begins_run = event->seq && text_equal(event->type, "run.started");
    actor->stage->last_event = host_now(&memory->host);
    if (begins_run) {
        end_launch(actor, NULL);
        memory_host_count_round(memory);
    }
    memory->news += text_equal(event->type, "wait.started") &&
                    text_equal(value_get_text(event->data, "kind"), "signal");
    if (event->seq)
        pass_crash_point(actor->stage);
}

static Error *hear_call(Observer *observer, const Ctx *ctx, const char *call, const char *subject) {
    Actor *actor = actor_of(observer);
    // Also if it is only replayed.
    if (text_index(PLUGRUN_LIST("step", "sleep", "signal"), call) >= 0)
        memory_host_count_round(actor->stage->host->memory);
    pass_crash_point(actor->stage);
    return test_host_hear_call(actor->stage->host, ctx, call, subject);
}

static Error *ask_mock(Observer *observer, const Value *call, const Value **answer) {
    return test_host_mock(actor_of(observer)->stage->host, call, answer);
}

static Error *load(Loader *loader, const char *use, const char *project, Bundle *bundle,
                   const plugrun_plug **plug) {
    Actor *actor = (Actor *)loader;
    EACH (given, &actor->stage->plugs) {
        *plug = given->plug;
        if (text_equal(given->use, use))
            return NULL;
    }
    return catalog_load_plug(&actor->catalog, use, actor->stage->origin.draft.project, bundle,
                             plug);
}

static Error *load_adapter(Loader *loader, const char *protocol, const char *project,
                           Bundle *bundle, const Adapter **adapter) {
    Actor *actor = (Actor *)loader;
    return catalog_load_adapter(&actor->catalog, protocol, actor->stage->origin.draft.project,
                                bundle, adapter);
}

static Error *start(Actor *actor) {
    Stage *stage = actor->stage;
    Draft draft = stage->origin.draft;
    draft.project = stage->host->plan.project;
    draft.disk = real_host();
    Plan plan;
    Outcome outcome;
    Problems problems =
        plan_check(&plan, &actor->arena, actor->runner.host, &actor->loader, &draft);
    TRY(error_recode(problems_error(&problems), E_BAD_CONFIG));
    TRY(probe_agents(&actor->runner, &plan));
    return lifecycle_start(&actor->runner, &plan, actor->new_id, &actor->options, &outcome);
}

static void act(void *argument) {
    Actor *actor = argument;
    end_launch(actor, actor->new_id
                          ? start(actor)
                          : lifecycle_continue(&actor->runner, actor->key, actor->last_run,
                                               actor->kind, &actor->options));
    catalog_close(&actor->catalog);
    arena_free(&actor->arena);
    free(actor);
}

static Error *launch_actor(Stage *stage, Actor settings) {
    MemoryHost *memory = stage->host->memory;
    Actor *actor = memory_zeroed(sizeof *actor);
    Launch launch = {0};
    *actor = settings;
    actor->loader = (Loader){load, load_adapter};
    actor->observer =
        (Observer){hear_event, stage->host->observer.output, .call = hear_call, .mock = ask_mock};
    actor->stage = stage;
    actor->launch = &launch;
    actor->runner = stage->runner;
    actor->runner.loader = &actor->loader;
    actor->runner.observer = &actor->observer;
    actor->new_id = arena_string(&actor->arena, actor->new_id);
    actor->options.prompt = arena_string(&actor->arena, actor->options.prompt);
    actor->options.skip =
        value_strings(&actor->arena, value_of_strings(&actor->arena, settings.options.skip.items));
    catalog_open(&actor->catalog, &memory->host);
    actor->catalog.home = stage->origin.home;
    stage->launched = memory_host_start(memory, act, actor);
    PUSH(&stage->host->arena, &stage->actors, stage->launched);
    while (!launch.is_over && !memory_host_is_dead(memory))
        memory->host.ops->wait(&memory->host, NEVER);
    if (launch.is_over)
        return launch.error;
    actor->launch = NULL;
    return test_host_check_alive(stage->host);
}

Error *stage_start(Stage *stage, const char *id, const RunOptions *options) {
    return launch_actor(stage, (Actor){.new_id = id, .options = *options});
}

Error *stage_continue(Stage *stage, const Session *session, RunKind kind,
                      const RunOptions *options) {
    TRY(test_host_check_alive(stage->host));
    return launch_actor(
        stage,
        (Actor){.key = session->key, .last_run = session->run, .kind = kind, .options = *options});
}

static Error *launch(Launcher *stage, const Session *session, RunKind kind,
                     const RunOptions *options) {
    return stage_continue((Stage *)stage, session, kind, options);
}

// Opening a store and preparing its statements costs more than a whole session does.
static struct {
    Store *items[MOST_SPARE_STORES];
    size_t count;
} spare_stores;

static void give_store_back(Store *store) {
    if (spare_stores.count < MOST_SPARE_STORES)
        spare_stores.items[spare_stores.count++] = store;
    else
        store->ops->close(store);
}

static Error *open_own_store(TestHost *host) {
    host->release_stage_store = give_store_back;
    if (!spare_stores.count)
        return sqlite_store_open_for_test(&host->memory->host, NULL, &host->stage_store);
    host->stage_store = spare_stores.items[--spare_stores.count];
    return sqlite_store_empty(host->stage_store, &host->memory->host);
}

static Error *open_store(TestHost *host, const char *file, Store **store) {
    Sessions earlier = {0};
    if (!file) {
        TRY(host->stage_store ? NULL : open_own_store(host));
        *store = host->stage_store;
        return NULL;
    }
    TRY(sqlite_store_open_for_test(&host->memory->host, file, store));
    PUSH(&host->arena, &host->stores, *store);
    TRY((*store)->ops->list(*store, &host->arena, LIST_ENDED_TOO, &earlier));
    host->memory->random_state += earlier.count; // or it would draw their tokens again
    return NULL;
}

Error *stage_new(TestHost *host, const char *store_file, Stage **made) {
    if (!host->memory)
        return error_new(E_MISUSE, "whole sessions run on a memory host only");
    Stage *stage = *made = NEW(&host->arena, Stage);
    *stage = (Stage){{launch}, host, test_host_runner(host)};
    stage->runner.launcher = &stage->launcher;
    stage->runner.program = "/usr/bin/plugrun";
    stage->runner.detached = true;
    return open_store(host, store_file, &stage->runner.store);
}

void stage_kill(Stage *stage, const Session *session) {
    EACH (actor, &stage->actors)
        if (!session || session->pid == *actor)
            memory_host_kill_actor(stage->host->memory, *actor);
    if (session && session->pid) // it may be another stage's
        memory_host_kill_actor(stage->host->memory, (int)session->pid);
    stage_settle(stage);
}

void stage_settle(Stage *stage) {
    while (memory_host_let_run(stage->host->memory, 0))
        continue;
}

Error *stage_wait(Stage *stage, Arena *arena, Session *session, bool *is_over) {
    MemoryHost *memory = stage->host->memory;
    Store *store = stage->runner.store;
    Millis give_up = host_steady(&memory->host) + LONGEST_WAIT;
    do {
        stage_settle(stage);
        TRY(store->ops->get(store, arena, session->key, session));
        TRY(view_refresh(&stage->runner, arena, session));
        *is_over = !session->pid;
    } while (!*is_over && host_steady(&memory->host) < give_up &&
             memory_host_let_run(memory, NEVER));
    return NULL;
}
