// A plug's calls on processes.
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/command.h"
#include "runner/environment.h"
#include "runner/hook.h"
#include "runner/jobs.h"
#include "runner/process_records.h"

#include <string.h>
#include <sys/param.h>

static plugrun_process_options or_defaults(const plugrun_process_options *options) {
    return options ? *options : (plugrun_process_options){0};
}

static Millis or_never(Millis timeout) {
    return timeout > 0 ? timeout : NEVER;
}

static Error *stand_in_for_lost_cwd(Ctx *ctx) {
    plugrun_log(ctx, PLUGRUN_WARN,
                "%s is gone or was replaced, so its commands run in an empty folder",
                ctx->lost_cwd);
    ctx->lost_cwd = NULL;
    return files_make_folders(ctx->run->host, ctx->agent.cwd, PRIVATE_FOLDER);
}

static Error *specify(Ctx *ctx, const char *call, Arena *arena, const char *const *argv,
                      const plugrun_process_options *options, CommandSpec *spec) {
    if (!argv || !*argv)
        return error_new(E_BAD_INPUT, "the command is empty");
    TRY(hook_call(ctx, call, command_label(ctx->run, arena, argv)));
    bool as_agent = options->as_agent;
    const char *cwd = as_agent ? ctx->agent.cwd : ctx->info.project;
    if (as_agent && ctx->missing_variable)
        return error_new(E_SECRET_UNAVAILABLE,
                         "its commands had $%s, whose secret cannot be fetched now",
                         ctx->missing_variable);
    if (as_agent && ctx->lost_cwd)
        TRY(stand_in_for_lost_cwd(ctx));
    if (options->cwd)
        cwd = path_resolve(arena, cwd, options->cwd);
    Value *env = as_agent ? environment_of_agent(ctx->run, arena, &ctx->agent)
                          : environment_inherited(ctx->run, arena);
    for (const char *const *change = options->env; change && *change; change++) {
        const char *equals = strchr(*change, '=');
        value_set(env, arena_copy(arena, *change, strcspn(*change, "=")),
                  equals ? value_string(arena, equals + 1) : NULL);
    }
    *spec = (CommandSpec){
        .argv = as_agent ? wrapped_command(arena, &ctx->agent, argv) : argv,
        .env = environment_entries(arena, env, cwd),
        .cwd = cwd,
        .input = {options->input.data, options->input.size},
        .terminal = options->terminal,
        .finishes = options->finishes,
        .output = options->echo ? OUTPUT_ECHO : OUTPUT_CAPTURE,
    };
    return NULL;
}

Error *plugrun_process_run(Ctx *ctx, const char *const *argv, const plugrun_process_options *given,
                           plugrun_result *result) {
    SCOPED_ARENA(scratch);
    plugrun_process_options options = or_defaults(given);
    CommandSpec spec;
    TRY(specify(ctx, "process.run", &scratch, argv, &options, &spec));
    return command_capture(ctx, &spec, or_never(options.timeout), result);
}

Error *plugrun_exec(Ctx *ctx, const char *const *argv, const plugrun_process_options *given,
                    plugrun_result *result) {
    plugrun_process_options options = or_defaults(given);
    plugrun_result unwanted;
    options.as_agent = true;
    result = result ? result : &unwanted;
    TRY(plugrun_process_run(ctx, argv, &options, result));
    return command_judge(ctx, argv, result);
}

static Error *check_lifetime(const plugrun_process_options *options) {
    TRY(options->name ? text_check_name(options->name, "a process's name") : NULL);
    if (options->lifetime == PLUGRUN_FOR_SESSION && !options->name)
        return error_new(E_BAD_INPUT, "a process that lasts until teardown needs a `name`, "
                                      "by which later runs find it");
    if (options->lifetime != PLUGRUN_FOR_RUN && (options->echo || options->terminal))
        return error_new(E_BAD_INPUT, "a process that outlasts the run cannot use the terminal");
    if (options->lifetime == PLUGRUN_AS_JOB &&
        (options->env || options->as_agent || options->input.size))
        return error_new(E_BAD_INPUT, "a job must be able to run again from its command and "
                                      "`cwd` alone");
    return NULL;
}

static Error *find_lasting(Ctx *ctx, const char *name, Command **process) {
    Identity identity;
    bool found = false;
    *process = NULL;
    TRY(process_records_find(ctx->run, ctx->link->id, name, &identity, &found));
    if (!found)
        return NULL;
    CommandSpec spec = {PLUGRUN_LIST(name), .output = OUTPUT_LOG, .lifetime = PLUGRUN_FOR_SESSION,
                        .name = name};
    *process = command_new(ctx->run, ctx, &spec);
    (*process)->has_handle = true;
    (*process)->last.identity = identity;
    return NULL;
}

// Its keeper writes the log of a process that outlasts the run.
static Buffer *read_log(Command *command) {
    Buffer *contents = &command->streams[STREAM_OUT];
    bool cut;
    buffer_resize(contents, 0);
    error_free(output_log_read_on(
        &(OutputLog){command->log.host, command->log.folder, command->log.name}, contents, &cut));
    if (contents->size >= command->older_output)
        buffer_keep_last(contents, contents->size - command->older_output);
    return contents;
}

Error *plugrun_process_spawn(Ctx *ctx, const char *const *argv,
                             const plugrun_process_options *given, Command **process) {
    SCOPED_ARENA(scratch);
    plugrun_process_options options = or_defaults(given);
    CommandSpec spec;
    TRY(check_lifetime(&options));
    TRY(specify(ctx, "process.spawn", &scratch, argv, &options, &spec));
    *process = NULL;
    if (options.lifetime == PLUGRUN_AS_JOB)
        return job_start(ctx->run, &spec);
    spec.output = options.echo ? OUTPUT_ECHO : OUTPUT_LOG;
    spec.lifetime = options.lifetime;
    spec.name = options.name;
    spec.restart = options.restart;
    TRY(spec.lifetime == PLUGRUN_FOR_SESSION ? find_lasting(ctx, spec.name, process) : NULL);
    if (*process)
        return NULL;
    Command *command = *process = command_new(ctx->run, ctx, &spec);
    command->has_handle = true;
    if (spec.lifetime == PLUGRUN_FOR_SESSION)
        command->older_output = read_log(command)->size;
    return command_start(command);
}

Error *plugrun_process_find(Ctx *ctx, const char *name, Command **process) {
    TRY(hook_call(ctx, "process.find", name));
    return find_lasting(ctx, name, process);
}

int plugrun_process_restarts(Command *command) {
    command_finished(command);
    return command->last.restarts;
}

Error *plugrun_process_wait(Command *command, Millis timeout, plugrun_result *result) {
    TRY(hook_call(command->ctx, "process.wait", command->label));
    return command_await(command, or_never(timeout), result);
}

Error *plugrun_process_stop(Command *command) {
    TRY(hook_call(command->ctx, "process.stop", command->label));
    hook_suspend(command->ctx); // a stubborn process does not use up the hook's time
    Error *error = command_end(command);
    hook_resume(command->ctx);
    return error;
}

bool plugrun_process_running(Command *command) {
    run_wait(command->run, 0);
    return !command_finished(command) && !command->last.exited;
}

int plugrun_process_pid(const Command *command) {
    return command->last.pid;
}

plugrun_bytes plugrun_process_output(Command *command) {
    Buffer *tail = &command->streams[STREAM_OUT];
    run_wait(command->run, 0);
    if (command->spec.lifetime == PLUGRUN_FOR_SESSION)
        read_log(command);
    buffer_keep_last(tail, TAIL_SIZE);
    return (plugrun_bytes){buffer_keep(tail, &command->ctx->results), tail->size};
}
