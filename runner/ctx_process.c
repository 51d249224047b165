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
    if (options->name && !text_is_name(options->name))
        return error_new(E_BAD_INPUT,
                         "a process's name is 1 to 64 letters, digits, \"-\" and \"_\"");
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
    Command *command = *process = command_new(ctx->run, ctx, &spec);
    bool found = false;
    command->has_handle = true;
    if (spec.lifetime == PLUGRUN_FOR_SESSION)
        TRY(process_records_find(ctx->run, ctx->link->id, spec.name, &command->last.identity,
                                 &found));
    return found ? NULL : command_start(command);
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
    bool cut;
    run_wait(command->run, 0);
    if (command->spec.lifetime == PLUGRUN_FOR_SESSION) {
        buffer_resize(tail, 0);
        error_free(output_log_read(&command->log, tail, &cut));
    }
    buffer_keep_last(tail, TAIL_SIZE);
    return (plugrun_bytes){buffer_keep(tail, &command->ctx->results), tail->size};
}
