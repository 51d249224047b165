// A command that a run has started: on record, with its output masked, kept and passed on.
//
// It is finished when it has exited and its output is drained, or a moment after it exited if a
// descendant holds the output open. It is gone only when every descendant is, which may be long
// after: until then it stays with the hook that started it.
#pragma once

#include "runner/output_log.h"
#include "runner/run.h"

enum { TAIL_SIZE = 64 << 10 };

typedef enum {
    OUTPUT_CAPTURE, // returned to the caller as it is
    OUTPUT_LOG,
    OUTPUT_ECHO,       // logged, and shown on standard error
    OUTPUT_RELAY,      // the agent's: logged, and passed on stream for stream
    OUTPUT_UNATTENDED, // a detached agent's: logged, with each stream's end at hand
} OutputUse;

typedef struct {
    const char *const *argv, *const *env;
    const char *cwd;
    Bytes input;
    bool terminal, finishes;
    OutputUse output;
    Talk talk;
    plugrun_lifetime lifetime;
    const char *name;
    plugrun_restart restart;
    bool removes;     // a job only: see ProcessSpec
    size_t tail_size; // of its output, to keep in memory; 0 for TAIL_SIZE
} CommandSpec;

struct plugrun_process {
    Run *run;
    Ctx *ctx; // NULL for the agent
    Command *next;
    Arena arena;
    CommandSpec spec;
    const char *label;
    Process *process; // NULL once it is gone, or if an earlier run started it
    Process last;     // what was last known of it
    Millis drain_by;
    size_t received;
    int relay_failure;
    bool has_handle, overflowed, discarding;
    Buffer streams[STREAM_COUNT]; // all that was captured, or else the tail of both in the first
    Masker maskers[STREAM_COUNT], log_maskers[STREAM_COUNT];
    size_t older_output; // in its log, of processes before it
    OutputLog log;
    Error *log_error;
    // Empties its channel while it is being ended. By default, what comes then is dropped.
    void (*pump)(void *context);
    void *pump_context;
};

const char *command_label(Run *run, Arena *arena, const char *const *argv); // short, and masked

Command *command_new(Run *run, Ctx *ctx, const CommandSpec *spec);
MUST_CHECK Error *command_start(Command *command);
void command_hear(Command *command, Stream stream, Bytes bytes); // output that came by its channel
bool command_finished(Command *command);
Millis command_next_look(const Command *command);
void command_let_finish(Command *command);       // waits for its exit, for a grace at most
MUST_CHECK Error *command_end(Command *command); // stops whatever is left, and waits for it
void command_free(Command *command);

// These are for a hook, which owns the command from then on.
MUST_CHECK Error *command_await(Command *command, Millis timeout, plugrun_result *result);
MUST_CHECK Error *command_capture(Ctx *ctx, const CommandSpec *spec, Millis timeout,
                                  plugrun_result *result);
MUST_CHECK Error *command_judge(Ctx *ctx, const char *const *argv, const plugrun_result *result);
MUST_CHECK Error *commands_end(Ctx *ctx);
