#include "runner/recovery.h"

#include "base/text.h"
#include "runner/cluster/reach.h"
#include "runner/inputs.h"
#include "runner/process_records.h"
#include "runner/view.h"

#include <inttypes.h>

// Enough for a runner that was just killed, or has just finished, to let go.
enum { CLAIM_PATIENCE = 300, CLAIM_INTERVAL = 3, BRIEF_HOLDER_PATIENCE = 10000 };

static Error *claim(const Runner *runner, Arena *arena, Session *session) {
    Store *store = runner->store;
    Host *host = runner->host;
    const char *id = session->id;
    for (Millis began = host_steady(host);; host_sleep(host, CLAIM_INTERVAL)) {
        bool claimed = false;
        TRY(store->ops->claim(store, session, &claimed));
        Session held = *session;
        Error *error = store->ops->get(store, arena, session->key, session);
        if (!error && !session->key)
            error = error_new(E_NO_SESSION, "there is no session \"%s\"", id);
        if (!error &&
            !session_is_here(store, session)) // it was queued, and another node has taken it
            error = error_recode(reach_check_here(runner, session), E_SESSION_BUSY);
        if (error && claimed)
            store->ops->unclaim(store, &held);
        if (error || claimed)
            return error;
        if (host_steady(host) - began > (session->pid ? CLAIM_PATIENCE : BRIEF_HOLDER_PATIENCE))
            return error_new(E_SESSION_BUSY, "session %s is %s (pid %" PRId64 ")", id,
                             session->status == STATUS_ENDING ? "being torn down" : "running",
                             session->pid);
    }
}

static void record_crash(Run *run, const Value *last) {
    Journal *journal = &run->journal;
    Session *session = &journal->session;
    Millis died = process_records_last_seen(run->runner, session, host_now(run->host));
    if (!value_get(last, "ended")) { // or it died between a run and the teardown that was to follow
        Value *record = value_shallow_copy(&journal->arena, last);
        value_add_number(record, "ended", (double)died);
        value_add_number(record, "seen",
                         (double)process_records_last_seen(run->runner, session, 0));
        value_add(record, "error", view_crash_error(&journal->arena));
        journal_put(journal, RECORD_RUN, record_name(&journal->arena, session->run), record);
        journal_event(journal, "run.crashed");
    }
    control_clear_away(run);
    journal_move(journal, MOVE_CRASH);
    session->updated = died;
    session->pid = 0;
}

Error *recovery_prepare(Run *run) {
    const Session *session = &run->journal.session;
    const Value *last = NULL;
    TRY(process_records_end_leftovers(run));
    TRY(view_last_run(run->runner, &run->arena, session, &last));
    if (session->pid)
        record_crash(run, last);
    run->carried = run->kind == RUN_RESUME ? value_get(last, "carried") : NULL;
    run->recovered = view_run_crashed(last);
    Identity runner = identity_of(session->runner);
    if (run->recovered && session->status == STATUS_CRASHED &&
        !run->host->ops->this_boot(run->host, &runner))
        inputs_assume_entered(run, value_integer(value_get(last, "began")) * 1000);
    return NULL;
}

// Without the claim, since this can take a whole `grace`, in which the session would look alive.
static Error *end_leftovers_unclaimed(const Runner *runner, const Session *crashed,
                                      Plan *no_plugs) {
    SCOPED_ARENA(scratch);
    Store *store = runner->store;
    const Value *frozen = NULL;
    TRY(store->ops->record(store, &scratch, crashed->key, RECORD_PLAN, "", &frozen));
    *no_plugs = (Plan){.grace = value_integer(value_get(frozen, "grace"))};
    Run run;
    Error *error = run_open(&run, runner, crashed, no_plugs, RUN_RESUME);
    error = error ? error : process_records_end_leftovers(&run);
    run_close(&run);
    return error;
}

Error *recovery_take_over(const Runner *runner, Arena *arena, Session *session) {
    TRY(reach_check_here(runner, session));
    if (session->status == STATUS_CRASHED) // a failure comes up again, for --force to judge
        error_free(end_leftovers_unclaimed(runner, session, &(Plan){0}));
    return claim(runner, arena, session);
}

Error *recovery_settle(const Runner *runner, const Session *seen) {
    SCOPED_ARENA(scratch);
    Store *store = runner->store;
    Session session = *seen;
    Plan no_plugs;
    Run run;
    if (!session_is_here(store, seen))
        return NULL;
    TRY(end_leftovers_unclaimed(runner, seen, &no_plugs));
    TRY(claim(runner, &scratch, &session));
    Error *error = run_open(&run, runner, &session, &no_plugs, RUN_RESUME);
    error = error ? error : recovery_prepare(&run);
    error = error ? error : run_commit(&run);
    run_close(&run);
    store->ops->unclaim(store, &session);
    return error;
}
