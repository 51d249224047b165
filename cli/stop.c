#include "runner/stop.h"
#include "cli/cli.h"
#include "runner/recovery.h"

static Error *stop(Cli *cli) {
    Session session;
    const Value *description = NULL;
    bool was_live = false;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(session_stop(&cli->runner, &session, &was_live));
    if (session.status == STATUS_CRASHED)
        TRY(recovery_settle(&cli->runner, &session));
    TRY(cli_describe(cli, session.key, true, &description));
    if (cli->json)
        cli_print_json(description);
    reporter_say(&cli->reporter, DIM, "%s %s %s", session.id,
                 was_live ? "has stopped, and is" : "was not running; it is",
                 description ? value_get_text(description, "status") : "ended");
    return NULL;
}

const CliCommand stop_command = {
    .name = "stop",
    .usage = "ID",
    .summary = "Stop a session's agent, and wait until the session has paused",
    .least_operands = 1,
    .most_operands = 1,
    .run = stop,
};
