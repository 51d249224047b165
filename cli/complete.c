// Completions for every shell: a line for each, with its description after a tab. With none, the
// shell offers files.
#include "base/text.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *typed, const char *word, const char *description) {
    if (text_starts(word, typed))
        printf("%s\t%s\n", word, description);
}

// Those that have ended are many, so they come only for a beginning that no other has.
static Error *offer_sessions(Cli *cli, const CliCommand *command, const char *typed) {
    bool reads = text_index(PLUGRUN_LIST("show", "events", "logs", "diff"), command->name) >= 0;
    Sessions sessions = {0};
    size_t offered = 0;
    TRY(cli_open_store(cli));
    Store *store = cli->runner.store;
    TRY(store->ops->list(store, &cli->arena, LIST_LIVE, &sessions));
    EACH (session, &sessions)
        offered += text_starts(session->id, typed);
    if (!offered && reads && *typed)
        TRY(store->ops->list(store, &cli->arena, LIST_ENDED_TOO, &sessions));
    EACH (session, &sessions)
        offer(typed, session->id, harmless(&cli->arena, session->project, false));
    return NULL;
}

// How many operands the words before the last have given; -1 if the last is no operand.
static int count_operands(const Options *options, const char *const *words) {
    int count = 0;
    for (; words[1]; words++) {
        if (text_equal(*words, "--"))
            return -1;
        count += **words != '-';
        EACH (option, options)
            if (option->argument && text_starts(*words, "--") &&
                text_equal(*words + 2, option->name)) {
                if (!(++words)[1])
                    return -1;
                break;
            }
    }
    return count;
}

static Error *complete(Cli *cli) {
    const char *const *words = cli->operands.items, *typed = words[cli->operands.count - 1];
    const CliCommand *command = NULL;
    for (const CliCommand *const *each = commands; *each && !words[1]; each++)
        if (!(*each)->is_hidden)
            offer(typed, (*each)->name, (*each)->summary);
    if (!words[1] || error_dropped(commands_find(*words, &command)))
        return NULL;
    Options options = commands_options(command, &cli->arena);
    int operands = count_operands(&options, words + 1);
    EACH (option, &options)
        if (operands >= 0 && *typed == '-')
            offer(typed, arena_printf(&cli->arena, "--%s", option->name), option->help);
    bool takes_id = text_starts(command->usage, operands ? "ID..." : "ID");
    return takes_id && operands >= 0 && *typed != '-' ? offer_sessions(cli, command, typed) : NULL;
}

const CliCommand complete_command = {
    .name = "complete",
    .usage = "-- WORD...",
    .summary = "Complete the last word of a command line; the shells' scripts run this",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .is_hidden = true,
    .run = complete,
};
