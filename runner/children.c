#include "runner/children.h"

#include "base/hash.h"
#include "base/text.h"
#include "runner/agent/turns.h"
#include "runner/durable/waiting.h"
#include "runner/queue.h"
#include "runner/report.h"
#include "runner/session_id.h"
#include "runner/view.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_REVIVALS = 3, CLAIM_INTERVAL = 20, ID_HASH_SIZE = 8, LONGEST_REASON = 4000 };

// Its record is written before its row, and learns the row's key only after.
static Error *find_session(const Runner *runner, Arena *arena, const Value *record,
                           Session *session) {
    Store *store = runner->store;
    int64_t key = value_integer(value_get(record, "key"));
    TRY(key ? store->ops->get(store, arena, key, session)
            : store->ops->find(store, arena, value_get_text(record, "id"), session));
    if (!text_equal(session->token, value_get_text(record, "token")))
        *session = (Session){0};
    return view_refresh(runner, arena, session);
}

Error *children_sessions(const Runner *runner, Arena *arena, const Session *parent,
                         Sessions *sessions) {
    const Value *records = NULL;
    TRY(runner->store->ops->records(runner->store, arena, parent->key, RECORD_CHILD, &records));
    EACH_MEMBER (record, records) {
        Session session;
        TRY(find_session(runner, arena, record->value, &session));
        if (session.key && session.status != STATUS_ENDED)
            PUSH(arena, sessions, session);
    }
    return NULL;
}

static Children *children_of(Run *run) {
    if (!run->children) {
        run->children = NEW(&run->arena, Children);
        run->children->limit = MOST_CHILDREN;
    }
    return run->children;
}

static Child *add_child(Run *run, const char *name, const Value *record) {
    Child *child = NEW(&run->arena, Child);
    *child = (Child){name, value_shallow_copy(&run->arena, record), .follower = {run->runner}};
    PUSH(&run->arena, &run->children->all, child);
    return child;
}

Error *children_load(Run *run) {
    const Value *records = NULL;
    if (children_of(run)->are_loaded)
        return NULL;
    TRY(run_read_all(run, &run->arena, RECORD_CHILD, &records));
    run->children->are_loaded = true;
    EACH_MEMBER (record, records)
        TRY(find_session(run->runner, &run->arena, record->value,
                         &add_child(run, record->key, record->value)->session));
    return NULL;
}

void children_close(Run *run) {
    if (run->children)
        EACH (child, &run->children->all)
            follower_close(&(*child)->follower);
}

Child *children_find(Run *run, const char *name) {
    EACH (child, &run->children->all)
        if (text_equal((*child)->name, name))
            return *child;
    return NULL;
}

void plugrun_children_limit(Ctx *ctx, int64_t most) {
    Children *children = children_of(ctx->run);
    children->limit = most < children->limit ? most : children->limit;
}

void children_note(Run *run, Child *child, const char *key, const Value *value) {
    value_set(child->record, key, value_copy(&run->arena, value));
    journal_put(&run->journal, RECORD_CHILD, child->name, child->record);
}

static const char *id_for(Arena *arena, const char *parent, const char *name) {
    const char *id = arena_printf(arena, "%s.%s", parent, name);
    if (!error_dropped(session_id_check(id)))
        return id;
    return arena_printf(arena, "%.*s-%.*s", LONGEST_SESSION_ID - ID_HASH_SIZE - 1, id, ID_HASH_SIZE,
                        hash_text(arena, bytes_of(id)));
}

bool children_name_is_free(Run *run, const char *name) {
    SCOPED_ARENA(scratch);
    Store *store = run->runner->store;
    Session other = {0};
    if (children_find(run, name))
        return false;
    error_free(
        store->ops->find(store, &scratch, id_for(&scratch, run->journal.session.id, name), &other));
    return !other.key || other.status == STATUS_ENDED;
}

static Error *check_room(Run *run) {
    SCOPED_ARENA(scratch);
    Store *store = run->runner->store;
    int generation = 1;
    for (Session elder = run->parent; elder.key; generation++)
        TRY(store->ops->get(store, &scratch, elder.parent, &elder));
    if (generation > MOST_GENERATIONS)
        return error_new(E_CHILD_BUDGET, "children may have children only %d deep",
                         MOST_GENERATIONS);
    if ((int64_t)run->children->all.count >= run->children->limit)
        return error_new(E_CHILD_BUDGET, "the session may have %" PRId64 " %s, and no more",
                         run->children->limit, run->children->limit == 1 ? "child" : "children");
    return NULL;
}

static Error *freeze_plan(Run *run, Arena *arena, const plugrun_child_options *options,
                          const Value **frozen) {
    const Plan *plan = run->plan;
    if (options->chain && !value_get(plan->chains, options->chain))
        return error_new(
            E_BAD_INPUT, "the config's `children` has no chain \"%s\"%s", options->chain,
            text_suggest(arena, options->chain, value_keys(arena, plan->chains).items));
    *frozen = plan_freeze_child(plan, arena, options->chain);
    if (options->inputs && secrets_within(&run->secrets, options->inputs))
        return error_new(E_SECRET_REFUSED,
                         "a child's inputs are stored, so they cannot hold a secret");
    TRY(options->inputs ? plan_override(plan, arena, run->runner->loader, options->inputs, frozen)
                        : NULL);

    return turns_check_prompt(options->prompt, true);
}

static Error *enrol(Run *run, Child *child, const Value *frozen, const char *prompt) {
    const Session *parent = &run->journal.session;
    Session session = {
        .token = value_get_text(child->record, "token"),
        .id = value_get_text(child->record, "id"),
        .project = parent->project,
        .code = parent->code,
        .parent = parent->key,
        .node = parent->node,
        .nomad = parent->nomad,
    };
    TRY(run_commit(run));
    prompt = prompt ? secrets_mask_text(&run->unlogged, &run->arena, prompt) : NULL;
    TRY(run->runner->store->ops->check_room(run->runner->store));
    Error *error = queue_session(run->runner, &session, (Bytes){0}, frozen,
                                 &(RunOptions){.prompt = prompt}, &run->secrets);
    TRY(queue_explain_clash(run->runner, session.id, error));
    child->session = session;
    return NULL;
}

static Error *note_start(Run *run, Child *child, const char *chain) {
    Value *event = journal_event(&run->journal, "child.started");
    value_add_string(event, "child", child->session.id);
    value_add_string(event, "chain", chain);
    children_note(run, child, "key", value_number(event->arena, (double)child->session.key));
    return run_commit(run);
}

static Child *name_child(Run *run, const char *name, const char *task) {
    Arena *arena = &run->arena;
    Child *child = add_child(run, arena_string(arena, name), NULL);
    value_add_string(child->record, "id", id_for(arena, run->journal.session.id, name));
    value_add_string(child->record, "task", task);
    children_note(run, child, "token", value_string(arena, session_token(run->host, arena)));
    return child;
}

Error *children_start(Run *run, const char *name, const plugrun_child_options *options,
                      const char *task, Child **found) {
    SCOPED_ARENA(scratch);
    const Value *frozen = NULL;
    if (!run->runner->launcher)
        return error_new(E_MISUSE,
                         "a harness runs one session; use testing.createRunner for children");
    TRY(text_check_name(name, "a child's name"));
    TRY(children_load(run));
    Child *child = children_find(run, name);
    if (!child || !value_get(child->record, "key")) {
        TRY(child ? NULL : check_room(run));
        TRY(freeze_plan(run, &scratch, options, &frozen));
        child = child ? child : name_child(run, name, task);
        TRY(child->session.key ? NULL : enrol(run, child, frozen, options->prompt));
        TRY(note_start(run, child, options->chain));
    }
    *found = child;
    return children_look(run, child);
}

static Value *report_of(Arena *arena, const char *status, const char *text) {
    Value *report = value_object(arena);
    value_add_string(report, "status", status);
    value_add_string(report, "text", text);
    return report;
}

// For a child that has no runner. NULL if it needs one to get any further.
static Value *judge(Arena *arena, const Child *child, const Session *session, const Value *view) {
    const Value *run = view_last_session_run(view), *error = value_get(run, "error");
    const char *reason = value_get_text(value_get(run, "pause"), "reason");
    bool is_cut_short =
        !reason || text_equal(reason, "interrupted") || text_equal(reason, "waiting");
    if (is_cut_short)
        return session->status >= STATUS_ENDING ? report_of(arena, "cancelled", "it was torn down")
                                                : NULL;
    if (!child->is_under_way && session->status == STATUS_PAUSED &&
        text_equal(value_get_text(error, "kind"), "infrastructure"))
        return NULL;
    if (value_count(error)) {
        Value *report = report_of(arena, "blocked", value_get_text(error, "message"));
        value_add(report, "error", error);
        return report;
    }
    if (value_get(view, "report"))
        return value_shallow_copy(arena, value_get(view, "report"));
    return value_is_integer(value_get(run, "exit")) || text_equal(reason, "failed")
               ? report_of(arena, "blocked",
                           arena_printf(arena, "it paused (%s) with no report", reason))
               : report_of(arena, "done", "");
}

static void note_end(Run *run, Child *child, Value *report) {
    value_set(report, "id", value_get(child->record, "id"));
    child->report = value_copy(&run->arena, report);
    follower_close(&child->follower);
    if (value_equal(value_get(child->record, "report"), report))
        return;
    Value *event = journal_event(&run->journal, "child.finished");
    value_add(event, "child", value_get(child->report, "id"));
    value_add(event, "status", value_get(child->report, "status"));
    children_note(run, child, "report", report);
}

static bool wants_runner(const Child *child, const Session *session, const Value *view) {
    const Value *pause = value_get(view_last_session_run(view), "pause");
    return session->status != STATUS_PAUSED ||
           (!child->is_under_way && !text_equal(value_get_text(pause, "reason"), "waiting"));
}

// Whoever is about to give it a run rings before that run is on record.
static Error *look_soon_if_claimed(Run *run, Child *child, const Session *seen) {
    SCOPED_ARENA(scratch);
    Store *store = run->runner->store;
    Session now;
    bool is_claimed = store->ops->is_claimed(store, seen);
    TRY(store->ops->get(store, &scratch, seen->key, &now));
    if (is_claimed || now.run != seen->run)
        child->next_look = host_steady(run->host) + CLAIM_INTERVAL;
    return NULL;
}

static Error *look_again(Run *run, Child *child) {
    SCOPED_ARENA(scratch);
    Launcher *launcher = run->runner->launcher;
    Session session = child->session;
    const Value *view = NULL;
    TRY(follower_look(&child->follower, &scratch, &session, &child->next_look));
    child->is_under_way |= session.pid != 0;
    if (session.pid)
        return NULL;
    TRY(view_describe(run->runner, &scratch, &session, true, &view));
    Value *report = judge(&scratch, child, &session, view);
    if (!report && session.status == STATUS_CRASHED && ++child->revivals > MOST_REVIVALS)
        report = report_of(&scratch, "blocked", "its runner dies again and again");
    if (report)
        note_end(run, child, report);
    Millis due = NEVER; // a runner that somebody else gives it rings
    TRY(waiting_parked_until(run->runner, &session, &due));
    child->next_look = report ? NEVER : run_steady_at(run, due);
    if (report)
        return NULL;
    if (due > host_now(run->host) && !wants_runner(child, &session, view)) {
        if (!value_get(view, "waiting") && child->stopped_in != session.run)
            run_warn(run, "child %s has been stopped, and is waited for: `plugrun resume %s`",
                     session.id, session.id);
        child->stopped_in = session.run;
        return look_soon_if_claimed(run, child, &session);
    }
    child->is_under_way = run->stirred = true;
    child->next_look = child->launched == session.run + 1 ? host_steady(run->host) + SECOND : 0;
    child->launched = session.run + 1; // if that run does not come, somebody else holds the session
    Error *error = launcher->launch(launcher, &session, RUN_RESUME, &(RunOptions){0});
    return error_context(error, "child %s", session.id);
}

Error *children_look(Run *run, Child *child) {
    Channel *call = child->follower.call;
    const Value *last = value_get(child->record, "report");
    if (!child->report && !child->session.key) // its history has been forgotten
        note_end(run, child,
                 last ? value_shallow_copy(&run->arena, last)
                      : report_of(&run->arena, "cancelled", "it was torn down"));
    if (call && !call->ended) { // only its end is news
        buffer_resize(&call->input, 0);
        return NULL;
    }
    if (child->report ||
        (!call && child->rings == run->control.rings && host_steady(run->host) < child->next_look))
        return NULL;
    child->rings = run->control.rings;
    return look_again(run, child);
}

Error *children_blocked_error(const Child *child) {
    const char *status = value_get_text(child->report, "status");
    if (text_equal(status, "done"))
        return NULL;
    SCOPED_ARENA(scratch);
    return error_new(E_CHILD_BLOCKED, "child %s is %s: %s", value_get_text(child->report, "id"),
                     status,
                     text_cut(&scratch, value_get_text(child->report, "text"), LONGEST_REASON));
}
