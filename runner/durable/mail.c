#include "runner/durable/mail.h"

#include "runner/cluster/reach.h"
#include "runner/durable/waiting.h"
#include "runner/view.h"

#include <stdlib.h>
#include <string.h>

const char *mail_signal_box(Arena *arena, const char *name) {
    return arena_printf(arena, "signal %s/", name);
}

const char *mail_task_box(Arena *arena, const char *key) {
    return arena_printf(arena, "task %s/", key);
}

void mail_add(Journal *journal, const char *box, const Value *contents) {
    Value *record = value_object(&journal->arena);
    value_add_number(record, "time", (double)host_now(journal->host));
    value_add(record, "contents", contents);
    journal_put_numbered(journal, RECORD_MAIL, box, record);
}

void mail_add_signal(Journal *journal, const char *name, const Value *payload) {
    Arena *arena = &journal->arena;
    value_add_string(journal_event(journal, "signal.sent"), "signal", name);
    mail_add(journal, mail_signal_box(arena, name),
             payload ? value_copy(arena, payload) : value_object(arena));
}

Error *mail_first(const Runner *runner, Arena *arena, int64_t key, const char *box,
                  Letter *letter) {
    Member found = {0};
    *letter = (Letter){0};
    TRY(runner->store->ops->first_record(runner->store, arena, key, RECORD_MAIL, box, &found));
    if (found.key)
        *letter = (Letter){found.key, strtoll(found.key + strlen(box), NULL, 10),
                           value_integer(value_get(found.value, "time")),
                           value_get(found.value, "contents")};
    return NULL;
}

void mail_use_up(Run *run, const Letter *letter) {
    journal_put(&run->journal, RECORD_MAIL, letter->name, NULL);
}

// A runner that parks looks again after it has said so, so one of the two sees the other's write.
Error *mail_send(const Runner *runner, Journal *journal, bool *woke) {
    SCOPED_ARENA(scratch);
    Store *store = runner->store;
    Session session;
    Millis due = NEVER;
    Error *error = journal_commit(journal);
    arena_free(&journal->arena);
    TRY(error);
    control_ring(runner, &journal->session);
    TRY(store->ops->sync(store));
    TRY(store->ops->get(store, &scratch, journal->session.key, &session));
    TRY(view_refresh(runner, &scratch, &session));
    TRY(waiting_parked_until(runner, &session, &due));
    *woke = due <= host_now(runner->host) && reach_can_launch(runner, &session) &&
            !reach_node_is_lost(runner, &session);
    return *woke
               ? runner->launcher->launch(runner->launcher, &session, RUN_RESUME, &(RunOptions){0})
               : NULL;
}
