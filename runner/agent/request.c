#include "runner/agent/request.h"

#include "runner/report.h"

#define FOR_A_CHILD                                                                          \
    "You work for another agent, which sees only your final answer, and nobody will answer " \
    "a question. If you cannot do the task, begin that answer with " BLOCKED_MARK " and say why."

const Value *request_describe(Run *run, Arena *arena, const Agent *agent, const char *conversation,
                              const char *tool_socket) {
    const Value *settings = run->plan->agent, *options = value_get(settings, "options");
    Value *request = value_object(arena);
    value_add(request, "command", agent->command);
    value_add_string(request, "cwd", agent->cwd);
    value_add(request, "model", value_get(settings, "model"));
    value_add(request, "effort", value_get(settings, "effort"));
    value_add(request, "options", options ? options : value_object(arena));
    value_add_string(request, "conversation", conversation);
    value_add_string(request, "instructions", run->parent.key ? FOR_A_CHILD : NULL);
    if (tool_socket)
        value_add(request, "tools",
                  value_of_strings(arena, PLUGRUN_LIST(run->runner->program, "mcp", tool_socket)));
    return request;
}
