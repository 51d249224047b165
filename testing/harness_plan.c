#include "testing/harness_plan.h"

#include "base/json.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define AGENT_LINK "the-test" // an id that no plug is likely to have

static Error *stand_in(Ctx *ctx) {
    const Value *agent = plugrun_input(ctx, "agent"), *command = value_get(agent, "command");
    EACH_MEMBER (output, plugrun_input(ctx, "outputs"))
        TRY(plugrun_set_output(ctx, output->key, output->value));
    EACH_MEMBER (variable, value_get(agent, "env"))
        TRY(plugrun_agent_set_env(ctx, variable->key, json_plain(&ctx->results, variable->value)));
    if (value_get(agent, "cwd"))
        TRY(plugrun_agent_set_cwd(ctx, value_get_text(agent, "cwd")));
    if (command)
        TRY(plugrun_agent_set_command(ctx, value_strings(&ctx->results, command).items));
    return plugrun_next(ctx);
}

static const Schema anything = {.type = PLUGRUN_ANY};

static const Schema agent_fields[] = {
    {"cwd", PLUGRUN_PATH, .optional = true},
    {"env", PLUGRUN_MAP, .optional = true, .items = &anything},
    {"command", PLUGRUN_ARRAY, .optional = true, .items = &(const Schema){.type = PLUGRUN_STRING}},
    {0},
};

static const plugrun_plug outer_plug = {
    .abi = PLUGRUN_ABI,
    .name = "outer",
    .inputs = (const Schema[]){{"outputs", PLUGRUN_MAP, .optional = true, .items = &anything},
                               {"agent", PLUGRUN_OBJECT, .optional = true, .fields = agent_fields},
                               {0}},
    .on_session = stand_in,
    .on_teardown = stand_in,
};

// A link's `use` is its position in `plugs`.
typedef struct {
    Loader loader;
    LIST(const plugrun_plug *) plugs;
    Value *links;
} Assembly;

static Error *load(Loader *loader, const char *use, const char *project, Bundle *bundle,
                   const plugrun_plug **plug) {
    *plug = ((Assembly *)loader)->plugs.items[strtoul(use, NULL, 10)];
    return NULL;
}

static Value *add_link(Assembly *assembly, const plugrun_plug *plug, const char *id,
                       const Value *inputs) {
    Arena *arena = assembly->links->arena;
    Value *link = value_object(arena);
    value_add_string(link, "use", arena_printf(arena, "%zu", assembly->plugs.count));
    value_add_string(link, "id", id);
    value_add(link, "with", inputs);
    value_push(assembly->links, link);
    PUSH(arena, &assembly->plugs, plug);
    return link;
}

static void add_stand_in(Assembly *assembly, const char *id, const char *input,
                         const Value *value) {
    Value *inputs = value_object(assembly->links->arena);
    value_add(inputs, input, value);
    add_link(assembly, &outer_plug, id, inputs);
}

Error *harness_parse(Arena *arena, const char *what, const char *json, const Value **value) {
    *value = NULL;
    return json ? error_context(json_parse(arena, bytes_of(json), value), "%s", what) : NULL;
}

// "plugs[2].with.root" reads "scratch: inputs.root".
static Error *explain(const Harness *harness, Problems *problems, Arena *arena) {
    EACH (problem, problems) {
        char *rest = NULL;
        if (!text_starts(problem->path, "plugs["))
            continue;
        size_t position = strtoul(problem->path + strlen("plugs["), &rest, 10) - 1;
        bool is_input = text_starts(rest, "].with");
        problem->path =
            arena_printf(arena, "%s: %s%s", harness->plan.links.items[position].id,
                         is_input ? "inputs" : "", rest + strlen(is_input ? "].with" : "]."));
    }
    return problems_error(problems);
}

Error *harness_plan(Harness *harness, const plugrun_link *chain) {
    Arena *arena = &harness->arena;
    Assembly assembly = {{load}, .links = value_array(arena)};
    const Value *outputs = NULL, *agent = NULL, *inputs = NULL;
    TRY(harness_parse(arena, "outputs", harness->options.outputs, &outputs));
    TRY(harness_parse(arena, "agent", harness->options.agent, &agent));
    TRY(harness_parse(arena, "state", harness->options.state, &harness->state_to_store));
    EACH_MEMBER (outer, outputs)
        add_stand_in(&assembly, outer->key, "outputs", outer->value);
    if (agent)
        add_stand_in(&assembly, AGENT_LINK, "agent", agent);
    harness->first = assembly.plugs.count;
    for (; chain->plug; chain++) {
        TRY(plug_check(chain->plug));
        TRY(harness_parse(arena, "inputs", chain->inputs, &inputs));
        value_add_string(add_link(&assembly, chain->plug, chain->id, inputs), "timeout",
                         chain->timeout);
    }
    if (harness->first == assembly.plugs.count)
        return error_new(E_MISUSE, "the chain has no plug");
    Value *config = value_object(arena);
    value_add(config, "plugs", assembly.links);
    Draft draft = {.project = harness->host->plan.project, .config = config};
    Problems problems =
        plan_check(&harness->plan, arena, harness->host->runner.host, &assembly.loader, &draft);
    harness->plan.fresh = harness->options.fresh;
    return explain(harness, &problems, arena);
}
