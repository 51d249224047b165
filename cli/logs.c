#include "base/json.h"
#include "base/text.h"
#include "cli/follow.h"
#include "runner/cluster/output_copy.h"

#include <stdio.h>

enum { LOOK_INTERVAL = 200 };

static Error *check_name(Cli *cli, const Session *session, const OutputLog *log) {
    Strings names, of_plugs = {0};
    TRY(output_names(&cli->runner, &cli->arena, session, &names));
    EACH (name, &names)
        if (!text_equal(*name, AGENT_LOG))
            PUSH(&cli->arena, &of_plugs, *name);
    if (text_index(of_plugs.items, log->name) >= 0)
        return NULL;
    return error_new(E_BAD_INPUT, "session %s has no output from \"%s\"%s", session->id, log->name,
                     text_suggest(&cli->arena, log->name, of_plugs.items));
}

static const Value *describe(Arena *arena, const Buffer *contents, bool cut) {
    Value *result = value_object(arena);
    value_add_string(result, "text", text_repair(arena, buffer_bytes(contents)));
    value_add(result, "cut", value_boolean(cut));
    return result;
}

typedef struct {
    Cli *cli;
    OutputLog log;
} Reading;

static Error *print_news(void *context, const Session *session) {
    SCOPED_BUFFER(contents);
    SCOPED_ARENA(scratch);
    Reading *reading = context;
    bool cut = false;
    TRY(output_read_on(&reading->cli->runner, session, &reading->log, OUTPUT_ALL, &contents, &cut));
    if (cut)
        reporter_say(&reading->cli->reporter, DIM, "some output is no longer kept");
    if (reading->cli->json && contents.size)
        puts(json_print(&scratch, describe(&scratch, &contents, cut)));
    else
        fwrite(buffer_text(&contents), 1, contents.size, stdout);
    return NULL;
}

static Error *logs(Cli *cli) {
    Session session;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    const char *name = cli->operands.items[1];
    OutputLog log = {cli->runner.host, runner_log_folder(&cli->runner, &cli->arena, &session),
                     name ? name : AGENT_LOG};
    TRY(name ? check_name(cli, &session, &log) : NULL);
    if (cli_flag(cli, "follow")) // a keeper may be writing a plug's log, and tells nobody
        return follow_run(
            cli, &session,
            (Following){print_news, &(Reading){cli, log}, NEVER, name ? LOOK_INTERVAL : NEVER});
    SCOPED_BUFFER(contents);
    bool cut = false;
    TRY(output_read_on(&cli->runner, &session, &log, OUTPUT_ALL, &contents, &cut));
    if (cli->json) {
        cli_print_json(describe(&cli->arena, &contents, cut));
        return NULL;
    }
    if (!contents.size)
        reporter_say(&cli->reporter, DIM, "the agent has written nothing, or only to a terminal");
    if (cut)
        reporter_say(&cli->reporter, DIM, "this is only the last %zu KiB", contents.size >> 10);
    fwrite(buffer_text(&contents), 1, contents.size, stdout);
    return NULL;
}

const CliCommand logs_command = {
    .name = "logs",
    .usage = "ID [PLUG]",
    .summary = "Show the output of a session's agent, or of a plug's commands",
    .options = (const Option[]){FOLLOW_OPTION, {0}},
    .least_operands = 1,
    .most_operands = 2,
    .run = logs,
};
