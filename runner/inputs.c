#include "runner/inputs.h"

#include "base/text.h"
#include "runner/hook.h"
#include "runner/secret_inputs.h"
#include "runner/surroundings.h"

#include <sys/param.h>

typedef struct {
    Run *run;
    bool from_record; // use the outputs on record, not those of this run
    bool used_outputs, used_secret;
} Resolving;

static Error *resolve(void *context, Reference reference, const Value **value) {
    Resolving *resolving = context;
    Run *run = resolving->run;
    if (text_equal(reference.plug, "session")) {
        *value = value_string(&run->arena, run->journal.session.id);
        return NULL;
    }
    const Link *source = plan_find(run->plan, reference.plug);
    const Entry *entry = source ? &run->entries[source - run->plan->links.items] : NULL;
    const Value *outputs = !entry                   ? NULL
                           : resolving->from_record ? entry->outputs
                                                    : entry->fresh_outputs;
    if (!(*value = value_get(outputs, reference.output)))
        return error_new(
            E_BAD_INPUT, "{{ %s.%s }}: %s %s%s", reference.plug, reference.output, reference.plug,
            outputs ? "has set no such output" : "did not run",
            text_suggest(&run->arena, reference.output, value_keys(&run->arena, outputs).items));
    resolving->used_outputs = true;
    resolving->used_secret |= secrets_within(&run->secrets, *value);
    return NULL;
}

static Error *work_out(Resolving *resolving, const Schema *schema, const char *cwd,
                       const char *path, const Value **value) {
    Run *run = resolving->run;
    Problems problems = {0};
    Conformer conformer = {
        .arena = &run->arena,
        .problems = &problems,
        .resolve = resolve,
        .context = resolving,
        .project = run->plan->project,
        .cwd = cwd,
        .home = host_getenv(run->host, "HOME"),
    };
    *value = conform(&conformer, schema, *value, path);
    resolving->used_outputs |= conformer.used_cwd;
    resolving->used_secret |=
        conformer.used_cwd && secrets_within(&run->secrets, value_string(&run->arena, cwd));
    return problems_error(&problems);
}

Error *inputs_fill_command(Run *run, Agent *agent) {
    bool whole;
    agent->command = secrets_unseal(&run->secrets, &run->arena, agent->command, &whole);
    if (!whole)
        return error_new(
            E_SECRET_UNAVAILABLE,
            "the agent's command held a secret that has changed; give the command again, after --");
    if (agent->command_is_literal)
        return NULL;
    TRY(work_out(&(Resolving){.run = run}, &plan_command_schema, agent->cwd, "agent.command",
                 &agent->command));
    agent->command_is_literal = true;
    return NULL;
}

Error *inputs_enter_session(Ctx *ctx) {
    Run *run = ctx->run;
    Resolving resolving = {.run = run};
    Schema schema = schema_of_fields(ctx->link->plug->inputs);
    const Value *inputs = ctx->link->with;
    TRY(work_out(&resolving, &schema, ctx->agent.cwd, "with", &inputs));
    TRY(secret_inputs_fetch(ctx, inputs, &ctx->inputs));

    // An input that the config spells out is not sealed, even if a secret happens to be part of
    // it: that secret may have changed by teardown.
    entry_set(ctx->entry, &run->arena, &ctx->entry->inputs,
              resolving.used_secret ? secrets_seal(&run->secrets, &ctx->arena, inputs) : inputs);
    surroundings_record(ctx);
    ctx->entry->fresh_outputs = value_object(&run->arena);
    ctx_event(ctx, "plug.entered");
    if (resolving.used_outputs)
        hook_settle(ctx);
    // A plug that is on record as it is may go ahead: its event comes with the next commit.
    return error_first(
        error_copy(ctx->abort),
        ctx->entry->changed || (ctx->outer && ctx->outer->entry->changed) ? run_commit(run) : NULL);
}

// Today's code may know inputs that the frozen code did not.
static const Value *with_new_defaults(Ctx *ctx, const Value *inputs) {
    Value *complete = value_shallow_copy(&ctx->arena, inputs);
    for (const Schema *field = ctx->link->plug->inputs; field && field->name; field++) {
        const Value *value = NULL;
        if (field->default_json && !value_get(inputs, field->name) &&
            !error_dropped(
                work_out(&(Resolving){.run = ctx->run}, field, ctx->agent.cwd, "", &value)))
            value_add(complete, field->name, value);
    }
    return complete;
}

static const Value *restore_inputs(Ctx *ctx) {
    bool whole;
    const Value *last = secrets_unseal(&ctx->run->secrets, &ctx->arena, ctx->entry->inputs, &whole);
    if (whole)
        return last;
    // An outer teardown may have put the secret out again.
    Schema schema = schema_of_fields(ctx->link->plug->inputs);
    const Value *again = ctx->link->with;
    if (!error_dropped(work_out(&(Resolving){.run = ctx->run, .from_record = true}, &schema,
                                ctx->agent.cwd, "with", &again)))
        last = secrets_unseal(&ctx->run->secrets, &ctx->arena, again, &whole);
    if (!whole && ctx->link->plug->on_teardown)
        plugrun_log(ctx, PLUGRUN_WARN,
                    "a secret in its inputs cannot be fetched again, and reads "
                    "as " SECRET_MASK);
    return last;
}

static Error *check_paths_unchanged(Ctx *ctx) {
    const Value *sealed[] = {ctx->entry->inputs, ctx->entry->cwd, ctx->entry->env,
                             ctx->entry->outputs};
    for (size_t i = 0; i < COUNT(sealed) && ctx->link->plug->on_teardown; i++) {
        const char *name = secrets_changed_in(&ctx->run->secrets, sealed[i]);
        if (name)
            return error_new(E_SECRET_UNAVAILABLE,
                             "the secret %s has changed, and its old value is part of a path that "
                             "this plug used; give the old value for this teardown",
                             name);
    }
    return NULL;
}

Error *inputs_enter_teardown(Ctx *ctx) {
    if (ctx->entry->untold)
        return inputs_enter_session(ctx);
    surroundings_restore(ctx);
    TRY(secret_inputs_fetch(ctx, with_new_defaults(ctx, restore_inputs(ctx)), &ctx->inputs));
    TRY(check_paths_unchanged(ctx));
    ctx_event(ctx, "plug.entered");
    return NULL;
}

void inputs_assume_entered(Run *run, int64_t micros) {
    const Value *cwd = value_string(&run->arena, run->plan->project);
    for (size_t i = 0; i < run->plan->links.count; i++) {
        const Link *link = &run->plan->links.items[i];
        Entry *entry = &run->entries[i];
        Schema schema = schema_of_fields(link->plug ? link->plug->inputs : NULL);
        const Value *inputs = link->with;
        if (!entry->entered &&
            !error_dropped(work_out(&(Resolving){.run = run, .from_record = true}, &schema,
                                    value_text(cwd), "", &inputs)))
            *entry = (Entry){
                .entered = true, .tracked = true, .inputs = inputs, .cwd = cwd, .since = micros};
        if (entry->entered && !entry->settled) {
            entry->since = MIN(entry->since, micros - FILE_CLOCK_LAG);
            entry->unseen = entry->changed = true;
        }
        cwd = !entry->settled ? NULL : entry->inner_cwd ? entry->inner_cwd : entry->cwd;
    }
}
