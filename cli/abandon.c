#include "runner/cluster/abandon.h"
#include "cli/cli.h"
#include "runner/cluster/reach.h"

#include <stdio.h>

static Error *check_is_lost(Cli *cli, const Session *session) {
    const Runner *runner = &cli->runner;
    if (session->status == STATUS_ENDED)
        return error_new(E_WRONG_STATUS, "session %s has ended", session->id);
    if (session_is_here(runner->store, session))
        return error_new(E_WRONG_STATUS,
                         "session %s is on no other node; `plugrun teardown %s` ends it",
                         session->id, session->id);
    if (cli_flag(cli, "force") || reach_is_unreachable(runner, session))
        return NULL;
    return error_new(E_WRONG_STATUS,
                     "nothing says that the node %s is lost; tear %s down, or add --force",
                     session->node, session->id);
}

static Error *abandon(Cli *cli) {
    Session session;
    Value *left = value_array(&cli->arena), *result = value_object(&cli->arena);
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(check_is_lost(cli, &session));
    Error *error = session_abandon(&cli->runner, &session, left);
    value_add(result, "leftovers", left);
    if (!error)
        reporter_say(&cli->reporter, YELLOW, "%s is given up, and these are left:", session.id);
    EACH_MEMBER (line, cli->json ? NULL : left)
        puts(harmless(&cli->arena, value_text(line->value), false));
    if (cli->json)
        cli_print_json(result);
    return error;
}

const CliCommand abandon_command = {
    .name = "abandon",
    .usage = "ID",
    .summary = "Give up a session on a node that is lost, and list what is left there",
    .options = (const Option[]){{"force", NULL, "even if the node is not known to be lost"}, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = abandon,
};
