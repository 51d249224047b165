#include "base/text.h"
#include "cli/cli.h"
#include "runner/output_log.h"

#include <stdio.h>

static Error *check_name(Cli *cli, const Session *session, const OutputLog *log) {
    Strings names = output_log_names(log->host, &cli->arena, log->folder), of_plugs = {0};
    EACH (name, &names)
        if (!text_equal(*name, AGENT_LOG))
            PUSH(&cli->arena, &of_plugs, *name);
    if (text_index(of_plugs.items, log->name) >= 0)
        return NULL;
    return error_new(E_BAD_INPUT, "session %s has no output from \"%s\"%s", session->id, log->name,
                     text_suggest(&cli->arena, log->name, of_plugs.items));
}

static Error *logs(Cli *cli) {
    Session session;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    const char *name = cli->operands.items[1];
    OutputLog log = {cli->runner.host, runner_log_folder(&cli->runner, &cli->arena, &session),
                     name ? name : AGENT_LOG};
    TRY(name ? check_name(cli, &session, &log) : NULL);
    SCOPED_BUFFER(contents);
    bool cut = false;
    TRY(output_log_read(&log, &contents, &cut));
    if (cli->json) {
        Value *result = value_object(&cli->arena);
        value_add_string(result, "text", text_repair(&cli->arena, buffer_bytes(&contents)));
        value_add(result, "cut", value_boolean(cut));
        cli_print_json(result);
        return NULL;
    }
    if (!contents.size)
        reporter_say(&cli->reporter, DIM, "the agent has written nothing, or only to a terminal");
    if (cut)
        reporter_say(&cli->reporter, DIM, "this is only the last %zu MiB", contents.size >> 20);
    fwrite(buffer_text(&contents), 1, contents.size, stdout);
    return NULL;
}

const CliCommand logs_command = {
    .name = "logs",
    .usage = "ID [PLUG]",
    .summary = "Show the output of a session's agent, or of a plug's commands",
    .least_operands = 1,
    .most_operands = 2,
    .run = logs,
};
