// Each is on record twice, in one write: for the whole store, and for its session.
#include "runner/reservations.h"

#include "base/text.h"
#include "runner/hook.h"

#include <string.h>

#define RESERVING_LOCK "plugrun/reservations"
enum { LONGEST_NAME = 256 };

static Error *reserve(Ctx *ctx, const char *name, bool *reserved) {
    Run *run = ctx->run;
    Store *store = run->runner->store;
    const Value *holder = NULL;
    const char *self =
        arena_printf(&ctx->results, "%s/%s", run->journal.session.token, ctx->link->id);
    TRY(store->ops->record(
        store, &ctx->results, SHARED_RECORDS, RECORD_RESERVATION,
        record_shared_name(&ctx->results, &run->journal.session, RECORD_RESERVATION, name),
        &holder));
    *reserved = !holder || text_equal(value_text(holder), self);
    if (holder)
        return NULL;
    entry_set_flag(ctx->entry, &ctx->entry->has_reservations, true);
    journal_put_twice(&run->journal, RECORD_RESERVATION, name,
                      value_string(&run->journal.arena, self));
    return run_commit(run);
}

Error *plugrun_reserve(Ctx *ctx, const char *name, bool *reserved) {
    TRY(value_check(value_string(&ctx->results, name)));
    if (strlen(name) > LONGEST_NAME)
        return error_new(E_LIMIT, "the name of what is reserved is over %d bytes", LONGEST_NAME);
    TRY(hook_call(ctx, "reserve", name));
    TRY(plugrun_lock_acquire(ctx, RESERVING_LOCK, 0));
    Error *error = reserve(ctx, name, reserved);
    plugrun_lock_release(ctx, RESERVING_LOCK);
    return error;
}

Error *reservations_release(Run *run) {
    Store *store = run->runner->store;
    const Value *held = NULL;
    for (size_t i = 0; i < run->plan->links.count && !held; i++)
        if (run->entries[i].has_reservations)
            TRY(store->ops->records(store, &run->arena, run->journal.session.key,
                                    RECORD_RESERVATION, &held));
    EACH_MEMBER (reservation, held)
        journal_put_twice(&run->journal, RECORD_RESERVATION, reservation->key, NULL);
    return NULL;
}
