#include "runner/agent.h"

#include "base/path.h"
#include "host/files.h"
#include "runner/command.h"
#include "runner/environment.h"
#include "runner/hook.h"
#include "runner/inputs.h"

#include <signal.h>
#include <string.h>

static Error *explain_spawn_failure(Run *run, const CommandSpec *spec, Error *error) {
    if (error_is(error, "ENOENT")) {
        error_free(error);
        run->exit_status = EXIT_NOT_FOUND;
        const char *path = path_resolve(&run->arena, spec->cwd, spec->argv[0]);
        if (!strchr(spec->argv[0], '/'))
            return error_new(E_AGENT_NOT_FOUND, "agent: %s: no such program", spec->argv[0]);
        return error_new(E_AGENT_NOT_FOUND, "agent: %s: %s", path,
                         files_exist(run->host, path) ? "the interpreter that it names is missing"
                                                      : "no such program");
    }
    if (error_is(error, "EACCES") || error_is(error, "ENOEXEC") || error_is(error, "ENOTDIR")) {
        run->exit_status = EXIT_NOT_RUNNABLE;
        error = error_recode(error, E_AGENT_NOT_RUNNABLE);
    }
    return error_context(error, "agent");
}

static Error *attend(Run *run, Command *command, bool *paused) {
    value_add_number(journal_event(&run->journal, "agent.started"), "pid", command->last.pid);
    for (;;) {
        TRY(hook_deliver_events(run, paused));
        if (*paused || command_finished(command) || run_interruption(run))
            return NULL;
        run_wait(run, command_next_look(command));
    }
}

static void note_exit(Run *run, const Process *process, bool paused) {
    Value *event = journal_event(&run->journal, "agent.exited");
    value_add_number(event, process->signal ? "signal" : "code",
                     process->signal ? process->signal : process->code);
    if (paused) // a plug chose to stop it, and has said why
        return;
    run->exit_status = process->signal ? EXIT_SIGNAL + process->signal : process->code;
    run->pause.reason =
        run_interruption(run) || process->signal == SIGINT ? "interrupted" : "exited";
}

static Error *run_command(Run *run, Command *command) {
    bool paused = false;
    Error *error = command_start(command);
    if (error)
        return explain_spawn_failure(run, &command->spec, error);
    run->agent_ran = true;
    error = attend(run, command, &paused);
    error = error_first(error, command_end(command));
    note_exit(run, &command->last, paused || error);
    error = error_first(error, error_system(command->relay_failure, "pass on the agent's output"));
    return error ? error : hook_deliver_events(run, &paused);
}

Error *agent_run(Run *run, const Agent *given) {
    SCOPED_ARENA(scratch);
    Agent agent = *given;
    bool paused = false;
    if (run->handlers.count)
        TRY(hook_deliver_events(run, &paused));
    if (paused || !agent.command)
        return NULL;
    TRY(inputs_fill_command(run, &agent));
    if (!files_is_folder(run->host, agent.cwd))
        return error_new("ENOENT", "agent: its folder %s is not there", agent.cwd);
    TRY(run_commit(run));
    if (run->unsynced) // the agent's work must not outlast the record of where it is
        TRY(run_commit_durably(run));
    CommandSpec spec = {
        .argv = wrapped_command(&scratch, &agent, value_strings(&scratch, agent.command).items),
        .env =
            environment_entries(&scratch, environment_of_agent(run, &scratch, &agent), agent.cwd),
        .cwd = agent.cwd,
        .terminal = true,
        .output = OUTPUT_RELAY,
    };
    Command *command = command_new(run, NULL, &spec);
    Error *error = run_command(run, command);
    command_free(command);
    return error;
}
