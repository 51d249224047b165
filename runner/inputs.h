// What a plug is given on entry: its inputs with references and secrets worked out, and at
// teardown the inputs that it last had.
#pragma once

#include "runner/run.h"

// Both set `ctx->inputs`. The first also brings the plug's entry up to date.
MUST_CHECK Error *inputs_enter_session(Ctx *ctx);
MUST_CHECK Error *inputs_enter_teardown(Ctx *ctx);

// After a power loss, puts on record every plug that may have been entered since `micros`.
void inputs_assume_entered(Run *run, int64_t micros);

// Fills the references in the command that the config gave the agent.
MUST_CHECK Error *inputs_fill_command(Run *run, Agent *agent);
