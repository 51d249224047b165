// A plan is a config that has been checked, with its plugs loaded. The start run freezes it, and
// later runs thaw it.
#pragma once

#include "runner/bundle.h"
#include "runner/conform.h"
#include "runner/secrets.h"

#define DEFAULT_TIMEOUT (10 * MINUTE)
#define DEFAULT_GRACE (2 * SECOND)
enum { MOST_PLUGS = 1000 };

typedef struct Adapter Adapter;

// Turns a config's `use` into a plug, and its `protocol` into an adapter, reading any file through
// the bundle.
typedef struct Loader {
    Error *(*load)(struct Loader *, const char *use, const char *project, Bundle *bundle,
                   const plugrun_plug **plug);
    Error *(*load_adapter)(struct Loader *, const char *protocol, const char *project,
                           Bundle *bundle, const Adapter **adapter);
} Loader;

typedef struct {
    const char *id, *use;
    const Value *with;
    Millis timeout; // 0 if the config gives none
    bool optional;
    const Value *retry;
    const plugrun_plug *plug;
    const char *broken; // why `plug` is NULL
} Link;

typedef struct Plan {
    const char *project;
    LIST(Link) links; // outermost first
    const Value *command;
    bool command_is_literal; // it came from the command line, so braces in it are text
    const Value *agent;      // its other settings
    const Adapter *adapter;  // NULL for an agent that is only a command, or if `broken_adapter`
    const char *broken_adapter;
    const Value *chains; // for children, by name: what each has in place of this plan's, frozen
    LIST(struct Plan *) checked_chains; // the same, loaded; only after `plan_check`
    bool fresh;
    Millis grace;
    Millis deadline;    // after the session was made; 0 for none
    const Value *serve; // the config's settings for `plugrun serve`; not frozen
    const Value *nomad; // how its runs are placed, if they are Nomad jobs
    Bundle bundle;
} Plan;

// An input given on the command line, as text for the schema to interpret or as a value.
typedef struct {
    const char *source;
    const char *plug, *input; // the input may be a path with dots
    const char *text;
    const Value *value;
} Override;

typedef struct {
    const char *project;
    const Value *config;
    LIST(Override) overrides;
    const char *const *command;
    const char *on; // "local" or "nomad", in place of the config's
    Host *disk;     // where plugs' files are, if not on the host
} Draft;

extern const Schema plan_command_schema;
extern const char *const plan_places[]; // for `on`; ends with NULL

// `inputs` is { ID: { INPUT: value } }, and `source` is where it came from.
MUST_CHECK Error *plan_add_inputs(Draft *draft, Arena *arena, const char *source,
                                  const Value *inputs);

// To hand a draft to another process.
const Value *plan_draft_to_value(const Draft *draft, Arena *arena);
Draft plan_draft_of_value(const Value *value, Arena *arena);

// Loads the plugs from the disk. The plan is only of use if there is no problem.
Problems plan_check(Plan *plan, Arena *arena, Host *host, Loader *loader, const Draft *draft);

const Value *plan_freeze(const Plan *plan, Arena *arena);

// `plan->project` and `plan->bundle` must be set. A plug that does not load is left broken.
void plan_thaw(Plan *plan, Arena *arena, Loader *loader, const Value *frozen);

// A shell may have put a secret into a command line.
const Value *plan_seal(const Value *frozen, Arena *arena, const Secrets *secrets);

// The frozen plan of a child that runs the chain with this name, or for NULL this plan's own.
const Value *plan_freeze_child(const Plan *plan, Arena *arena, const char *chain);
// Brings its children's files into the bundle, and fails if any of them or its own did not load.
MUST_CHECK Error *plan_load_chains(Plan *plan, Arena *arena, Loader *loader);

// Gives a child's frozen plan other inputs: { ID: { INPUT: value } }.
MUST_CHECK Error *plan_override(const Plan *plan, Arena *arena, Loader *loader, const Value *inputs,
                                const Value **frozen);

void plan_load_adapter(Plan *plan, Arena *arena, Loader *loader);
Link plan_load_link(Plan *plan, Arena *arena, Loader *loader, const Value *settings);
MUST_CHECK Error *plan_check_frozen_inputs(const Plan *plan);
const Link *plan_find(const Plan *plan, const char *id);
Strings plan_ids(const Plan *plan, Arena *arena, size_t count);

// Catches a plug author's mistakes in the definition itself.
MUST_CHECK Error *plug_check(const plugrun_plug *plug);
