// The centre of the chain: the agent, and the one wait from which everything else is served.
#pragma once

#include "runner/agent/delegation.h"
#include "runner/command.h"

MUST_CHECK Error *agent_run(Run *run, const Agent *agent);

// What both kinds of agent share. Each loops over `centre_look`, its own work and `centre_wait`.
typedef struct {
    Run *run;
    const Agent *agent;
    Delegation delegation;
    bool paused;              // the run's pause has been decided
    Millis active_at;         // for the idle timeout
    bool talks;               // it is a conversation, and no plain command
    bool has_turn, runs_tool; // of a conversation
} Centre;

MUST_CHECK Error *command_agent_run(Centre *centre);
MUST_CHECK Error *conversation_run(Centre *centre);

// Runs handlers and serves the delegate tool. `*over` says that the agent is to stop.
MUST_CHECK Error *centre_look(Centre *centre, bool *over);
MUST_CHECK Error *centre_wait(Centre *centre, Millis deadline);
void centre_note_activity(Centre *centre);
void centre_print_report(Centre *centre);
void centre_give_report_again(Centre *centre);

CommandSpec agent_spec(Run *run, Arena *arena, const Agent *agent, const char *const *words);
MUST_CHECK Error *agent_start(Command *command);
void agent_note_exit(Run *run, const Process *process);
