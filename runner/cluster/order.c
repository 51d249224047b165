#include "runner/cluster/order.h"

#include "runner/cluster/nomad_job.h"

#include <stddef.h>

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

static Error *put_on_record(const Runner *runner, const Session *session, Value *order,
                            int64_t *seq) {
    Journal journal = journal_of_outsider(runner->store, runner->host, session);
    journal.is_fenced = true;
    journal.listener = note_seq;
    journal.context = seq;
    value_set(order, "after", value_number(order->arena, (double)session->run));
    value_set(order, "time", value_number(order->arena, (double)host_now(runner->host)));
    journal_put(&journal, RECORD_ORDER, "", order);
    if (order_is_for(order, RUN_TEARDOWN) && !session->pid)
        journal_move(&journal, MOVE_TEARDOWN);
    if (value_get(order, "kind")) {
        Value *event = journal_event(&journal, "run.ordered");
        value_add_string(event, "kind", session->run ? value_get_text(order, "kind") : "start");
        value_add(event, "job", value_get(order, "job"));
    }
    Error *error = journal_commit(&journal);
    arena_free(&journal.arena);
    return error;
}

// Or a node that is away would find a job for every time that somebody has asked.
static const char *job_that_waits(const Runner *runner, Arena *arena, const Session *session) {
    const Value *last = NULL;
    JobProgress progress = {JOB_OVER};
    error_free(order_read(runner, arena, session, &last));
    const char *job = value_get_text(last, "job");
    if (job)
        error_free(nomad_job_look(runner->host, arena, job, &progress));
    return progress.state == JOB_LACKS_ROOM || progress.state == JOB_LACKS_A_NODE ? job : NULL;
}

Error *order_place(const Runner *runner, Arena *arena, const Session *session, Value *order,
                   const char **job, int64_t *seq) {
    const char *waiting = session->nomad ? job_that_waits(runner, arena, session) : NULL;
    const Value *settings = NULL;
    *job = waiting || !session->nomad ? waiting : nomad_job_name(runner->host, arena, session);
    value_set(order, "job", *job ? value_string(arena, *job) : NULL);
    TRY(put_on_record(runner, session, order, seq));
    if (!*job || waiting)
        return NULL;
    TRY(order_read_settings(runner, arena, session, &settings));
    return nomad_job_submit(runner, session, settings, *job);
}

void order_withdraw_job(const Runner *runner, const Session *session) {
    SCOPED_ARENA(scratch);
    const char *job = job_that_waits(runner, &scratch, session);
    if (job)
        nomad_job_withdraw(runner->host, job);
}

// A job that is on its way finds nothing to do.
Error *order_withdraw(const Runner *runner, const Session *session) {
    SCOPED_ARENA(scratch);
    order_withdraw_job(runner, session);
    return put_on_record(runner, session, value_object(&scratch), &(int64_t){0});
}
