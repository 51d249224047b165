// Runners that plugrun starts for itself, as `plugrun runner KIND KEY LAST_RUN ID`. One tells its
// launcher, on standard error, why it could not begin, or closes that once it has.
#include "base/json.h"
#include "base/text.h"
#include "cli/cli.h"
#include "host/real.h"
#include "runner/lifecycle.h"

#include <inttypes.h>
#include <stdlib.h>

static Error *hear_out(Host *host, Channel *errors) {
    SCOPED_ARENA(scratch);
    const Value *told = NULL;
    while (!errors->ended && errors->input.size < CHANNEL_ROOM)
        host->ops->wait(host, NEVER);
    if (!errors->input.size)
        return NULL;
    if (error_dropped(json_parse(&scratch, buffer_bytes(&errors->input), &told)))
        return error_new(E_CRASHED, "its runner: %s",
                         text_last_lines(&scratch, buffer_bytes(&errors->input), 5));
    return error_of_value(value_get(told, "error"));
}

static Error *launch(Launcher *launcher, const Session *session, RunKind kind,
                     const RunOptions *options) {
    SCOPED_ARENA(scratch);
    Host *host = real_host();
    Channel *errors = NULL;
    Value *words =
        value_of_strings(&scratch, PLUGRUN_LIST("plugrun", "runner", run_kind_names[kind],
                                                arena_printf(&scratch, "%" PRId64, session->key),
                                                arena_printf(&scratch, "%" PRId64, session->run),
                                                session->id, "--json"));
    value_push(words, options->force ? value_string(&scratch, "--force") : NULL);
    value_push(words, options->discard ? value_string(&scratch, "--discard") : NULL);
    value_push(words, options->reload ? value_string(&scratch, "--reload") : NULL);
    Error *error = real_host_launch(value_strings(&scratch, words).items, &errors);
    error = error ? error : hear_out(host, errors);
    host->ops->hang_up(host, errors);
    return error;
}

Launcher process_launcher = {launch};

static Error *run(Cli *cli) {
    const char *const *operands = cli->operands.items;
    RunOptions options = {.force = cli_flag(cli, "force"),
                          .discard = cli_flag(cli, "discard"),
                          .reload = cli_flag(cli, "reload")};
    TRY(cli_prepare_launched_run(cli));
    return lifecycle_continue(
        &cli->runner, strtoll(operands[1], NULL, 10), strtoll(operands[2], NULL, 10),
        text_equal(operands[0], "teardown") ? RUN_TEARDOWN : RUN_RESUME, &options);
}

const CliCommand runner_command = {
    .name = "runner",
    .usage = "KIND KEY LAST_RUN ID",
    .summary = "Conduct a session's next run; plugrun starts this by itself",
    .options = (const Option[]){{"force", NULL, "as for teardown"},
                                {"discard", NULL, "as for teardown"},
                                {"reload", NULL, "as for teardown"},
                                {0}},
    .least_operands = 4,
    .most_operands = 4,
    .is_hidden = true,
    .run = run,
};
