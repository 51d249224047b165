#include "runner/run.h"

#include "base/text.h"
#include "runner/children.h"
#include "runner/secret_inputs.h"

#include "base/hash.h"
#include <string.h>
#include <sys/param.h>

enum { PROGRESS_INTERVAL = 100 };

static const char *const cluster_credentials[] = {"PGPASSWORD", "NOMAD_TOKEN", "NOMAD_HTTP_AUTH"};

const char *runner_log_folder(const Runner *runner, Arena *arena, const Session *session) {
    return arena_printf(arena, "%s/logs/%s", runner->home, session->token);
}

const char *runner_work_folder(const Runner *runner, Arena *arena, const Session *session) {
    return arena_printf(arena, "%s/work/%s", runner->home, session->token);
}

const char *runner_socket(const Runner *runner, Arena *arena, const Session *session,
                          const char *which) {
    return arena_printf(arena, "%s/sockets/%s%s", runner->home, session->token, which);
}

int runner_lock(const Runner *runner, const char *name, LockAction action) {
    SCOPED_ARENA(scratch);
    return runner->host->ops->lock(runner->host, arena_printf(&scratch, "%s/locks", runner->home),
                                   hash_number(bytes_of(name)), action);
}

const char *run_kind_name(const Run *run) {
    return run->is_probe ? "probe" : run->is_guest ? "exec" : run_kind_names[run->kind];
}

bool handler_wants(const Handler *handler, const char *type) {
    return handler->ctx && (text_equal(handler->type, type) || text_equal(handler->type, "*"));
}

static bool is_awaited(const Run *run, const char *type) {
    EACH (handler, &run->handlers)
        if (handler_wants(handler, type))
            return true;
    return false;
}

// What a handler itself causes is not mailed, or a handler that logs could feed itself for ever.
static void hear(void *context, const Event *event) {
    Run *run = context;
    run->runner->observer->event(run->runner->observer, &run->journal.session, event);
    run->control.has_news = true;
    if (event->seq && !run->delivering && is_awaited(run, event->type))
        PUSH(&run->mailbox, &run->mail, event_to_value(&run->mailbox, event));
}

Error *run_open(Run *run, const Runner *runner, const Session *session, const Plan *plan,
                RunKind kind) {
    Store *store = runner->store;
    *run = (Run){
        .runner = runner,
        .host = runner->host,
        .plan = plan,
        .kind = kind,
        .began = runner->host->ops->micros(runner->host),
        .journal = {store, runner->host, &run->secrets, *session, *session, .listener = hear,
                    .context = run, .unlogged = &run->unlogged, .is_fenced = true},
        .pause = {"idle", true},
    };
    const Value *records = NULL;
    run->entries = arena_zeroed(&run->arena, plan->links.count * sizeof(Entry));
    if (session->key && plan->links.count)
        TRY(store->ops->records(store, &run->arena, session->key, RECORD_PLUG, &records));
    for (size_t i = 0; i < plan->links.count; i++)
        entry_load(&run->entries[i], value_get(records, plan->links.items[i].id));
    if (session->parent)
        TRY(store->ops->get(store, &run->arena, session->parent, &run->parent));
    secret_inputs_hide_sources(run);
    const char *url = store->url ? host_getenv(run->host, "PLUGRUN_STORE") : NULL;
    if (url && !text_equal(url, store->url)) // it has a password
        secrets_add(&run->secrets, NULL, url);
    for (size_t i = 0; store->node && i < COUNT(cluster_credentials); i++)
        secrets_add(&run->unlogged, NULL, host_getenv(run->host, cluster_credentials[i]));
    return NULL;
}

void run_close(Run *run) {
    children_close(run);
    control_close(run);
    secrets_free(&run->secrets);
    secrets_free(&run->unlogged);
    arena_free(&run->journal.arena);
    arena_free(&run->mailbox);
    arena_free(&run->arena);
}

Error *run_commit(Run *run) {
    Journal *journal = &run->journal;
    for (size_t i = 0; i < run->plan->links.count; i++) {
        if (run->entries[i].changed && !run->is_guest) {
            journal_put(journal, RECORD_PLUG, run->plan->links.items[i].id,
                        entry_record(&run->entries[i], &journal->arena, &run->secrets, i));
            run->unsynced = true;
        }
    }
    run->owes_commit = false;
    TRY(journal_commit(journal));
    for (size_t i = 0; i < run->plan->links.count; i++)
        run->entries[i].changed = false;
    return NULL;
}

Error *run_commit_durably(Run *run) {
    TRY(run_commit(run));
    TRY(run->runner->store->ops->sync(run->runner->store));
    run->unsynced = run->owes_sync = false;
    return NULL;
}

Millis run_deadline(const Run *run) {
    bool applies = run->plan->deadline && run->kind != RUN_TEARDOWN && !run->is_probe;
    return applies ? run->journal.session.created + run->plan->deadline : NEVER;
}

Error *run_check_deadline(const Run *run) {
    SCOPED_ARENA(scratch);
    if (run_deadline(run) == NEVER || host_now(run->host) < run_deadline(run))
        return NULL;
    return error_new(E_DEADLINE, "the session is past its deadline of %s",
                     duration_text(&scratch, run->plan->deadline));
}

Millis run_steady_at(const Run *run, Millis time) {
    return time == NEVER ? NEVER : host_steady(run->host) + time - host_now(run->host);
}

Error *run_read(Run *run, Arena *arena, const char *kind, const char *name, const Value **value) {
    Store *store = run->runner->store;
    return store->ops->record(store, arena, run->journal.session.key, kind, name, value);
}

Error *run_read_all(Run *run, Arena *arena, const char *kind, const Value **by_name) {
    Store *store = run->runner->store;
    return store->ops->records(store, arena, run->journal.session.key, kind, by_name);
}

Error *run_mask_error(Run *run, Error *error) {
    if (!error)
        return NULL;
    Error *masked =
        error_new(error->code, "%s", secrets_mask_text(&run->secrets, &run->arena, error->message));
    masked->kind = error->kind;
    error_free(error);
    return masked;
}

int exit_status_of(const Error *failure) {
    return error_is(failure, E_AGENT_NOT_FOUND)      ? EXIT_NOT_FOUND
           : error_is(failure, E_AGENT_NOT_RUNNABLE) ? EXIT_NOT_RUNNABLE
                                                     : EXIT_PLUGRUN;
}

void run_warn(Run *run, const char *format, ...) {
    Value *event = journal_event(&run->journal, "log");
    va_list arguments;
    va_start(arguments, format);
    value_add_string(event, "level", "warn");
    value_add_string(event, "message", arena_vprintf(event->arena, format, arguments));
    va_end(arguments);
}

Value *ctx_event(Ctx *ctx, const char *type) {
    Value *data = journal_event(&ctx->run->journal, type);
    value_add_string(data, "plug", ctx->link->id);
    return data;
}

int run_interruption(Run *run) {
    int signal = run->host->ops->interrupted(run->host);
    if (signal && !run->interruption_noted) {
        run->interruption_noted = true;
        value_add_string(journal_event(&run->journal, "run.interrupted"), "signal",
                         sigabbrev_np(signal));
        error_free(run_commit(run)); // stopping matters more than saying so
    }
    return signal;
}

void run_pause_interrupted(Run *run) {
    run->pause.reason = "interrupted";
    run->pause.may_resume |= run->kind == RUN_RESUME; // --rm was for when the agent is done
    run->exit_status = EXIT_SIGNAL + run_interruption(run);
}

void run_wait(Run *run, Millis deadline) {
    Observer *observer = run->runner->observer;
    const Ctx *active = run->active;
    if (observer->progress && active) {
        Millis now = host_steady(run->host);
        observer->progress(observer, active->link->id, active->spent + now - active->resumed_at);
        deadline = MIN(deadline, now + PROGRESS_INTERVAL);
    }
    if (control_before_wait(run, &deadline))
        run->host->ops->wait(run->host, deadline);
    run->stirred = true;
    control_after_wait(run);
    run_interruption(run);
}

const Value *run_outputs_of(Run *run, Arena *arena, const Entry *entry) {
    if (run->kind != RUN_TEARDOWN)
        return entry->fresh_outputs;
    Value *outputs = value_object(arena);
    EACH_MEMBER (output, entry->outputs) {
        bool whole;
        const Value *value = secrets_unseal(&run->secrets, arena, output->value, &whole);
        value_add(outputs, output->key, whole ? value : NULL);
    }
    return outputs;
}

const Value *run_outputs(Run *run, Arena *arena) {
    Value *all = value_object(arena);
    for (size_t i = 0; i < run->plan->links.count; i++)
        value_add(all, run->plan->links.items[i].id, run_outputs_of(run, arena, &run->entries[i]));
    return all;
}
