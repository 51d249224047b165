#include "testing/harness.h"

#include "base/text.h"
#include "runner/chain.h"
#include "runner/handlers.h"
#include "runner/session_id.h"
#include "testing/harness_plan.h"

#include <stdlib.h>
#include <string.h>

static bool is_stand_in(const Harness *harness, const char *id) {
    const Link *link = id ? plan_find(&harness->plan, id) : NULL;
    return link && link < harness->plan.links.items + harness->first;
}

static void note_event(Observer *observer, const Session *session, const Event *event) {
    Harness *harness = (Harness *)observer;
    if (event->seq && !is_stand_in(harness, value_get_text(event->data, "plug")))
        PUSH(&harness->arena, &harness->events,
             (Event){event->seq, event->time, event->run, event->type,
                     value_copy(&harness->arena, event->data)});
}

static Error *hear_call(Observer *observer, const Ctx *ctx, const char *call, const char *subject) {
    return test_host_hear_call(((Harness *)observer)->host, ctx, call, subject);
}

static Error *mock(Observer *observer, const Value *call, const Value **answer) {
    return test_host_mock(((Harness *)observer)->host, call, answer);
}

static Error *check_options(const plugrun_harness_options *options) {
    SCOPED_ARENA(scratch);
    if (options->run_kind && text_index(run_kind_names, options->run_kind) < 0)
        return error_new(E_MISUSE, "\"%s\" is not a kind of run%s", options->run_kind,
                         text_suggest(&scratch, options->run_kind, run_kind_names));
    return session_id_check(options->session_id);
}

Error *plugrun_harness_new(const plugrun_link *chain, const plugrun_harness_options *given,
                           Harness **made) {
    Harness *harness = memory_zeroed(sizeof *harness);
    plugrun_harness_options *options = &harness->options;
    *options = given ? *given : *options;
    options->session_id =
        arena_string(&harness->arena, options->session_id ? options->session_id : "test");
    options->run_kind = arena_string(&harness->arena, options->run_kind);
    harness->host = options->host ? test_host_share(options->host) : plugrun_memory_host(NULL);
    harness->observer =
        (Observer){note_event, harness->host->observer.output, .call = hear_call, .mock = mock};
    harness->runner = test_host_runner(harness->host);
    harness->runner.observer = &harness->observer;
    Error *error = check_options(options);
    if (error || (error = harness_plan(harness, chain)))
        plugrun_harness_free(harness);
    else
        *made = harness;
    return error;
}

void plugrun_harness_free(Harness *harness) {
    if (!harness)
        return;
    run_close(&harness->run);
    test_host_release(harness->host);
    arena_free(&harness->arena);
    free(harness);
}

TestHost *plugrun_harness_host(Harness *harness) {
    return harness->host;
}

static Error *deliver_events(Harness *harness, bool *paused) {
    Run *run = &harness->run;
    const Value *events = NULL;
    TRY(harness_parse(&harness->arena, "events", harness->centre->events, &events));
    EACH_MEMBER (event, events) {
        const char *type = value_get_text(event->value, "type");
        if (!type)
            return error_new(E_MISUSE, "each of the events needs a `type`");
        Value *data = journal_event(&run->journal, type);
        EACH_MEMBER (field, event->value)
            value_add(data, field->key, text_equal(field->key, "type") ? NULL : field->value);
    }
    return handlers_run(run, paused);
}

static const Value *describe_agent(Arena *arena, const Agent *agent) {
    Value *described = value_object(arena), *env = value_object(arena);
    EACH_MEMBER (variable, agent->env)
        value_add(env, variable->key,
                  value_text(variable->value) ? variable->value : value_boolean(false));
    value_add_string(described, "cwd", agent->cwd);
    value_add(described, "env", env);
    value_add(described, "command", agent->command);
    value_add(described, "wrappers", agent->wrappers ? agent->wrappers : value_array(arena));
    return value_copy(arena, described);
}

static Error *centre(Run *run, const Agent *agent) {
    Harness *harness = (Harness *)run->runner->observer;
    const plugrun_centre *given = harness->centre;
    bool paused = false;
    TRY(deliver_events(harness, &paused));
    TRY(test_host_check_alive(harness->host));
    harness->agent = describe_agent(&harness->arena, agent);
    if (given->pause.reason && !paused)
        run->pause =
            (Pause){arena_string(&harness->arena, given->pause.reason), given->pause.may_resume};
    int actor = test_host_act_as(harness->host, TEST_ACTOR);
    Error *error = given->inside ? given->inside(harness, given->argument) : NULL;
    test_host_act_as(harness->host, actor);
    return error;
}

// An id that has been torn down stands for a new session, except to another teardown.
static Session *session_for(Harness *harness, bool teardown) {
    TestHost *host = harness->host;
    Session *latest = NULL;
    EACH (session, &host->sessions)
        latest = text_equal(session->id, harness->options.session_id) ? session : latest;
    if (latest && (teardown || latest->status != STATUS_ENDED))
        return latest;
    int64_t key = (int64_t)host->sessions.count + 1;
    PUSH(&host->arena, &host->sessions,
         (Session){key, arena_printf(&host->arena, "session-%d", (int)key),
                   arena_string(&host->arena, harness->options.session_id), host->plan.project});
    return &host->sessions.items[key - 1];
}

static Error *choose_kind(const Harness *harness, const Session *session, bool teardown,
                          RunKind *kind) {
    const char *named = harness->has_run ? NULL : harness->options.run_kind;
    *kind = named          ? (RunKind)text_index(run_kind_names, named)
            : teardown     ? RUN_TEARDOWN
            : session->run ? RUN_RESUME
                           : RUN_START;
    if ((*kind == RUN_TEARDOWN) == teardown)
        return NULL;
    return error_new(E_MISUSE, "the harness is for a %s run, which is not run with %s()", named,
                     teardown ? "teardown" : "session");
}

static Error *prepare(Harness *harness) {
    Run *run = &harness->run;
    EACH_MEMBER (plug, harness->state_to_store)
        EACH_MEMBER (item, plug->value)
            journal_put(&run->journal, RECORD_STATE,
                        arena_printf(&run->arena, "%s/%s", plug->key, item->key), item->value);
    harness->state_to_store = NULL;
    TRY(run_commit(run));
    if (run->kind != RUN_TEARDOWN || harness->teardown_mode == TEARDOWN_OWED)
        return NULL;
    for (size_t i = 0; i < run->plan->links.count; i++) {
        Entry *entry = &run->entries[i];
        entry->finished = false;
        if (!entry->entered && harness->teardown_mode == TEARDOWN_ALL)
            entry->entered = entry->settled = entry->untold = true;
    }
    return NULL;
}

static Error *run_chain(Harness *harness, Session *session, RunKind kind) {
    Run *run = &harness->run;
    bool numbered = !harness->has_run && harness->options.run_number;
    session->run = numbered ? harness->options.run_number : session->run + 1;
    run_close(run);
    harness->has_run = true;
    harness->events = (__typeof__(harness->events)){0};
    harness->agent = NULL;
    TRY(run_open(run, &harness->runner, session, &harness->plan, kind));
    run->recovered = harness->options.recovered;
    run->options.discard = harness->options.discard;

    run->centre = centre;
    TRY(prepare(harness));
    Error *failure = chain_run(run);
    return error_first(failure, run_commit(run));
}

static Error *run_once(Harness *harness, const plugrun_centre *given, bool teardown) {
    SCOPED_ARENA(scratch);
    TestHost *host = harness->host;
    RunKind kind;
    if (host->closed)
        return error_new(E_MISUSE, "this host has been closed");
    if (harness->is_running)
        return error_new(E_MISUSE, "this harness is in the middle of a run");
    harness->centre = given ? given : &(plugrun_centre){0};
    const char *reason = harness->centre->pause.reason;
    if (reason && text_index(pause_reasons, reason) < 0)
        return error_new(E_MISUSE, "\"%s\" is not a reason to pause%s", reason,
                         text_suggest(&scratch, reason, pause_reasons));
    Session *session = session_for(harness, teardown);
    int64_t key = session->key;
    TRY(choose_kind(harness, session, teardown, &kind));
    int actor = test_host_act_as(host, host->memory ? ++host->memory->last_actor : TEST_ACTOR);
    harness->is_running = true;
    Error *failure = run_chain(harness, session, kind);
    harness->is_running = false;
    harness->failed = failure;
    test_host_act_as(host, actor);
    if (teardown && !failure)
        host->sessions.items[key - 1].status = STATUS_ENDED;
    Error *mistake = test_host_take_mistake(host);
    harness->mistaken = mistake;
    return error_first(mistake, failure);
}

Error *plugrun_harness_session(Harness *harness, const plugrun_centre *given) {
    return run_once(harness, given, false);
}

Error *plugrun_harness_teardown(Harness *harness, const plugrun_centre *given) {
    return run_once(harness, given, true);
}
