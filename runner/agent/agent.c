#include "runner/agent/agent.h"

#include "base/path.h"
#include "host/files.h"
#include "runner/agent/settings.h"
#include "runner/agent/turns.h"
#include "runner/agent/usage.h"
#include "runner/environment.h"
#include "runner/handlers.h"
#include "runner/inputs.h"
#include "runner/report.h"

#include <string.h>
#include <sys/param.h>

CommandSpec agent_spec(Run *run, Arena *arena, const Agent *agent, const char *const *words) {
    return (CommandSpec){
        .argv = wrapped_command(arena, agent, words),
        .env = environment_entries(arena, environment_of_agent(run, arena, agent), agent->cwd),
        .cwd = agent->cwd,
    };
}

Error *agent_start(Command *command) {
    SCOPED_ARENA(scratch);
    Run *run = command->run;
    const char *program = command->spec.argv[0];
    TRY(run_commit(run));
    // The agent's work must not outlast the record of where it is.
    if (run->unsynced || run->owes_sync)
        TRY(run_commit_durably(run));
    Error *error = command_start(command);
    if (error_is(error, "EACCES") || error_is(error, "ENOEXEC") || error_is(error, "ENOTDIR"))
        return error_recode(error, E_AGENT_NOT_RUNNABLE);
    if (error_is(error, "E2BIG"))
        return error_advise(error, "Linux gives a command 128 KiB for a prompt or any one "
                                   "variable, and about 2 MiB for all");
    if (!error_is(error, "ENOENT"))
        return error;
    error_free(error);
    const char *path =
        strchr(program, '/') ? path_resolve(&scratch, command->spec.cwd, program) : NULL;
    return error_new(E_AGENT_NOT_FOUND, "%s: %s", path ? path : program,
                     path && files_exist(run->host, path)
                         ? "the interpreter that it names is missing"
                     : strchr(program, ' ') ? "no such program; for a line of shell, use sh -c"
                                            : "no such program");
}

void agent_note_exit(Run *run, const Process *process) {
    Value *event = journal_event(&run->journal, "agent.exited");
    value_add_number(event, process->signal ? "signal" : "code",
                     process->signal ? process->signal : process->code);
}

void centre_note_activity(Centre *centre) {
    centre->active_at = host_steady(centre->run->host);
}

static Millis idle_at(const Centre *centre) {
    Millis timeout = agent_duration(centre->run->plan, "idleTimeout");
    bool counts = timeout != NEVER && !centre->run->is_guest && !centre->delegation.calls.count &&
                  !centre->runs_tool;
    return counts ? centre->active_at + timeout : NEVER;
}

// Whoever asked for --rm meant it for when the agent is done.
static void pause_if_idle(Centre *centre) {
    SCOPED_ARENA(scratch);
    Run *run = centre->run;
    if (centre->paused || host_steady(run->host) < idle_at(centre))
        return;
    run_warn(run, "the agent has been idle for %s, and is stopped",
             duration_text(&scratch, agent_duration(run->plan, "idleTimeout")));
    run->pause = (Pause){"idle", true};
    run->exit_status = centre->has_turn ? EXIT_BLOCKED : 0;
    centre->paused = true;
    children_stop(run);
}

static Error *pass_block_on(Centre *centre) {
    Run *run = centre->run;
    TRY(turns_drop_all(run));
    report_finish(run, centre->delegation.block, true);
    run->exit_status = EXIT_BLOCKED;
    centre->paused = true;
    return delegation_end_turn(&centre->delegation);
}

Error *centre_look(Centre *centre, bool *over) {
    Run *run = centre->run;
    run->stirred = false;
    TRY(run_check_deadline(run));
    TRY(handlers_run(run, &centre->paused));
    if (centre->delegation.calls.count || centre->runs_tool)
        centre_note_activity(centre);
    if (!centre->paused && !run_interruption(run))
        TRY(delegation_serve(&centre->delegation));
    if (centre->delegation.block && !centre->talks)
        TRY(pass_block_on(centre));
    pause_if_idle(centre);
    *over = centre->paused || run_interruption(run);
    return NULL;
}

Error *centre_wait(Centre *centre, Millis deadline) {
    Run *run = centre->run;
    TRY(run_commit(run));
    deadline = MIN(deadline, MIN(handlers_next_due(run), idle_at(centre)));
    deadline = MIN(deadline, run_steady_at(run, run_deadline(run)));
    deadline = MIN(deadline, delegation_next_look(&centre->delegation));
    if (deadline && !run->stirred)
        run_wait(run, deadline);
    return NULL;
}

void centre_print_report(Centre *centre) {
    SCOPED_ARENA(scratch);
    Observer *observer = centre->run->runner->observer;
    const char *text = report_text(&scratch, centre->run->report);
    if (*text)
        observer->output(observer, STREAM_OUT, bytes_of(arena_printf(&scratch, "%s\n", text)));
}

void centre_give_report_again(Centre *centre) {
    Run *run = centre->run;
    const Value *status = value_get(run->report, "status");
    run->exit_status = strcmp(status->string, "done") == 0 ? 0 : EXIT_BLOCKED;
    Value *event = journal_event(&run->journal, "agent.finished");
    value_add(event, "status", status);
    value_add(event, "again", value_boolean(true));
    centre_print_report(centre);
}

// A run that was parked on its way out is resumed to go on from there.
static bool has_run_before_parking(Run *run) {
    const char *reason = value_get_text(run->carried, "reason");
    if (!reason || run->options.command || run->options.prompt ||
        value_get(run->plan->agent, "protocol"))
        return false;
    run->pause.reason = reason;
    run->exit_status = (int)value_integer(value_get(run->carried, "exit"));
    return run->agent_ran = true;
}

static Error *attend(Centre *centre) {
    Run *run = centre->run;
    bool talks = centre->talks = value_get(run->plan->agent, "protocol") && !run->options.command;
    if (talks && !run->plan->adapter)
        return error_new(E_BAD_PLUG, "agent: %s", run->plan->broken_adapter);
    TRY(usage_load(run));
    centre_note_activity(centre);
    Error *error = talks ? conversation_run(centre) : command_agent_run(centre);
    usage_set_clock(run, false);
    return error ? error : handlers_run(run, &centre->paused);
}

Error *agent_run(Run *run, const Agent *given) {
    SCOPED_ARENA(scratch);
    Agent agent = *given;
    Centre centre = {run, &agent, {run}};
    if (run->handlers.count)
        TRY(handlers_run(run, &centre.paused));
    TRY(run_check_deadline(run));
    if (centre.paused || !agent.command || has_run_before_parking(run))
        return NULL;
    TRY(inputs_fill_command(run, &agent));
    if (!files_is_folder(run->host, agent.cwd))
        return error_new("ENOENT", "agent: its folder %s is not there", agent.cwd);
    TRY(delegation_open(&centre.delegation));
    Value *env = value_shallow_copy(&scratch, agent.env);
    if (centre.delegation.socket)
        value_set(env, "PLUGRUN_TOOLS", value_string(&scratch, centre.delegation.socket));
    agent.env = env;
    Error *error = attend(&centre);
    delegation_close(&centre.delegation);
    return error;
}
