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
                             given.delay};
    error =
        error_context(error, "the script for %s", value_text(value_at(value_get(call, "argv"), 0)));
    host->script_failure = error_first(host->script_failure, error_copy(error));
    return error;
}

void plugrun_host_script(TestHost *host, const char *const *pattern, plugrun_script *script,
                         void *argument) {
    Script *kept = NEW(&host->arena, Script);
    *kept = (Script){host, script, argument};
    if (host->memory)
        memory_host_script(host->memory, pattern, run_script, kept);
    else
        host->script_failure = error_first(host->script_failure,
                                           error_new(E_MISUSE, "only a memory host takes scripts"));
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
