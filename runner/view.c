#include "runner/view.h"

#include "base/text.h"
#include "runner/cluster/order.h"
#include "runner/cluster/reach.h"
#include "runner/durable/waiting.h"
#include "runner/journal.h"

Error *view_find(const Runner *runner, Arena *arena, const char *id, Session *session) {
    Store *store = runner->store;
    TRY(store->ops->find(store, arena, id, session));
    if (session->key)
        return NULL;
    Sessions live = {0};
    Strings ids = {0};
    TRY(store->ops->list(store, arena, LIST_LIVE, &live));
    EACH (other, &live)
        PUSH(arena, &ids, other->id);
    return error_new(E_NO_SESSION, "there is no session \"%s\"%s", id,
                     text_suggest(arena, id, ids.items));
}

Error *view_find_in(const Runner *runner, Arena *arena, const char *project, const char *id,
                    Session *session) {
    TRY(runner->store->ops->find(runner->store, arena, id, session));
    return text_equal(session->project, project)
               ? NULL
               : error_new(E_NO_SESSION, "there is no session \"%s\"", id);
}

// A runner writes its last row before it lets go. So a row that is unchanged after nobody was
// found holding it has no runner.
Error *view_refresh(const Runner *runner, Arena *arena, Session *session) {
    Store *store = runner->store;
    while (session->pid && session_is_here(store, session) &&
           !store->ops->is_claimed(store, session)) {
        Session again;
        TRY(store->ops->get(store, arena, session->key, &again));
        if (again.key && (again.run != session->run || again.pid != session->pid)) {
            *session = again;
            continue;
        }
        session->status = status_after(session->status, MOVE_CRASH);
        session->pid = 0;
    }
    return NULL;
}

const Value *view_crash_error(Arena *arena) {
    return error_to_value(arena, &(Error){E_CRASHED, "its runner died"});
}

Error *view_last_run(const Runner *runner, Arena *arena, const Session *session,
                     const Value **run) {
    return runner->store->ops->record(runner->store, arena, session->key, RECORD_RUN,
                                      record_name(arena, session->run), run);
}

static const Value *time_of(Arena *arena, Millis time) {
    return value_string(arena, time ? timestamp_text(arena, time) : NULL);
}

static const Value *or_null(const Value *value) {
    return value ? value : value_null();
}

static const Value *describe_run(Arena *arena, const Session *session, const Value *record) {
    Value *run = value_object(arena);
    bool died = !value_get(record, "ended") && !session->pid;
    value_add(run, "number", value_get(record, "number"));
    value_add(run, "kind", value_get(record, "kind"));
    value_add(run, "pause", or_null(value_get(record, "pause")));
    value_add(run, "error", died ? view_crash_error(arena) : or_null(value_get(record, "error")));
    value_add(run, "exit", or_null(value_get(record, "exit")));
    value_add(run, "began", time_of(arena, value_integer(value_get(record, "began"))));
    value_add(run, "ended", time_of(arena, value_integer(value_get(record, "ended"))));
    return run;
}

// In the chain's order, without those that hold a secret. Also finds the folder that the
// plugs last gave the agent, if any did.
static const Value *describe_outputs(Arena *arena, const Value *plugs, const Value **path) {
    const Member *by_position[MOST_PLUGS] = {0};
    EACH_MEMBER (plug, plugs)
        by_position[(size_t)value_integer(value_get(plug->value, "position")) % MOST_PLUGS] = plug;
    Value *all = value_object(arena);
    for (size_t i = 0; i < MOST_PLUGS; i++) {
        if (!by_position[i])
            continue;
        Value *outputs = value_object(arena);
        const Value *record = by_position[i]->value, *cwd = value_get(record, "innerCwd");
        EACH_MEMBER (output, value_get(record, "outputs"))
            value_add(outputs, output->key, value_is_sealed(output->value) ? NULL : output->value);
        value_add(all, by_position[i]->key, value_count(outputs) ? outputs : NULL);
        *path = cwd ? cwd : *path;
    }
    return all;
}

// Until then, a plug may yet give the agent a folder, and the project's must not pass for it.
static bool is_set_up(const Value *plugs, const Value *plan) {
    size_t settled = 0;
    EACH_MEMBER (plug, plugs)
        settled += value_true(value_get(plug->value, "settled"));
    return settled == value_count(value_get(plan, "plugs"));
}

static Error *describe_agent(const Runner *runner, const Session *session, Value *view) {
    Store *store = runner->store;
    const Value *agent = NULL;
    Session parent = {0};
    TRY(store->ops->records(store, view->arena, session->key, RECORD_AGENT, &agent));
    if (session->parent)
        TRY(store->ops->get(store, view->arena, session->parent, &parent));
    const Value *conversation = value_get(agent, "conversation");
    bool is_held = value_get(conversation, "held") || value_get(conversation, "halted");
    value_add_string(view, "parent", parent.id);
    value_add(view, "tokens", value_get(value_get(agent, "usage"), "tokens"));
    value_add(view, "held",
              is_held && session->status != STATUS_ENDED ? value_boolean(true) : NULL);
    value_add(view, "asking", session->pid ? value_get(conversation, "asking") : NULL);
    return NULL;
}

// The processes that last until teardown. Only their own node can tell whether they are running.
static Error *describe_services(const Runner *runner, const Session *session, Value *view) {
    Value *services = value_array(view->arena);
    const Value *records = NULL;
    if (session_is_here(runner->store, session))
        TRY(runner->store->ops->records(runner->store, view->arena, session->key, RECORD_PROCESS,
                                        &records));
    EACH_MEMBER (record, records) {
        Identity identity = identity_of(record->key);
        Value *service = value_object(view->arena);
        value_add(service, "plug", value_get(record->value, "plug"));
        value_add(service, "name", value_get(record->value, "name"));
        value_add(service, "running",
                  value_boolean(runner->host->ops->alive(runner->host, &identity)));
        value_push(services, value_get(service, "name") ? service : NULL);
    }
    value_add(view, "services", value_count(services) ? services : NULL);
    return NULL;
}

Error *view_describe(const Runner *runner, Arena *arena, const Session *session, bool with_runs,
                     const Value **description) {
    Store *store = runner->store;
    const Value *plugs = NULL, *plan = NULL, *records = NULL;
    TRY(store->ops->records(store, arena, session->key, RECORD_PLUG, &plugs));
    Value *view = value_object(arena), *runs = value_array(arena);
    const Value *path = NULL;
    value_add_string(view, "id", session->id);
    value_add_string(view, "project", session->project);
    value_add_string(view, "status",
                     reach_is_unreachable(runner, session) ? "unreachable"
                                                           : status_names[session->status]);
    value_add_string(view, "node", session->node);
    value_add(view, "pid", session->pid ? value_number(arena, (double)session->pid) : value_null());
    value_add(view, "outputs", describe_outputs(arena, plugs, &path));
    if (!path && session->status != STATUS_ENDED) {
        TRY(store->ops->record(store, arena, session->key, RECORD_PLAN, "", &plan));
        path = is_set_up(plugs, plan) ? value_string(arena, session->project) : NULL;
    }
    value_add(view, "path",
              or_null(session->status == STATUS_ENDED || value_is_sealed(path) ? NULL : path));
    value_add(view, "created", time_of(arena, session->created));
    value_add(view, "updated", time_of(arena, session->updated));
    TRY(describe_agent(runner, session, view));
    TRY(waiting_describe(runner, arena, session, &records));
    value_add(view, "waiting", records);
    TRY(order_read(runner, arena, session, &records));
    value_add_string(view, "ordered", order_kind(records));
    if (with_runs) {
        TRY(describe_services(runner, session, view));
        TRY(store->ops->record(store, arena, session->key, RECORD_REPORT, "", &records));
        value_add(view, "report", records);
        TRY(store->ops->records(store, arena, session->key, RECORD_RUN, &records));
        EACH_MEMBER (record, records)
            value_push(runs, describe_run(arena, session, record->value));
        value_add(view, "runs", runs);
    }
    *description = view;
    return NULL;
}

const Value *view_workspace(const Value *description) {
    EACH_MEMBER (plug, value_get(description, "outputs"))
        if (value_get_text(plug->value, "repository") && value_get_text(plug->value, "path") &&
            value_get_text(plug->value, "base"))
            return plug->value;
    return NULL;
}

const Value *view_last_session_run(const Value *description) {
    const Value *last = NULL;
    EACH_MEMBER (run, value_get(description, "runs"))
        last = text_equal(value_get_text(run->value, "kind"), "teardown") ? last : run->value;
    return last;
}

bool view_run_crashed(const Value *run) {
    return !value_get(run, "ended") ||
           text_equal(value_get_text(value_get(run, "error"), "code"), E_CRASHED);
}
