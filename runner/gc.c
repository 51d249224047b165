#include "runner/gc.h"

#include "base/text.h"
#include "host/files.h"
#include "runner/children.h"
#include "runner/cluster/order.h"
#include "runner/cluster/reach.h"
#include "runner/durable/waiting.h"
#include "runner/process_records.h"
#include "runner/view.h"

enum { FORGET_BATCH = 500 }; // others get their turn at the store in between

static bool has_live_child(const Runner *runner, const Session *session) {
    SCOPED_ARENA(scratch);
    Sessions children = {0};
    bool found = error_dropped(children_sessions(runner, &scratch, session, &children));
    EACH (child, &children)
        found |= child->pid || has_live_child(runner, child);
    return found;
}

static Error *judge_resting(const Runner *runner, Arena *arena, GcPolicy policy, bool was_open,
                            Chore *chore) {
    const Session *session = &chore->session;
    const Value *waiting = NULL;
    Millis idle_at = policy.idle == NEVER ? NEVER : session->updated + policy.idle;
    TRY(waiting_describe(runner, arena, session, &waiting));
    if (waiting) { // it is not idle, but early
        chore->kind = CHORE_WAKE;
        return waiting_parked_until(runner, session, &chore->due);
    }
    if (idle_at <= host_now(runner->host) && !session->parent &&
        (!policy.project || text_equal(policy.project, session->project)) &&
        !has_live_child(runner, session) && !process_records_have_guest(runner, session))
        *chore = (Chore){CHORE_TEAR_DOWN_IDLE, *session, idle_at};
    else if (was_open && session->status == STATUS_CRASHED)
        *chore = (Chore){CHORE_RECOVER, *session, 0};
    return NULL;
}

// Forgetting removes logs, which only their node can do.
bool gc_may_attend(const Runner *runner, const Session *session) {
    return session_is_here(runner->store, session) ||
           (reach_needs_job(runner, session) && session->status != STATUS_ENDED &&
            !reach_node_is_lost(runner, session));
}

Error *gc_judge(const Runner *runner, Arena *arena, GcPolicy policy, const Session *row,
                Chore *chore) {
    Session *session = &chore->session;
    *chore = (Chore){.session = *row, .due = NEVER};
    const Value *order = NULL;
    if (!gc_may_attend(runner, session))
        return NULL;
    TRY(view_refresh(runner, arena, session));
    if (session->pid && reach_is_unreachable(runner, session))
        *chore = (Chore){CHORE_RECOVER, *session, 0};
    if (session->pid)
        return NULL;
    TRY(session->status < STATUS_ENDING ? order_read(runner, arena, session, &order) : NULL);
    if (row->pid)
        session->updated = process_records_last_seen(runner, session, host_now(runner->host));
    if (session->status == STATUS_ENDED)
        *chore = (Chore){CHORE_FORGET, *session,
                         policy.forget == NEVER ? NEVER : session->updated + policy.forget};
    else if (session->status == STATUS_ENDING || order_is_for(order, RUN_TEARDOWN))
        *chore = (Chore){CHORE_FINISH_TEARDOWN, *session, 0};
    else
        return judge_resting(runner, arena, policy, row->pid, chore);
    return NULL;
}

Error *gc_find_chores(const Runner *runner, Arena *arena, GcPolicy policy, Chores *chores) {
    Sessions sessions = {0};
    TRY(runner->store->ops->list(runner->store, arena,
                                 LIST_ONLY_HERE | (policy.forget != NEVER ? LIST_ENDED_TOO : 0),
                                 &sessions));
    EACH (session, &sessions) {
        Chore chore;
        TRY(gc_judge(runner, arena, policy, session, &chore));
        if (chore.due <= host_now(runner->host))
            PUSH(arena, chores, chore);
    }
    return NULL;
}

// The logs go first: without its row, nothing would know of them.
Error *gc_forget(const Runner *runner, const Chores *chores) {
    size_t next = 0;
    do {
        SCOPED_ARENA(scratch);
        Sessions batch = {0};
        for (; next < chores->count && batch.count < FORGET_BATCH; next++) {
            const Session *session = &chores->items[next].session;
            if (chores->items[next].kind != CHORE_FORGET)
                continue;
            TRY(files_remove(runner->host, runner_log_folder(runner, &scratch, session), true,
                             true));
            PUSH(&scratch, &batch, *session);
        }
        TRY(batch.count ? runner->store->ops->forget(runner->store, &batch) : NULL);
    } while (next < chores->count);
    return NULL;
}
