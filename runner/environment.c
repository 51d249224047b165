#include "runner/environment.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

// plugrun may itself run inside a session, whose outputs must not pass for this one's.
static bool is_of_outer_session(const char *name) {
    return text_starts(name, "PLUGRUN_") &&
           text_index(PLUGRUN_LIST("PLUGRUN_HOME", "PLUGRUN_STORE"), name) < 0;
}

Value *environment_inherited(Run *run, Arena *arena) {
    Value *environment = value_object(arena);
    bool nested = host_getenv(run->host, "PLUGRUN_SESSION");
    for (const char *const *entry = run->host->ops->environment(run->host); entry && *entry;
         entry++) {
        const char *equals = strchr(*entry, '=');
        const char *name = equals ? arena_copy(arena, *entry, (size_t)(equals - *entry)) : NULL;
        const char *url = text_equal(name, "PLUGRUN_STORE") ? run->runner->store->url : NULL;
        if (name && text_index(run->hidden.items, name) < 0 &&
            !text_equal(name, "PLUGRUN_NOMAD_NODE") && !(nested && is_of_outer_session(name)))
            value_add_string(environment, name, url ? url : equals + 1);
    }
    return environment;
}

static void set(Value *environment, const char *name, const char *text) {
    value_set(environment, name, text ? value_string(environment->arena, text) : NULL);
}

Value *environment_of_agent(Run *run, Arena *arena, const Agent *agent) {
    Value *environment = environment_inherited(run, arena);
    const Value *outputs = run_outputs(run, arena);
    EACH_MEMBER (plug, outputs)
        EACH_MEMBER (output, plug->value)
            set(environment, reference_variable(arena, (Reference){plug->key, output->key}),
                json_plain(arena, output->value));
    set(environment, "PLUGRUN_SESSION", run->journal.session.id);
    set(environment, "PLUGRUN_RUN_KIND", run_kind_name(run));
    set(environment, "PLUGRUN_RUN_NUMBER",
        arena_printf(arena, "%" PRId64, run->journal.session.run));
    EACH_MEMBER (change, agent->env)
        set(environment, change->key, value_text(change->value));
    return environment;
}

const char *const *environment_entries(Arena *arena, Value *environment, const char *cwd) {
    Strings entries = {0};
    set(environment, "PWD", cwd);
    EACH_MEMBER (variable, environment)
        PUSH(arena, &entries, arena_printf(arena, "%s=%s", variable->key, variable->value->string));
    return entries.items;
}

const char *const *wrapped_command(Arena *arena, const Agent *agent, const char *const *argv) {
    Strings words = value_strings(arena, agent->wrappers);
    for (; *argv; argv++)
        PUSH(arena, &words, *argv);
    return words.items;
}
