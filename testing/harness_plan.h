// From a test's chain and options to the runner's plan.
#pragma once

#include "testing/harness.h"

// Checks the inputs as `plugrun check` would, and sets `plan`, `first` and `state_to_store`.
MUST_CHECK Error *harness_plan(Harness *harness, const plugrun_link *chain);

MUST_CHECK Error *harness_parse(Arena *arena, const char *what, const char *json,
                                const Value **value);
