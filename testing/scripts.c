// Scripted commands on a test's memory host.
#include "testing/test_host.h"

enum { MOST_NESTED_SCRIPTS = 8 };

typedef struct {
    TestHost *host;
    plugrun_script *script;
    void *argument;
} Script;

// What a script does is the command's doing: one step, and no call of the plug's.
static Error *run_script(void *context, const Value *call, MemoryAnswer *answer) {
    const Script *script = context;
    TestHost *host = script->host;
    plugrun_answer given = {0};
    int actor = test_host_act_as(host, TEST_ACTOR);
    Error *error = ++host->script_depth > MOST_NESTED_SCRIPTS
                       ? error_new(E_MISUSE, "it runs itself")
                       : script->script(host, call, script->argument, &given);
    host->script_depth--;
    test_host_act_as(host, actor);
    *answer = (MemoryAnswer){{given.out.data, given.out.size},
                             {given.err.data, given.err.size},
                             given.code,
                             given.signal,
                             given.delay,
                             given.port};
    const Value *url = value_get(call, "url");
    error = error_context(error, "the script for %s",
                          value_text(url ? url : value_at(value_get(call, "argv"), 0)));
    host->script_failure = error_first(host->script_failure, error_copy(error));
    return error;
}

// NULL on the real host, where that is the test's mistake.
static Script *keep_script(TestHost *host, plugrun_script *script, void *argument) {
    Script *kept = NEW(&host->arena, Script);
    *kept = (Script){host, script, argument};
    if (!host->memory)
        host->script_failure = error_first(host->script_failure,
                                           error_new(E_MISUSE, "only a memory host takes scripts"));
    return host->memory ? kept : NULL;
}

void plugrun_host_script(TestHost *host, const char *const *pattern, plugrun_script *script,
                         void *argument) {
    Script *kept = keep_script(host, script, argument);
    if (kept)
        memory_host_script(host->memory, pattern, run_script, kept);
}

void plugrun_host_route(TestHost *host, const char *method, const char *url, plugrun_script *script,
                        void *argument) {
    Script *kept = keep_script(host, script, argument);
    if (kept)
        memory_host_route(host->memory, method, url, run_script, kept);
}

const Value *plugrun_host_requests(TestHost *host) {
    return host->memory ? host->memory->requests : NULL;
}

static Error *give_answer(TestHost *host, const Value *call, void *fixed, plugrun_answer *answer) {
    *answer = *(plugrun_answer *)fixed;
    return NULL;
}

void plugrun_host_answer(TestHost *host, const char *const *pattern, plugrun_answer answer) {
    plugrun_answer *kept = NEW(&host->arena, plugrun_answer);
    *kept = answer;
    kept->out.data = arena_copy(&host->arena, answer.out.data, answer.out.size);
    kept->err.data = arena_copy(&host->arena, answer.err.data, answer.err.size);
    plugrun_host_script(host, pattern, give_answer, kept);
}

const Value *plugrun_host_calls(TestHost *host) {
    return host->memory ? host->memory->calls : NULL;
}

const Value *plugrun_host_running(TestHost *host) {
    return host->memory ? memory_host_running(host->memory, &host->arena) : NULL;
}
