// The crash test: a calm trial to count the steps and calls, then one for each way to spoil them.
#include "testing/trial.h"

#include <sys/param.h>

enum { TRACE_LINES = 14, MOST_POINTS = 5000 };

typedef struct {
    Arena arena;
    size_t trials;
    struct {
        const char *first; // in full
        size_t count;
    } findings[FINDING_COUNT];
    const char *command; // the first that any trial ran
    Error *mistake;
} Report;

// The lines around the mishap matter most, and then the last ones.
static void add_trace(Buffer *text, const Trial *trial) {
    size_t count = trial->trace.count, mishap = trial->story ? trial->struck_line : 0;
    for (size_t i = 0, shown = 0; i < count; i++) {
        bool near_mishap = i + TRACE_LINES / 2 > mishap && i <= mishap + 2;
        if (count > TRACE_LINES && !near_mishap && i + TRACE_LINES / 3 < count)
            continue;
        buffer_printf(text, "%s\n     %s", i > shown ? "\n     ..." : "", trial->trace.items[i]);
        shown = i + 1;
    }
}

static const char *tell(Arena *arena, const Trial *trial, const char *finding) {
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s\n   ", finding);
    if (!trial->story)
        buffer_add_text(&text, "with no crash at all:");
    else if (trial->struck_run == RUN_TEARDOWN)
        buffer_printf(&text, "after %s, in the teardown:", trial->story);
    else
        buffer_printf(&text, "after %s, and then %s:", trial->story,
                      trial->resumes ? "a resume" : "a teardown");
    add_trace(&text, trial);
    return buffer_keep(&text, arena);
}

static void conduct(Report *report, Trial *trial) {
    trial_run(trial);
    report->trials++;
    if (!report->command)
        report->command = arena_string(&report->arena, trial->first_command);
    report->mistake = error_first(report->mistake, error_copy(trial->mistake));
    for (FindingKind kind = 0; kind < FINDING_COUNT; kind++)
        if (trial->findings[kind] && !report->findings[kind].count++)
            report->findings[kind].first = tell(&report->arena, trial, trial->findings[kind]);
}

static void spoil_each(Report *report, const Trial *calm, MishapKind mishap, size_t points) {
    for (size_t at = 1; at <= points && !report->mistake; at++) {
        for (bool resumes = false, more = true; more; resumes = true) {
            Trial trial = {calm->chain, calm->options, calm, mishap, at, resumes};
            conduct(report, &trial);
            more = !resumes && trial.story && trial.struck_run != RUN_TEARDOWN;
            trial_free(&trial);
        }
    }
}

static Error *verdict(const Report *report, const char *name) {
    SCOPED_BUFFER(text);
    int number = 0;
    for (FindingKind kind = 0; kind < FINDING_COUNT; kind++) {
        size_t count = report->findings[kind].count;
        if (count)
            buffer_printf(&text, "\n\n%d. %s", ++number, report->findings[kind].first);
        if (count > 1)
            buffer_printf(&text, "\n   The same goes for %zu more of the %zu trials.", count - 1,
                          report->trials);
    }
    if (!number)
        return NULL;
    return error_new(E_CRASH_TEST, "%s has %d problem%s:%s", name, number, number > 1 ? "s" : "",
                     text.data);
}

// Crashes would only bury what is wrong without any.
static Error *check_calm(const Report *report, const Trial *calm) {
    const plugrun_crash_options *options = calm->options;
    TRY(error_copy(report->mistake));
    TRY(verdict(report, calm->chain->plug->name));
    if (calm->steps + calm->calls > MOST_POINTS)
        return error_new(
            E_LIMIT,
            "the lifecycle has %zu crash points, and the most is %d; give it smaller inputs",
            calm->steps + calm->calls, MOST_POINTS);
    if (options->ready && !calm->centres)
        return error_new(E_CRASH_TEST,
                         "`ready` is never checked, since the chain stops before the agent");
    return NULL;
}

static Error *check_not_empty(const Report *report, const Trial *calm) {
    const plugrun_crash_options *options = calm->options;
    if (!report->command || options->invariant || (options->waiver && *options->waiver))
        return NULL;
    return error_new(
        E_CRASH_TEST,
        "%s acts through commands or HTTP, such as `%s`, whose leaks the crash test cannot see; "
        "give "
        "an `invariant` that checks your fake of them, or a `waiver` that says why none is needed",
        calm->chain->plug->name, report->command);
}

static void try_among_others(Report *report, const Trial *calm) {
    plugrun_crash_options other = *calm->options;
    other.harness.session_id = "somebody-else";
    other.memory.seed++;
    other.ready = other.invariant = NULL;
    Trial stranger = {calm->chain, &other},
          trial = {calm->chain, calm->options, calm, .stranger = &stranger};
    trial_run(&stranger);
    conduct(report, &trial);
    trial_free(&trial);
    trial_free(&stranger);
}

Error *plugrun_crash_test(const plugrun_link *chain, const plugrun_crash_options *options,
                          size_t *trials) {
    Report report = {0};
    Trial calm = {chain, options ? options : &(plugrun_crash_options){.argument = NULL}};
    conduct(&report, &calm);
    Error *error = check_calm(&report, &calm);
    if (!error) {
        try_among_others(&report, &calm);
        spoil_each(&report, &calm, MISHAP_KILL, calm.steps);
        spoil_each(&report, &calm, MISHAP_FAILED_CALL, calm.calls);
        error = report.mistake ? error_copy(report.mistake) : verdict(&report, chain->plug->name);
        error = error_first(error, check_not_empty(&report, &calm));
    }
    if (trials)
        *trials = report.trials;
    trial_free(&calm);
    error_free(report.mistake);
    arena_free(&report.arena);
    return error;
}
