#include "cli/cli.h"
#include "host/files.h"
#include "host/relay.h"
#include "runner/cluster/reach.h"

#include "runner/agent/attachment.h"
#include <unistd.h>

static Error *attach(Cli *cli) {
    Session session;
    bool left = false;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(reach_check_here(&cli->runner, &session));
    const char *id = session.id,
               *socket = runner_socket(&cli->runner, &cli->arena, &session, SOCKET_TERMINAL);
    if (!session.pid)
        return error_new(E_WRONG_STATUS, "session %s is %s; `plugrun resume %s --detach` runs it",
                         id, status_names[session.status], id);
    if (!files_exist(cli->runner.host, socket))
        return error_new(
            E_WRONG_STATUS,
            "session %s has no detached agent on a terminal; try `plugrun logs %s --follow`", id,
            id);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_new(E_USAGE, "attach needs a terminal; `plugrun logs %s --follow` does not",
                         id);
    cli_close_store(cli);
    TRY(relay_terminal(socket, &left));
    cli->reporter.mid_line = true;
    if (!left && files_exist(cli->runner.host, socket))
        return error_new(E_LIMIT,
                         "%s let go of this terminal: it has %d already, or its runner has died",
                         id, MOST_VIEWERS);
    reporter_say(&cli->reporter, DIM, left ? "left %s running" : "the agent of %s has ended", id);
    return NULL;
}

const CliCommand attach_command = {
    .name = "attach",
    .usage = "ID",
    .summary = "Connect this terminal to a detached agent; Ctrl-] leaves again",
    .least_operands = 1,
    .most_operands = 1,
    .run = attach,
};
