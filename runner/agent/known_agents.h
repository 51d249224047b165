// How to give claude, codex and pi a prompt, and have them go on with their conversation, when
// they run as plain commands.
#pragma once

#include "runner/run.h"

// The agent's command, with whatever that takes. `prompt` may be NULL.
const char *const *known_agent_words(Run *run, Arena *arena, const Agent *agent,
                                     const char *prompt);
