// The environment and command line with which a run starts a process.
#pragma once

#include "runner/run.h"

// plugrun's own, without the variables that secrets come from.
Value *environment_inherited(Run *run, Arena *arena);

// That, with the session's variables, each output, and the plugs' changes.
Value *environment_of_agent(Run *run, Arena *arena, const Agent *agent);

const char *const *environment_entries(Arena *arena, Value *environment, const char *cwd);
const char *const *wrapped_command(Arena *arena, const Agent *agent, const char *const *argv);
