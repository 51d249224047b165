// What a Nomad job runs: the session's order, if it still holds.
//
// Nomad ends every process of a job when its first one exits. So that one stays for as long as the
// session has any here, such as a service, a background job or a child's runner.
#include "cli/cli.h"
#include "host/files.h"
#include "host/real.h"
#include "runner/cluster/order.h"
#include "runner/cluster/reach.h"
#include "runner/lifecycle.h"
#include "runner/recovery.h"
#include "runner/view.h"

#include <stdlib.h>

static Error *obey(Cli *cli, const Session *session, const Value *order) {
    Runner *runner = &cli->runner;
    bool tears_down = order_is_for(order, RUN_TEARDOWN);
    runner->is_served = value_true(value_get(order, "served"));
    if (!session->run) // its plugs have come through the store, and nothing else of it has
        TRY(error_context(files_make_folders(runner->host, session->project, 0777),
                          "the project's folder"));
    return lifecycle_continue(runner, session->key, session->run,
                              tears_down ? RUN_TEARDOWN : RUN_RESUME, &(RunOptions){0});
}

static Error *attend(Cli *cli) {
    const char *const *operands = cli->operands.items;
    const Runner *runner = &cli->runner;
    const Value *order = NULL;
    Session session;
    TRY(cli_prepare_launched_run(cli));
    TRY(runner->store->ops->get(runner->store, &cli->arena, strtoll(operands[1], NULL, 10),
                                &session));
    if (!text_equal(session.token, operands[2]))
        return error_new(E_NO_SESSION, "this node's store, %s, does not have the session",
                         runner->store->url ? runner->store->url : runner->store_file);
    TRY(order_read(runner, &cli->arena, &session, &order));
    if (!order && !session_is_here(runner->store, &session)) // another delivery has taken it
        return NULL;
    TRY(error_advise(reach_check_here(runner, &session), "this home is the node %s",
                     runner->store->node));
    if (value_get(order, "kind"))
        return obey(cli, &session, order);
    TRY(view_refresh(runner, &cli->arena, &session));
    return session.pid || !session.run ? NULL : recovery_settle(runner, &session);
}

static int attend_and_report(void *context) {
    Cli *cli = context;
    Error *error = attend(cli);
    if (error)
        reporter_error(&cli->reporter, error);
    cli_close(cli);
    return error_dropped(error) ? EXIT_FAILURE : EXIT_SUCCESS;
}

// If the runner dies, the second attempt finds the order done, and puts the crash on record.
static Error *job(Cli *cli) {
    setenv("PLUGRUN_STORE", cli->operands.items[0], false);
    cli->exit_status = real_host_shepherd(attend_and_report, cli);
    if (cli->exit_status > EXIT_FAILURE)
        real_host_shepherd(attend_and_report, cli);
    real_host_outlast_descendants();
    return NULL;
}

const CliCommand job_command = {
    .name = "job",
    .usage = "STORE KEY TOKEN",
    .summary = "Carry out a session's order; Nomad starts this",
    .least_operands = 3,
    .most_operands = 3,
    .is_hidden = true,
    .run = job,
};
