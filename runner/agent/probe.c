#include "runner/agent/probe.h"

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/agent/request.h"
#include "runner/agent/wire.h"
#include "runner/hook.h"

#include <string.h>
#include <sys/param.h>

// There is no session yet, so a probe's store forgets all that it is told.

static Error *forget_changes(Store *store, Session *session, Changes *changes) {
    return NULL;
}

static Error *sync_nothing(Store *store) {
    return NULL;
}

static Error *no_record(Store *store, Arena *arena, int64_t key, const char *kind, const char *name,
                        const Value **value) {
    *value = NULL;
    return NULL;
}

static Error *no_records(Store *store, Arena *arena, int64_t key, const char *kind,
                         const Value **all) {
    return no_record(store, arena, key, kind, NULL, all);
}

static Error *ask_plug(Run *run, size_t position, const Agent *agent,
                       plugrun_readiness *readiness) {
    const Link *link = &run->plan->links.items[position];
    plugrun_readiness vouched = PLUGRUN_UNSURE;
    Ctx ctx;
    hook_begin(&ctx, run, NULL, link, &run->entries[position], agent);
    ctx.inputs = link->with;
    Error *error = hook_end(&ctx, link->plug->on_probe(&ctx, &vouched));
    error = error_context(error, "%s", ctx.title);
    hook_free(&ctx);
    *readiness = MAX(*readiness, vouched);
    return error;
}

static Error *ask_adapter(Run *run, const Agent *agent) {
    SCOPED_ARENA(scratch);
    Wire wire = {0};
    const Value *unused = NULL;
    Value *arguments = value_array(&scratch);
    value_push(arguments, request_describe(run, &scratch, agent, NULL, NULL));
    wire_open(&wire, run, agent);
    Error *error = wire_call(&wire, "probe", arguments, &unused);
    return error_first(error, wire_close(&wire, true));
}

// Anything but a definite answer may well come out otherwise next time.
static Error *with_its_kind(Error *error) {
    bool is_definite =
        error && (error_kind(error) == KIND_CAPABILITY || error_is(error, E_AGENT_PROTOCOL));
    return is_definite || error_is(error, E_INTERRUPTED) ? error
                                                         : error_of_kind(error, "infrastructure");
}

static Error *probe_in(Run *run, const Agent *agent) {
    const Plan *plan = run->plan;
    const char *program = value_text(value_at(plan->command, 0));
    plugrun_readiness readiness = PLUGRUN_UNSURE;
    for (size_t i = 0; i < plan->links.count; i++)
        if (plan->links.items[i].plug->on_probe)
            TRY(ask_plug(run, i, agent, &readiness));
    // What refers to outputs, or to the folder that plugs will make, cannot be known yet.
    if (readiness == PLUGRUN_READY || strstr(program, "{{") ||
        (strchr(program, '/') && *program != '/' && plan->links.count))
        return NULL;
    if (!files_find_program(run->host, plan->project, program))
        return error_advise(error_new(E_AGENT_NOT_FOUND, "%s: no such program", program), "%s",
                            strchr(program, ' ')
                                ? "for a line of shell, use sh -c"
                                : "install it, or set `probe = false` if a plug provides it");
    if (!plan->adapter || readiness == PLUGRUN_LOGGED_IN ||
        strstr(json_print(&run->arena, plan->command), "{{"))
        return NULL;
    return with_its_kind(ask_adapter(run, agent));
}

static Error *probe(const Runner *given, const Plan *plan) {
    static const StoreOps forgetful = {
        .write = forget_changes, .sync = sync_nothing, .record = no_record, .records = no_records};
    Session nobody = {.token = "probe", .id = "probe", .project = plan->project};
    Runner runner = *given;
    Run run;
    if (!plan->command || plan->command_is_literal ||
        value_equal(value_get(plan->agent, "probe"), value_boolean(false)))
        return NULL;
    runner.store = &(Store){&forgetful, .url = ""}; // and its commands are told of no other
    Error *error = run_open(&run, &runner, &nobody, plan, RUN_START);
    run.is_probe = true;
    if (!error)
        error = probe_in(
            &run, &(Agent){plan->project, .command = plan->command, .command_is_literal = true});
    error = run_mask_error(&run, error);
    run_close(&run);
    return error;
}

static bool is_like(const Plan *a, const Plan *b) {
    return a->links.items == b->links.items && value_equal(a->command, b->command) &&
           value_equal(a->agent, b->agent) && !b->command_is_literal;
}

Error *probe_agents(const Runner *runner, const Plan *plan) {
    if (plan->nomad) // this machine says nothing about that one
        return NULL;
    TRY(error_context(probe(runner, plan), "agent"));
    for (size_t i = 0; i < plan->checked_chains.count; i++)
        if (!is_like(plan->checked_chains.items[i], plan))
            TRY(error_context(probe(runner, plan->checked_chains.items[i]), "children.%s.agent",
                              value_members(plan->chains)[i].key));
    return NULL;
}
