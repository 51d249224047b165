#include "base/text.h"
#include "cli/config.h"
#include "host/real.h"
#include "runner/agent/probe.h"

#include <stdio.h>
#include <stdlib.h>

static void print_json(Cli *cli, const Problems *problems, const Strings *ids, const Error *error) {
    Value *result = value_object(&cli->arena), *listed = value_array(&cli->arena);
    EACH (problem, problems) {
        Value *item = value_object(&cli->arena);
        value_add_string(item, "source", problem->source);
        value_add_string(item, "path", problem->path);
        value_add_string(item, "message", problem->message);
        value_push(listed, item);
    }
    value_add(result, "ok", value_boolean(!problems->count));
    value_add(result, "plugs", value_of_strings(&cli->arena, ids->items));
    value_add(result, "problems", listed);
    value_add(result, "error", error ? error_to_value(&cli->arena, error) : NULL);
    cli_print_json(result);
    cli->exit_status = problems->count ? EXIT_FAILURE : EXIT_SUCCESS;
}

static Error *check(Cli *cli) {
    Plan plan = {0};
    Problems problems = {0};
    real_host_arm_watchdog();
    Error *error = config_check(cli, &plan, &problems);
    if (!error && !problems.count) {
        real_host_catch_signals();
        error = probe_agents(&cli->runner, &plan);
    }
    Strings ids = plan_ids(&plan, &cli->arena, plan.links.count);
    if (cli->json) {
        if (error)
            PUSH(&cli->arena, &problems,
                 (Problem){.message = arena_string(&cli->arena, error->message)});
        print_json(cli, &problems, &ids, error);
        error_free(error);
        return NULL;
    }
    TRY(error ? error : config_problems_error(&problems));
    const char *const *command = value_strings(&cli->arena, plan.command).items;
    PUSH(&cli->arena, &ids,
         command ? arena_printf(&cli->arena, "`%s`", text_command(&cli->arena, command))
                 : "no agent");
    printf("The config is fine: %s\n",
           harmless(&cli->arena, text_join(&cli->arena, ids.items, " > "), false));
    return NULL;
}

const CliCommand check_command = {
    .name = "check",
    .usage = "",
    .summary = "Check the config, its plugs and its agents, and make nothing",
    .options = (const Option[]){CONFIG_OPTIONS, {0}},
    .run = check,
};
