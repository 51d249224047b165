// One pass of the chain over a session, and the context of each hook in it.
#pragma once

#include "runner/control.h"
#include "runner/entry.h"
#include "runner/journal.h"
#include "runner/runner.h"

enum {
    EXIT_BLOCKED = 1,
    EXIT_PLUGRUN = 125,
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL = 128
};

typedef struct plugrun_ctx Ctx;
typedef struct plugrun_process Command;
typedef plugrun_pause_info Pause;

// How the agent will start. Each plug gets a copy of the one above it, and hands its own inward.
typedef struct {
    const char *cwd;
    const Value *env;  // changes to the inherited environment; null unsets
    const Value *lent; // the names among those whose values are not stored, as an object
    const Value *wrappers;
    const Value *command;
    bool command_is_literal;
} Agent;

typedef struct {
    Ctx *ctx;
    const char *type;
    plugrun_handler *call;
    void *argument;
    Millis due;         // of a timer, which has no type
    const char *signal; // in place of a type
} Handler;

typedef struct {
    plugrun_callback *call;
    void *argument;
} Deferred;

typedef enum { LEAVING_NOT, LEAVING_PARKED, LEAVING_TO_CONTINUE } Leaving;

// What a hook's durable work needs to know of where it stands.
typedef struct {
    void *names;             // that it has given to steps and waits, as a search tree
    const char *step;        // that is being done or undone
    Millis step_deadline;    // 0 for none
    const char *failed_step; // the last that it named, if that has failed for good
    const char *signal;      // that is being handled
    int64_t signal_number;
} Durable;

struct Run {
    const Runner *runner;
    Host *host;
    const Plan *plan;
    RunKind kind;
    RunOptions options;
    bool recovered;
    // `plugrun exec`: it recalls the chain as a teardown would, and holds and changes nothing.
    bool is_guest;
    bool is_probe; // there is no session yet, and nothing may be left of it

    int64_t began;                                  // in microseconds
    Error *(*centre)(Run *run, const Agent *agent); // NULL if there is nothing to do there

    Arena arena;
    Journal journal;
    Secrets secrets, unlogged;
    Strings hidden;   // inherited variables that secrets come from
    Entry *entries;   // one for each link of the plan
    bool owes_commit; // to be made before the next call on the world
    bool unsynced;    // an entry has changed since the last sync

    Ctx *active;   // whose own time is running
    Strings locks; // those of all its open hooks
    LIST(Handler) handlers;
    Arena mailbox; // holds `mail`: events that wait for a handler
    LIST(const Value *) mail;
    bool delivering, interruption_noted;
    bool stirred; // something has waited, and so may have brought news for what had looked before

    Session parent; // its key is 0 for none
    Control control;
    struct Children *children; // these three are read when they are first needed
    struct Usage *usage;
    const Value *report;

    int64_t epoch;         // counts its continuings as new, from 1; 0 until it is read
    uint64_t signals_seen; // the control's rings, as of the last look for signals
    bool owes_sync;        // a step's result is not on the disk yet
    Leaving leaving;
    // From a queued request, or from a run that parked, continued or was served: { remove, keep,
    // skip, command }, and if the agent was done by then, its pause's { reason, exit }.
    const Value *carried;
    const char *reason_before_leaving;

    Pause pause;
    bool agent_ran;
    int exit_status;
    const char *blame_file; // at teardown: names the plugs that have taken a runner down
    Strings leftovers;      // what a forced teardown could not remove
};

struct plugrun_ctx {
    Run *run;
    Ctx *outer;
    const Link *link;
    Entry *entry;
    plugrun_info info;
    const Value *inputs;
    Agent agent;
    bool owns_env, chose_cwd;
    const char *missing_variable; // at teardown, one that it had but whose secret is not to be had
    const char *lost_cwd;         // at teardown, the folder for which an empty one stands in

    Arena arena;   // lasts as long as the hook
    Arena results; // what calls return; a binding that copies them may empty it between calls

    const char *file; // where its latest call was made, if that is known
    int line;

    const char *title;
    Millis spent, resumed_at; // of its own time
    int64_t effort;           // since it last waited
    Error *abort;             // once set, every call fails with it
    Error *misuse, *inner_failure;
    bool called_next, paused, unwinding, ended, recalling;
    bool is_bound; // the language that the plug is written in has an object for it

    Durable durable;
    Leaving leaving;

    LIST(Deferred) deferred;
    Command *commands;
    Strings locks;
    Strings emptied; // at teardown: folders from which it has taken something
};

// `session` may be new. Loads what is on record for its plugs.
MUST_CHECK Error *run_open(Run *run, const Runner *runner, const Session *session, const Plan *plan,
                           RunKind kind);
void run_close(Run *run);

// Commits the journal together with every entry that changed.
MUST_CHECK Error *run_commit(Run *run);
MUST_CHECK Error *run_commit_durably(Run *run);

const char *run_kind_name(const Run *run);
bool handler_wants(const Handler *handler, const char *type);

Error *run_mask_error(Run *run, Error *error); // for one that is told after the run
int exit_status_of(const Error *failure);

void run_warn(Run *run, const char *format, ...) PRINTF_LIKE(2);

// An event that names the plug.
Value *ctx_event(Ctx *ctx, const char *type);

// The signal that asked this run to stop, or 0.
int run_interruption(Run *run);
void run_pause_interrupted(Run *run);

Millis run_deadline(const Run *run); // the session's, since 1970; NEVER in a teardown
MUST_CHECK Error *run_check_deadline(const Run *run);
Millis run_steady_at(const Run *run, Millis time); // on the steady clock; NEVER stays so

// A record of this run's session; NULL if there is none.
MUST_CHECK Error *run_read(Run *run, Arena *arena, const char *kind, const char *name,
                           const Value **value);
MUST_CHECK Error *run_read_all(Run *run, Arena *arena, const char *kind, const Value **by_name);

// One turn of the host's loop.
void run_wait(Run *run, Millis deadline);

// What a plug has put out: in this run or, at teardown, last.
const Value *run_outputs_of(Run *run, Arena *arena, const Entry *entry);
const Value *run_outputs(Run *run, Arena *arena);
