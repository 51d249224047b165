// An agent that is only a command: on the user's terminal, with its output relayed, or detached.
#include "base/text.h"
#include "runner/agent/agent.h"
#include "runner/agent/attachment.h"
#include "runner/agent/known_agents.h"
#include "runner/agent/settings.h"
#include "runner/agent/turns.h"
#include "runner/agent/usage.h"
#include "runner/children.h"
#include "runner/report.h"

#include <signal.h>
#include <sys/param.h>

enum { TERMINAL_TIME_STEP = 8000, LINES_IN_A_REASON = 10 }; // the kernel's, for a terminal's times

typedef struct {
    Centre *centre;
    Run *run;
    Arena arena;
    bool is_own; // the session's turns and report are its own, and not those of a conversation
    Turn turn;
    Command *command;
    Attachment attachment;
    size_t received;
} CommandAgent;

static bool has_own_terminal(const Run *run) {
    const Value *wanted = value_get(run->plan->agent, "terminal");
    return run->runner->detached && (wanted ? value_true(wanted) : !run->parent.key);
}

// Only the terminal's own times tell of an agent that has it to itself.
static void note_activity(CommandAgent *self) {
    Host *host = self->run->host;
    FileInfo terminal;
    if (self->command->received != self->received)
        centre_note_activity(self->centre);
    self->received = self->command->received;
    if (self->run->runner->agent_routes[STREAM_OUT] == ROUTE_INHERIT &&
        agent_duration(self->run->plan, "idleTimeout") != NEVER &&
        host->ops->stat(host, "/dev/stdout", true, &terminal) == 0)
        self->centre->active_at =
            MAX(self->centre->active_at,
                host_steady(host) - (host_now(host) - terminal.modified) + TERMINAL_TIME_STEP);
}

static Error *attend(CommandAgent *self) {
    for (bool over = false;;) {
        bool finished = command_finished(self->command);
        if (self->attachment.command && attachment_serve(&self->attachment))
            centre_note_activity(self->centre);
        note_activity(self);
        TRY(centre_look(self->centre, &over));
        if (over || finished)
            return NULL;
        TRY(centre_wait(self->centre, command_next_look(self->command)));
    }
}

static const char *last_output(CommandAgent *self, Stream stream) {
    Buffer *tail = &self->command->streams[stream];
    buffer_keep_last(tail, self->command->spec.tail_size);
    if (tail->size && tail->data[tail->size - 1] == '\n')
        buffer_resize(tail, tail->size - 1);
    return text_repair(&self->arena, buffer_bytes(tail));
}

static void report(CommandAgent *self) {
    Run *run = self->run;
    const char *errors =
        text_last_lines(&self->arena, bytes_of(last_output(self, STREAM_ERR)), LINES_IN_A_REASON);
    report_finish(run,
                  run->exit_status
                      ? arena_printf(&self->arena, "the agent exited with status %d%s%s",
                                     run->exit_status, *errors ? "\n" : "", errors)
                      : last_output(self, STREAM_OUT),
                  run->exit_status);
}

static Error *note_end(CommandAgent *self) {
    Run *run = self->run;
    const Process *process = &self->command->last;
    bool interrupted = run_interruption(run) || process->signal == SIGINT;
    run->exit_status = process->signal ? EXIT_SIGNAL + process->signal : process->code;
    run->pause.reason = interrupted ? "interrupted" : "exited";
    if (!interrupted || !run->parent.key)
        turns_drop(run, &self->turn);
    if (interrupted || !self->is_own)
        return NULL;
    if (run->runner->detached)
        report(self);
    return delegation_end_turn(&self->centre->delegation);
}

// Nobody could give a child its prompt again, nor a session that the server revives, so theirs stay
// on record until the agent has exited.
static void note_start(CommandAgent *self) {
    Run *run = self->run;
    run->agent_ran = true;
    if (self->is_own)
        report_drop(run);
    if (!run->parent.key && !run->runner->is_served)
        turns_drop(run, &self->turn);
    if (!run->options.command)
        usage_set_clock(run, true);
    value_add_number(journal_event(&run->journal, "agent.started"), "pid", self->command->last.pid);
}

static Error *see_through(CommandAgent *self) {
    Run *run = self->run;
    Command *command = self->command;
    TRY(error_context(agent_start(command), "agent"));
    note_start(self);
    Error *error = command->spec.talk ? attachment_open(&self->attachment, command) : NULL;
    error = error ? error : attend(self);
    if (error || run_interruption(run))
        children_stop(run);
    error = error_first(error, command_end(command));
    attachment_close(&self->attachment);
    agent_note_exit(run, &command->last);
    if (!error && !self->centre->paused) // or a plug chose to stop it, and has said why
        error = note_end(self);
    return error_first(error, error_system(command->relay_failure, "pass on the agent's output"));
}

// Only the latest prompt counts, since a command can take but one.
static Error *take_prompt(CommandAgent *self) {
    Run *run = self->run;
    self->turn = (Turn){.text = run->options.prompt};
    while (self->is_own) {
        TRY(turns_first(run, &self->arena, &self->turn));
        if (!self->turn.waiting)
            break;
        turns_drop(run, &self->turn);
    }
    return NULL;
}

static CommandSpec specify(CommandAgent *self) {
    Run *run = self->run;
    Arena *arena = &self->arena;
    Agent agent = *self->centre->agent;
    Value *env = value_shallow_copy(arena, agent.env);
    const char *terminal = host_getenv(run->host, "TERM");
    if (self->turn.text)
        value_set(env, "PLUGRUN_PROMPT", value_string(arena, self->turn.text));
    if (has_own_terminal(run) && !value_get(env, "TERM") &&
        (!terminal || text_equal(terminal, "dumb")))
        value_set(env, "TERM", value_string(arena, "xterm-256color"));
    agent.env = env;
    CommandSpec spec =
        agent_spec(run, arena, &agent, known_agent_words(run, arena, &agent, self->turn.text));
    spec.terminal = !run->runner->detached;
    spec.output = run->runner->detached ? OUTPUT_UNATTENDED : OUTPUT_RELAY;
    spec.talk = has_own_terminal(run) ? TALK_BY_TERMINAL : TALK_NOT;
    spec.tail_size = spec.talk ? 0 : LONGEST_REPORT; // what a terminal got is no report
    return spec;
}

static Error *run_unless_finished(CommandAgent *self) {
    Run *run = self->run;
    TRY(take_prompt(self));
    if (!run->options.command && run->recovered && !self->turn.name) {
        TRY(report_load(run));
        if (run->report) {
            centre_give_report_again(self->centre);
            return NULL;
        }
    }
    CommandSpec spec = specify(self);
    self->command = command_new(run, NULL, &spec);
    Error *error = see_through(self);
    command_free(self->command);
    return error;
}

Error *command_agent_run(Centre *centre) {
    Run *run = centre->run;
    CommandAgent self = {centre, run,
                         .is_own = !run->is_guest && !value_get(run->plan->agent, "protocol")};
    Error *error = run_unless_finished(&self);
    arena_free(&self.arena);
    return error;
}
