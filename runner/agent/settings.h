// A config's `agent`.
#pragma once

#include "runner/plan.h"

extern const Schema agent_fields[];

// Sets the plan's command, agent and adapter. A `literal` command, if any, replaces the agent's.
void agent_settings_check(Plan *plan, Conformer *conformer, Loader *loader, const Value *agent,
                          const char *const *literal);

// "idleTimeout", "startTimeout" or "silenceTimeout", or its default, which may be NEVER.
Millis agent_duration(const Plan *plan, const char *name);
