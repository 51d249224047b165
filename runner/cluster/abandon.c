#include "runner/cluster/abandon.h"

#include "base/json.h"
#include "runner/children.h"
#include "runner/cluster/nomad_job.h"

static const char *outputs_text(Arena *arena, const Value *outputs) {
    Strings pairs = {0};
    EACH_MEMBER (output, outputs)
        if (!value_is_sealed(output->value))
            PUSH(arena, &pairs,
                 arena_printf(arena, "%s=%s", output->key, json_plain(arena, output->value)));
    return pairs.count ? arena_printf(arena, ": %s", text_join(arena, pairs.items, " ")) : "";
}

static Error *list_leftovers(Store *store, const Session *session, Value *left) {
    Arena *arena = left->arena;
    const Value *plugs = NULL, *processes = NULL;
    Strings lines = {0};
    TRY(store->ops->records(store, arena, session->key, RECORD_PLUG, &plugs));
    TRY(store->ops->records(store, arena, session->key, RECORD_PROCESS, &processes));
    EACH_MEMBER (plug, plugs)
        if (!value_true(value_get(plug->value, "finished")))
            PUSH(arena, &lines,
                 arena_printf(arena, "what plug %s made%s", plug->key,
                              outputs_text(arena, value_get(plug->value, "outputs"))));
    EACH_MEMBER (process, processes)
        PUSH(arena, &lines,
             arena_printf(arena, "the process `%s`", value_get_text(process->value, "label")));
    PUSH(arena, &lines,
         arena_printf(arena, "logs/%s and work/%s in plugrun's home", session->token,
                      session->token));
    EACH (line, &lines)
        value_push(left, value_string(arena, arena_printf(arena, "%s on %s: %s", session->id,
                                                          session->node, *line)));
    return NULL;
}

static Error *release(Journal *journal, const char *kind) {
    const Value *held = NULL;
    TRY(journal->store->ops->records(journal->store, &journal->arena, journal->session.key, kind,
                                     &held));
    EACH_MEMBER (each, held)
        journal_put_twice(journal, kind, each->key, NULL);
    return NULL;
}

// The new run's number is the fence. With no node, its history is any node's to forget.
static Error *end(Journal *journal, const Value *left) {
    Session *session = &journal->session;
    Arena *arena = &journal->arena;
    TRY(release(journal, RECORD_RESERVATION));
    TRY(release(journal, RECORD_TASK));
    if (session->pid)
        journal_move(journal, MOVE_CRASH);
    journal_move(journal, MOVE_TEARDOWN);
    journal_move(journal, MOVE_END);
    session->run++;
    value_add_string(journal_event(journal, "session.abandoned"), "node", session->node);
    value_add(journal_event(journal, "session.ended"), "leftovers", value_copy(arena, left));
    session->pid = 0;
    session->node = session->nomad = NULL;
    return journal_commit(journal);
}

// Nomad then ends what is left of it, should the node come back.
static Error *stop_job(void *host, const Event *event) {
    if (text_equal(event->type, "run.ordered") && value_get_text(event->data, "job"))
        nomad_job_withdraw(host, value_get_text(event->data, "job"));
    return NULL;
}

Error *session_abandon(const Runner *runner, const Session *session, Value *left) {
    SCOPED_ARENA(scratch);
    Store *store = runner->store;
    Sessions children = {0};
    Value *own = value_array(left->arena);
    TRY(children_sessions(runner, &scratch, session, &children));
    EACH (child, &children)
        TRY(session_abandon(runner, child, left));
    TRY(list_leftovers(store, session, own));
    Journal journal = journal_of_outsider(store, runner->host, session);
    journal.is_fenced = true;
    Error *error = end(&journal, own);
    arena_free(&journal.arena);
    TRY(error);
    EACH_MEMBER (line, own)
        value_push(left, line->value);
    if (store->node)
        store->ops->ring(store, session->key);
    TRY(store->ops->sync(store));
    return store->node && session->nomad
               ? store->ops->events(store, session->key, 0, stop_job, runner->host)
               : NULL;
}
