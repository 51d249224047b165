#include "cli/teardown.h"

#include "host/real.h"
#include "runner/lifecycle.h"

#include <stdlib.h>

static Error *tear_down(Teardown *teardown, Outcome *outcome) {
    Cli *cli = teardown->cli;
    const Session *session = &teardown->session;

    TRY(cli_open_store(cli));

    Error *error =
        lifecycle_teardown(&cli->runner, session, &teardown->options, teardown->by_gc, outcome);
    if (teardown->by_gc && (error_is(error, E_SESSION_BUSY) || error_is(error, E_NO_SESSION))) {
        error_free(error);
        return NULL;
    }
    return error_is(error, E_SESSION_BUSY) && !teardown->options.stops
               ? error_advise(error, "add --stop to stop it first")
               : error;
}

static int tear_down_and_report(void *context) {
    Teardown *teardown = context;
    Outcome outcome = {0};
    Error *error = tear_down(teardown, &outcome);
    if (error)
        reporter_error(&teardown->cli->reporter, error);
    return error_dropped(error) || outcome.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

bool teardown_session(Teardown *teardown, bool in_own_process) {
    real_host_arm_watchdog();
    real_host_catch_signals();
    if (!in_own_process)
        return tear_down_and_report(teardown) == EXIT_SUCCESS;
    cli_close_store(teardown->cli); // no connection may cross a fork
    return real_host_isolate(tear_down_and_report, teardown) == EXIT_SUCCESS;
}

static Error *tear_down_named(Cli *cli, const char *id, Value *results) {
    Teardown teardown = {
        .cli = cli,
        .options = {.force = cli_flag(cli, "force"),
                    .discard = cli_flag(cli, "discard"),
                    .stops = cli_flag(cli, "stop"),
                    .stays_here = cli_flag(cli, "here"),
                    .reload = cli_flag(cli, "reload")},
    };
    const Value *description = NULL;
    TRY(cli_find_session(cli, id, &teardown.session));
    if (teardown.session.status == STATUS_ENDED)
        reporter_say(&cli->reporter, DIM, "%s had already ended", teardown.session.id);
    else if (cli->runner.host->ops->interrupted(cli->runner.host))
        return error_new(E_INTERRUPTED, "%s was not torn down, after the interruption", id);
    else if (!teardown_session(&teardown, cli->operands.count > 1))
        cli->exit_status = EXIT_FAILURE;
    if (cli->json)
        TRY(cli_describe(cli, teardown.session.key, true, &description));
    value_push(results, description);
    return NULL;
}

static Error *teardown(Cli *cli) {
    Value *results = value_array(&cli->arena);
    TRY(cli_open_store(cli));
    EACH (id, &cli->operands) {
        Error *error = tear_down_named(cli, *id, results);
        if (error) {
            reporter_error(&cli->reporter, error);
            cli->exit_status = EXIT_FAILURE;
        }
        error_free(error);
    }
    if (cli->json)
        cli_print_json(results);
    return NULL;
}

const CliCommand teardown_command = {
    .name = "teardown",
    .usage = "ID...",
    .summary = "Destroy what sessions made, and end them",
    .options =
        (const Option[]){{"stop", NULL, "stop a session that is running"},
                         {"force", NULL, "go on past failures, and list what may be left"},
                         {"discard", NULL, "go on even if a plug says that work would be lost"},
                         {"reload", NULL, "take today's code of its plugs, with the frozen inputs"},
                         HERE_OPTION,
                         {0}},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = teardown,
};
