#include "testing/test_host.h"

#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "host/real.h"
#include "runner/hook.h"
#include "runner/jobs.h"
#include "runner/process_records.h"
#include "testing/memory_store.h"

#include <stdlib.h>
#include <string.h>

// A virtual clock does not move while a plug computes, so its timeout cannot end a loop.
enum { MOST_EFFORT = 50 * 1000 * 1000 };

static const char *const calls[] = {"fs.mkdir",      "fs.rm",
                                    "fs.stat",       "fs.exists",
                                    "fs.readFile",   "fs.writeFile",
                                    "fs.readdir",    "fs.rename",
                                    "fs.copy",       "fs.symlink",
                                    "fs.readlink",   "fs.chmod",
                                    "process.run",   "process.spawn",
                                    "process.wait",  "process.stop",
                                    "state.get",     "state.set",
                                    "state.delete",  "lock.acquire",
                                    "privateDir",    "sharedDir",
                                    "offLimits",     "reserve",
                                    "fs.sync",       "process.find",
                                    "net.isFree",    "net.canConnect",
                                    "http.request",  "children.start",
                                    "children.wait", "children.cancel",
                                    "step",          "undo",
                                    "forget",        "sleep",
                                    "signal",        NULL};

Error *plugrun_host_fail(TestHost *host, plugrun_fault fault) {
    Arena *arena = &host->arena;
    if (text_index(calls, fault.call) < 0)
        return error_new(E_MISUSE, "there is no call \"%s\" to fail%s", fault.call,
                         text_suggest(arena, fault.call ? fault.call : "", calls));
    PUSH(arena, &host->faults,
         (plugrun_fault){arena_string(arena, fault.call),
                         arena_string(arena, fault.subject ? fault.subject : ""),
                         arena_string(arena, fault.code ? fault.code : "EIO"), fault.after,
                         fault.times ? fault.times : 1});
    return NULL;
}

Error *test_host_check_alive(TestHost *host) {
    return host->memory && memory_host_is_dead(host->memory)
               ? error_new("EIO", "the runner has been killed")
               : NULL;
}

Error *test_host_hear_call(TestHost *host, const Ctx *ctx, const char *call, const char *subject) {
    TRY(error_context(test_host_check_alive(host), "%s", call));
    TRY(host->watcher ? host->watcher(host->watcher_context, ctx, call, subject) : NULL);
    EACH (fault, &host->faults) {
        if (ctx == &host->ctx || !fault->times || !text_equal(fault->call, call) ||
            !strstr(subject, fault->subject) || fault->after-- > 0)
            continue;
        fault->times -= fault->times > 0;
        return error_new(fault->code, "%s %s: the test made this fail", call, subject);
    }
    return NULL;
}

Runner test_host_runner(TestHost *host) {
    Runner runner = host->runner;
    runner.most_effort = host->memory ? MOST_EFFORT : 0;
    return runner;
}

void plugrun_host_mock(TestHost *host, plugrun_mock *mock, void *argument) {
    host->mock = mock;
    host->mock_argument = argument;
}

Error *test_host_mock(TestHost *host, const Value *call, const Value **answer) {
    const char *name = value_get_text(call, "name");
    TRY(test_host_check_alive(host));
    int actor = test_host_act_as(host, TEST_ACTOR);
    Error *error = host->mock ? host->mock(host, call, host->mock_argument, answer) : NULL;
    test_host_act_as(host, actor);
    error = error_context(error, "the mock for %s", name);
    if (!error && !*answer && text_equal(value_get_text(call, "kind"), "task"))
        error = error_new(
            E_UNSCRIPTED,
            "the task %s has no mock; add tasks = { [\"%s\"] = { returns = ... } } to the mocks",
            name, name);
    host->script_failure = error_first(host->script_failure, error_copy(error));
    return error;
}

int test_host_act_as(TestHost *host, int actor) {
    int before = host->memory ? host->memory->actor : TEST_ACTOR;
    if (host->memory)
        host->memory->actor = actor;
    return before;
}

Error *test_host_take_mistake(TestHost *host) {
    Error *mistake =
        error_first(host->script_failure, host->memory ? host->memory->unscripted : NULL);
    host->script_failure = NULL;
    if (host->memory)
        host->memory->unscripted = NULL;
    return mistake;
}

static void ignore_event(Observer *observer, const Session *session, const Event *event) {
}

static int ignore_output(Observer *observer, Stream stream, Bytes bytes) {
    return 0;
}

static Error *hear_own_call(Observer *observer, const Ctx *ctx, const char *call,
                            const char *subject) {
    return test_host_hear_call((TestHost *)((char *)observer - offsetof(TestHost, observer)), ctx,
                               call, subject);
}

// The test's own ctx is a hook like any other, which lasts as long as the host.
static TestHost *open_own_ctx(TestHost *host, Host *world, const char *project, const char *home) {
    static const plugrun_plug the_test = {.abi = PLUGRUN_ABI, .name = "test"};
    host->users = 1;

    host->observer = (Observer){ignore_event, ignore_output, .call = hear_own_call};
    host->runner = (Runner){world, memory_store_new(&host->arena, host->memory),
                            .observer = &host->observer, .home = home};
    host->plan = (Plan){.project = project, .grace = DEFAULT_GRACE};
    PUSH(&host->arena, &host->plan.links,
         (Link){.id = "test", .timeout = LONGEST_DURATION, .plug = &the_test});
    Session session = {
        .token = "test", .id = "test", .project = project, .status = STATUS_RUNNING, .run = 1};
    error_free(run_open(&host->run, &host->runner, &session, &host->plan, RUN_START));
    host->run.entries->tracked = false;
    hook_begin(&host->ctx, &host->run, NULL, host->plan.links.items, host->run.entries,
               &(Agent){.cwd = project});
    host->ctx.unwinding = true; // so that a runner's interruption is not the test's
    return host;
}

TestHost *plugrun_memory_host(const plugrun_memory_options *options) {
    static const char *const folders[] = {"/home", "/home/user", "/plugrun", "/project", "/tmp"};
    TestHost *host = memory_zeroed(sizeof *host);
    MemoryHost *memory = host->memory = memory_host_new(options ? options->seed : 0);
    memory->as_root = options && options->as_root;
    host->environment = &memory->environment;
    PUSH(&host->arena, host->environment, "HOME=/home/user");
    PUSH(&host->arena, host->environment, "PATH=/usr/bin:/bin");
    for (size_t i = 0; i < COUNT(folders); i++)
        memory->host.ops->mkdir(&memory->host, folders[i], 0755);
    return open_own_ctx(host, &memory->host, "/project", "/plugrun");
}

static const char *const *own_environment(Host *real) {
    return ((TestHost *)real)->environment->items;
}

// The test's own hook never ends, and a signal would end the whole suite.
static void no_watchdog(Host *host, const char *who, Millis limit, const char *blame) {
}

static Error *make_scratch(TestHost *host) {
    Host *real = &host->real;
    const char *temporary = host_getenv(real, "TMPDIR");
    const char *path = arena_printf(&host->arena, "%s/plugrun-test-%s",
                                    temporary && *temporary == '/' ? temporary : "/tmp",
                                    host_token(real, &host->arena, 6));
    TRY(error_system(real->ops->mkdir(real, path, PRIVATE_FOLDER), "mkdir %s", path));
    host->scratch = files_locate(real, &host->arena, path);
    TRY(files_make_folders(real, path_resolve(&host->arena, host->scratch, "plugrun"),
                           PRIVATE_FOLDER));
    return files_make_folders(real, path_resolve(&host->arena, host->scratch, "project"), 0755);
}

Error *plugrun_real_host(TestHost **made) {
    TestHost *host = memory_zeroed(sizeof *host);
    Arena *arena = &host->arena;
    HostOps *ops = NEW(arena, HostOps);
    *ops = *real_host()->ops;
    host->environment = NEW(arena, Strings);
    for (const char *const *entry = ops->environment(real_host()); *entry; entry++)
        PUSH(arena, host->environment, arena_string(arena, *entry));
    ops->environment = own_environment;
    ops->watchdog = no_watchdog;
    host->real.ops = ops;
    Error *error = make_scratch(host);
    if (error) {
        arena_free(arena);
        free(host);
        return error;
    }
    *made = open_own_ctx(host, &host->real, path_resolve(arena, host->scratch, "project"),
                         path_resolve(arena, host->scratch, "plugrun"));
    return NULL;
}

TestHost *test_host_share(TestHost *host) {
    host->users++;
    return host;
}

// A test need not tear its sessions down, and must still leave no process behind.
static void end_lasting_processes(TestHost *host, const Session *session) {
    Run run;
    Plan no_plugs = {.grace = DEFAULT_GRACE};
    if (!error_dropped(run_open(&run, &host->runner, session, &no_plugs, RUN_TEARDOWN)))
        error_free(process_records_end_lasting(&run, NULL));
    run_close(&run);
}

static void clear_real_host(TestHost *host) {
    end_lasting_processes(host, &host->run.journal.session);
    EACH (session, &host->sessions)
        end_lasting_processes(host, session);
    Strings jobs = jobs_list(&host->runner, &host->arena);
    EACH (job, &jobs)
        job_stop(&host->runner, *job);
    error_free(files_remove(&host->real, host->scratch, true, true));
}

void test_host_release(TestHost *host) {
    if (!host || --host->users)
        return;
    if (!host->closed) {
        plugrun_host_free(test_host_share(host));
        return;
    }
    error_free(test_host_take_mistake(host));
    if (host->memory)
        memory_host_free(host->memory);
    hook_free(&host->ctx);
    run_close(&host->run);
    arena_free(&host->arena);
    free(host);
}

// Its memory stays for as long as a harness shares it.
void plugrun_host_free(TestHost *host) {
    if (host && !host->closed && !host->script_depth) {
        int actor = test_host_act_as(host, TEST_ACTOR);
        host->closed = true;
        if (host->memory)
            memory_host_kill_threads(host->memory);
        EACH (store, &host->stores)
            (*store)->ops->close(*store);
        if (host->stage_store)
            host->release_stage_store(host->stage_store);
        error_free(hook_end(&host->ctx, NULL));
        if (!host->memory)
            clear_real_host(host);
        test_host_act_as(host, actor);
    }
    test_host_release(host);
}

Ctx *plugrun_host_ctx(TestHost *host) {
    return &host->ctx;
}

void plugrun_host_set_env(TestHost *host, const char *name, const char *value) {
    const char *prefix = arena_printf(&host->arena, "%s=", name);
    Strings changed = {0};
    EACH (entry, host->environment)
        if (!text_starts(*entry, prefix))
            PUSH(&host->arena, &changed, *entry);
    if (value)
        PUSH(&host->arena, &changed, arena_printf(&host->arena, "%s%s", prefix, value));
    *host->environment = changed;
}
