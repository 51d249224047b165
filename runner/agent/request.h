// What an adapter is told when it opens or probes an agent.
#pragma once

#include "runner/run.h"

// { command, cwd, model, effort, options, conversation, instructions, tools }. `conversation` and
// `tool_socket` may be NULL.
const Value *request_describe(Run *run, Arena *arena, const Agent *agent, const char *conversation,
                              const char *tool_socket);
