#include "testing/trial.h"

#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/jobs.h"

enum { MOST_CALLS = 50000 };

static const char *const reading_calls[] = {"fs.stat",     "fs.exists", "fs.readFile", "fs.readdir",
                                            "fs.readlink", "state.get", "step",        "undo",
                                            "sleep",       "signal",    NULL};

static void add_to_trace(Trial *trial, const char *place, const char *what) {
    PUSH(&trial->arena, &trial->trace,
         arena_printf(&trial->arena, "%-9s %s%s%s", run_kind_names[trial->harness->run.kind],
                      place ? place : "", place ? "  " : "", what));
}

static void strike(Trial *trial, const char *story) {
    trial->story = arena_printf(&trial->arena, "%s%s%s", story, trial->place ? ", at " : "",
                                trial->place ? trial->place : "");
    trial->struck_run = trial->harness->run.kind;
    trial->struck_line = trial->trace.count;
    trial->just_struck = true;
    trial->counting = false;
}

// A call may take several steps, of which the first often only put things on record.
static void on_step(void *context, StepPhase phase) {
    Trial *trial = context;
    MemoryHost *memory = trial->host->memory;
    if (!trial->counting || memory->actor == TEST_ACTOR)
        return;
    trial->call_acted |= phase == STEP_DONE || (phase == STEP_RECORDED && trial->call &&
                                                text_starts(trial->call, "state."));
    if (++trial->steps != trial->at || trial->mishap != MISHAP_KILL)
        return;
    const char *when = trial->call_acted ? "just after" : "just before";
    strike(trial, trial->call ? arena_printf(&trial->arena, "a kill %s %s", when, trial->call)
                              : "a kill before the plug's first call");
    add_to_trace(trial, NULL, "-- killed --");
    memory_host_kill(memory);
}

static Error *count_call(Trial *trial) {
    if (trial->trace.count > MOST_CALLS)
        return error_new(E_LIMIT, "it has made %d calls, and seems to go on for ever", MOST_CALLS);
    if (!trial->counting || ++trial->calls != trial->at || trial->mishap != MISHAP_FAILED_CALL)
        return NULL;
    strike(trial, arena_printf(&trial->arena, "a failure of %s", trial->call));
    add_to_trace(trial, NULL, "-- that call fails --");
    return error_new("EIO", "%s: the crash test made this fail", trial->call);
}

static Error *on_call(void *context, const Ctx *ctx, const char *call, const char *subject) {
    Trial *trial = context;
    Arena *arena = &trial->arena;
    trial->mkdir_path = text_equal(call, "fs.mkdir") ? arena_string(arena, subject) : NULL;
    if (ctx == &trial->host->ctx)
        return NULL;
    trial->call = arena_printf(arena, "%s%s%s", call, *subject ? " " : "", subject);
    trial->call_acted = text_index(reading_calls, call) >= 0;
    trial->place = ctx->file ? arena_printf(arena, "%s:%d", ctx->file, ctx->line) : NULL;
    if (!trial->first_command &&
        (text_equal(call, "process.run") || text_equal(call, "process.spawn") ||
         text_equal(call, "http.request")))
        trial->first_command = arena_string(arena, subject);
    trial->reserves |= text_equal(call, "reserve");
    add_to_trace(trial, trial->place, trial->call);
    if (text_starts(call, "fs."))
        trial_note_file(trial, subject);
    return count_call(trial);
}

static void on_folder_made(void *context, const char *path) {
    Trial *trial = context;
    if (trial->mkdir_path && !text_equal(path, trial->mkdir_path) &&
        path_within(trial->mkdir_path, path))
        PUSH(&trial->arena, &trial->parents,
             files_locate(&trial->host->memory->host, &trial->arena, path));
}

// The agent is at work, which is when most crashes come.
static Error *at_centre(Harness *harness, void *context) {
    Trial *trial = context;
    trial_check_centre(trial);
    trial->call = "next()";
    trial->place = NULL;
    trial->call_acted = true;
    add_to_trace(trial, NULL, "next(), and the agent works");
    test_host_act_as(trial->host, trial->host->memory->last_actor);
    on_step(trial, STEP_DONE);
    return count_call(trial);
}

// Returns whether the mishap came in this run. If not, a failure is the plug's own, and a finding.
static bool run(Trial *trial, RunKind kind, FindingKind finding, const char *failing) {
    Harness *harness = trial->harness;
    trial->call = trial->place = NULL;
    trial->just_struck = false;
    trial->host->memory->micros += HOUR * 1000;
    if (kind == RUN_TEARDOWN)
        trial_take_work_away(trial);
    if (trial->options->restart)
        trial->mistake = error_first(
            trial->mistake, trial->options->restart(trial->host, trial->options->argument));
    Error *error = kind == RUN_TEARDOWN
                       ? plugrun_harness_teardown(harness, NULL)
                       : plugrun_harness_session(
                             harness, &(plugrun_centre){.inside = at_centre, .argument = trial});
    harness->options.recovered = trial->just_struck && trial->mishap == MISHAP_KILL;
    if (harness->mistaken)
        trial->mistake = error_first(trial->mistake, error_copy(error));
    else if (error && !trial->just_struck)
        trial_find(trial, finding, "%s: %s", failing, error->message);
    trial->owed = error;
    error_free(error);
    return trial->just_struck;
}

static void finish_jobs(Trial *trial) {
    const Runner *runner = &trial->host->runner;
    Strings jobs = jobs_list(runner, &trial->arena);
    host_sleep(runner->host, DAY);
    if (value_count(plugrun_host_running(trial->host))) // it would be waited for without end
        return;
    EACH (job, &jobs) {
        Error *error = job_finish(runner, *job);
        if (error)
            trial_find(trial, FINDING_RUN_FAILS, "a background job fails: %s",
                       job_label(runner, &trial->arena, *job));
        error_free(error);
    }
}

static void live(Trial *trial) {
    bool struck = run(trial, RUN_START, FINDING_RUN_FAILS, "the start fails");
    if (!struck && !trial->owed && trial->harness->run.pause.may_resume)
        struck = run(trial, RUN_RESUME, FINDING_RUN_FAILS, "the resume fails");
    if (!struck && !trial->owed)
        struck = run(trial, RUN_TEARDOWN, FINDING_RUN_FAILS, "the teardown fails");
    trial->counting = false;
    bool in_session = struck && trial->struck_run != RUN_TEARDOWN;
    if (in_session && trial->resumes && trial->harness->run.pause.may_resume)
        run(trial, RUN_RESUME, FINDING_RUN_FAILS, "the resume fails");
    if (in_session || (struck && trial->owed))
        run(trial, RUN_TEARDOWN, in_session ? FINDING_RUN_FAILS : FINDING_NOT_REPEATABLE,
            in_session ? "the teardown fails" : "the teardown cannot be repeated");
    if (trial->owed || trial->mistake)
        return;
    finish_jobs(trial);
    trial_check_end(trial);
    trial->harness->teardown_mode = TEARDOWN_AGAIN;
    run(trial, RUN_TEARDOWN, FINDING_NOT_REPEATABLE, "the teardown cannot be repeated");
    finish_jobs(trial);
    trial_check_end(trial);
}

void trial_run(Trial *trial) {
    const plugrun_crash_options *options = trial->options;
    plugrun_harness_options harness = options->harness;
    harness.run_kind = NULL;
    harness.run_number = 0;
    TestHost *host = trial->host = harness.host = plugrun_memory_host(&options->memory);
    host->runner.never_parks = true;
    trial->mistake = options->prepare
                         ? error_context(options->prepare(host, options->argument), "prepare")
                         : NULL;
    if (!trial->mistake)
        trial->mistake = plugrun_harness_new(trial->chain, &harness, &trial->harness);
    if (!trial->mistake) {
        if (trial->stranger)
            trial_add_neighbours(trial);
        trial->before = memory_host_paths(host->memory, &trial->arena);
        trial->harness->teardown_mode = TEARDOWN_OWED;
        trial->counting = true;
        host->watcher = on_call;
        host->memory->on_step = on_step;
        host->memory->on_folder_made = on_folder_made;
        host->watcher_context = host->memory->context = trial;
        live(trial);
    }
    host->watcher = NULL; // the test may keep the host
    host->memory->on_step = NULL;
    host->memory->on_folder_made = NULL;
    plugrun_harness_free(trial->harness);
    plugrun_host_free(host);
}

void trial_free(Trial *trial) {
    error_free(trial->mistake);
    arena_free(&trial->arena);
}
