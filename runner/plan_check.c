// Checking a whole config before anything is made, and reporting every mistake in it.
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "runner/agent/settings.h"
#include "runner/cluster/nomad_job.h"
#include "runner/plan.h"
#include "runner/retry.h"

#include <string.h>

const Schema plan_command_schema = {
    .type = PLUGRUN_ARRAY,
    .optional = true,
    .min = PLUGRUN_BOUND(1),
    .items = &(const Schema){.type = PLUGRUN_STRING},
};

const char *const plan_places[] = {"local", "nomad", NULL};

static const Schema link_fields[] = {
    {"use", PLUGRUN_STRING, .min = PLUGRUN_BOUND(1)},
    {"id", PLUGRUN_STRING, .optional = true},
    {"with", PLUGRUN_ANY, .optional = true},
    {"timeout", PLUGRUN_DURATION, .optional = true, .min = PLUGRUN_BOUND(1)},
    {"optional", PLUGRUN_BOOLEAN, .optional = true},
    {"retry", PLUGRUN_OBJECT, .optional = true, .fields = retry_fields},
    {0},
};

static const Schema link_schema = {.type = PLUGRUN_OBJECT, .fields = link_fields};

#define CHAIN_FIELDS                                                             \
    {"plugs", PLUGRUN_ARRAY, .optional = true, .max = PLUGRUN_BOUND(MOST_PLUGS), \
     .items = &link_schema},                                                     \
    {                                                                            \
        "agent", PLUGRUN_OBJECT, .optional = true, .fields = agent_fields        \
    }

static const Schema chain_fields[] = {
    CHAIN_FIELDS,
    {"description", PLUGRUN_STRING, .optional = true},
    {0},
};

static const Schema serve_fields[] = {
    {"runs", PLUGRUN_INTEGER, .optional = true, .min = PLUGRUN_BOUND(1)},
    {"warm", PLUGRUN_INTEGER, .optional = true, .min = PLUGRUN_BOUND(1), .max = PLUGRUN_BOUND(100)},
    {"idle", PLUGRUN_DURATION, .optional = true, .min = PLUGRUN_BOUND(1)},
    {"forget", PLUGRUN_DURATION, .optional = true, .min = PLUGRUN_BOUND(1)},
    {"lease", PLUGRUN_DURATION, .optional = true, .min = PLUGRUN_BOUND(1)},
    {0},
};

static const Schema config_fields[] = {
    CHAIN_FIELDS,
    {"children", PLUGRUN_MAP, .optional = true,
     .items = &(const Schema){.type = PLUGRUN_OBJECT, .fields = chain_fields}},
    {"serve", PLUGRUN_OBJECT, .optional = true, .fields = serve_fields},
    {"on", PLUGRUN_ENUM, .optional = true, .choices = plan_places},
    {"nomad", PLUGRUN_OBJECT, .optional = true, .fields = nomad_fields},
    {"deadline", PLUGRUN_DURATION, .optional = true, .min = PLUGRUN_BOUND(1)},
    {"grace", PLUGRUN_DURATION, .optional = true, .max = PLUGRUN_BOUND(HOUR)},
    {0},
};

typedef struct {
    Plan *plan;
    const Draft *draft;
    Conformer conformer;
    size_t position; // references may name the plugs before this one
} Check;

static Error *check_reference(void *context, Reference reference, const Value **unknown_yet) {
    Check *check = context;
    Arena *arena = check->conformer.arena;
    const Link *source = plan_find(check->plan, reference.plug);
    Error *error = NULL;
    if (text_equal(reference.plug, "session")) {
        if (!text_equal(reference.output, "id"))
            error = error_new(E_BAD_CONFIG, "the session has only {{ session.id }}");
    } else if (!source) {
        error = error_new(E_BAD_CONFIG, "no plug has the id \"%s\"%s", reference.plug,
                          text_suggest(arena, reference.plug,
                                       plan_ids(check->plan, arena, check->position).items));
    } else if (source >= check->plan->links.items + check->position) {
        error = error_new(E_BAD_CONFIG, "a plug can only use the outputs of those above it");
    } else if (source->plug && source->plug->outputs &&
               !schema_field(source->plug->outputs, reference.output)) {
        Strings names = schema_field_names(arena, source->plug->outputs);
        error = error_new(E_BAD_CONFIG, "%s has no output \"%s\"%s", source->id, reference.output,
                          text_suggest(arena, reference.output, names.items));
    }
    return error_context(error, "{{ %s.%s }}", reference.plug, reference.output);
}

// Ids become parts of variable names, where case and the kind of dash are lost.
static bool ids_clash(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (strncasecmp(a, b, 1) != 0 && !(strchr("-_", *a) && strchr("-_", *b)))
            return false;
    return *a == *b;
}

static void check_id(Check *check, const Link *link, const char *path) {
    if (!text_is_name(link->id) || ids_clash(link->id, "session") || ids_clash(link->id, "agent")) {
        problem_add(&check->conformer, path,
                    "\"%s\" cannot be a plug's id; set `id` to at most 64 letters, digits, "
                    "\"-\" and \"_\", other than \"session\" and \"agent\"",
                    link->id);
        return;
    }
    for (const Link *other = check->plan->links.items; other < link; other++) {
        if (other->id && ids_clash(other->id, link->id)) {
            problem_add(&check->conformer, path,
                        "plugs[%td] already has the id \"%s\"; give this one an `id` of its own",
                        other - check->plan->links.items + 1, other->id);
            return;
        }
    }
}

static void load_links(Check *check, Loader *loader, const Value *plugs) {
    Plan *plan = check->plan;
    Arena *arena = check->conformer.arena;
    for (size_t i = 0; i < value_count(plugs) && i < MOST_PLUGS; i++) {
        PUSH(arena, &plan->links, plan_load_link(plan, arena, loader, value_at(plugs, i)));
        Link *link = &plan->links.items[i];
        const char *key = link->id ? "id" : "use";
        if (link->broken)
            problem_add(&check->conformer, arena_printf(arena, "plugs[%zu].use", i + 1), "%s",
                        link->broken);
        if (!link->id && link->plug)
            link->id = path_name(link->plug->name);
        if (link->id)
            check_id(check, link, arena_printf(arena, "plugs[%zu].%s", i + 1, key));
        else if (link->use) // a guess, to spare the user complaints about every reference to it
            link->id = arena_copy(arena, path_name(link->use), strcspn(path_name(link->use), "."));
    }
}

// Text that is not JSON is a string. JSON that no value can hold is a fault.
static const Value *interpret(Arena *arena, const Schema *schema, const char *text, Error **fault) {
    plugrun_type type = schema ? schema->type : PLUGRUN_ANY;
    const Value *parsed = NULL;
    if (type == PLUGRUN_STRING || type == PLUGRUN_PATH || type == PLUGRUN_ENUM ||
        error_dropped(json_parse_lossy(arena, bytes_of(text), &parsed)))
        return value_string(arena, text);
    *fault = json_parse(arena, bytes_of(text), &parsed);
    return *fault ? NULL : parsed;
}

static const Value *overridden(Arena *arena, const Schema *schema, const Value *object,
                               const char *path, const Override *override, Error **fault) {
    const char *key = arena_copy(arena, path, strcspn(path, ".")), *rest = strchr(path, '.');
    const Schema *inner = schema_of_member(schema, key);
    bool keeps_others =
        value_is(object, VALUE_OBJECT) && !(schema && schema->type == PLUGRUN_SECRET);
    Value *copy = value_shallow_copy(arena, keeps_others ? object : NULL);
    value_set(copy, key,
              rest ? overridden(arena, inner, value_get(copy, key), rest + 1, override, fault)
              : override->value ? override->value
                                : interpret(arena, inner, override->text, fault));
    return copy;
}

static void apply_override(Check *check, const Schema *schema, const Override *override,
                           const Value **with) {
    Arena *arena = check->conformer.arena;
    Problems *problems = check->conformer.problems;
    Error *fault = NULL;
    const Value *changed = overridden(arena, schema, *with, override->input, override, &fault);
    EACH_MEMBER (input, changed)
        fault = fault ? fault : value_check(input->value);
    if (fault) {
        problem_add(&check->conformer,
                    arena_printf(arena, "%s.%s", override->plug, override->input), "%s",
                    fault->message);
        problems->items[problems->count - 1].source = override->source;
    }
    *with = error_dropped(fault) ? *with : changed;
}

static void blame_overrides(Check *check, const Link *link, const char *path, size_t first) {
    Problems *problems = check->conformer.problems;
    for (size_t i = first; i < problems->count; i++) {
        Problem *problem = &problems->items[i];
        const char *input = problem->path + strlen(path);
        EACH (override, &check->draft->overrides) {
            if (!text_equal(override->plug, link->id) || !*input ||
                !text_starts(input + 1, override->input) ||
                !strchr(".[", input[1 + strlen(override->input)]))
                continue;
            problem->source = override->source;
            problem->path = arena_printf(check->conformer.arena, "%s%s", link->id, input);
        }
    }
}

static void check_inputs(Check *check, Link *link) {
    Arena *arena = check->conformer.arena;
    Schema schema = schema_of_fields(link->plug->inputs);
    const Value *with = link->with ? link->with : value_object(arena);
    EACH (override, &check->draft->overrides)
        if (text_equal(override->plug, link->id))
            apply_override(check, &schema, override, &with);
    const char *path = arena_printf(arena, "plugs[%zu].with", check->position + 1);
    size_t first = check->conformer.problems->count;
    link->with = conform(&check->conformer, &schema, with, path);
    blame_overrides(check, link, path, first);
}

static void check_override_targets(Check *check) {
    Arena *arena = check->conformer.arena;
    Strings ids = plan_ids(check->plan, arena, check->plan->links.count);
    EACH (override, &check->draft->overrides) {
        if (plan_find(check->plan, override->plug))
            continue;
        const char *message = arena_printf(arena, "no plug has the id \"%s\"%s", override->plug,
                                           text_suggest(arena, override->plug, ids.items));
        PUSH(arena, check->conformer.problems,
             (Problem){override->source, override->plug, message});
    }
}

static void check_links(Check *check, Host *host) {
    Plan *plan = check->plan;
    check_override_targets(check);
    check->conformer.as_written = true;
    check->conformer.resolve = check_reference;
    check->conformer.context = check;
    check->conformer.home = host ? host_getenv(host, "HOME") : "/";
    for (; check->position < plan->links.count; check->position++)
        if (plan->links.items[check->position].plug)
            check_inputs(check, &plan->links.items[check->position]);
}

static void check_chain(Check *check, Host *host, Loader *loader, const Value *plugs,
                        const Value *agent) {
    load_links(check, loader, plugs);
    check_links(check, host);
    agent_settings_check(check->plan, &check->conformer, loader, agent, check->draft->command);
}

// What a child's chain leaves out is the parent's.
static void check_child(Check *parent, Host *host, Loader *loader, const Value *config,
                        const Member *chain) {
    Arena *arena = parent->conformer.arena;
    Problems problems = {0};
    Plan *plan = NEW(arena, Plan);
    *plan = (Plan){.project = parent->plan->project,
                   .grace = parent->plan->grace,
                   .bundle = parent->plan->bundle};
    Check check = {plan, &(Draft){0}, {.arena = arena, .problems = &problems}};
    const Value *plugs = value_get(chain->value, "plugs"),
                *agent = value_get(chain->value, "agent");
    if (!plugs)
        plan->links = parent->plan->links;
    check.position = plan->links.count;
    check_chain(&check, host, loader, plugs, agent ? agent : value_get(config, "agent"));
    parent->plan->bundle = plan->bundle;
    EACH (problem, &problems)
        problem_add(&parent->conformer,
                    arena_printf(arena, "children.%s.%s", chain->key, problem->path), "%s",
                    problem->message);
    const Value *frozen = plan_freeze(plan, arena);
    Value *own = value_object(arena);
    value_add(own, "plugs", plugs ? value_get(frozen, "plugs") : NULL);
    value_add(own, "agent", value_get(frozen, "agent"));
    value_add(own, "description", value_get(chain->value, "description"));
    value_add((Value *)parent->plan->chains, chain->key, own);
    PUSH(arena, &parent->plan->checked_chains, plan);
}

static const Value *nomad_settings(Check *check, const Value *config) {
    Schema schema = schema_of_fields(nomad_fields);
    const Value *given = value_get(config, "nomad");
    if (!text_equal(check->draft->on ? check->draft->on : value_get_text(config, "on"), "nomad"))
        return NULL;
    return given
               ? given
               : conform(&check->conformer, &schema, value_object(check->conformer.arena), "nomad");
}

Problems plan_check(Plan *plan, Arena *arena, Host *host, Loader *loader, const Draft *draft) {
    Problems problems = {0};
    Check check = {plan, draft, {.arena = arena, .problems = &problems}, 0};
    *plan = (Plan){.project = draft->project,
                   .bundle = {.arena = arena, .disk = draft->disk ? draft->disk : host}};
    Schema schema = schema_of_fields(config_fields);
    const Value *config = conform(&check.conformer, &schema, draft->config, "");
    const Value *grace = value_get(config, "grace"), *chains = value_get(config, "children");
    plan->grace = grace ? value_integer(grace) : DEFAULT_GRACE;
    plan->serve = value_get(config, "serve");
    plan->nomad = nomad_settings(&check, config);
    plan->deadline = value_integer(value_get(config, "deadline"));
    check_chain(&check, host, loader, value_get(config, "plugs"), value_get(config, "agent"));
    plan->chains = value_count(chains) ? value_object(arena) : NULL;
    EACH_MEMBER (chain, chains)
        check_child(&check, host, loader, config, chain);
    return problems;
}

Error *plan_add_inputs(Draft *draft, Arena *arena, const char *source, const Value *inputs) {
    bool shaped = value_is(inputs, VALUE_OBJECT);
    EACH_MEMBER (plug, inputs) {
        shaped &= value_is(plug->value, VALUE_OBJECT);
        EACH_MEMBER (input, plug->value)
            PUSH(arena, &draft->overrides,
                 (Override){source, plug->key, input->key, .value = input->value});
    }
    return shaped ? NULL
                  : error_new(E_USAGE, "%s: expected { \"PLUG\": { \"INPUT\": value } }", source);
}

Error *plan_override(const Plan *parent, Arena *arena, Loader *loader, const Value *inputs,
                     const Value **frozen) {
    Problems problems = {0};
    Draft draft = {0};
    Plan plan = {.project = parent->project, .bundle = parent->bundle};
    plan.bundle.arena = arena;
    TRY(plan_add_inputs(&draft, arena, "inputs", inputs));
    plan_thaw(&plan, arena, loader, *frozen);
    check_links(&(Check){&plan, &draft, {.arena = arena, .problems = &problems}}, NULL);
    *frozen = plan_freeze(&plan, arena);
    return problems_error(&problems);
}

Error *plan_check_frozen_inputs(const Plan *plan) {
    SCOPED_ARENA(scratch);
    Problems problems = {0};
    Check check = {.plan = (Plan *)plan};
    check.conformer = (Conformer){&scratch, &problems, true, check_reference, &check, .home = "/"};
    for (; check.position < plan->links.count; check.position++) {
        const Link *link = &plan->links.items[check.position];
        Schema schema = schema_of_fields(link->plug->inputs);
        conform(&check.conformer, &schema, link->with, link->id);
    }
    return problems_error(&problems);
}
