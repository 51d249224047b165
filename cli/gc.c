#include "runner/gc.h"

#include "cli/config.h"
#include "cli/teardown.h"
#include "runner/jobs.h"
#include "runner/recovery.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Cli *cli;
    bool dry;
    Value *report;
} Sweep;

static void note(Sweep *sweep, const char *action, const char *subject, const char *in_words,
                 bool ok) {
    Value *line = value_object(&sweep->cli->arena);
    value_add_string(line, "action", action);
    value_add_string(line, "id", subject);
    value_add(line, "done", value_boolean(ok && !sweep->dry));
    value_push(sweep->report, line);
    if (!sweep->cli->json)
        printf("%s: %s: %s\n", harmless(&sweep->cli->arena, subject, false), in_words,
               sweep->dry ? "to do"
               : ok       ? "done"
                          : "failed");
    fflush(stdout);
    if (!ok)
        sweep->cli->exit_status = EXIT_FAILURE;
}

static bool succeeded(Cli *cli, Error *error) {
    bool taken_up = error_is(error, E_SESSION_BUSY) || error_is(error, E_NO_SESSION);
    if (error && !taken_up)
        reporter_error(&cli->reporter, error);
    return !error_dropped(error) || taken_up;
}

static bool perform(Cli *cli, const Chore *chore) {
    if (chore->kind == CHORE_WAKE)
        return succeeded(cli, process_launcher.launch(&process_launcher, &chore->session,
                                                      RUN_RESUME, &(RunOptions){0}));
    if (chore->kind != CHORE_RECOVER)
        return teardown_session(
            &(Teardown){cli, chore->session, {.stays_here = true}, .by_gc = true}, true);
    return succeeded(cli, cli_open_store(cli)) &&
           succeeded(cli, recovery_settle(&cli->runner, &chore->session));
}

static Error *gc(Cli *cli) {
    static const char *const words[][2] = {
        [CHORE_RECOVER] = {"recover", "end the processes of its crashed run"},
        [CHORE_WAKE] = {"wake", "resume it, as its wait is over"},
        [CHORE_FINISH_TEARDOWN] = {"teardown", "finish its teardown"},
        [CHORE_TEAR_DOWN_IDLE] = {"idle", "tear it down, as it is idle"},
        [CHORE_FORGET] = {"forget", "forget its history"},
    };
    Host *host = cli->runner.host;
    Sweep sweep = {cli, cli_flag(cli, "dry-run"), value_array(&cli->arena)};
    GcPolicy policy = {0};
    Chores chores = {0};
    TRY(cli_duration(cli, "idle", &policy.idle));
    TRY(cli_duration(cli, "forget", &policy.forget));
    TRY(cli_open_store(cli));
    policy.project = policy.idle == NEVER ? NULL : config_find_session_project(cli);
    TRY(gc_find_chores(&cli->runner, &cli->arena, policy, &chores));
    if (!sweep.dry)
        TRY(gc_forget(&cli->runner, &chores));
    EACH (chore, &chores) {
        if (host->ops->interrupted(host))
            return error_new(E_INTERRUPTED, "interrupted; the rest is left for the next gc");
        note(&sweep, words[chore->kind][0], chore->session.id, words[chore->kind][1],
             sweep.dry || chore->kind == CHORE_FORGET || perform(cli, chore));
    }
    Strings jobs = jobs_list(&cli->runner, &cli->arena);
    EACH (job, &jobs) {
        const char *label = job_label(&cli->runner, &cli->arena, *job);
        note(&sweep, "job", label, "finish this background job",
             sweep.dry || succeeded(cli, job_finish(&cli->runner, *job)));
    }
    if (cli->json)
        cli_print_json(sweep.report);
    else if (!value_count(sweep.report))
        reporter_say(&cli->reporter, DIM, "nothing to do");
    return NULL;
}

const CliCommand gc_command = {
    .name = "gc",
    .usage = "",
    .summary =
        "Finish owed teardowns and jobs, wake sessions that are due, and clear up after crashes",
    .options =
        (const Option[]){
            {"dry-run", NULL, "only say what would be done"},
            {"idle", "DURATION",
             "also tear down this project's sessions that have been idle this long"},
            {"forget", "DURATION", "also drop the history of sessions that ended this long ago"},
            {0}},
    .run = gc,
};
