#include "runner/plan.h"

#include "base/text.h"

const Value *plan_freeze(const Plan *plan, Arena *arena) {
    Value *frozen = value_object(arena), *plugs = value_array(arena);
    EACH (link, &plan->links) {
        Value *plug = value_object(arena);
        value_add_string(plug, "id", link->id);
        value_add_string(plug, "use", link->use);
        value_add(plug, "with", link->with);
        value_add(plug, "timeout",
                  link->timeout ? value_number(arena, (double)link->timeout) : NULL);
        value_add(plug, "optional", link->optional ? value_boolean(true) : NULL);
        value_add(plug, "retry", link->retry);
        value_push(plugs, plug);
    }
    value_add(frozen, "plugs", plugs);
    Value *agent = value_shallow_copy(arena, plan->agent);
    value_set(agent, "literalCommand", NULL);
    value_set(agent, "command", NULL);
    value_add(agent, plan->command_is_literal ? "literalCommand" : "command", plan->command);
    value_add(frozen, "agent", agent);
    value_add(frozen, "children", plan->chains);
    value_add(frozen, "nomad", plan->nomad);
    value_add(frozen, "fresh", plan->fresh ? value_boolean(true) : NULL);
    value_add_number(frozen, "grace", (double)plan->grace);
    value_add(frozen, "deadline",
              plan->deadline ? value_number(arena, (double)plan->deadline) : NULL);
    return frozen;
}

const Value *plan_seal(const Value *frozen, Arena *arena, const Secrets *secrets) {
    Value *sealed = value_shallow_copy(arena, frozen);
    Value *agent = value_shallow_copy(arena, value_get(frozen, "agent"));
    value_set(agent, "literalCommand",
              secrets_seal(secrets, arena, value_get(agent, "literalCommand")));
    value_set(sealed, "agent", agent);
    return sealed;
}

const Value *plan_freeze_child(const Plan *plan, Arena *arena, const char *chain) {
    Value *frozen = value_shallow_copy(arena, plan_freeze(plan, arena));
    EACH_MEMBER (part, chain ? value_get(plan->chains, chain) : NULL)
        value_set(frozen, part->key, part->value);
    value_set(frozen, "fresh", value_boolean(true)); // an earlier parent's child had the same id
    return frozen;
}

const Value *plan_draft_to_value(const Draft *draft, Arena *arena) {
    Value *value = value_object(arena), *overrides = value_array(arena);
    EACH (override, &draft->overrides) {
        Value *item = value_object(arena);
        value_add_string(item, "source", override->source);
        value_add_string(item, "plug", override->plug);
        value_add_string(item, "input", override->input);
        value_add_string(item, "text", override->text);
        value_add(item, "value", override->value);
        value_push(overrides, item);
    }
    value_add_string(value, "project", draft->project);
    value_add(value, "config", draft->config);
    value_add(value, "overrides", overrides);
    value_add_string(value, "on", draft->on);
    return value;
}

Draft plan_draft_of_value(const Value *value, Arena *arena) {
    Draft draft = {value_get_text(value, "project"), value_get(value, "config"),
                   .on = value_get_text(value, "on")};
    EACH_MEMBER (item, value_get(value, "overrides"))
        PUSH(arena, &draft.overrides,
             (Override){value_get_text(item->value, "source"), value_get_text(item->value, "plug"),
                        value_get_text(item->value, "input"), value_get_text(item->value, "text"),
                        value_get(item->value, "value")});
    return draft;
}

void plan_load_adapter(Plan *plan, Arena *arena, Loader *loader) {
    const char *protocol = value_get_text(plan->agent, "protocol");
    Error *error = protocol ? loader->load_adapter(loader, protocol, plan->project, &plan->bundle,
                                                   &plan->adapter)
                            : NULL;
    plan->broken_adapter = error ? arena_string(arena, error->message) : NULL;
    error_free(error);
}

Link plan_load_link(Plan *plan, Arena *arena, Loader *loader, const Value *settings) {
    Link link = {
        .id = value_get_text(settings, "id"),
        .use = value_get_text(settings, "use"),
        .with = value_get(settings, "with"),
        .timeout = value_integer(value_get(settings, "timeout")),
        .optional = value_true(value_get(settings, "optional")),
        .retry = value_get(settings, "retry"),
    };
    if (!link.use)
        return link;
    Error *error = loader->load(loader, link.use, plan->project, &plan->bundle, &link.plug);
    if (!error)
        error = error_context(plug_check(link.plug), "%s", link.use);
    if (error) {
        link.plug = NULL;
        link.broken = arena_string(arena, error->message);
    }
    error_free(error);
    return link;
}

void plan_thaw(Plan *plan, Arena *arena, Loader *loader, const Value *frozen) {
    EACH_MEMBER (plug, value_get(frozen, "plugs"))
        PUSH(arena, &plan->links, plan_load_link(plan, arena, loader, plug->value));
    plan->agent = value_get(frozen, "agent");
    plan->command_is_literal = value_get(plan->agent, "literalCommand");
    plan->command = value_get(plan->agent, plan->command_is_literal ? "literalCommand" : "command");
    plan->chains = value_get(frozen, "children");
    plan->nomad = value_get(frozen, "nomad");
    plan_load_adapter(plan, arena, loader);
    plan->fresh = value_true(value_get(frozen, "fresh"));
    plan->grace = value_integer(value_get(frozen, "grace"));
    plan->deadline = value_integer(value_get(frozen, "deadline"));
}

static Error *check_loaded(const Plan *plan) {
    EACH (link, &plan->links)
        if (link->broken)
            return error_new(E_BAD_PLUG, "plug %s: %s", link->id, link->broken);
    return plan->broken_adapter ? error_new(E_BAD_PLUG, "agent: %s", plan->broken_adapter) : NULL;
}

Error *plan_load_chains(Plan *plan, Arena *arena, Loader *loader) {
    TRY(check_loaded(plan));
    EACH_MEMBER (chain, plan->chains) {
        Plan child = {.project = plan->project, .bundle = plan->bundle};
        plan_thaw(&child, arena, loader, chain->value);
        plan->bundle = child.bundle;
        TRY(error_context(check_loaded(&child), "children.%s", chain->key));
    }
    return NULL;
}

const Link *plan_find(const Plan *plan, const char *id) {
    EACH (link, &plan->links)
        if (text_equal(link->id, id))
            return link;
    return NULL;
}

Strings plan_ids(const Plan *plan, Arena *arena, size_t count) {
    Strings ids = {0};
    for (size_t i = 0; i < count; i++)
        if (plan->links.items[i].id)
            PUSH(arena, &ids, plan->links.items[i].id);
    return ids;
}

Error *plug_check(const plugrun_plug *plug) {
    if (!plug->abi)
        return error_new(E_BAD_PLUG, "its `abi` must be set to PLUGRUN_ABI");
    if (plug->abi != PLUGRUN_ABI)
        return error_new(E_BAD_PLUG,
                         "it was built for ABI %d, and this plugrun has ABI %d; build it again",
                         plug->abi, PLUGRUN_ABI);
    if (!plug->name || !*plug->name)
        return error_new(E_BAD_PLUG, "a plug needs a name");
    Schema inputs = schema_of_fields(plug->inputs), outputs = schema_of_fields(plug->outputs);
    TRY(error_context(schema_check(&inputs), "inputs"));
    return error_context(schema_check(&outputs), "outputs");
}
