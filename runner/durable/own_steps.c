// Steps that the plug does itself.
#include "runner/durable/step.h"
#include "runner/hook.h"

#include <sys/param.h>

typedef struct {
    plugrun_work *work;
    void *argument;
    Millis timeout;
} Working;

static Error *act_as_mocked(Ctx *ctx, const Value *mock, const Value **result) {
    while (value_get(mock, "hangs"))
        TRY(hook_wait(ctx, NEVER));
    *result = value_get(mock, "returns");
    return error_of_value(value_get(mock, "fails"));
}

static Error *work(Step *step, const Working *working, const Value **result) {
    Ctx *ctx = step->ctx;
    const Value *mock = NULL;
    Value *call = value_object(step->arena);
    value_add_string(call, "input", step->key);
    TRY(step_mock(ctx, call, "step", step->name, &mock));
    return mock ? act_as_mocked(ctx, mock, result)
                : working->work(ctx, step->key, working->argument, result);
}

// Returns how much of its own time the hook had spent.
static Millis set_time_spent(Ctx *ctx, Millis spent) {
    hook_suspend(ctx);
    Millis before = ctx->spent;
    ctx->spent = spent;
    hook_resume(ctx);
    return before;
}

// An attempt with a timeout of its own takes none of the hook's time.
static Error *work_in_time(Step *step, const Working *working, const Value **result) {
    Ctx *ctx = step->ctx;
    if (working->timeout <= 0)
        return work(step, working, result);
    Millis spent = set_time_spent(ctx, -MIN(working->timeout, LONGEST_DURATION));
    ctx->durable.step_deadline = hook_deadline_in(ctx, working->timeout);
    Error *error = work(step, working, result);
    ctx->durable.step_deadline = 0;
    set_time_spent(ctx, spent);
    return error;
}

// Its beginning is on the disk before it can act.
static Error *attempt(Step *step, void *context, const Value **result) {
    const Working *working = context;
    Ctx *ctx = step->ctx;
    Durable *durable = &ctx->durable;
    step_begin_attempt(step);
    step_save(step);
    TRY(run_commit_durably(ctx->run));
    durable->step = step->name;
    Error *error = work_in_time(step, working, result);
    *result = error ? NULL : value_copy(step->arena, *result);
    durable->step = NULL;
    if (!error_is(ctx->abort, E_STEP_TIMEOUT))
        return error;
    error_free(error);
    error_free(ctx->abort);
    ctx->abort = NULL;

    return error_new(E_TIMEOUT, "it did not finish within %s",
                     duration_text(step->arena, working->timeout));
}

Error *plugrun_step(Ctx *ctx, const char *name, plugrun_work *given, void *argument,
                    const plugrun_step_options *options, const Value **result) {
    SCOPED_ARENA(scratch);
    plugrun_step_options chosen = options ? *options : (plugrun_step_options){0};
    const Value *unwanted = NULL;
    Step step;
    TRY(step_open(ctx, &scratch, name, &step));
    return step_conduct(&step, (Retry){chosen.attempts, chosen.backoff}, chosen.park, attempt,
                        &(Working){given, argument, chosen.timeout}, result ? result : &unwanted);
}
