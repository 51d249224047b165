#include "runner/lifecycle.h"

#include "base/hash.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/agent/agent.h"
#include "runner/agent/turns.h"
#include "runner/chain.h"
#include "runner/children.h"
#include "runner/cluster/order.h"
#include "runner/cluster/reach.h"
#include "runner/cluster/remote.h"
#include "runner/durable/step.h"
#include "runner/durable/waiting.h"
#include "runner/queue.h"
#include "runner/recovery.h"
#include "runner/session_id.h"
#include "runner/stop.h"
#include "runner/view.h"

enum { ID_ATTEMPTS = 20 };

// A session that this process holds, for one run and perhaps the teardown that follows it.
typedef struct {
    const Runner *runner;
    Arena arena;
    Session session;
    const Plan *plan;
    Bytes new_code; // to be frozen when the run begins
    RunOptions options;
    Outcome *outcome;
    bool has_parked;
} Tenure;

static void freeze_code(Tenure *tenure) {
    tenure->new_code = bundle_pack(&tenure->plan->bundle, &tenure->arena);
    tenure->session.code = tenure->new_code.size ? hash_text(&tenure->arena, tenure->new_code) : "";
}

static Value *run_record(Run *run) {
    Journal *journal = &run->journal;
    Value *record = value_object(&journal->arena);
    value_add_number(record, "number", (double)journal->session.run);
    value_add_string(record, "kind", run_kind_names[run->kind]);
    Millis began = run->began / 1000;
    value_add_number(record, "began", (double)began);
    value_add(record, "carried", run->carried);
    value_add(record, "order", value_get(run->options.order, "id"));
    value_add(record, "served", run->runner->is_served ? value_boolean(true) : NULL);
    journal_put(journal, RECORD_RUN, record_name(&journal->arena, journal->session.run), record);
    return record;
}

static const Value *with_options(const Run *run, Value *carried) {
    const Strings *skip = &run->options.skip;
    value_set(carried, "remove", run->options.remove ? value_boolean(true) : NULL);
    value_set(carried, "skip", skip->count ? value_of_strings(carried->arena, skip->items) : NULL);
    return carried;
}

static Error *begin(Tenure *tenure, Run *run) {
    Journal *journal = &run->journal;
    Session *session = &journal->session;
    Identity self = run->host->ops->self(run->host);
    session->run++;
    session->runner = arena_string(&tenure->arena, self.text);
    session->pid = run->host->ops->pid(run->host);
    session->node = run->runner->store->node;
    if (session->nomad && run->runner->nomad_node)
        session->nomad = run->runner->nomad_node;
    journal_move(journal, (Move)run->kind);
    journal->pending.code = tenure->new_code;
    tenure->new_code = (Bytes){0};
    if (!session->key)
        journal_put(
            journal, RECORD_PLAN, "",
            plan_seal(plan_freeze(run->plan, &journal->arena), &journal->arena, &run->secrets));
    queue_put_request(journal, &run->options, false);
    if (run->options.order)
        journal_put(journal, RECORD_ORDER, "", NULL);
    if (run->runner->is_served && run->kind != RUN_TEARDOWN) // for the resume that follows a crash
        run->carried = with_options(run, value_shallow_copy(&run->arena, run->carried));
    run_record(run);
    Value *event = journal_event(journal, "run.started");
    value_add_string(event, "kind", run_kind_names[run->kind]);
    value_add(event, "recovered", value_boolean(run->recovered));

    if (run->options.prompt && !(run->options.command && value_get(run->plan->agent, "protocol")))
        TRY(turns_give_prompt(run, run->options.prompt));
    if (run->kind != RUN_START && !files_is_folder(run->host, session->project))
        run_warn(
            run,
            "the project %s is gone; if it was moved, what this session made in it is not found",
            session->project);
    return run_commit_durably(run);
}

// A failed run destroys nothing that may hold work, unless the user asked for that at the start.
static Move decide(const Run *run, bool failed) {
    const RunOptions *options = &run->options;
    if (run->kind == RUN_TEARDOWN)
        return failed ? MOVE_OWE_TEARDOWN : MOVE_END;
    bool is_kept = options->keep || run->journal.session.parent; // for its parent to try again
    bool owed = !failed
                    ? !run->pause.may_resume
                    : run->kind == RUN_START && !is_kept && (!run->agent_ran || options->remove);
    return owed                                  ? MOVE_OWE_TEARDOWN
           : run->leaving == LEAVING_TO_CONTINUE ? MOVE_RESUME
                                                 : MOVE_PAUSE;
}

// What the next run takes over. An agent that is done stays so until what follows it has succeeded.
static const Value *carry_on(Run *run, bool failed) {
    Arena *arena = &run->arena;
    const RunOptions *options = &run->options;
    if (!run->leaving)
        return (failed || run_interruption(run)) && value_get(run->carried, "reason") &&
                       !options->prompt && !options->command
                   ? run->carried
                   : NULL;
    bool goes_on = run->leaving == LEAVING_PARKED && !run->agent_ran;
    Value *carried = value_shallow_copy(arena, goes_on ? run->carried : NULL);
    const Value *command =
        goes_on && options->command ? value_of_strings(arena, options->command) : NULL;
    with_options(run, carried);
    value_set(carried, "command", secrets_within(&run->secrets, command) ? NULL : command);
    if (run->leaving == LEAVING_PARKED && run->reason_before_leaving) {
        value_add_string(carried, "reason", run->reason_before_leaving);
        value_add_number(carried, "exit", run->exit_status);
    }
    return carried;
}

static Error *take_over_options(Run *run) {
    RunOptions *options = &run->options;
    bool whole = true;
    if (options->order)
        *options = order_options(&run->arena, options->order, &run->secrets, &whole);
    options->remove |= value_true(value_get(run->carried, "remove"));
    options->keep |= value_true(value_get(run->carried, "keep"));
    if (!options->skip.count)
        options->skip = value_strings(&run->arena, value_get(run->carried, "skip"));
    if (!options->command && !options->prompt)
        options->command = value_strings(&run->arena, value_get(run->carried, "command")).items;
    return whole
               ? NULL
               : error_new(E_SECRET_UNAVAILABLE,
                           "the prompt or the command holds a secret that this node does not have");
}

// Unless a failure, a signal or an outer plug has had a later word.
static void settle_leaving(Run *run, bool failed) {
    Journal *journal = &run->journal;
    if (failed || !text_equal(run->pause.reason, "waiting") || !run->pause.may_resume ||
        (run->leaving == LEAVING_TO_CONTINUE && run_interruption(run)))
        run->leaving = LEAVING_NOT;
    run->carried = carry_on(run, failed);
    if (run->leaving == LEAVING_TO_CONTINUE) {
        step_begin_epoch(run);
        journal_event(journal, "run.continued");
    }
}

static void describe_end(Run *run, const Error *failure, Move move, Value *into) {
    Arena *arena = into->arena;
    if (run->kind != RUN_TEARDOWN) {
        Value *pause = value_object(arena);
        value_add_string(pause, "reason", failure ? "failed" : run->pause.reason);
        value_add(pause, "mayResume", value_boolean(move != MOVE_OWE_TEARDOWN));
        value_add(into, "pause", pause);
    }
    if (run->agent_ran)
        value_add_number(into, "exit", run->exit_status);
    const Value *error = secrets_mask_fields(&run->secrets, arena, error_to_value(arena, failure));
    if (failure)
        value_add(into, "error", secrets_mask_fields(&run->unlogged, arena, error));
}

static Error *finish(Tenure *tenure, Run *run, const Error *failure) {
    Journal *journal = &run->journal;
    settle_leaving(run, failure);
    tenure->has_parked = run->leaving == LEAVING_PARKED;
    Move move = decide(run, failure);
    Value *record = run_record(run), *event = journal_event(journal, "run.finished");
    journal_move(journal, move);
    if (move == MOVE_PAUSE || run->kind == RUN_TEARDOWN)
        journal->session.pid = 0;
    value_add_number(record, "ended", (double)journal->session.updated);
    value_add_string(event, "kind", run_kind_names[run->kind]);
    value_add_string(event, "status", status_names[journal->session.status]);
    describe_end(run, failure, move, record);
    describe_end(run, failure, move, event);
    if (move == MOVE_END)
        value_add(journal_event(journal, "session.ended"), "leftovers",
                  value_of_strings(&journal->arena, run->leftovers.items));

    Outcome *outcome = tenure->outcome;
    if (failure || text_equal(run->pause.reason, "failed"))
        outcome->exit_status = exit_status_of(failure);
    else if (run->kind != RUN_TEARDOWN)
        outcome->exit_status = run->exit_status;
    outcome->failed |= failure != NULL;
    return run_commit(run);
}

static Error *conduct(Tenure *tenure, Run *run) {
    if (run->journal.session.run)
        TRY(recovery_prepare(run));
    else if (run->journal.session.key && run->kind == RUN_START)
        TRY(run_read(run, &run->arena, RECORD_REQUEST, "options", &run->carried));
    TRY(take_over_options(run));
    control_ring(run->runner,
                 &run->parent); // first, or a crash could leave a run that it never hears of
    TRY(begin(tenure, run));
    run->control.is_wanted = true;
    Error *failure = chain_run(run);
    if (failure || run_interruption(run))
        children_stop(run);
    line_copy_output(run);
    Error *error = finish(tenure, run, failure);
    error_free(failure);
    return error;
}

static Error *run_once(Tenure *tenure, RunKind kind) {
    Run run;
    Error *error = run_open(&run, tenure->runner, &tenure->session, tenure->plan, kind);
    run.options = tenure->options;
    run.centre = kind == RUN_TEARDOWN ? NULL : agent_run;
    if (!error)
        error = conduct(tenure, &run);
    tenure->session = run.journal.committed;
    tenure->outcome->key = tenure->session.key;
    tenure->outcome->status = tenure->session.status;
    run_close(&run);
    return error;
}

// Whoever sent what it parked for just now may have found it still running.
static bool goes_straight_on(Tenure *tenure) {
    Host *host = tenure->runner->host;
    Millis due = NEVER;
    if (tenure->has_parked && !host->ops->interrupted(host))
        error_free(waiting_parked_until(tenure->runner, &tenure->session, &due));
    return tenure->session.status == STATUS_RUNNING || due <= host_now(host);
}

// The last sync comes after letting go, so that whoever sees the run ended can take the session.
static Error *run_and_let_go(Tenure *tenure, RunKind kind) {
    Store *store = tenure->runner->store;
    Error *error = run_once(tenure, kind);
    while (!error && goes_straight_on(tenure)) {
        tenure->options = (RunOptions){0};
        tenure->session.pid = 0;
        error = run_once(tenure, RUN_RESUME);
    }
    if (!error && kind != RUN_TEARDOWN && tenure->session.status == STATUS_ENDING) {
        tenure->options = (RunOptions){0};
        tenure->session.pid = 0; // the run did end, so there is no crash to record
        error = run_once(tenure, RUN_TEARDOWN);
    }
    store->ops->unclaim(store, &tenure->session);
    return error ? error : store->ops->sync(store);
}

// The secrets of a plan that can be known without running it, for what is stored of a command line.
static Error *learn_secrets(const Tenure *tenure, Secrets *secrets) {
    Run run;
    Error *error = run_open(&run, tenure->runner, &(Session){0}, tenure->plan, RUN_START);
    *secrets = run.secrets;
    run.secrets = (Secrets){0};
    run_close(&run);
    return error;
}

static Error *queue(Tenure *tenure) {
    Secrets secrets;
    Error *error = learn_secrets(tenure, &secrets);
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
    freeze_code(tenure);
    if (tenure->options.only_queues || tenure->plan->nomad) {
        TRY(queue(tenure));
        return tenure->options.only_queues ? NULL : start_as_job(tenure);
    }
    TRY(store->ops->claim(store, &tenure->session, &claimed));
    return run_and_let_go(tenure, RUN_START);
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

static Error *thaw(Tenure *tenure, Plan *plan) {
    const Runner *runner = tenure->runner;
    Store *store = runner->store;
    Arena *arena = &tenure->arena;
    const Value *frozen = NULL;
    Bytes code = {0};
    *plan = (Plan){.project = tenure->session.project};
    TRY(store->ops->record(store, arena, tenure->session.key, RECORD_PLAN, "", &frozen));
    if (!tenure->options.reload && *tenure->session.code)
        TRY(store->ops->code(store, arena, tenure->session.code, &code));
    TRY(bundle_unpack(&plan->bundle, arena, code));
    plan->bundle.disk = tenure->options.reload ? runner->host : NULL;
    plan_thaw(plan, arena, runner->loader, frozen);
    EACH (id, &tenure->options.skip)
        if (!plan_find(plan, *id))
            return error_new(
                E_USAGE, "--skip: no plug has the id \"%s\"%s", *id,
                text_suggest(arena, *id, plan_ids(plan, arena, plan->links.count).items));
    TRY(turns_check_prompt(tenure->options.prompt, plan->command || tenure->options.command));
    if (!tenure->options.reload)
        return NULL;
    // The frozen copy is only given up for one that loads.
    TRY(error_context(plan_load_chains(plan, arena, runner->loader), "--reload"));
    freeze_code(tenure);
    return error_context(plan_check_frozen_inputs(plan),
                         "--reload: today's code does not take the frozen inputs");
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
    if (!error && wanted && !(error = thaw(tenure, &plan)))
        error = run_and_let_go(tenure, kind == RUN_RESUME && !held.run ? RUN_START : kind);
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
    Error *error = given.prompt || given.command || given.skip.count ? thaw(tenure, &plan) : NULL;
    if (!error && (given.prompt || given.command))
        error = learn_secrets(tenure, &secrets);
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
    TRY(thaw(tenure, &plan));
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
