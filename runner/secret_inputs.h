// Inputs of the type `secret`: only where they come from is stored, and each run fetches them.
#pragma once

#include "runner/run.h"

// Learns the secrets that are in variables and files, and hides those variables, before any plug
// can print them.
void secret_inputs_hide_sources(Run *run);

// The plug's inputs, with each secret's value in place of its source.
MUST_CHECK Error *secret_inputs_fetch(Ctx *ctx, const Value *inputs, const Value **fetched);
