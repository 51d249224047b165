// plugrun's interface for plugs written in C. A plug includes this header alone, defines
// `plugrun_export`, and is built with `cc -shared -fPIC`. It links against nothing.
//
// Errors. A function that can fail returns a plugrun_error, or NULL for success. Return it from
// the hook (PLUGRUN_TRY does), or free it.
//
// Memory. Everything else that a function gives you lasts until the hook ends, and is not yours
// to free. Whatever you pass in is copied.
//
// Paths that are relative resolve against the config's folder. Times are in milliseconds.
// A NULL `options` means the defaults.
#ifndef PLUGRUN_H
#define PLUGRUN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define PLUGRUN_ABI 1

typedef struct plugrun_ctx plugrun_ctx;
typedef struct plugrun_error plugrun_error;
typedef struct plugrun_value plugrun_value;
typedef struct plugrun_process plugrun_process;

typedef struct {
    const char *data; // from plugrun, it is followed by a NUL
    size_t size;
} plugrun_bytes;

#define PLUGRUN_CHECKED __attribute__((warn_unused_result))
#define PLUGRUN_FORMAT(n) __attribute__((format(printf, n, (n) + 1)))

#define PLUGRUN_TRY(call)                      \
    do {                                       \
        plugrun_error *plugrun_tried = (call); \
        if (plugrun_tried)                     \
            return plugrun_tried;              \
    } while (0)

// A list of strings that ends with NULL: PLUGRUN_LIST("git", "status").
#define PLUGRUN_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

// ---- Schemas ----

typedef enum {
    PLUGRUN_ANY,
    PLUGRUN_STRING,
    PLUGRUN_NUMBER,
    PLUGRUN_INTEGER,
    PLUGRUN_BOOLEAN,
    PLUGRUN_ENUM,
    PLUGRUN_PATH,     // arrives absolute
    PLUGRUN_DURATION, // arrives as a number of milliseconds
    PLUGRUN_SECRET,   // arrives as the secret's value
    PLUGRUN_ARRAY,
    PLUGRUN_MAP,
    PLUGRUN_OBJECT,
} plugrun_type;

typedef struct plugrun_schema {
    const char *name; // of a field; a list of fields ends with one that has none
    plugrun_type type;
    const char *description;
    bool optional;
    const char *default_json;
    const double *min, *max;             // a number's value, or else a length: PLUGRUN_BOUND(1)
    const char *const *choices;          // of an enum
    const struct plugrun_schema *items;  // of an array or a map
    const struct plugrun_schema *fields; // of an object
    bool relative_to_cwd;                // a path resolves against the agent's folder
    bool script;                         // a string is shell source, so references are refused
    bool is_volatile;                    // an output may differ from one run to the next
    bool url;                            // a string may be a URL, so a password in it is refused
} plugrun_schema;

#define PLUGRUN_BOUND(number) (&(const double){number})

// ---- Plugs ----

typedef plugrun_error *plugrun_hook(plugrun_ctx *ctx);

typedef enum {
    PLUGRUN_UNSURE,    // the usual probe follows
    PLUGRUN_LOGGED_IN, // this plug will give the agent its login, so it need only be installed
    PLUGRUN_READY,     // no other probe follows
} plugrun_readiness;

typedef struct plugrun_plug {
    int abi; // PLUGRUN_ABI
    const char *name;
    const char *description;
    const plugrun_schema *inputs;  // a list of fields; NULL if it takes none
    const plugrun_schema *outputs; // a list of fields; NULL if it may set any
    plugrun_hook *on_session;      // either hook may be NULL
    plugrun_hook *on_teardown;
    // Sets again what on_session gave the agent but is not stored. It runs before on_teardown, and
    // for `plugrun exec`. It makes nothing, and does not call plugrun_next.
    plugrun_hook *on_recall;
    // Runs for `plugrun check` and before a start, with its inputs as the config has them. It says
    // whether the agent will be able to start, or fails. It makes nothing.
    plugrun_error *(*on_probe)(plugrun_ctx *ctx, plugrun_readiness *readiness);
} plugrun_plug;

extern const plugrun_plug plugrun_export;

// ---- Errors ----

PLUGRUN_CHECKED plugrun_error *plugrun_fail(const char *code, const char *format, ...)
    PLUGRUN_FORMAT(2);
const char *plugrun_error_code(const plugrun_error *error);
const char *plugrun_error_message(const plugrun_error *error);
// "infrastructure", which alone is retried, "defect", "agent", "capability", "runaway" or
// "childBudget". Unless it is set, the code decides.
const char *plugrun_error_kind(const plugrun_error *error);
PLUGRUN_CHECKED plugrun_error *plugrun_error_of_kind(plugrun_error *error, const char *kind);
bool plugrun_error_is(const plugrun_error *error, const char *code);
void plugrun_error_free(plugrun_error *error);

// ---- Values: JSON. Readers give NULL, 0 or false for NULL and for the wrong type. ----

const char *plugrun_type_of(const plugrun_value *value); // "null", "string", "array", ...
const char *plugrun_as_string(const plugrun_value *value);
double plugrun_as_number(const plugrun_value *value);
bool plugrun_as_boolean(const plugrun_value *value);
size_t plugrun_count(const plugrun_value *container);
const plugrun_value *plugrun_at(const plugrun_value *container, size_t index);
const char *plugrun_key_at(const plugrun_value *object, size_t index);
const plugrun_value *plugrun_get(const plugrun_value *object, const char *key);

const plugrun_value *plugrun_null(void);
const plugrun_value *plugrun_boolean(bool boolean);
const plugrun_value *plugrun_number(plugrun_ctx *ctx, double number);
const plugrun_value *plugrun_string(plugrun_ctx *ctx, const char *text);
plugrun_value *plugrun_array(plugrun_ctx *ctx);
plugrun_value *plugrun_object(plugrun_ctx *ctx);
void plugrun_push(plugrun_value *array, const plugrun_value *item);
void plugrun_set(plugrun_value *object, const char *key, const plugrun_value *member);

// NULL for a value that JSON cannot hold, such as NaN.
const char *plugrun_json_encode(plugrun_ctx *ctx, const plugrun_value *value);
PLUGRUN_CHECKED plugrun_error *plugrun_json_decode(plugrun_ctx *ctx, const char *text,
                                                   const plugrun_value **value);

void *plugrun_allocate(plugrun_ctx *ctx, size_t size); // zeroed
const char *plugrun_format(plugrun_ctx *ctx, const char *format, ...) PLUGRUN_FORMAT(2);

// ---- The chain ----

typedef struct {
    const char *session_id;
    const char *parent_id; // NULL for a session that no other started
    const char *project;   // the config's folder
    const char *plug_id;
    const char
        *run_kind; // "start", "resume", "teardown"; "exec" for on_recall, "probe" for on_probe
    int64_t run_number;
    bool fresh;     // the session was started with --fresh
    bool recovered; // the run before this one crashed
    bool discard;   // this teardown may destroy unsaved work
} plugrun_info;

typedef struct {
    const char *reason; // "idle", "exited", "interrupted", "waiting", "failed" or "closed"
    bool may_resume;
} plugrun_pause_info;

const plugrun_info *plugrun_about(const plugrun_ctx *ctx);
const plugrun_value *plugrun_inputs(const plugrun_ctx *ctx);
// A name that the plug does not declare fails the hook.
const plugrun_value *plugrun_input(plugrun_ctx *ctx, const char *name);

// Runs the rest of the chain. Every hook calls it once, or returns plugrun_pause().
PLUGRUN_CHECKED plugrun_error *plugrun_next(plugrun_ctx *ctx);
plugrun_pause_info plugrun_current_pause(const plugrun_ctx *ctx);
PLUGRUN_CHECKED plugrun_error *plugrun_pause(plugrun_ctx *ctx, plugrun_pause_info pause);

// Deferred calls run last first when the hook ends, however it ends. The hook's own local
// variables are gone by then.
typedef plugrun_error *plugrun_callback(plugrun_ctx *ctx, void *argument);
void plugrun_defer(plugrun_ctx *ctx, plugrun_callback *callback, void *argument);

// For a hook that makes very many calls: all that plugrun gives `callback` is freed when it
// returns. So it must not add to an array or an object from outside.
PLUGRUN_CHECKED plugrun_error *plugrun_scoped(plugrun_ctx *ctx, plugrun_callback *callback,
                                              void *argument);

// Handlers run one at a time, at the centre of the chain. The type "*" matches every event.
typedef plugrun_error *plugrun_handler(plugrun_ctx *ctx, const plugrun_value *event,
                                       void *argument);
void plugrun_on(plugrun_ctx *ctx, const char *type, plugrun_handler *handler, void *argument);

// Calls it once, likewise, with the event { type: "timer" }. It lasts no longer than the hook.
void plugrun_after(plugrun_ctx *ctx, int64_t delay, plugrun_handler *handler, void *argument);

// ---- Durable work. Once one of these fails with "LEAVING", return that error. ----

typedef struct {
    int64_t attempts; // 3 by default; only an "infrastructure" failure gets another
    int64_t backoff;  // 2 s by default, and twice as long each time
    int64_t timeout;  // of each attempt
    bool park;        // to wait, the session pauses and holds no process
} plugrun_step_options;

// `key` is the same for every attempt. `*result` may stay NULL.
typedef plugrun_error *plugrun_work(plugrun_ctx *ctx, const char *key, void *argument,
                                    const plugrun_value **result);
// Does the work once, and gives its recorded result on later runs. `result` may be NULL.
PLUGRUN_CHECKED plugrun_error *plugrun_step(plugrun_ctx *ctx, const char *name, plugrun_work *work,
                                            void *argument, const plugrun_step_options *options,
                                            const plugrun_value **result);

// In on_teardown: called once for each time that the step succeeded or may have, the last first.
typedef plugrun_error *plugrun_compensation(plugrun_ctx *ctx, const char *key,
                                            const plugrun_value *result_or_null, void *argument);
PLUGRUN_CHECKED plugrun_error *plugrun_undo(plugrun_ctx *ctx, const char *name,
                                            plugrun_compensation *undo, void *argument);

// The next step of that name is done anew, with a new key.
PLUGRUN_CHECKED plugrun_error *plugrun_forget(plugrun_ctx *ctx, const char *name);
// Ends this run, and begins another in which every step and wait is new. It always "fails".
PLUGRUN_CHECKED plugrun_error *plugrun_continue_as_new(plugrun_ctx *ctx);

// These keep their deadline across runs, and are not the hook's own time.
PLUGRUN_CHECKED plugrun_error *plugrun_sleep(plugrun_ctx *ctx, const char *name, int64_t duration,
                                             bool park);
// `*payload` is NULL after the timeout, of which 0 means none.
PLUGRUN_CHECKED plugrun_error *plugrun_await_signal(plugrun_ctx *ctx, const char *name,
                                                    int64_t timeout, bool park,
                                                    const plugrun_value **payload);
// The handler's event is { type: NAME, payload }. Its steps are named NAME/STEP.
PLUGRUN_CHECKED plugrun_error *plugrun_on_signal(plugrun_ctx *ctx, const char *name,
                                                 plugrun_handler *handler, void *argument);

typedef struct {
    plugrun_step_options step; // its timeout counts from when a worker takes it
    const char *id;            // its name as a step; by default the task's
    const plugrun_schema *input, *output;
    const char *runtime, *version; // that a worker must have
    int64_t queue_timeout;
} plugrun_task_options;

// A step that an outside worker does.
PLUGRUN_CHECKED plugrun_error *plugrun_task(plugrun_ctx *ctx, const char *name,
                                            const plugrun_value *input,
                                            const plugrun_task_options *options,
                                            const plugrun_value **result);

// ---- The agent's work ----

// { tokens, time, children, held }, over all runs. The time is the agent's, less any holds.
PLUGRUN_CHECKED plugrun_error *plugrun_usage(plugrun_ctx *ctx, const plugrun_value **usage);

// { status: "done" or "blocked", text, result, facts: { ID: { NAME: value } } }, or NULL if the
// agent has not finished.
PLUGRUN_CHECKED plugrun_error *plugrun_report_get(plugrun_ctx *ctx, const plugrun_value **report);
// Sets its `status`, its `text`, or a `result` that stands in for the text. It makes a report.
PLUGRUN_CHECKED plugrun_error *plugrun_report_set(plugrun_ctx *ctx, const plugrun_value *fields);
// Does nothing if there is no report.
PLUGRUN_CHECKED plugrun_error *plugrun_report_add_fact(plugrun_ctx *ctx, const char *name,
                                                       const plugrun_value *value);

// ---- Child sessions ----

typedef struct {
    const char *prompt;
    const char *chain;           // one of the config's `children`; by default this session's own
    const plugrun_value *inputs; // { ID: { INPUT: value } }, over those of the chain
} plugrun_child_options;

// Starts the child PARENT.NAME, or finds it if an earlier run did. `id` may be NULL.
PLUGRUN_CHECKED plugrun_error *plugrun_children_start(plugrun_ctx *ctx, const char *name,
                                                      const plugrun_child_options *options,
                                                      const char **id);
// Gives its report, with its `id`. If that is not "done", it fails with "CHILD_BLOCKED", unless
// `allow_blocked`. The wait is not the hook's own time. A timeout of 0 means none.
PLUGRUN_CHECKED plugrun_error *plugrun_children_wait(plugrun_ctx *ctx, const char *name,
                                                     int64_t timeout, bool allow_blocked,
                                                     const plugrun_value **report);
// Stops it and tears it down.
PLUGRUN_CHECKED plugrun_error *plugrun_children_cancel(plugrun_ctx *ctx, const char *name);
// For the rest of this run, starting a child beyond that many fails with "CHILD_BUDGET".
void plugrun_children_limit(plugrun_ctx *ctx, int64_t most);

// ---- What a plug hands on and keeps ----

PLUGRUN_CHECKED plugrun_error *plugrun_set_output(plugrun_ctx *ctx, const char *name,
                                                  const plugrun_value *value);
const plugrun_value *plugrun_outputs(plugrun_ctx *ctx); // { ID: { NAME: value } }

// `*value` is NULL if the key is not set. A write is on disk when it returns.
PLUGRUN_CHECKED plugrun_error *plugrun_state_get(plugrun_ctx *ctx, const char *key,
                                                 const plugrun_value **value);
PLUGRUN_CHECKED plugrun_error *plugrun_state_set(plugrun_ctx *ctx, const char *key,
                                                 const plugrun_value *value);
PLUGRUN_CHECKED plugrun_error *plugrun_state_delete(plugrun_ctx *ctx, const char *key);

// The same on every run, and shared with no other session or plug. 0 and NULL mean 63 and "-".
PLUGRUN_CHECKED plugrun_error *plugrun_resource_name(plugrun_ctx *ctx, size_t max,
                                                     const char *separator, const char **name);

// A private folder for this plug and session, which goes when the session ends.
PLUGRUN_CHECKED plugrun_error *plugrun_private_dir(plugrun_ctx *ctx, const char **path);

// A folder that this kind of plug shares among all sessions on the machine, for caches.
PLUGRUN_CHECKED plugrun_error *plugrun_shared_dir(plugrun_ctx *ctx, const char **path);

// What to keep an agent from: { store: [PATH], sessions: [PATH] }, the last being other live ones'.
PLUGRUN_CHECKED plugrun_error *plugrun_off_limits(plugrun_ctx *ctx, const plugrun_value **places);

// Takes a name, such as "port 3000", until the session ends, unless another session or plug has it.
PLUGRUN_CHECKED plugrun_error *plugrun_reserve(plugrun_ctx *ctx, const char *name, bool *reserved);

const char *plugrun_hash(plugrun_ctx *ctx, plugrun_bytes bytes); // SHA-256, in hex

// For what only may be a secret: it is masked in kept logs and events, and nowhere else.
void plugrun_keep_out_of_logs(plugrun_ctx *ctx, const char *value);

// From now on the value is masked wherever plugrun shows anything, and never stored.
void plugrun_secret(plugrun_ctx *ctx, const char *value);
bool plugrun_holds_secret(const plugrun_ctx *ctx, const plugrun_value *value);

typedef enum { PLUGRUN_DEBUG, PLUGRUN_INFO, PLUGRUN_WARN, PLUGRUN_ERROR } plugrun_level;
void plugrun_log(plugrun_ctx *ctx, plugrun_level level, const char *format, ...) PLUGRUN_FORMAT(3);

// ---- How the agent, and inner plugs' commands, will start ----

const char *plugrun_agent_cwd(plugrun_ctx *ctx);
const char *plugrun_agent_env(plugrun_ctx *ctx, const char *name);
const plugrun_value *plugrun_agent_env_changes(plugrun_ctx *ctx); // null stands for unset
const char *const *plugrun_agent_command(plugrun_ctx *ctx);       // NULL if there is no agent
PLUGRUN_CHECKED plugrun_error *plugrun_agent_set_cwd(plugrun_ctx *ctx, const char *path);
PLUGRUN_CHECKED plugrun_error *plugrun_agent_set_env(plugrun_ctx *ctx, const char *name,
                                                     const char *value_or_null);
// The same, but the value is not stored: on_recall has to give it again.
PLUGRUN_CHECKED plugrun_error *plugrun_agent_lend_env(plugrun_ctx *ctx, const char *name,
                                                      const char *value);
PLUGRUN_CHECKED plugrun_error *plugrun_agent_set_command(plugrun_ctx *ctx, const char *const *argv);
PLUGRUN_CHECKED plugrun_error *plugrun_agent_wrap(plugrun_ctx *ctx, const char *const *argv);

// ---- Files ----

typedef struct {
    bool recursive;  // mkdir: with parents, and it may exist. rm: with contents
    bool force;      // rm: it may be missing
    bool background; // rm: a large tree is left to a job, and is there until that is done
    bool follow;     // stat: look through a link
    bool append, exclusive, durable; // write
    unsigned mode;                   // mkdir and write
} plugrun_fs_options;

typedef struct {
    const char *type; // "file", "directory", "symlink" or "other"
    unsigned mode;
    int64_t size;
    int64_t modified;
    int64_t created;      // the last change, on a disk that does not keep it
    const char *identity; // differs for a file that was made anew under the same name
} plugrun_stat;

// `*ours`, unless NULL, is false if the folder held somebody else's contents: rm will leave it.
PLUGRUN_CHECKED plugrun_error *plugrun_fs_mkdir(plugrun_ctx *ctx, const char *path,
                                                const plugrun_fs_options *options, bool *ours);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_rm(plugrun_ctx *ctx, const char *path,
                                             const plugrun_fs_options *options);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_stat(plugrun_ctx *ctx, const char *path,
                                               const plugrun_fs_options *options,
                                               plugrun_stat *stat);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_exists(plugrun_ctx *ctx, const char *path, bool *exists);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_read_file(plugrun_ctx *ctx, const char *path,
                                                    plugrun_bytes *contents);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_write_file(plugrun_ctx *ctx, const char *path,
                                                     plugrun_bytes contents,
                                                     const plugrun_fs_options *options);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_readdir(plugrun_ctx *ctx, const char *path,
                                                  const char *const **sorted_names);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_rename(plugrun_ctx *ctx, const char *from,
                                                 const char *to);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_copy(plugrun_ctx *ctx, const char *from, const char *to);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_symlink(plugrun_ctx *ctx, const char *target,
                                                  const char *path);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_readlink(plugrun_ctx *ctx, const char *path,
                                                   const char **target);
PLUGRUN_CHECKED plugrun_error *plugrun_fs_chmod(plugrun_ctx *ctx, const char *path, unsigned mode);

// Puts a file, or a folder's list of names, on the disk.
PLUGRUN_CHECKED plugrun_error *plugrun_fs_sync(plugrun_ctx *ctx, const char *path);

// ---- Processes ----

typedef enum {
    PLUGRUN_RESTART_NEVER,
    PLUGRUN_RESTART_ON_FAILURE,
    PLUGRUN_RESTART_ALWAYS
} plugrun_restart;

typedef enum {
    PLUGRUN_FOR_RUN,     // ends when the hook that started it does
    PLUGRUN_FOR_SESSION, // ends at teardown; spawning its name again finds it
    PLUGRUN_AS_JOB,      // belongs to the store; `plugrun gc` reruns it until it has succeeded
} plugrun_lifetime;

typedef struct {
    const char *cwd;
    const char *const *env; // "NAME=value" sets, "NAME" unsets
    plugrun_bytes input;
    int64_t timeout;
    bool echo;     // show and log the output as it comes, rather than return it
    bool terminal; // it may ask the user for something
    bool finishes; // SIGTERM is held back from it, so it has the grace period to finish
    bool as_agent; // with the agent's folder, environment and wrappers, as plugrun_exec does
    plugrun_lifetime lifetime; // spawn only
    const char *name;          // spawn only: also names its log
    plugrun_restart restart;   // spawn only: after 0.1 s at first, and at most 10 s
} plugrun_process_options;

typedef struct {
    int code; // -1 if a signal ended it
    int signal;
    plugrun_bytes out, err;
} plugrun_result;

// Runs a command the way the agent will start, and fails, with its last output, if it does.
// `result` may be NULL.
PLUGRUN_CHECKED plugrun_error *plugrun_exec(plugrun_ctx *ctx, const char *const *argv,
                                            const plugrun_process_options *options,
                                            plugrun_result *result);

// Runs a command in the config's folder, and leaves judging its result to you.
PLUGRUN_CHECKED plugrun_error *plugrun_process_run(plugrun_ctx *ctx, const char *const *argv,
                                                   const plugrun_process_options *options,
                                                   plugrun_result *result);

// Its output goes to a log. A job gives no handle.
PLUGRUN_CHECKED plugrun_error *plugrun_process_spawn(plugrun_ctx *ctx, const char *const *argv,
                                                     const plugrun_process_options *options,
                                                     plugrun_process **process);
// `*process` is NULL unless one of this name that lasts until teardown is running.
PLUGRUN_CHECKED plugrun_error *plugrun_process_find(plugrun_ctx *ctx, const char *name,
                                                    plugrun_process **process);
PLUGRUN_CHECKED plugrun_error *plugrun_process_wait(plugrun_process *process, int64_t timeout,
                                                    plugrun_result *result);
PLUGRUN_CHECKED plugrun_error *plugrun_process_stop(plugrun_process *process);
bool plugrun_process_running(plugrun_process *process);
int plugrun_process_restarts(plugrun_process *process);         // that this run has seen
int plugrun_process_pid(const plugrun_process *process);        // 0 if an earlier run started it
plugrun_bytes plugrun_process_output(plugrun_process *process); // the last 64 KiB, masked

// ---- Ports and HTTP ----

PLUGRUN_CHECKED plugrun_error *plugrun_net_is_free(plugrun_ctx *ctx, int port, bool *is_free);
// A NULL `host` means this machine.
PLUGRUN_CHECKED plugrun_error *plugrun_net_can_connect(plugrun_ctx *ctx, int port, const char *host,
                                                       bool *connected);

typedef struct {
    const char *const *headers; // "Name: value"
    plugrun_bytes body;
    const plugrun_value *json; // in place of `body`
    int64_t timeout;           // a minute by default
} plugrun_request;

typedef struct {
    int status;
    const plugrun_value *headers; // by their names in lower case
    plugrun_bytes body;
} plugrun_response;

// Any status is a success. Redirects are not followed.
PLUGRUN_CHECKED plugrun_error *plugrun_http_request(plugrun_ctx *ctx, const char *method,
                                                    const char *url, const plugrun_request *options,
                                                    plugrun_response *response);
// Gives the decoded answer, or NULL for an empty one. A status such as 404 fails with "HTTP_404".
PLUGRUN_CHECKED plugrun_error *plugrun_http_json(plugrun_ctx *ctx, const char *method,
                                                 const char *url, const plugrun_request *options,
                                                 const plugrun_value **answer);
const char *plugrun_http_escape(plugrun_ctx *ctx, const char *text); // for a part of a URL

// ---- Clock, environment, randomness, locks ----

int64_t plugrun_clock_now(plugrun_ctx *ctx);
PLUGRUN_CHECKED plugrun_error *plugrun_clock_sleep(plugrun_ctx *ctx, int64_t duration);

// Calls `check` until it sets `*done`. 0 means the hook's own timeout, and every 50 ms.
typedef plugrun_error *plugrun_check(plugrun_ctx *ctx, void *argument, bool *done);
PLUGRUN_CHECKED plugrun_error *plugrun_poll(plugrun_ctx *ctx, plugrun_check *check, void *argument,
                                            int64_t timeout, int64_t interval);

const char *plugrun_env_get(plugrun_ctx *ctx, const char *name);
void plugrun_random_bytes(plugrun_ctx *ctx, void *bytes, size_t size);

// A lock is shared by every session on the machine, and released when the hook ends at the latest.
PLUGRUN_CHECKED plugrun_error *plugrun_lock_acquire(plugrun_ctx *ctx, const char *name,
                                                    int64_t timeout);
void plugrun_lock_release(plugrun_ctx *ctx, const char *name);

// ---- So that the crash test can name the line of each call on the world ----

plugrun_ctx *plugrun_called_from(plugrun_ctx *ctx, const char *file, int line);

#ifndef PLUGRUN_IMPLEMENTATION
#define PLUGRUN_HERE(ctx) plugrun_called_from(ctx, __FILE__, __LINE__)
#define plugrun_fs_mkdir(ctx, ...) plugrun_fs_mkdir(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_rm(ctx, ...) plugrun_fs_rm(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_stat(ctx, ...) plugrun_fs_stat(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_exists(ctx, ...) plugrun_fs_exists(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_read_file(ctx, ...) plugrun_fs_read_file(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_write_file(ctx, ...) plugrun_fs_write_file(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_readdir(ctx, ...) plugrun_fs_readdir(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_rename(ctx, ...) plugrun_fs_rename(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_copy(ctx, ...) plugrun_fs_copy(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_symlink(ctx, ...) plugrun_fs_symlink(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_readlink(ctx, ...) plugrun_fs_readlink(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_chmod(ctx, ...) plugrun_fs_chmod(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_exec(ctx, ...) plugrun_exec(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_process_run(ctx, ...) plugrun_process_run(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_process_spawn(ctx, ...) plugrun_process_spawn(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_state_get(ctx, ...) plugrun_state_get(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_state_set(ctx, ...) plugrun_state_set(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_state_delete(ctx, ...) plugrun_state_delete(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_lock_acquire(ctx, ...) plugrun_lock_acquire(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_fs_sync(ctx, ...) plugrun_fs_sync(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_process_find(ctx, ...) plugrun_process_find(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_net_is_free(ctx, ...) plugrun_net_is_free(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_net_can_connect(ctx, ...) plugrun_net_can_connect(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_http_request(ctx, ...) plugrun_http_request(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_http_json(ctx, ...) plugrun_http_json(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_reserve(ctx, ...) plugrun_reserve(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_shared_dir(ctx, ...) plugrun_shared_dir(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_off_limits(ctx, ...) plugrun_off_limits(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_step(ctx, ...) plugrun_step(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_undo(ctx, ...) plugrun_undo(PLUGRUN_HERE(ctx), __VA_ARGS__)
#define plugrun_private_dir(ctx, ...) plugrun_private_dir(PLUGRUN_HERE(ctx), __VA_ARGS__)
#endif

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
