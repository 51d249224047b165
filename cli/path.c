#include "cli/cli.h"
#include "runner/view.h"

#include <stdio.h>

static Error *path(Cli *cli) {
    Session session;
    const Value *description = NULL;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(view_describe(&cli->runner, &cli->arena, &session, false, &description));
    const char *folder = value_get_text(description, "path");
    if (!folder)
        return error_new(E_WRONG_STATUS, "session %s has %s", session.id,
                         session.status == STATUS_ENDED ? "ended"
                                                        : "no folder yet, or a secret in its path");
    if (cli->json)
        cli_print_json(value_string(&cli->arena, folder));
    else
        puts(folder);
    return NULL;
}

const CliCommand path_command = {
    .name = "path",
    .usage = "ID",
    .summary = "Print the folder in which a session's agent works",
    .least_operands = 1,
    .most_operands = 1,
    .run = path,
};
