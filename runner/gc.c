#include "runner/gc.h"

#include "base/text.h"
#include "host/files.h"
#include "runner/children.h"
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

Error *gc_find_chores(const Runner *runner, Arena *arena, GcPolicy policy, Chores *chores) {
    Sessions sessions = {0};
    TRY(runner->store->ops->list(runner->store, arena, policy.forget != NEVER, &sessions));
    EACH (session, &sessions) {
        bool was_open = session->pid;
        TRY(view_refresh(runner, arena, session));
        if (session->pid)
            continue;
        if (was_open)
            session->updated = process_records_last_seen(runner, session, host_now(runner->host));
        Millis age = host_now(runner->host) - session->updated;
        Millis due = NEVER;
        TRY(waiting_parked_until(runner, session, &due));
        bool in_scope = !policy.project || text_equal(policy.project, session->project);
        if (session->status == STATUS_ENDED) {
            if (age >= policy.forget)
                PUSH(arena, chores, (Chore){CHORE_FORGET, *session});
        } else if (session->status == STATUS_ENDING) {
            PUSH(arena, chores, (Chore){CHORE_FINISH_TEARDOWN, *session});
        } else if (due != NEVER) { // it is not idle, but early
            if (due <= host_now(runner->host))
                PUSH(arena, chores, (Chore){CHORE_WAKE, *session});
        } else if (in_scope && !session->parent && age >= policy.idle &&
                   !has_live_child(runner, session) &&
                   !process_records_have_guest(runner, session)) {
            PUSH(arena, chores, (Chore){CHORE_TEAR_DOWN_IDLE, *session});
        } else if (was_open && session->status == STATUS_CRASHED) {
            PUSH(arena, chores, (Chore){CHORE_RECOVER, *session});
        }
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
