#include "cli/config.h"
#include "host/real.h"
#include "runner/agent/probe.h"
#include "runner/lifecycle.h"
#include "runner/session_id.h"

static Error *start(Cli *cli) {
    const char *id = cli->operands.count ? cli->operands.items[0] : NULL;
    RunOptions options = {.remove = cli_flag(cli, "rm"), .keep = cli_flag(cli, "keep")};
    Plan plan;
    Outcome outcome;
    TRY(id ? session_id_check(id) : NULL);
    TRY(cli_text(cli, cli_option(cli, "prompt"), &options.prompt));
    TRY(cli_prepare_run(cli));
    TRY(config_load(cli, &plan));
    plan.fresh = cli_flag(cli, "fresh");
    real_host_catch_signals();
    TRY(probe_agents(&cli->runner, &plan));
    TRY(cli_open_store(cli));
    cli->reporter.announce_id = !id;
    TRY(lifecycle_start(&cli->runner, &plan, id, &options, &outcome));
    cli->exit_status = outcome.exit_status;
    return NULL;
}

const CliCommand start_command = {
    .name = "start",
    .usage = "[ID] [-- CMD...]",
    .summary = "Make a session, and run the agent in it",
    .options =
        (const Option[]){
            CONFIG_OPTIONS,
            RUN_OPTIONS,
            {"fresh", NULL, "do not bring back the work that an earlier session of this id saved"},
            {"keep", NULL, "keep the session even if its set-up fails"},
            {0}},
    .most_operands = 1,
    .runs_agent = true,
    .run = start,
};
