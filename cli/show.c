#include "base/json.h"
#include "cli/cli.h"
#include "cli/table.h"

static void print_facts(Arena *arena, const Value *session) {
    Table table = {.arena = arena};
    EACH_MEMBER (fact, session) {
        if (fact->value->kind == VALUE_NULL || fact->value->kind >= VALUE_ARRAY)
            continue;
        Row *row = table_add(&table, PLUGRUN_LIST(fact->key, json_plain(arena, fact->value)));
        row->styles[0] = BOLD;
        row->styles[1] =
            fact->value == value_get(session, "status") ? style_of_status(row->cells[1]) : PLAIN;
    }
    if (value_get(session, "waiting"))
        table_add(&table,
                  PLUGRUN_LIST("waiting", waiting_text(arena, value_get(session, "waiting"))))
            ->styles[0] = BOLD;
    table_print(&table, stdout);
}

static void print_outputs(Arena *arena, const Value *outputs) {
    Table table = {.arena = arena};
    table_add_header(&table, PLUGRUN_LIST("OUTPUT", "VALUE"));
    EACH_MEMBER (plug, outputs)
        EACH_MEMBER (output, plug->value)
            table_add(&table, PLUGRUN_LIST(arena_printf(arena, "%s.%s", plug->key, output->key),
                                           json_plain(arena, output->value)));
    if (value_count(outputs)) {
        putchar('\n');
        table_print(&table, stdout);
    }
}

static const char *result_of(Arena *arena, const Value *run) {
    const char *failure = value_get_text(value_get(run, "error"), "message");
    const char *reason = value_get_text(value_get(run, "pause"), "reason");
    const Value *exit = value_get(run, "exit");
    if (failure)
        return arena_printf(arena, "failed: %s", failure);
    if (reason && value_is_integer(exit))
        return arena_printf(arena, "%s, status %d", reason, (int)value_integer(exit));
    return reason ? reason : value_get_text(run, "ended") ? "done" : "running";
}

static void print_runs(Arena *arena, const Value *runs) {
    Table table = {.arena = arena};
    table_add_header(&table, PLUGRUN_LIST("RUN", "KIND", "BEGAN", "RESULT"));
    EACH_MEMBER (member, runs) {
        const Value *run = member->value;
        Row *row =
            table_add(&table, PLUGRUN_LIST(json_plain(arena, value_get(run, "number")),
                                           value_get_text(run, "kind"),
                                           value_get_text(run, "began"), result_of(arena, run)));
        row->styles[3] = value_count(value_get(run, "error")) ? RED : PLAIN;
    }
    putchar('\n');
    table_print(&table, stdout);
}

static void print_services(Arena *arena, const Value *services) {
    Table table = {.arena = arena};
    table_add_header(&table, PLUGRUN_LIST("SERVICE", "PLUG", "STATE"));
    EACH_MEMBER (each, services)
        table_add(
            &table,
            PLUGRUN_LIST(value_get_text(each->value, "name"), value_get_text(each->value, "plug"),
                         value_true(value_get(each->value, "running")) ? "running" : "ended"));
    putchar('\n');
    table_print(&table, stdout);
}

static void print_requests(Arena *arena, const Value *asking) {
    Table table = {.arena = arena};
    table_add_header(&table, PLUGRUN_LIST("REQUEST", "TO USE", "WITH"));
    EACH_MEMBER (each, asking) {
        const char *input = value_get_text(each->value, "input");
        table_add(&table, PLUGRUN_LIST(json_plain(arena, value_get(each->value, "request")),
                                       value_get_text(each->value, "tool"), input ? input : ""));
    }
    putchar('\n');
    table_print(&table, stdout);
}

static Error *show(Cli *cli) {
    Session session;
    const Value *description = NULL;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(cli_describe(cli, session.key, true, &description));
    if (cli->json) {
        cli_print_json(description);
        return NULL;
    }
    print_facts(&cli->arena, description);
    print_outputs(&cli->arena, value_get(description, "outputs"));
    if (value_get(description, "services"))
        print_services(&cli->arena, value_get(description, "services"));
    print_runs(&cli->arena, value_get(description, "runs"));
    if (value_get(description, "asking"))
        print_requests(&cli->arena, value_get(description, "asking"));
    return NULL;
}

const CliCommand show_command = {
    .name = "show",
    .usage = "ID",
    .summary = "Show a session's status, outputs and runs",
    .least_operands = 1,
    .most_operands = 1,
    .run = show,
};
