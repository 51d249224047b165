#include "runner/durable/step.h"

#include "base/hash.h"
#include "base/text.h"
#include "runner/durable/waiting.h"
#include "runner/hook.h"

#include "base/json.h"
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_SIZE = 32 };

typedef struct {
    const char *name;
    int64_t uses;
} Named;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Named *)a)->name, ((const Named *)b)->name);
}

static Named *named(Ctx *ctx, const char *kind, const char *name) {
    size_t size = strlen(kind) + strlen(name) + 2;
    Named *fresh = memory_zeroed(sizeof *fresh + size);
    snprintf((char *)(fresh + 1), size, "%s %s", kind, name);
    fresh->name = (char *)(fresh + 1);
    Named *found = *(Named **)memory_required(tsearch(fresh, &ctx->durable.names, compare_names));
    if (found != fresh)
        free(fresh);
    return found;
}

void step_free_names(Ctx *ctx) {
    tdestroy(ctx->durable.names, free);
    ctx->durable.names = NULL;
}

static Error *find_epoch(Run *run, Arena *arena) {
    const Value *record = NULL;
    if (run->epoch)
        return NULL;
    TRY(run_read(run, arena, RECORD_DURABLE, "epoch", &record));
    run->epoch = record ? value_integer(record) : 1;
    return NULL;
}

static Error *check_name(Ctx *ctx, const char *kind, const char *name) {
    if (ctx->durable.step)
        return error_new(E_MISUSE,
                         "%s %s: it is inside the step %s, which a later run would pass over", kind,
                         name, ctx->durable.step);
    if (ctx->run->is_guest || ctx->run->is_probe || ctx->recalling || !ctx->entry->entered)
        return error_new(E_MISUSE, "%s %s: only onSession and onTeardown do durable work", kind,
                         name);
    if (!*name || strlen(name) > LONGEST_STEP_NAME || !text_is_valid(bytes_of(name)))
        return error_new(E_BAD_INPUT, "a %s's name is 1 to %d bytes of UTF-8", kind,
                         LONGEST_STEP_NAME);
    if (secrets_within(&ctx->run->secrets, &(Value){VALUE_STRING, .string = name}))
        return error_new(E_SECRET_REFUSED, "a %s's name is stored, so it cannot hold a secret",
                         kind);
    return hook_announce(ctx, kind, name);
}

Error *step_name(Ctx *ctx, Arena *arena, const char *kind, const char **name, const char **scope,
                 int64_t *uses) {
    const Durable *durable = &ctx->durable;
    TRY(check_name(ctx, kind, *name));
    TRY(find_epoch(ctx->run, arena));
    if (ctx->run->leaving) // a plug further in has parked, and this is for when that is over
        return waiting_leave(ctx, ctx->run->leaving);
    const char *prefix = ctx->run->kind == RUN_TEARDOWN ? "teardown" : durable->signal;
    *name = prefix ? arena_printf(arena, "%s/%s", prefix, *name) : arena_string(arena, *name);
    *scope = arena_printf(arena, "%" PRId64 ".%" PRId64, ctx->run->epoch, durable->signal_number);
    *uses = ++named(ctx, kind, *name)->uses;
    ctx->durable.failed_step = NULL;
    return NULL;
}

static const char *generation_path(const Step *step, int64_t generation) {
    return arena_printf(step->arena, "%s#%s", step->path, record_name(step->arena, generation));
}

static void derive_key(Step *step) {
    const char *source = arena_printf(step->arena, "%s/%s", step->ctx->run->journal.session.token,
                                      generation_path(step, step_number(step, "generation")));
    step->key = arena_copy(step->arena, hash_text(step->arena, bytes_of(source)), KEY_SIZE);
}

static Error *read_latest(Ctx *ctx, Arena *arena, const char *name, Step *step) {
    const Value *record = NULL;
    *step = (Step){ctx, arena, name, arena_printf(arena, "%s/%s", ctx->link->id, name)};
    TRY(run_read(ctx->run, arena, RECORD_STEP, step->path, &record));
    step->record = value_shallow_copy(arena, record);
    return NULL;
}

Error *step_open(Ctx *ctx, Arena *arena, const char *name, Step *step) {
    Journal *journal = &ctx->run->journal;
    const char *scope = NULL;
    int64_t uses = 0;
    TRY(step_name(ctx, arena, "step", &name, &scope, &uses));
    if (uses > 1)
        return error_new(
            E_MISUSE, "the step %s is there twice; give each its own name, as with a loop's number",
            name);
    TRY(read_latest(ctx, arena, name, step));
    if (!text_equal(value_get_text(step->record, "scope"), scope)) {
        int64_t generation = step_number(step, "generation");
        if (generation)
            journal_put(journal, RECORD_OLD_STEP, generation_path(step, generation),
                        value_copy(&journal->arena, step->record));
        step->record = value_object(arena);
        step_set_number(step, "generation", generation + 1);
        step_set(step, "scope", value_string(arena, scope));
    }
    derive_key(step);
    return NULL;
}

bool step_is(const Step *step, const char *status) {
    return text_equal(value_get_text(step->record, "status"), status);
}

int64_t step_number(const Step *step, const char *field) {
    return value_integer(value_get(step->record, field));
}

void step_set(Step *step, const char *field, const Value *value) {
    value_set(step->record, field, value);
}

void step_set_number(Step *step, const char *field, int64_t number) {
    step_set(step, field, number == NEVER ? NULL : value_number(step->arena, (double)number));
}

static void set_status(Step *step, const char *status) {
    step_set(step, "status", value_string(step->arena, status));
}

void step_save(Step *step) {
    Journal *journal = &step->ctx->run->journal;
    journal_put(journal, RECORD_STEP, step->path, value_copy(&journal->arena, step->record));
}

static Value *step_event(Step *step, const char *type) {
    Value *event = ctx_event(step->ctx, type);
    value_add_string(event, "step", step->name);
    return event;
}

void step_begin_attempt(Step *step) {
    if (step_is(step, "running"))
        step_set(step, "uncertain", value_boolean(true));
    set_status(step, "running");
    step_set(step, "retryAt", NULL);
    step_set_number(step, "attempts", step_number(step, "attempts") + 1);
    value_add_number(step_event(step, "step.started"), "attempt",
                     (double)step_number(step, "attempts"));
}

// The result is on the disk before anything follows from it, so it can share the next step's sync.
static Error *succeed(Step *step, const Value *result) {
    set_status(step, "done");
    step_set(step, "error", NULL);
    step_set(step, "result", result);
    step_save(step);
    step_event(step, "step.finished");
    step->ctx->run->owes_sync = true;
    return run_commit(step->ctx->run);
}

static Error *fail(Step *step, Retry retry, Error *error) {
    Run *run = step->ctx->run;
    int64_t failures = step_number(step, "failures") + 1;
    Millis delay = retry_delay(retry, failures, error);
    Value *event = step_event(step, "step.failed");
    error = run_mask_error(run, error);
    set_status(step, "failed");
    step_set(step, "error",
             secrets_mask_fields(&run->unlogged, step->arena, error_to_value(step->arena, error)));
    if (error_is(error, E_TIMEOUT))
        step_set(step, "uncertain", value_boolean(true));
    step_set_number(step, "failures", failures);
    step_set_number(step, "retryAt", delay == NEVER ? NEVER : host_now(run->host) + delay);
    step_save(step);
    value_add(event, "error", error_to_value(event->arena, error));
    if (delay != NEVER)
        value_add_number(event, "retryIn", (double)delay);
    error_free(error);
    return run_commit_durably(run);
}

// Whatever is wrong with it, the work has been done.
static Error *check_result(Step *step, const Value *result) {
    Error *error = result ? json_check_fits(result, LARGEST_RESULT) : NULL;
    if (!error && secrets_within(&step->ctx->run->secrets, result))
        error = error_new(E_SECRET_REFUSED, "it holds a secret, which is never stored");
    if (error)
        step_set(step, "uncertain", value_boolean(true));
    return error_context(error, "its result");
}

static Error *back_off(Step *step, bool parks) {
    Ctx *ctx = step->ctx;
    Wait wait = {"retry", step->name, NULL, step_number(step, "retryAt"), parks};
    while (host_now(ctx->run->host) < wait.due)
        TRY(waiting_go_on(ctx, &wait));
    waiting_end(ctx, &wait);
    return NULL;
}

static bool is_over(const Step *step) {
    return step_is(step, "done") ||
           (step_is(step, "failed") && !value_get(step->record, "retryAt"));
}

Error *step_conduct(Step *step, Retry retry, bool parks, Attempt *attempt, void *context,
                    const Value **result) {
    Ctx *ctx = step->ctx;
    while (!is_over(step)) {
        const Value *outcome = NULL;
        TRY(back_off(step, parks));
        Error *error = attempt(step, context, &outcome);
        if (ctx->abort ||
            error_is(error, E_INTERRUPTED)) // cut short, which is no failure of its own
            return error_first(error_copy(ctx->abort), error);
        error = error ? error : check_result(step, outcome);
        TRY(error ? fail(step, retry, error) : succeed(step, outcome));
    }
    *result = value_copy(&ctx->results, value_get(step->record, "result"));
    if (step_is(step, "done"))
        return NULL;
    ctx->durable.failed_step = arena_string(&ctx->arena, step->name);
    return error_context(error_of_value(value_get(step->record, "error")), "step %s", step->name);
}

void step_forgive(Ctx *ctx) {
    SCOPED_ARENA(scratch);
    Step step;
    if (!ctx->durable.failed_step ||
        error_dropped(read_latest(ctx, &scratch, ctx->durable.failed_step, &step)))
        return;
    step_set(&step, "failures", NULL);
    step_set_number(&step, "retryAt", 0);
    step_save(&step);
}

Error *step_mock(Ctx *ctx, Value *call, const char *kind, const char *name, const Value **answer) {
    Observer *observer = ctx->run->runner->observer;
    *answer = NULL;
    if (!observer->mock)
        return NULL;
    value_add_string(call, "kind", kind);
    value_add_string(call, "name", name);
    value_add_string(call, "session", ctx->info.session_id);
    ctx->abort = error_first(ctx->abort, observer->mock(observer, call, answer));
    *answer = value_copy(call->arena, *answer);
    return error_copy(ctx->abort);
}

Error *plugrun_forget(Ctx *ctx, const char *name) {
    SCOPED_ARENA(scratch);
    const char *scope = NULL;
    Step step;
    TRY(step_name(ctx, &scratch, "forget", &name, &scope, &(int64_t){0}));
    TRY(read_latest(ctx, &scratch, name, &step));
    named(ctx, "step", name)->uses = 0;
    if (!value_get(step.record, "scope"))
        return NULL;
    step_set(&step, "scope", NULL);
    step_save(&step);
    step_event(&step, "step.forgotten");
    return run_commit_durably(ctx->run);
}

void step_begin_epoch(Run *run) {
    Journal *journal = &run->journal;
    journal_put(journal, RECORD_DURABLE, "epoch",
                value_number(&journal->arena, (double)run->epoch + 1));
}

Error *plugrun_continue_as_new(Ctx *ctx) {
    SCOPED_ARENA(scratch);
    if (ctx->run->kind == RUN_TEARDOWN)
        return error_new(E_MISUSE, "a teardown cannot continue as a new run");
    TRY(check_name(ctx, "continueAsNew", "now"));
    TRY(find_epoch(ctx->run, &scratch));
    return waiting_leave(ctx, LEAVING_TO_CONTINUE);
}

static Error *undo_one(Step *step, const char *kind, const char *path, plugrun_compensation *undo,
                       void *argument) {
    Ctx *ctx = step->ctx;
    Journal *journal = &ctx->run->journal;
    bool may_have_acted =
        step_is(step, "done") || step_is(step, "running") || value_get(step->record, "uncertain");
    if (!may_have_acted || value_get(step->record, "undone"))
        return NULL;
    TRY(hook_record(ctx));
    derive_key(step);
    ctx->durable.step = step->name;
    Error *error = undo(ctx, step->key, value_get(step->record, "result"), argument);
    ctx->durable.step = NULL;
    TRY(error_context(error_first(error, error_copy(ctx->abort)), "undo %s", step->name));
    step_set(step, "undone", value_boolean(true));
    journal_put(journal, kind, path, step->record);
    step_event(step, "step.undone");
    return run_commit_durably(ctx->run);
}

Error *plugrun_undo(Ctx *ctx, const char *name, plugrun_compensation *undo, void *argument) {
    SCOPED_ARENA(scratch);
    Step latest;
    if (ctx->run->kind != RUN_TEARDOWN)
        return error_new(E_MISUSE, "undo %s: only onTeardown can undo a step", name);
    TRY(check_name(ctx, "undo", name));
    TRY(read_latest(ctx, &scratch, arena_string(&scratch, name), &latest));
    TRY(undo_one(&latest, RECORD_STEP, latest.path, undo, argument));
    for (int64_t generation = step_number(&latest, "generation") - 1; generation > 0;
         generation--) {
        SCOPED_ARENA(its_own);
        Step old = {ctx, &its_own, latest.name, latest.path};
        const char *path = generation_path(&old, generation);
        const Value *record = NULL;
        TRY(run_read(ctx->run, &its_own, RECORD_OLD_STEP, path, &record));
        old.record = value_shallow_copy(&its_own, record);
        TRY(undo_one(&old, RECORD_OLD_STEP, path, undo, argument));
    }
    return NULL;
}
