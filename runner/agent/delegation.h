// The `delegate` tool: an MCP server on a socket, which `plugrun mcp` joins to an agent's pipes.
//
// A child's record keeps its task until the turn is over. So when a turn is taken up again after a
// crash, the same calls find the same children, and start no more.
#pragma once

#include "runner/children.h"
#include "runner/json_lines.h"

typedef struct {
    JsonLines *client;
    const Value *id, *progress_token;
    Child *child;
    Millis progress_at;
    int64_t progress;
} Call;

typedef struct {
    Run *run;
    const char *socket; // NULL if the agent has no such tool
    Channel *listener;
    LIST(JsonLines *) clients;
    LIST(Call) calls;
    LIST(Child *) claimed; // by calls of this attempt at the turn
    const char *block;     // why a child was blocked, if that is to be passed on
} Delegation;

MUST_CHECK Error *delegation_open(Delegation *delegation);
MUST_CHECK Error *delegation_serve(Delegation *delegation);
Millis delegation_next_look(const Delegation *delegation);
void delegation_close(Delegation *delegation);

void delegation_begin_attempt(Delegation *delegation);
// Stops the children that nobody waits for any more, and lets the same task make a new one.
MUST_CHECK Error *delegation_end_turn(Delegation *delegation);
