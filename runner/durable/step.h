// What is on record of one step or task, and the attempts at it.
//
//   (none) -> running -> done
//                     -> failed, for good or until `retryAt`
//
// One that is found running was cut short, and is `uncertain` from then on: it may have had its
// effect. A name is used again after `forget`, `continueAsNew`, or in the next call of a signal's
// handler. That makes a new generation, with a new key, and the old ones are kept to be undone.
#pragma once

#include "runner/retry.h"
#include "runner/run.h"

enum { LONGEST_STEP_NAME = 256, LARGEST_RESULT = 16 << 20 };

typedef struct {
    Ctx *ctx;
    Arena *arena;
    const char *name, *path, *key;
    Value *record;
} Step;

// Checks that the hook may begin durable work now, and gives the name that it has on record and
// the scope in which that holds. `*uses` is how often this hook has named it, with this time.
MUST_CHECK Error *step_name(Ctx *ctx, Arena *arena, const char *kind, const char **name,
                            const char **scope, int64_t *uses);
void step_free_names(Ctx *ctx);

MUST_CHECK Error *step_open(Ctx *ctx, Arena *arena, const char *name, Step *step);
bool step_is(const Step *step, const char *status);
int64_t step_number(const Step *step, const char *field);
void step_set(Step *step, const char *field, const Value *value);
void step_set_number(Step *step, const char *field, int64_t number);
void step_save(Step *step);
void step_begin_attempt(Step *step);

typedef Error *Attempt(Step *step, void *context, const Value **result);

// Gives the result on record, or makes attempts until there is one. It is in `ctx->results`.
MUST_CHECK Error *step_conduct(Step *step, Retry retry, bool parks, Attempt *attempt, void *context,
                               const Value **result);

// For a hook that has failed: if that was its last step's failure, the next run tries it afresh.
// A failure that the hook went on from stays on record, so that later runs take the same way.
void step_forgive(Ctx *ctx);

// Has every step and wait be new in the next run. Doing so twice in a run is the same as once.
void step_begin_epoch(Run *run);

// A test's stand-in for a step, a task or a signal; NULL if there is none.
MUST_CHECK Error *step_mock(Ctx *ctx, Value *call, const char *kind, const char *name,
                            const Value **answer);
