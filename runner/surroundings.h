// The agent's folder, environment and wrappers as a plug found them: put on record, and given back
// to it at teardown.
#pragma once

#include "runner/run.h"

void surroundings_record(Ctx *ctx);
void surroundings_update_mark(Ctx *ctx); // on the plug's way out
const Value *surroundings_storable_env(Ctx *ctx);

void surroundings_restore(Ctx *ctx);
void surroundings_restore_env(Ctx *ctx, const Value *stored);
