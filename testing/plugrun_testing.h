// Testing plugs from C, with cmocka or any other framework. Link with libplugrun.
//
// Errors are as in plugrun.h: free each one that you get. Any other result lasts as long as the
// host or the harness that gave it. Values are given as JSON text, and a NULL means none.
#ifndef PLUGRUN_TESTING_H
#define PLUGRUN_TESTING_H

#include <plugrun.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// ---- Hosts. A host outlives runs, and carries their persisted state. ----

typedef struct plugrun_host plugrun_host;

typedef struct {
    uint64_t seed;
    bool as_root; // file permissions do not hold it back
} plugrun_memory_options;

// It starts with /project, /home/user and /tmp, at 2026-01-01T00:00:00Z.
plugrun_host *plugrun_memory_host(const plugrun_memory_options *options);

// This machine, with a new scratch folder as the project. Freeing it removes that folder.
PLUGRUN_CHECKED plugrun_error *plugrun_real_host(plugrun_host **host);
void plugrun_host_free(plugrun_host *host);

// For the test's own calls on the host: plugrun_fs_exists(plugrun_host_ctx(host), ...).
plugrun_ctx *plugrun_host_ctx(plugrun_host *host);
void plugrun_host_set_env(plugrun_host *host, const char *name, const char *value_or_null);

typedef struct {
    const char *call;    // such as "fs.mkdir", "process.run" (which exec is too) or "state.set"
    const char *subject; // only if its path, command or key has this in it
    const char *code;    // "EIO" by default
    int after;           // how many such calls succeed first
    int times;           // how many then fail; 0 means 1, and -1 all
} plugrun_fault;

// Makes a plug's call fail, without effect.
PLUGRUN_CHECKED plugrun_error *plugrun_host_fail(plugrun_host *host, plugrun_fault fault);

// Stands in for steps, tasks and signals. `call` is { kind, name, session, input }, and for a task
// has a valid `sample` of its output. The answer is { returns: value }, { fails: { code, message,
// kind } } or { hangs: true }; or NULL, for a step to do its own work or a signal not to come.
typedef plugrun_error *plugrun_mock(plugrun_host *host, const plugrun_value *call, void *argument,
                                    const plugrun_value **answer);
void plugrun_host_mock(plugrun_host *host, plugrun_mock *mock, void *argument);

// The rest is for the memory host only.

#define PLUGRUN_HANG INT64_MAX

typedef struct {
    plugrun_bytes out, err;
    int code, signal;
    int64_t delay; // before it exits, or PLUGRUN_HANG; its output comes at once
    int port;      // on which it listens while it runs
} plugrun_answer;

// `call` is { argv, cwd, env, input }. It may act on the host. An error fails the test.
typedef plugrun_error *plugrun_script(plugrun_host *host, const plugrun_value *call, void *argument,
                                      plugrun_answer *answer);

// A command matches if it begins with the pattern's words, of which "*" is any. The last wins.
void plugrun_host_answer(plugrun_host *host, const char *const *pattern, plugrun_answer answer);
void plugrun_host_script(plugrun_host *host, const char *const *pattern, plugrun_script *script,
                         void *argument);
// For requests with this method, or any for "*", whose URL begins so. The script gets { method,
// url, headers, body }. Its `code` is the status, `out` the body, `err` the headers' lines, and a
// `signal` refuses the connection.
void plugrun_host_route(plugrun_host *host, const char *method, const char *url,
                        plugrun_script *script, void *argument);
const plugrun_value *plugrun_host_requests(plugrun_host *host);
const plugrun_value *plugrun_host_calls(plugrun_host *host);
const plugrun_value *plugrun_host_running(plugrun_host *host);

// ---- The harness: one run of a plug, or of a short chain, on the real runner ----

typedef struct {
    const plugrun_plug *plug;
    const char *inputs;
    const char *id;
    const char *timeout; // such as "30s"
} plugrun_link;

typedef struct {
    plugrun_host *host;     // by default, a memory host of its own
    const char *session_id; // "test" by default
    const char *run_kind;   // by default a start, or a resume if the host knows the session
    int64_t run_number;     // by default the next
    bool recovered, discard, fresh;
    const char *outputs; // of plugs further out: { ID: { NAME: value } }
    const char *agent;   // as those plugs left it: { cwd, env, command }
    const char *state;   // to store first: { ID: { KEY: value } }
} plugrun_harness_options;

typedef struct plugrun_harness plugrun_harness;

// What happens at the centre of the chain.
typedef struct {
    plugrun_pause_info pause; // idle, and it may resume, unless it has a reason
    const char *events;       // for the plugs' handlers: [{ type, ... }]
    // Runs while the chain is open. An error from it is a failure of the inside.
    plugrun_error *(*inside)(plugrun_harness *harness, void *argument);
    void *argument;
} plugrun_centre;

// `chain` ends with a link that has no plug.
PLUGRUN_CHECKED plugrun_error *plugrun_harness_new(const plugrun_link *chain,
                                                   const plugrun_harness_options *options,
                                                   plugrun_harness **harness);
void plugrun_harness_free(plugrun_harness *harness);

// Each call is one run, and returns its failure.
PLUGRUN_CHECKED plugrun_error *plugrun_harness_session(plugrun_harness *harness,
                                                       const plugrun_centre *centre);
PLUGRUN_CHECKED plugrun_error *plugrun_harness_teardown(plugrun_harness *harness,
                                                        const plugrun_centre *centre);

plugrun_host *plugrun_harness_host(plugrun_harness *harness);

// Part of the latest run, so far:
//   "outputs", "state"  { ID: { NAME: value } }
//   "agent"             { cwd, env, command, wrappers } at the centre
//   "logs", "events"    [{ plug, level, message }] and [{ type, ... }]
//   "pause"             { reason, mayResume }
const plugrun_value *plugrun_harness_get(plugrun_harness *harness, const char *part);

// ---- The crash test ----

typedef plugrun_error *plugrun_host_callback(plugrun_host *host, void *argument);

typedef struct {
    plugrun_harness_options harness; // its host and its run are ignored
    plugrun_memory_options memory;
    plugrun_host_callback *prepare;   // sets up each trial's new host
    plugrun_host_callback *ready;     // must hold whenever the agent would start
    plugrun_host_callback *invariant; // must hold after each teardown
    const char *waiver;               // why the plug's commands need no invariant
    const char *const *keeps;         // paths that it may leave or change, such as a shared cache
    // Before each run. A real one is a new process, so reset the plug's static variables here.
    plugrun_host_callback *restart;
    void *argument;
} plugrun_crash_options;

// Kills the chain before and after each change that it makes, and fails each of its calls, then
// recovers. The error is the report. `trials` may be NULL.
PLUGRUN_CHECKED plugrun_error *
plugrun_crash_test(const plugrun_link *chain, const plugrun_crash_options *options, size_t *trials);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
