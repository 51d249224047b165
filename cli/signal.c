#include "base/json.h"
#include "cli/cli.h"
#include "runner/durable/signals.h"

static Error *send_signal(Cli *cli) {
    const char *name = cli->operands.items[1], *text = NULL;
    const Value *payload = NULL;
    Session session;
    bool woke = false;
    TRY(cli_text(cli, cli->operands.items[2], &text));
    if (text)
        TRY(error_context(error_recode(json_parse(&cli->arena, bytes_of(text), &payload), E_USAGE),
                          "the signal's JSON"));
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(signal_send(&cli->runner, &session, name, payload, &woke));
    Value *result = value_object(&cli->arena);
    value_add(result, "resumed", value_boolean(woke));
    if (cli->json)
        cli_print_json(result);
    reporter_say(&cli->reporter, DIM,
                 woke          ? "sent %s, and %s is running again"
                 : session.pid ? "sent %s to %s"
                               : "sent %s; it is kept until %s asks for it",
                 name, session.id);
    return NULL;
}

const CliCommand signal_command = {
    .name = "signal",
    .usage = "ID NAME [JSON]",
    .summary = "Send a session's plugs a signal, and resume it if it is parked for that",
    .least_operands = 2,
    .most_operands = 3,
    .run = send_signal,
};
