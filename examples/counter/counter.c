// Counts a session's runs, and stops the chain once there have been too many.
#include <plugrun.h>

static plugrun_error *on_session(plugrun_ctx *ctx) {
    const plugrun_value *stored = NULL;
    PLUGRUN_TRY(plugrun_state_get(ctx, "runs", &stored));
    double runs = plugrun_as_number(stored) + 1;
    if (runs > plugrun_as_number(plugrun_input(ctx, "most")))
        return plugrun_fail("TOO_MANY_RUNS", "this would be run %g", runs);
    PLUGRUN_TRY(plugrun_state_set(ctx, "runs", plugrun_number(ctx, runs)));
    PLUGRUN_TRY(plugrun_set_output(ctx, "runs", plugrun_number(ctx, runs)));
    return plugrun_next(ctx);
}

static const plugrun_schema inputs[] = {
    {"most", PLUGRUN_INTEGER, "How many runs to allow.", .default_json = "10"},
    {0},
};

static const plugrun_schema outputs[] = {
    {"runs", PLUGRUN_INTEGER, .is_volatile = true},
    {0},
};

const plugrun_plug plugrun_export = {
    .abi = PLUGRUN_ABI,
    .name = "example/counter",
    .inputs = inputs,
    .outputs = outputs,
    .on_session = on_session,
};
