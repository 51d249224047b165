#include "cli/cli.h"
#include "host/files.h"
#include "runner/cluster/output_copy.h"
#include "runner/store_copy.h"

#include <string.h>

// Gives other nodes the logs of this one's sessions, and counts the live sessions that are theirs.
static Error *settle_in(Cli *cli, Store *store, size_t *elsewhere) {
    Runner runner = cli->runner;
    Sessions all = {0};
    runner.store = store;
    TRY(store->ops->list(store, &cli->arena, LIST_ENDED_TOO, &all));
    EACH (session, &all) {
        bool is_here = session_is_here(store, session);
        *elsewhere += !is_here && !store->node && session->status != STATUS_ENDED;
        if (is_here && store->node && !session->pid)
            TRY(output_copy_update(&runner, session, &(size_t){0}));
    }
    return NULL;
}

static Error *copy(Cli *cli, Store **from, Store **to, CopyCounts *counts, size_t *stranded) {
    Host *host = cli->runner.host;
    const char *source = cli->operands.items[1], *target = cli->operands.items[2];
    const char *source_file = NULL, *target_file = NULL;
    TRY(cli_absolute(cli, source, &source_file));
    if (!strstr(source, "://") && !files_exist(host, source_file))
        return error_new("ENOENT", "FROM: there is no such file");
    TRY(error_context(cli_open_store_at(cli, source, from, &source_file), "FROM"));
    TRY(error_context(cli_open_store_at(cli, target, to, &target_file), "TO"));
    if (source_file ? target_file && text_equal(files_locate(host, &cli->arena, source_file),
                                                files_locate(host, &cli->arena, target_file))
                    : text_equal((*from)->url, (*to)->url))
        return error_new(E_USAGE, "FROM and TO are the same store");
    TRY(error_advise(store_copy(*from, *to, counts), "nothing was copied"));
    return settle_in(cli, *to, stranded);
}

static Error *store(Cli *cli) {
    Store *from = NULL, *to = NULL;
    CopyCounts counts = {0};
    if (!text_equal(cli->operands.items[0], "copy"))
        return error_new(E_USAGE, "usage: plugrun store copy FROM TO");
    size_t stranded = 0;
    Error *error = copy(cli, &from, &to, &counts, &stranded);
    if (from)
        from->ops->close(from);
    if (to)
        to->ops->close(to);
    TRY(error);
    Value *result = value_object(&cli->arena);
    value_add_number(result, "copied", (double)counts.copied);
    value_add_number(result, "known", (double)counts.known);
    if (cli->json)
        cli_print_json(result);
    reporter_say(
        &cli->reporter, DIM,
        "sessions copied: %zu; there already: %zu. Set $PLUGRUN_STORE to the new store, and "
        "run nothing on the old one, which names the same resources",
        counts.copied, counts.known);
    if (stranded)
        reporter_say(&cli->reporter, YELLOW,
                     "sessions of other nodes: %zu; with a SQLite file, they can only be read",
                     stranded);
    return NULL;
}

const CliCommand store_command = {
    .name = "store",
    .usage = "copy FROM TO",
    .summary = "Copy every session into another store: a SQLite file or a postgres:// URL",
    .least_operands = 3,
    .most_operands = 3,
    .run = store,
};
