#include "cli/config.h"
#include "host/real.h"
#include "runner/lifecycle.h"

static Error *resume(Cli *cli) {
    RunOptions options = {
        .remove = cli_flag(cli, "rm"),
        .reload = cli_flag(cli, "reload"),
        .skip = cli_options(cli, "skip"),
        .command = cli->command,
        .stays_here = cli_flag(cli, "here"),
    };
    Session session;
    Outcome outcome;
    TRY(cli_text(cli, cli_option(cli, "prompt"), &options.prompt));
    TRY(cli_prepare_run(cli));
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    if (session.status == STATUS_PAUSED && config_is_newer(cli, &session))
        reporter_say(&cli->reporter, DIM,
                     "plugrun.lua has changed, but %s keeps the one that it started with",
                     session.id);
    real_host_catch_signals();
    TRY(lifecycle_resume(&cli->runner, &session, &options, &outcome));
    cli->exit_status = outcome.exit_status;
    return NULL;
}

const CliCommand resume_command = {
    .name = "resume",
    .usage = "ID [-- CMD...]",
    .summary = "Run the agent again in a paused or crashed session",
    .options =
        (const Option[]){{"reload", NULL, "take today's code of its plugs, with the frozen inputs"},
                         RUN_OPTIONS,
                         HERE_OPTION,
                         {"skip", "ID", "leave this plug out of this run; may be repeated"},
                         {0}},
    .least_operands = 1,
    .most_operands = 1,
    .runs_agent = true,
    .run = resume,
};
