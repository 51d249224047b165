// The commands with which an operator acts on a session's agent.
#include "runner/actions.h"

#include "base/text.h"
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

static Error *perform(Cli *cli, Action action) {
    Session session;
    const Value *receipt = NULL;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(action_perform(&cli->runner, &cli->arena, &session, action, &receipt));
    const char *status = value_get_text(receipt, "status"), *name = action_names[action.kind];
    cli->exit_status = text_equal(status, "rejected") ? EXIT_FAILURE : EXIT_SUCCESS;
    if (cli->json)
        cli_print_json(receipt);
    else if (cli->exit_status)
        reporter_say(&cli->reporter, RED, "%s rejected: %s", name,
                     value_get_text(receipt, "reason"));
    else if (text_equal(status, "queued"))
        reporter_say(&cli->reporter, YELLOW,
                     "%s queued, until the agent next runs: `plugrun resume %s`", name, session.id);
    else if (action.kind == ACTION_INTERRUPT)
        reporter_say(&cli->reporter, DIM,
                     "interrupt applied; %s waits for `plugrun steer`, `message` or `release`",
                     session.id);
    else if (action.kind == ACTION_MESSAGE)
        reporter_say(&cli->reporter, DIM, "%s applied; %s is on hold until `plugrun release %s`",
                     name, session.id, session.id);
    else
        reporter_say(&cli->reporter, DIM, "%s applied", name);
    return NULL;
}

static Error *act(Cli *cli) {
    Action action = {(ActionKind)text_index(action_names, cli->name)};
    const char *operand = cli->operands.items[1];
    if (action.kind == ACTION_STEER || action.kind == ACTION_MESSAGE)
        TRY(cli_text(cli, operand, &action.text));
    else if (operand && (operand[strspn(operand, TEXT_DIGITS)] ||
                         !(action.permission = strtoll(operand, NULL, 10))))
        return error_new(E_USAGE, "\"%s\" is not the number of a request", operand);
    return perform(cli, action);
}

#define ACTION(command, words, least, most, what) \
    const CliCommand command##_command = {        \
        #command, words, what, .least_operands = least, .most_operands = most, .run = act}

ACTION(steer, "ID TEXT", 2, 2, "Guide the agent's running turn");
ACTION(message, "ID TEXT", 2, 2,
       "Give the agent another turn, and hold the session until it is released");
ACTION(interrupt, "ID", 1, 1, "Abort the agent's turn, and hold the session");
ACTION(release, "ID", 1, 1, "End a hold, so that the session can finish");
ACTION(approve, "ID [REQUEST]", 1, 2, "Allow what the agent asks permission for");
ACTION(deny, "ID [REQUEST]", 1, 2, "Refuse what the agent asks permission for");
