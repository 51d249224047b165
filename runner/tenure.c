#include "runner/tenure.h"

#include "base/hash.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/agent/agent.h"
#include "runner/agent/turns.h"
#include "runner/chain.h"
#include "runner/children.h"
#include "runner/cluster/order.h"
#include "runner/durable/step.h"
#include "runner/durable/waiting.h"
#include "runner/queue.h"
#include "runner/recovery.h"

void tenure_freeze_code(Tenure *tenure) {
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
    // First, or a crash could leave a run that the parent never hears of.
    control_ring(run->runner, &run->parent);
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
Error *tenure_run(Tenure *tenure, RunKind kind) {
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

Error *tenure_learn_secrets(const Tenure *tenure, Secrets *secrets) {
    Run run;
    Error *error = run_open(&run, tenure->runner, &(Session){0}, tenure->plan, RUN_START);
    *secrets = run.secrets;
    run.secrets = (Secrets){0};
    run_close(&run);
    return error;
}

Error *tenure_thaw(Tenure *tenure, Plan *plan) {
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
    tenure_freeze_code(tenure);
    return error_context(plan_check_frozen_inputs(plan),
                         "--reload: today's code does not take the frozen inputs");
}
