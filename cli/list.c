#include "base/json.h"
#include "base/text.h"
#include "cli/config.h"
#include "cli/table.h"
#include "runner/view.h"

static const char *age_text(Arena *arena, Millis age) {
    Millis unit = age >= DAY ? DAY : age >= HOUR ? HOUR : age >= MINUTE ? MINUTE : SECOND;
    return age < SECOND ? "just now"
                        : arena_printf(arena, "%s ago", duration_text(arena, age / unit * unit));
}

static Error *add_row(Cli *cli, Table *table, const Session *session, bool with_project) {
    SCOPED_ARENA(scratch);
    const Value *run = NULL, *view = NULL;
    if (session->status != STATUS_ENDED) {
        TRY(view_last_run(&cli->runner, &scratch, session, &run));
        TRY(view_describe(&cli->runner, &scratch, session, false, &view));
    }
    const char *status = status_names[session->status], *path = value_get_text(view, "path");
    const char *detail = session->pid ? arena_printf(&scratch, "pid %d", (int)session->pid)
                         : session->status == STATUS_PAUSED
                             ? value_get_text(value_get(run, "pause"), "reason")
                             : NULL;
    Row *row = table_add(
        table, PLUGRUN_LIST(session->id,
                            detail ? arena_printf(&scratch, "%s (%s)", status, detail) : status,
                            age_text(&scratch, host_now(cli->runner.host) - session->updated),
                            path ? path : "-", with_project ? session->project : NULL));
    row->styles[1] = style_of_status(status);
    return NULL;
}

// One at a time, since there may be very many.
static Error *print_json(Cli *cli, const Session *session, bool first) {
    SCOPED_ARENA(scratch);
    const Value *view = NULL;
    TRY(view_describe(&cli->runner, &scratch, session, false, &view));
    printf("%s%s", first ? "[" : ",\n ", json_print(&scratch, view));
    return NULL;
}

static Error *list(Cli *cli) {
    bool all = cli_flag(cli, "all");
    const char *project = all ? NULL : config_find_project(cli);
    Sessions sessions = {0};
    Table table = {.arena = &cli->arena};
    size_t shown = 0;
    TRY(cli_open_store(cli));
    TRY(cli->runner.store->ops->list(cli->runner.store, &cli->arena, all, &sessions));
    table_add_header(&table,
                     PLUGRUN_LIST("ID", "STATUS", "SINCE", "PATH", project ? NULL : "PROJECT"));
    EACH (session, &sessions) {
        if (project && !text_equal(project, session->project))
            continue;
        TRY(view_refresh(&cli->runner, &cli->arena, session));
        TRY(cli->json ? print_json(cli, session, !shown) : add_row(cli, &table, session, !project));
        shown++;
    }
    if (cli->json)
        puts(shown ? "]" : "[]");
    else if (shown)
        table_print(&table, stdout);
    else
        reporter_say(&cli->reporter, DIM, "no sessions%s",
                     all ? "" : " here; --all shows every project's, and ended ones");
    return NULL;
}

const CliCommand list_command = {
    .name = "list",
    .usage = "",
    .summary = "List this project's sessions",
    .options = (const Option[]){{"all", NULL, "those of every project, and ended ones too"}, {0}},
    .run = list,
};
