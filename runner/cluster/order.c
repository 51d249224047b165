#include "runner/cluster/order.h"

#include "runner/cluster/nomad_job.h"

#include <stddef.h>

enum { ID_BYTES = 6, SUBMITTING_TAKES = 10000 };

static const struct {
    const char *name;
    size_t offset;
} flags[] = {
    {"remove", offsetof(RunOptions, remove)},   {"force", offsetof(RunOptions, force)},
    {"discard", offsetof(RunOptions, discard)}, {"reload", offsetof(RunOptions, reload)},
    {"stop", offsetof(RunOptions, stops)},
};

Error *order_read(const Runner *runner, Arena *arena, const Session *session, const Value **order) {
    Store *store = runner->store;
    *order = NULL;
    TRY(store->node ? store->ops->record(store, arena, session->key, RECORD_ORDER, "", order)
                    : NULL);
    if (value_integer(value_get(*order, "after")) != session->run)
        *order = NULL;
    return NULL;
}

bool order_is_for(const Value *order, RunKind kind) {
    return text_equal(value_get_text(order, "kind"), run_kind_names[kind]);
}

const char *order_kind(const Value *order) {
    bool starts = order_is_for(order, RUN_RESUME) && !value_integer(value_get(order, "after"));
    return starts ? run_kind_names[RUN_START] : value_get_text(order, "kind");
}

Error *order_overtaken(const Session *session) {
    return error_new(E_SESSION_BUSY,
                     "session %s: another command has come first, or has taken this one back",
                     session->id);
}

const Value *order_pack_options(Arena *arena, const RunOptions *options, const Secrets *secrets) {
    Value *packed = value_object(arena);
    for (size_t i = 0; i < COUNT(flags); i++)
        if (*(const bool *)((const char *)options + flags[i].offset))
            value_add(packed, flags[i].name, value_boolean(true));
    value_add(packed, "skip", value_of_strings(arena, options->skip.items));
    if (options->command)
        value_add(packed, "command",
                  secrets_seal(secrets, arena, value_of_strings(arena, options->command)));
    if (options->prompt)
        value_add(packed, "prompt",
                  secrets_seal(secrets, arena, value_string(arena, options->prompt)));
    return packed;
}

RunOptions order_options(Arena *arena, const Value *order, const Secrets *secrets, bool *whole) {
    const Value *packed = value_get(order, "options");
    bool has_command = true, has_prompt = true;
    RunOptions options = {
        .skip = value_strings(arena, value_get(packed, "skip")),
        .command = value_strings(arena, secrets_unseal(secrets, arena, value_get(packed, "command"),
                                                       &has_command))
                       .items,
        .prompt =
            value_text(secrets_unseal(secrets, arena, value_get(packed, "prompt"), &has_prompt)),
        .order = order,
    };
    for (size_t i = 0; i < COUNT(flags); i++)
        *(bool *)((char *)&options + flags[i].offset) =
            value_true(value_get(packed, flags[i].name));
    *whole = has_command && has_prompt;
    return options;
}

Error *order_read_settings(const Runner *runner, Arena *arena, const Session *session,
                           const Value **nomad) {
    TRY(runner->store->ops->record(runner->store, arena, session->key, RECORD_PLAN, "", nomad));
    *nomad = value_get(*nomad, "nomad");
    return NULL;
}

static void note_seq(void *seq, const Event *event) {
    *(int64_t *)seq = event->seq;
}

static Error *put_on_record(const Runner *runner, const Session *row, Value *order, int64_t *seq) {
    Journal journal = journal_of_outsider(runner->store, runner->host, row);
    journal.is_fenced = journal.pending.expects_version = true;
    journal.listener = note_seq;
    journal.context = seq;
    value_set(order, "after", value_number(order->arena, (double)row->run));
    value_set(order, "time", value_number(order->arena, (double)host_now(runner->host)));
    journal_put(&journal, RECORD_ORDER, "", order);
    if (order_is_for(order, RUN_TEARDOWN) && !row->pid)
        journal_move(&journal, MOVE_TEARDOWN);
    if (value_get(order, "kind")) {
        Value *event = journal_event(&journal, "run.ordered");
        value_add_string(event, "kind", order_kind(order));
        value_add(event, "job", value_get(order, "job"));
    }
    Error *error = journal_commit(&journal);
    arena_free(&journal.arena);
    return error;
}

static JobProgress progress_of(const Runner *runner, Arena *arena, const Value *order) {
    JobProgress progress = {JOB_OVER};
    if (value_get(order, "job"))
        error_free(nomad_job_look(runner->host, arena, value_get_text(order, "job"), &progress));
    return progress;
}

static bool is_waiting(JobProgress progress) {
    return progress.state == JOB_LACKS_ROOM || progress.state == JOB_LACKS_A_NODE;
}

// Nomad may not have heard yet of the job of an order that is very new.
static bool stands_in_the_way(const Runner *runner, const Value *last, JobProgress progress,
                              const Value *order) {
    bool is_new =
        host_now(runner->host) - value_integer(value_get(last, "time")) < SUBMITTING_TAKES;
    return order_is_for(order, RUN_RESUME) && value_get(last, "kind") &&
           !value_equal(value_get(last, "id"), value_get(order, "id")) &&
           (is_new || progress.state != JOB_OVER);
}

// A job that waits is used again, or a node that is away would find one for each time of asking.
static Error *try_to_place(const Runner *runner, Arena *arena, const Session *session, Value *order,
                           Placed *placed, bool *needs_job) {
    const Value *last = NULL;
    Session row;
    TRY(runner->store->ops->get(runner->store, arena, session->key, &row));
    TRY(order_read(runner, arena, &row, &last));
    JobProgress progress = progress_of(runner, arena, last);
    bool has_changed = row.run != session->run ||
                       (row.status != session->status && !order_is_for(order, RUN_TEARDOWN));
    if (has_changed || stands_in_the_way(runner, last, progress, order))
        return order_overtaken(session);
    *needs_job = session->nomad && !is_waiting(progress);
    placed->job =
        *needs_job ? nomad_job_name(runner->host, arena, session) : value_get_text(last, "job");
    value_set(order, "job", placed->job ? value_string(arena, placed->job) : NULL);
    return put_on_record(runner, &row, order, &placed->seq);
}

Error *order_place(const Runner *runner, Arena *arena, const Session *session, Value *order,
                   Placed *placed) {
    const Value *settings = NULL;
    bool needs_job = false;
    Error *error = NULL;
    if (!value_get(order, "id"))
        value_add_string(order, "id", host_token(runner->host, arena, ID_BYTES));
    placed->id = value_get_text(order, "id");
    while (
        error_is(error = try_to_place(runner, arena, session, order, placed, &needs_job), E_FENCED))
        error_free(error);
    if (error || !needs_job)
        return error;
    TRY(order_read_settings(runner, arena, session, &settings));
    return nomad_job_submit(runner, session, settings, placed->job);
}

void order_withdraw_job(const Runner *runner, const Session *session) {
    SCOPED_ARENA(scratch);
    const Value *order = NULL;
    error_free(order_read(runner, &scratch, session, &order));
    if (is_waiting(progress_of(runner, &scratch, order)))
        nomad_job_withdraw(runner->host, value_get_text(order, "job"));
}

// A job that is on its way finds nothing to do.
static Error *try_to_withdraw(const Runner *runner, int64_t key, const char *id, bool *was_there) {
    SCOPED_ARENA(scratch);
    const Value *order = NULL;
    Session row;
    TRY(runner->store->ops->get(runner->store, &scratch, key, &row));
    TRY(order_read(runner, &scratch, &row, &order));
    *was_there =
        order_is_for(order, RUN_RESUME) && (!id || text_equal(id, value_get_text(order, "id")));
    if (!*was_there)
        return NULL;
    order_withdraw_job(runner, &row);
    return put_on_record(runner, &row, value_object(&scratch), &(int64_t){0});
}

Error *order_withdraw(const Runner *runner, const Session *session, const char *id,
                      bool *was_there) {
    Error *error = NULL;
    while (error_is(error = try_to_withdraw(runner, session->key, id, was_there), E_FENCED))
        error_free(error);
    return error;
}
