#include "runner/durable/tasks.h"

#include "base/json.h"
#include "base/text.h"
#include "runner/durable/mail.h"
#include "runner/durable/step.h"
#include "runner/durable/waiting.h"
#include "runner/hook.h"

typedef struct {
    const char *name, *box;
    const Value *input;
    plugrun_task_options options;
} Task;

static const Value *tell_journal(Journal *journal, const TaskNews *news) {
    Value *event =
        journal_event(journal, news->result || news->error ? "task.answered" : "task.taken");
    value_add_string(event, "key", news->key);
    value_add_number(event, "attempt", (double)news->attempt);
    value_add(event, "failed", news->error ? value_boolean(true) : NULL);
    return event;
}

void tasks_add_news(Journal *journal, const TaskNews *news) {
    Arena *arena = &journal->arena;
    Value *contents = value_shallow_copy(arena, tell_journal(journal, news));
    value_add(contents, "result", value_copy(arena, news->result));
    value_add(contents, "error", value_copy(arena, news->error));
    mail_add(journal, mail_task_box(arena, news->key), contents);
}

Error *tasks_withdraw(Run *run) {
    const Value *queued = NULL;
    for (size_t i = 0; i < run->plan->links.count && !queued; i++)
        if (run->entries[i].has_tasks)
            TRY(run_read_all(run, &run->arena, RECORD_TASK, &queued));
    EACH_MEMBER (task, queued)
        journal_put_twice(&run->journal, RECORD_TASK, task->key, NULL);
    return NULL;
}

static Millis after(Millis time, Millis timeout) {
    return timeout > 0 ? time + timeout : NEVER;
}

static Millis due_of(const Step *step) {
    return value_get(step->record, "due") ? step_number(step, "due") : NEVER;
}

static Error *enqueue(Step *step, const Task *task, Wait *wait) {
    Ctx *ctx = step->ctx;
    Run *run = ctx->run;
    Value *entry = value_object(&run->journal.arena);
    step_begin_attempt(step);
    step_set(step, "taken", NULL);
    step_set_number(step, "due", after(host_now(run->host), task->options.queue_timeout));
    step_save(step);
    value_add_number(entry, "session", (double)run->journal.session.key);
    value_add_string(entry, "name", task->name);
    value_add(entry, "input", task->input);
    value_add_number(entry, "time", (double)host_now(run->host));
    value_add_string(entry, "version", task->options.version);
    value_add_string(entry, "runtime", task->options.runtime);
    value_add_number(entry, "attempt", (double)step_number(step, "attempts"));
    journal_put_twice(&run->journal, RECORD_TASK, step->key, entry);
    entry_set_flag(ctx->entry, &ctx->entry->has_tasks, true);
    wait->due = due_of(step);
    return waiting_announce(ctx, wait);
}

// A mock is a worker that is always at hand.
static Error *offer_to_mock(Step *step, const Task *task) {
    Run *run = step->ctx->run;
    const Value *mock = NULL;
    Value *call = value_object(step->arena);
    if (!run->runner->observer->mock || value_get(step->record, "taken"))
        return NULL;
    value_add(call, "input", task->input);
    value_add(call, "sample",
              task->options.output ? schema_sample(step->arena, task->options.output, task->name)
                                   : NULL);
    TRY(step_mock(step->ctx, call, "task", task->name, &mock));
    TaskNews news = {step->key, step_number(step, "attempts")};
    if (!mock || text_equal(value_get_text(mock, "hangs"), "queued"))
        return NULL;

    if (value_get(mock, "hangs")) {
        tasks_add_news(&run->journal, &news);
        return run_commit(run);
    }
    tell_journal(&run->journal,
                 &news); // taken and answered at once, so that no crash comes between
    if (!(news.error = value_get(mock, "fails")))
        news.result = value_get(mock, "returns") ? value_get(mock, "returns") : value_null();
    tasks_add_news(&run->journal, &news);
    return run_commit(run);
}

static Error *hold_to(Arena *arena, const Schema *schema, const char *what, const Value **value) {
    Problems problems = {0};
    if (schema)
        *value = conform(&(Conformer){arena, &problems, .as_written = true, .home = "/"}, schema,
                         *value, what);
    return problems_error(&problems);
}

static Error *take_result(Step *step, const Task *task, const Value *given, const Value **result) {
    *result = value_is(given, VALUE_NULL) ? NULL : given;
    Error *error = hold_to(step->arena, task->options.output, "output", result);
    if (error)
        step_set(step, "uncertain", value_boolean(true));
    return error_context(error, "the worker's answer");
}

// The letter is used up in the transaction that records what it said. `*ends` says that it ends the
// attempt.
static Error *read_letter(Step *step, const Task *task, const Letter *letter, const Value **result,
                          bool *ends) {
    Run *run = step->ctx->run;
    const Value *news = letter->contents;
    bool is_current = value_integer(value_get(news, "attempt")) == step_number(step, "attempts") &&
                      step_is(step, "running");
    mail_use_up(run, letter);
    *ends = value_get(news, "result") || (is_current && value_get(news, "error"));
    if (value_get(news, "result"))
        return take_result(step, task, value_get(news, "result"), result);
    if (*ends)
        return error_of_value(value_get(news, "error"));
    if (is_current && !value_get(step->record, "taken")) {
        step_set(step, "taken", value_boolean(true));
        step_set_number(step, "due", after(letter->time, task->options.step.timeout));
        step_save(step);
    }
    return run_commit(run);
}

static Error *read_mail(Step *step, const Task *task, const Value **result, bool *ends) {
    Run *run = step->ctx->run;
    for (Letter letter; !*ends;) {
        TRY(mail_first(run->runner, step->arena, run->journal.session.key, task->box, &letter));
        if (!letter.name)
            break;
        TRY(read_letter(step, task, &letter, result, ends));
    }
    return NULL;
}

static Error *time_out(Step *step, const Task *task) {
    if (!value_get(step->record, "taken"))
        return error_of_kind(error_new("QUEUE_TIMEOUT", "no worker took it within %s",
                                       duration_text(step->arena, task->options.queue_timeout)),
                             "capability");
    return error_new(E_TIMEOUT, "its worker did not finish within %s",
                     duration_text(step->arena, task->options.step.timeout));
}

static Error *await_worker(Step *step, const Task *task, Wait *wait, const Value **result) {
    Ctx *ctx = step->ctx;
    bool ends = false;
    TRY(read_mail(step, task, result, &ends)); // a late success spares the next attempt
    if (ends)
        return NULL;
    TRY(step_is(step, "running") ? NULL : enqueue(step, task, wait));
    TRY(offer_to_mock(step, task));
    for (;;) {
        TRY(read_mail(step, task, result, &ends));
        if (ends)
            return NULL;
        wait->due = due_of(step);
        if (host_now(ctx->run->host) >= wait->due)
            return time_out(step, task);
        TRY(waiting_go_on(ctx, wait));
    }
}

static Error *attempt(Step *step, void *context, const Value **result) {
    const Task *task = context;
    Ctx *ctx = step->ctx;
    Wait wait = {"task", step->name, task->box, .parks = task->options.step.park};
    Error *error = await_worker(step, task, &wait, result);
    if (ctx->abort || error_is(error, E_INTERRUPTED))
        return error;
    waiting_end(ctx, &wait);
    journal_put_twice(&ctx->run->journal, RECORD_TASK, step->key, NULL);
    return error;
}

static Error *check_input(Ctx *ctx, Arena *arena, Task *task) {
    TRY(text_check_name(task->name, "a task's name"));
    TRY(hold_to(arena, task->options.input, "input", &task->input));
    TRY(task->input ? json_check_fits(task->input, LARGEST_PAYLOAD) : NULL);
    if (secrets_within(&ctx->run->secrets, task->input))
        return error_new(E_SECRET_REFUSED, "its input is stored, so it cannot hold a secret");
    return NULL;
}

Error *plugrun_task(Ctx *ctx, const char *name, const Value *input,
                    const plugrun_task_options *options, const Value **result) {
    SCOPED_ARENA(scratch);
    Task task = {name, .input = value_copy(&scratch, input),
                 .options = options ? *options : (plugrun_task_options){.id = NULL}};
    const Value *unwanted = NULL;
    Step step;
    TRY(error_context(check_input(ctx, &scratch, &task), "task %s", name));
    TRY(step_open(ctx, &scratch, task.options.id ? task.options.id : name, &step));
    task.box = mail_task_box(&scratch, step.key);
    return step_conduct(&step, (Retry){task.options.step.attempts, task.options.step.backoff},
                        task.options.step.park, attempt, &task, result ? result : &unwanted);
}
