#include "base/text.h"
#include "cli/cli.h"
#include "cli/table.h"
#include "host/real.h"

static Error *load(Cli *cli, const char *use, const plugrun_plug **plug) {
    Bundle files = {.arena = &cli->arena, .disk = cli->runner.host};
    const char *here = NULL;
    TRY(cli_absolute(cli, ".", &here));
    TRY(cli->runner.loader->load(cli->runner.loader, use, here, &files, plug));
    return error_context(plug_check(*plug), "%s", use);
}

static const Value *describe(Arena *arena, const plugrun_plug *plug) {
    Schema inputs = schema_of_fields(plug->inputs), outputs = schema_of_fields(plug->outputs);
    Value *description = value_object(arena);
    value_add_string(description, "name", plug->name);
    value_add(description, "description", value_string(arena, plug->description));
    value_add(description, "inputs", schema_to_json(arena, &inputs));
    value_add(description, "outputs",
              plug->outputs ? schema_to_json(arena, &outputs) : value_null());
    return description;
}

static const char *type_text(Arena *arena, const Schema *schema) {
    if (schema->type == PLUGRUN_ENUM)
        return text_join(arena, schema->choices, "|");
    const char *name = schema_type_names[schema->type];
    return schema->items ? arena_printf(arena, "%s of %s", name, type_text(arena, schema->items))
                         : name;
}

static void add_fields(Table *table, const Schema *field, const char *prefix, bool with_default) {
    for (; field && field->name; field++) {
        const char *name = arena_printf(table->arena, "%s%s", prefix, field->name);
        const char *unset = field->default_json ? field->default_json
                            : field->optional   ? "optional"
                                                : "required";
        table_add(table,
                  PLUGRUN_LIST(name, type_text(table->arena, field), with_default ? unset : "",
                               text_or_empty(field->description)));
        add_fields(table, field->fields, arena_printf(table->arena, "%s.", name), with_default);
    }
}

static void print_plug(Arena *arena, const plugrun_plug *plug) {
    Table table = {.arena = arena};
    printf("%s%s%s\n\n", plug->name, plug->description ? ": " : "",
           text_or_empty(plug->description));
    if (plug->inputs)
        table_add_header(&table, PLUGRUN_LIST("INPUT", "TYPE", "DEFAULT"));
    add_fields(&table, plug->inputs, "", true);
    if (plug->inputs && plug->outputs)
        table_add(&table, PLUGRUN_LIST(""));
    if (plug->outputs)
        table_add_header(&table, PLUGRUN_LIST("OUTPUT", "TYPE"));
    add_fields(&table, plug->outputs, "", false);
    table_print(&table, stdout);
}

static Error *list_built_in(Cli *cli) {
    Strings names = catalog_built_in_names(&cli->arena);
    Value *descriptions = value_array(&cli->arena);
    Table table = {.arena = &cli->arena};
    table_add_header(&table, PLUGRUN_LIST("PLUG", "WHAT IT GIVES"));
    EACH (name, &names) {
        const plugrun_plug *plug = NULL;
        TRY(load(cli, *name, &plug));
        value_push(descriptions, describe(&cli->arena, plug));
        table_add(&table, PLUGRUN_LIST(plug->name, plug->description));
    }
    if (cli->json)
        cli_print_json(descriptions);
    else
        table_print(&table, stdout);
    return NULL;
}

static Error *plugs(Cli *cli) {
    const plugrun_plug *plug = NULL;
    real_host_arm_watchdog();
    if (!cli->operands.count)
        return list_built_in(cli);
    TRY(load(cli, cli->operands.items[0], &plug));
    if (cli->json)
        cli_print_json(describe(&cli->arena, plug));
    else
        print_plug(&cli->arena, plug);
    return NULL;
}

const CliCommand plugs_command = {
    .name = "plugs",
    .usage = "[NAME | FILE]",
    .summary = "List the built-in plugs, or show one plug's inputs and outputs",
    .most_operands = 1,
    .run = plugs,
};
