#include "runner/lifecycle.h"

#include "base/text.h"
#include "runner/agent/agent.h"
#include "runner/agent/turns.h"
#include "runner/chain.h"
#include "runner/cluster/order.h"
#include "runner/cluster/reach.h"
#include "runner/cluster/remote.h"
#include "runner/queue.h"
#include "runner/recovery.h"
#include "runner/session_id.h"
#include "runner/stop.h"
#include "runner/tenure.h"
#include "runner/view.h"

enum { ID_ATTEMPTS = 20 };

static Error *queue(Tenure *tenure) {
    Secrets secrets;
    Error *error = tenure_learn_secrets(tenure, &secrets);
    if (!error && tenure->plan->nomad)
        error = queue_choose_node(tenure->runner, &tenure->arena, tenure->plan->fresh,
                                  &tenure->session);
    if (!error)
        error =
            queue_session(tenure->runner, &tenure->session, tenure->new_code,
                          plan_freeze(tenure->plan, &tenure->arena), &tenure->options, &secrets);
    secrets_free(&secrets);
    tenure->outcome->key = tenure->session.key;
    return error;
}

static Error *start_as_job(Tenure *tenure) {
    Error *error =
        remote_conduct(tenure->runner, &tenure->session, RUN_RESUME, NULL, tenure->outcome);
    if (error)
        error_free(queue_take_back(tenure->runner, &tenure->session));
    if (error_is(error, E_NOMAD) && !text_equal(tenure->session.nomad, ANY_NODE))
        return error_advise(error, "it has to go where its saved work is, unless it is --fresh");
    return error;
}

static Error *start_as(Tenure *tenure, const char *id) {
    Store *store = tenure->runner->store;
    bool claimed = false;
    tenure->session = (Session){
        .token = session_token(tenure->runner->host, &tenure->arena),
        .id = id,
        .project = tenure->plan->project,
    };
    tenure_freeze_code(tenure);
    if (tenure->options.only_queues || tenure->plan->nomad) {
        TRY(queue(tenure));
        return tenure->options.only_queues ? NULL : start_as_job(tenure);
    }
    TRY(store->ops->claim(store, &tenure->session, &claimed));
    return tenure_run(tenure, RUN_START);
}

Error *lifecycle_check_store(const Runner *runner, const Plan *plan) {
    return !plan->nomad || runner->store->node
               ? NULL
               : error_new(E_USAGE, "runs on Nomad need a store that its nodes share: set "
                                    "$PLUGRUN_STORE to a postgres:// URL");
}

Error *lifecycle_start(const Runner *runner, const Plan *plan, const char *id,
                       const RunOptions *options, Outcome *outcome) {
    *outcome = (Outcome){0};
    TRY(id ? session_id_check(id) : NULL);
    TRY(turns_check_prompt(options->prompt, plan->command));
    TRY(lifecycle_check_store(runner, plan));
    TRY(runner->store->ops->check_room(runner->store));
    Tenure tenure = {.runner = runner, .plan = plan, .options = *options, .outcome = outcome};
    Error *error = NULL;
    int attempt = 0;
    do {
        error_free(error);
        error =
            start_as(&tenure, id ? id : session_id_invent(runner->host, &tenure.arena, attempt));
    } while (!id && error_is(error, E_SESSION_EXISTS) && ++attempt < ID_ATTEMPTS);
    error = queue_explain_clash(runner, tenure.session.id, error);
    arena_free(&tenure.arena);
    return error;
}

static Error *check_may_resume(const Session *session) {
    if (session->status == STATUS_ENDED)
        return error_new(E_WRONG_STATUS,
                         "session %s has ended; `plugrun start %s` begins a new one", session->id,
                         session->id);
    if (session->status == STATUS_ENDING)
        return error_new(E_WRONG_STATUS,
                         "session %s is ending; `plugrun teardown %s` finishes that", session->id,
                         session->id);
    return NULL;
}

static Error *continue_session(Tenure *tenure, RunKind kind, bool only_if_unchanged) {
    Store *store = tenure->runner->store;
    int64_t seen_run = tenure->session.run;
    TRY(recovery_take_over(tenure->runner, &tenure->arena, &tenure->session));
    Session held = tenure->session;
    bool wanted = held.status != STATUS_ENDED && !(only_if_unchanged && held.run != seen_run);
    Plan plan;
    tenure->plan = &plan;
    tenure->outcome->status = held.status;
    Error *error = kind == RUN_RESUME ? check_may_resume(&held) : NULL;
    if (!error && wanted && !(error = tenure_thaw(tenure, &plan)))
        error = tenure_run(tenure, kind == RUN_RESUME && !held.run ? RUN_START : kind);
    else
        store->ops->unclaim(store, &held);
    tenure->plan = NULL;
    return error;
}

static Error *draft_order(Tenure *tenure, const Value **order) {
    RunOptions *options = &tenure->options, given = *options;
    Secrets secrets = {0};
    Plan plan;
    options->reload = false; // that is for its node to do
    tenure->plan = &plan;
    Error *error =
        given.prompt || given.command || given.skip.count ? tenure_thaw(tenure, &plan) : NULL;
    if (!error && (given.prompt || given.command))
        error = tenure_learn_secrets(tenure, &secrets);
    Value *draft = value_object(&tenure->arena);
    value_add(draft, "options", order_pack_options(&tenure->arena, &given, &secrets));
    *order = draft;
    secrets_free(&secrets);
    tenure->plan = NULL;
    return error;
}

static Error *continue_elsewhere(Tenure *tenure, RunKind kind, bool only_if_unchanged) {
    Store *store = tenure->runner->store;
    Session *session = &tenure->session;
    int64_t seen_run = session->run;
    const Value *order = tenure->options.order;
    TRY(store->ops->get(store, &tenure->arena, session->key, session));
    *tenure->outcome = (Outcome){session->key, session->status};
    TRY(kind == RUN_RESUME ? check_may_resume(session) : NULL);
    if (!session->key || session->status == STATUS_ENDED ||
        (only_if_unchanged && session->run != seen_run))
        return NULL;
    TRY(order ? NULL : draft_order(tenure, &order));
    return remote_conduct(tenure->runner, session, kind, order, tenure->outcome);
}

// Whoever does a run that nobody has just asked for does it as it was ordered, if it was.
static Error *heed_order(Tenure *tenure, RunKind kind, bool adopts) {
    const Value *order = NULL;
    Session ending = tenure->session;
    ending.status = STATUS_ENDING;
    TRY(order_read(tenure->runner, &tenure->arena, &tenure->session, &order));
    if (adopts && order_is_for(order, kind))
        tenure->options = order_options(&tenure->arena, order, &(Secrets){0}, &(bool){true});
    return kind == RUN_RESUME && order_is_for(order, RUN_TEARDOWN) ? check_may_resume(&ending)
                                                                   : NULL;
}

// A runner that cannot be reached is stopped by whoever carries the order out.
static Error *stop_first(Tenure *tenure) {
    Error *error = session_stop(tenure->runner, &tenure->session, &(bool){false});
    if (!error_is(error, E_UNREACHABLE))
        return error;
    error_free(error);
    return NULL;
}

static Error *continue_anywhere(Tenure *tenure, RunKind kind, bool only_if_unchanged) {
    const Runner *runner = tenure->runner;
    const Session *session = &tenure->session;
    bool stays_here = tenure->options.stays_here,
         has_nothing = kind == RUN_TEARDOWN && !session->node;
    TRY(heed_order(tenure, kind, only_if_unchanged));
    TRY(tenure->options.stops ? stop_first(tenure) : NULL);
    if (has_nothing && session->nomad)
        order_withdraw_job(runner, session);
    if (stays_here || has_nothing ||
        (session_is_here(runner->store, session) && !reach_needs_job(runner, session)))
        return continue_session(tenure, kind, only_if_unchanged);
    return continue_elsewhere(tenure, kind, only_if_unchanged);
}

static Error *hold_for(const Runner *runner, const Session *session, RunKind kind,
                       const RunOptions *options, bool only_if_unchanged, Outcome *outcome) {
    Tenure tenure = {
        .runner = runner, .session = *session, .options = *options, .outcome = outcome};
    *outcome = (Outcome){0};
    Error *error = continue_anywhere(&tenure, kind, only_if_unchanged);
    arena_free(&tenure.arena);
    return error;
}

Error *lifecycle_resume(const Runner *runner, const Session *session, const RunOptions *options,
                        Outcome *outcome) {
    return hold_for(runner, session, RUN_RESUME, options, false, outcome);
}

Error *lifecycle_teardown(const Runner *runner, const Session *session, const RunOptions *options,
                          bool only_if_unchanged, Outcome *outcome) {
    return hold_for(runner, session, RUN_TEARDOWN, options, only_if_unchanged, outcome);
}

Error *lifecycle_continue(const Runner *runner, int64_t key, int64_t last_run, RunKind kind,
                          const RunOptions *options) {
    SCOPED_ARENA(scratch);
    Session session;
    TRY(runner->store->ops->get(runner->store, &scratch, key, &session));
    TRY(view_refresh(runner, &scratch, &session));
    if (!session.key || session.run != last_run)
        return NULL;
    Error *error = hold_for(runner, &session, kind, options, true, &(Outcome){0});
    if (!error_is(error, E_SESSION_BUSY) && !error_is(error, E_FENCED))
        return error;
    error_free(error);
    return NULL;
}

static Error *visit_as_guest(Tenure *tenure, int *exit_status) {
    Plan plan;
    Run run;
    TRY(tenure_thaw(tenure, &plan));
    Error *error = run_open(&run, tenure->runner, &tenure->session, &plan, RUN_TEARDOWN);
    run.options = tenure->options;
    run.is_guest = run.journal.drops_events = true;
    run.journal.is_fenced = false;
    run.centre = agent_run;
    error = error ? error : chain_run(&run);
    error = error_first(error, run_commit(&run));
    *exit_status = error && !run.exit_status ? exit_status_of(error) : run.exit_status;
    error = run_mask_error(&run, error);
    run_close(&run);
    return error;
}

Error *lifecycle_exec(const Runner *runner, const Session *session, const char *const *command,
                      int *exit_status) {
    Tenure tenure = {.runner = runner, .session = *session, .options = {.command = command}};
    *exit_status = EXIT_PLUGRUN;
    if (session->status == STATUS_ENDED)
        return check_may_resume(session);
    TRY(reach_check_here(runner, session));
    Error *error = visit_as_guest(&tenure, exit_status);
    arena_free(&tenure.arena);
    return error;
}
