#include "cli/cli.h"
#include "host/real.h"
#include "runner/lifecycle.h"

static Error *exec(Cli *cli) {
    const char *shell = host_setting(cli->runner.host, "SHELL");
    const char *const *command = cli->command ? cli->command : PLUGRUN_LIST(shell ? shell : "sh");
    Session session;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    cli->reporter.as_guest = true;
    reporter_route_agent(&cli->reporter, cli->runner.agent_routes);
    real_host_arm_watchdog();
    real_host_catch_signals();
    Error *error = lifecycle_exec(&cli->runner, &session, command, &cli->exit_status);
    if (error)
        reporter_error(&cli->reporter, error);
    error_free(error);
    return NULL;
}

const CliCommand exec_command = {
    .name = "exec",
    .usage = "ID [-- CMD...]",
    .summary = "Run a command, or your shell, with a session's folder and environment",
    .least_operands = 1,
    .most_operands = 1,
    .runs_agent = true,
    .run = exec,
};
