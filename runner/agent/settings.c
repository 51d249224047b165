#include "runner/agent/settings.h"

#include "base/text.h"
#include "runner/agent/adapter.h"
#include "runner/retry.h"

#define SOME_TIME .optional = true, .min = PLUGRUN_BOUND(1)

const Schema agent_fields[] = {
    {"command", PLUGRUN_ANY, .optional = true},
    {"resume", PLUGRUN_ANY, .optional = true},
    {"terminal", PLUGRUN_BOOLEAN, .optional = true},
    {"probe", PLUGRUN_BOOLEAN, .optional = true},
    {"idleTimeout", PLUGRUN_DURATION, SOME_TIME},
    {"delegate", PLUGRUN_BOOLEAN, .optional = true},
    {"onBlocked", PLUGRUN_ENUM, .optional = true, .choices = PLUGRUN_LIST("fail", "pass", "tell")},
    {"protocol", PLUGRUN_STRING, .optional = true},
    {"model", PLUGRUN_STRING, .optional = true},
    {"effort", PLUGRUN_STRING, .optional = true},
    {"options", PLUGRUN_MAP, .optional = true},
    {"permissions", PLUGRUN_ENUM, .optional = true,
     .choices = PLUGRUN_LIST("deny", "ask", "allow")},
    {"allow", PLUGRUN_ARRAY, .optional = true, .items = &(const Schema){.type = PLUGRUN_STRING}},
    {"retry", PLUGRUN_OBJECT, .optional = true, .fields = retry_fields},
    {"startTimeout", PLUGRUN_DURATION, SOME_TIME},
    {"silenceTimeout", PLUGRUN_DURATION, SOME_TIME},
    {0},
};

static const char *const only_for_commands[] = {"resume", "terminal", NULL};
static const char *const only_for_protocols[] = {
    "protocol", "model", "effort",       "options",        "permissions",
    "allow",    "retry", "startTimeout", "silenceTimeout", NULL};

static void refuse_misplaced(Conformer *conformer, const Value *agent) {
    bool talks = value_get(agent, "protocol");
    EACH_MEMBER (setting, agent)
        if (text_index(talks ? only_for_commands : only_for_protocols, setting->key) >= 0)
            problem_add(conformer, arena_printf(conformer->arena, "agent.%s", setting->key),
                        "only an agent %s a `protocol` has this", talks ? "without" : "with");
}

static void check_adapter(Plan *plan, Conformer *conformer, Loader *loader) {
    plan_load_adapter(plan, conformer->arena, loader);
    if (plan->broken_adapter)
        problem_add(conformer, "agent.protocol", "%s", plan->broken_adapter);
    if (!plan->adapter || plan->command)
        return;
    plan->command = plan->adapter->command;
    if (!plan->command)
        problem_add(conformer, "agent.command", "is missing; %s has no usual one",
                    plan->adapter->plug.name);
}

void agent_settings_check(Plan *plan, Conformer *conformer, Loader *loader, const Value *given,
                          const char *const *literal) {
    Value *agent = value_shallow_copy(conformer->arena, given);
    plan->agent = agent;
    refuse_misplaced(conformer, agent);
    plan->command =
        conform(conformer, &plan_command_schema, value_get(agent, "command"), "agent.command");
    value_set(agent, "resume",
              conform(conformer, &plan_command_schema, value_get(agent, "resume"), "agent.resume"));
    if (!literal) {
        check_adapter(plan, conformer, loader);
        return;
    }
    for (const char *const *name = only_for_protocols; *name; name++)
        value_set(agent, *name, NULL);
    value_set(agent, "resume", NULL);
    plan->command = value_of_strings(conformer->arena, literal);
    plan->command_is_literal = true;
}

Millis agent_duration(const Plan *plan, const char *name) {
    const Value *given = value_get(plan->agent, name);
    return given                                ? value_integer(given)
           : text_equal(name, "startTimeout")   ? 30 * SECOND
           : text_equal(name, "silenceTimeout") ? 30 * MINUTE
                                                : NEVER;
}
