#include "runner/jobs.h"

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"

#include <errno.h>

enum { LOOK_INTERVAL = 10 };

typedef struct {
    Host *host;
    const char *file;
    Value *record; // NULL when it is run again
    bool removes;
} Job;

static const char *jobs_folder(const Runner *runner, Arena *arena) {
    return arena_printf(arena, "%s/jobs", runner->home);
}

// Written aside and renamed, so that a job's file is always whole.
static Error *on_record(void *context, const Identity *identity) {
    Job *job = context;
    if (!job->record)
        return NULL;
    Arena *arena = job->record->arena;
    const char *draft = arena_printf(arena, "%s.new", job->file);
    value_add_string(job->record, "identity", identity->text);
    TRY(files_write(job->host, draft, bytes_of(json_print(arena, job->record)),
                    (WriteOptions){.mode = PRIVATE_FILE, .durable = true}));
    TRY(error_system(job->host->ops->rename(job->host, draft, job->file), "write %s", job->file));
    return error_system(job->host->ops->sync(job->host, path_parent(arena, draft)), "sync %s",
                        job->file);
}

static bool discard(void *context, Stream stream, Bytes bytes) {
    return true;
}

static void on_unseen_end(void *context, const Identity *identity, bool succeeded) {
    Job *job = context;
    if (succeeded)
        error_free(files_remove(job->host, job->file, false, true));
}

static Error *spawn(Job *job, const char *const *argv, const char *const *env, const char *cwd,
                    Process **process) {
    ProcessSpec spec = {
        .argv = argv,
        .removes = job->removes,
        .env = env,
        .cwd = cwd,
        .routes = {ROUTE_SINK, ROUTE_MERGED},
        .grace = DEFAULT_GRACE,
        .outlives = job->record != NULL,
        .ends_with_command = true,
        .context = job,
        .on_record = on_record,
        .on_output = discard,
        .on_unseen_end = on_unseen_end,
    };
    return job->host->ops->spawn(job->host, &spec, process);
}

Error *job_start(Run *run, const CommandSpec *spec) {
    SCOPED_ARENA(scratch);
    const char *folder = jobs_folder(run->runner, &scratch);
    Job job = {run->host, path_resolve(&scratch, folder, host_token(run->host, &scratch, 8)),
               value_object(&scratch), spec->removes};
    value_add(job.record, "removes", value_boolean(spec->removes));
    value_add(job.record, "argv", value_of_strings(&scratch, spec->argv));
    value_add_string(job.record, "cwd", spec->cwd);
    TRY(value_check(job.record));
    if (secrets_within(&run->secrets, job.record))
        return error_new(E_SECRET_REFUSED, "a job's command is stored, so it cannot hold a secret");
    TRY(files_make_folders(run->host, folder, PRIVATE_FOLDER));
    Process *process = NULL;
    Error *error = spawn(&job, spec->argv, spec->env, spec->cwd, &process);
    if (error)
        return error_first(error, files_remove(run->host, job.file, false, true));
    run->host->ops->release(run->host, process);
    return NULL;
}

Strings jobs_list(const Runner *runner, Arena *arena) {
    Host *host = runner->host;
    const char *folder = jobs_folder(runner, arena);
    Strings names, files = {0};
    error_free(files_list(host, arena, folder, &names));
    EACH (name, &names) {
        const char *file = path_resolve(arena, folder, *name);
        FileInfo info;
        if (!text_ends(file, ".new"))
            PUSH(arena, &files, file);
        else if (host->ops->stat(host, file, false, &info) == 0 &&
                 info.modified < host_now(host) - HOUR)
            error_free(files_remove(host, file, false, true)); // its command never started
    }
    return files;
}

// NULL if the job is done, or its file is damaged.
static const Value *read_record(Host *host, Arena *arena, const char *file) {
    Bytes text;
    const Value *record = NULL;
    if (!error_dropped(files_read(host, arena, file, &text)))
        error_free(json_parse(arena, text, &record));
    return value_count(value_get(record, "argv")) && value_get_text(record, "cwd") ? record : NULL;
}

const char *job_label(const Runner *runner, Arena *arena, const char *file) {
    const Value *record = read_record(runner->host, arena, file);
    return record ? text_command(arena, value_strings(arena, value_get(record, "argv")).items)
                  : file;
}

static Error *run_again(Host *host, const char *file) {
    SCOPED_ARENA(scratch);
    const Value *record = read_record(host, &scratch, file);
    if (!record)
        return files_exist(host, file) ? error_new(E_BAD_INPUT, "%s is damaged; remove it", file)
                                       : NULL;
    const char *cwd = value_get_text(record, "cwd");
    Process *process = NULL;
    Job job = {host, file, NULL, value_true(value_get(record, "removes"))};
    if (!files_is_folder(host, cwd)) // and nothing else may stand in for it
        return files_remove(host, file, false, true);
    TRY(spawn(&job, value_strings(&scratch, value_get(record, "argv")).items,
              host->ops->environment(host), cwd, &process));
    while (!process->gone && !process->signal && !host->ops->interrupted(host))
        host->ops->wait(host, NEVER);
    bool succeeded = process->exited && !process->code && !process->signal;
    host->ops->release(host, process);
    if (!succeeded)
        return error_new(E_COMMAND_FAILED, "it did not succeed; to give it up, remove %s", file);
    return files_remove(host, file, false, true);
}

static Identity keeper_of(Host *host, const char *file) {
    SCOPED_ARENA(scratch);
    const char *keeper = value_get_text(read_record(host, &scratch, file), "identity");
    return identity_of(keeper ? keeper : "");
}

static bool always_accounted(void *unused) {
    return false;
}

void job_stop(const Runner *runner, const char *file) {
    Identity identity = keeper_of(runner->host, file);
    runner->host->ops->end(runner->host, &identity, DEFAULT_GRACE, always_accounted, NULL);
}

Error *job_finish(const Runner *runner, const char *file) {
    Host *host = runner->host;
    Identity identity = keeper_of(host, file);
    while (host->ops->alive(host, &identity) || runner_lock(runner, file, LOCK_TRY) == EAGAIN) {
        if (host->ops->interrupted(host))
            return error_new(E_INTERRUPTED, "it is still running");
        host_sleep(host, LOOK_INTERVAL);
    }
    Error *error = run_again(host, file);
    runner_lock(runner, file, LOCK_RELEASE);
    return error;
}
