#include "base/text.h"
#include "cli/follow.h"
#include "runner/report.h"
#include "runner/view.h"

#include <stdio.h>
#include <unistd.h>

enum { EXIT_TIMEOUT = 124 };

static int exit_status_for(const Value *view) {
    const Value *run = view_last_session_run(view), *exit = value_get(run, "exit");
    const char *status = value_get_text(value_get(view, "report"), "status");
    Error *failure = error_of_value(value_get(run, "error"));
    int of_failure = exit_status_of(failure);
    if (error_dropped(failure) || !run)
        return of_failure;
    if (value_integer(exit))
        return (int)value_integer(exit);
    return text_equal(status, "blocked") ? EXIT_BLOCKED : 0;
}

static void tell(Cli *cli, const Value *view) {
    const Value *report = value_get(view, "report"), *run = view_last_session_run(view);
    const char *id = value_get_text(view, "id"),
               *failure = value_get_text(value_get(run, "error"), "message");
    const char *text = report && !failure ? report_text(&cli->arena, report) : "";
    if (*text)
        puts(isatty(STDOUT_FILENO) ? harmless(&cli->arena, text, true) : text);
    fflush(stdout);
    if (failure)
        reporter_say(&cli->reporter, RED, "%s failed (%s): %s", id,
                     value_get_text(value_get(run, "error"), "kind"), failure);
    else if (text_equal(value_get_text(report, "status"), "blocked"))
        reporter_say(&cli->reporter, YELLOW, "%s is %s, and its report says that it is blocked", id,
                     value_get_text(view, "status"));
    else if (value_get(view, "waiting"))
        reporter_say(&cli->reporter, DIM, "%s is paused: %s", id,
                     waiting_text(&cli->arena, value_get(view, "waiting")));
    else if (!report)
        reporter_say(&cli->reporter, DIM, "%s is %s (%s), with no report", id,
                     value_get_text(view, "status"),
                     run ? pause_text(&cli->arena, run) : "never run");
}

static Error *wait_for(Cli *cli) {
    Session session;
    Following following = {.interval = NEVER};
    const Value *view = NULL;
    TRY(cli_duration(cli, "timeout", &following.timeout));
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(follow_run(cli, &session, following));
    TRY(cli_describe(cli, session.key, true, &view));
    cli->exit_status = follow_is_over(&session) ? exit_status_for(view) : EXIT_TIMEOUT;
    if (cli->json)
        cli_print_json(view);
    else if (follow_is_over(&session))
        tell(cli, view);
    else
        reporter_say(&cli->reporter, YELLOW, "%s is still %s", session.id,
                     status_names[session.status]);
    return NULL;
}

const CliCommand wait_command = {
    .name = "wait",
    .usage = "ID",
    .summary = "Wait until a session's run is over, and print its report",
    .options =
        (const Option[]){{"timeout", "DURATION", "give up after this long, with status 124"}, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = wait_for,
};
