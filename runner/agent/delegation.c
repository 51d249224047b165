#include "runner/agent/delegation.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "runner/hook.h"
#include "runner/report.h"

#include <sys/param.h>

#define MCP_VERSION "2025-06-18"

enum { LONGEST_ID = 1024, PROGRESS_INTERVAL = 20000, MOST_CLIENTS = 16, NO_SUCH_METHOD = -32601 };

extern const char embedded_delegate_tool_json[];

Error *delegation_open(Delegation *delegation) {
    Run *run = delegation->run;
    if (!value_true(value_get(run->plan->agent, "delegate")) || run->is_guest)
        return NULL;
    delegation->socket =
        arena_printf(&run->arena, "%s/tools",
                     runner_work_folder(run->runner, &run->arena, &run->journal.session));
    TRY(children_load(run));
    return control_listen(run, delegation->socket, &delegation->listener);
}

static Value *new_message(Arena *arena, const Value *id) {
    Value *message = value_object(arena);
    value_add_string(message, "jsonrpc", "2.0");
    value_add(message, "id", id);
    return message;
}

static Value *add_object(Value *object, const char *key) {
    Value *member = value_object(object->arena);
    value_add(object, key, member);
    return member;
}

static void answer_call(JsonLines *client, const Value *id, const char *text, bool failed) {
    SCOPED_ARENA(scratch);
    Value *reply = new_message(&scratch, id), *result = add_object(reply, "result");
    Value *content = value_array(&scratch), *part = value_object(&scratch);
    value_add_string(part, "type", "text");
    value_add_string(part, "text", text);
    value_push(content, part);
    value_add(result, "content", content);
    value_add(result, "isError", value_boolean(failed));
    json_lines_send(client, reply);
}

static void describe_server(Value *result) {
    Value *about = add_object(result, "serverInfo");
    value_add_string(about, "name", "plugrun");
    value_add_string(about, "version", PLUGRUN_VERSION);
    value_add_string(result, "protocolVersion", MCP_VERSION);
    add_object(add_object(result, "capabilities"), "tools");
}

static void describe_tools(const Plan *plan, Value *result) {
    SCOPED_BUFFER(about);
    Arena *arena = result->arena;
    const Value *tool = NULL;
    Value *tools = value_array(arena);
    error_free(json_parse(arena, bytes_of(embedded_delegate_tool_json), &tool));
    value_push(tools, tool);
    value_add(result, "tools", tools);
    if (!plan->chains)
        return;
    buffer_add_text(&about, "Which kind of child; by default, one like you.");
    EACH_MEMBER (each, plan->chains)
        if (value_get(each->value, "description"))
            buffer_printf(&about, "\n%s: %s", each->key,
                          value_get_text(each->value, "description"));
    Value *chain =
        add_object((Value *)value_get(value_get(tool, "inputSchema"), "properties"), "chain");
    value_add_string(chain, "type", "string");
    value_add(chain, "enum", value_of_strings(arena, value_keys(arena, plan->chains).items));
    value_add_string(chain, "description", about.data);
}

static bool is_claimed(const Delegation *delegation, const Child *child) {
    EACH (each, &delegation->claimed)
        if (*each == child)
            return true;
    return false;
}

static const char *name_for(Delegation *delegation, Arena *arena, const char *task) {
    Run *run = delegation->run;
    const char *name = NULL;
    EACH (child, &run->children->all)
        if (text_equal(value_get_text((*child)->record, "task"), task) &&
            !is_claimed(delegation, *child))
            return (*child)->name;
    for (int number = 1; !name || !children_name_is_free(run, name); number++)
        name = arena_printf(arena, "%d", number);
    return name;
}

// Only the budget and the store are more than the agent's own mistake.
static Error *take_call(Delegation *delegation, JsonLines *client, const Value *id,
                        const Value *params) {
    SCOPED_ARENA(scratch);
    Run *run = delegation->run;
    const Value *arguments = value_get(params, "arguments");
    plugrun_child_options options = {value_get_text(arguments, "task"),
                                     value_get_text(arguments, "chain")};
    const Value *token = value_get(value_get(params, "_meta"), "progressToken");
    Call call = {client, .progress_at = host_steady(run->host) + PROGRESS_INTERVAL};
    if (error_dropped(error_first(json_check_fits(id, LONGEST_ID),
                                  token ? json_check_fits(token, LONGEST_ID) : NULL))) {
        answer_call(client, value_null(), "the call's id or progress token is too long", true);
        return NULL;
    }
    if (!text_equal(value_get_text(params, "name"), "delegate") || !options.prompt) {
        answer_call(client, id, "the one tool is delegate, which needs a `task`", true);
        return NULL;
    }
    const char *task = hash_text(
        &scratch, bytes_of(arena_printf(&scratch, "%s\n%s", options.chain ? options.chain : "",
                                        options.prompt)));
    Error *error =
        children_start(run, name_for(delegation, &scratch, task), &options, task, &call.child);
    if (error && error_kind(error) != KIND_DEFECT)
        return error;
    if (error)
        answer_call(client, id, error->message, true);
    if (error_dropped(error))
        return NULL;
    call.id = value_copy(&run->arena, id);
    call.progress_token = value_copy(&run->arena, token);
    PUSH(&run->arena, &delegation->claimed, call.child);
    PUSH(&run->arena, &delegation->calls, call);
    return NULL;
}

static void drop_call(Delegation *delegation, Call *call) {
    *call = delegation->calls.items[--delegation->calls.count];
}

// The child is only stopped, so asking for the same task again goes on where it was. With no
// `id`, the client has gone, and its children go on.
static Error *cancel_call(Delegation *delegation, const JsonLines *client, const Value *id) {
    for (size_t i = 0; i < delegation->calls.count; i++) {
        Call call = delegation->calls.items[i];
        if (call.client != client || (id && !value_equal(call.id, id)))
            continue;
        EACH (claim, &delegation->claimed)
            *claim = *claim == call.child ? NULL : *claim;
        drop_call(delegation, &delegation->calls.items[i--]);
        TRY(id ? children_stop_one(delegation->run, call.child) : NULL);
    }
    return NULL;
}

static Error *take_message(Delegation *delegation, JsonLines *client, const Value *message) {
    SCOPED_ARENA(scratch);
    const char *method = value_get_text(message, "method");
    const Value *id = value_get(message, "id"), *params = value_get(message, "params");
    if (text_equal(method, "notifications/cancelled") && value_get(params, "requestId"))
        return cancel_call(delegation, client, value_get(params, "requestId"));
    if (!id || !method)
        return NULL;
    if (text_equal(method, "tools/call"))
        return take_call(delegation, client, id, params);
    bool is_known = text_index(PLUGRUN_LIST("initialize", "tools/list", "ping"), method) >= 0;
    Value *reply = new_message(&scratch, id),
          *result = add_object(reply, is_known ? "result" : "error");
    if (text_equal(method, "initialize")) {
        describe_server(result);
    } else if (text_equal(method, "tools/list")) {
        describe_tools(delegation->run->plan, result);
    } else if (!is_known) {
        value_add_number(result, "code", NO_SUCH_METHOD);
        value_add_string(result, "message", "there is no such method");
    }
    json_lines_send(client, reply);
    return NULL;
}

// A client that talks nonsense, or never listens, is hung up on.
static Error *hear_client(Delegation *delegation, JsonLines *client, bool *is_over) {
    for (;;) {
        SCOPED_ARENA(scratch);
        const Value *message = NULL;
        *is_over = error_dropped(json_lines_take(client, &scratch, &message)) ||
                   client->channel->unsent > LONGEST_JSON_LINE;
        if (*is_over || !message)
            break;
        TRY(take_message(delegation, client, message));
    }
    *is_over |= json_lines_are_over(client);
    return NULL;
}

static void drop_client(Delegation *delegation, JsonLines **place) {
    JsonLines *client = *place;
    error_free(cancel_call(delegation, client, NULL));
    client->host->ops->hang_up(client->host, client->channel);
    json_lines_free(client);
    *place = delegation->clients.items[--delegation->clients.count];
}

// So that the agent does not give the call up.
static void show_progress(Call *call, Millis now) {
    SCOPED_ARENA(scratch);
    if (!call->progress_token || now < call->progress_at)
        return;
    Value *message = new_message(&scratch, NULL), *params = add_object(message, "params");
    value_add_string(message, "method", "notifications/progress");
    value_add(params, "progressToken", call->progress_token);
    value_add_number(params, "progress", (double)++call->progress);
    json_lines_send(call->client, message);
    call->progress_at = now + PROGRESS_INTERVAL;
}

static Error *finish_call(Delegation *delegation, const Call *call) {
    SCOPED_ARENA(scratch);
    Run *run = delegation->run;
    const char *policy = value_get_text(run->plan->agent, "onBlocked");
    Error *blocked = children_blocked_error(call->child);
    if (blocked && (!policy || text_equal(policy, "fail")))
        return blocked;
    if (blocked && text_equal(policy, "pass"))
        delegation->block = arena_string(&run->arena, blocked->message);
    else
        answer_call(call->client, call->id,
                    blocked ? blocked->message : report_text(&scratch, call->child->report),
                    blocked);
    error_free(blocked);
    return NULL;
}

static Error *look_at_calls(Delegation *delegation) {
    for (size_t i = 0; i < delegation->calls.count; i++) {
        Call *call = &delegation->calls.items[i];
        TRY(children_look(delegation->run, call->child));
        show_progress(call, host_steady(delegation->run->host));
        if (!call->child->report)
            continue;
        TRY(finish_call(delegation, call));
        drop_call(delegation, &delegation->calls.items[i--]);
    }
    return NULL;
}

Error *delegation_serve(Delegation *delegation) {
    Run *run = delegation->run;
    Host *host = run->host;
    for (Channel *channel;
         delegation->listener && (channel = host->ops->accept(host, delegation->listener));) {
        PUSH(&run->arena, &delegation->clients, NEW(&run->arena, JsonLines));
        *delegation->clients.items[delegation->clients.count - 1] = (JsonLines){host, channel};
    }
    for (size_t i = 0; i < delegation->clients.count; i++) {
        bool is_over = i >= MOST_CLIENTS;
        TRY(is_over ? NULL : hear_client(delegation, delegation->clients.items[i], &is_over));
        if (is_over)
            drop_client(delegation, &delegation->clients.items[i--]);
    }
    return look_at_calls(delegation);
}

Millis delegation_next_look(const Delegation *delegation) {
    Millis next = NEVER;
    EACH (call, &delegation->calls)
        next = MIN(next,
                   MIN(call->child->next_look, call->progress_token ? call->progress_at : NEVER));
    return next;
}

void delegation_begin_attempt(Delegation *delegation) {
    delegation->claimed.count = 0;
}

Error *delegation_end_turn(Delegation *delegation) {
    Run *run = delegation->run;
    if (!delegation->socket)
        return NULL;
    EACH (call, &delegation->calls)
        answer_call(call->client, call->id, "the turn is over, so the child was stopped", true);
    delegation->calls.count = 0;
    EACH (child, &run->children->all) {
        if (!value_get((*child)->record, "task"))
            continue;
        TRY((*child)->report ? NULL : children_stop_one(run, *child));
        follower_close(&(*child)->follower);
        children_note(run, *child, "task", NULL);
    }
    return NULL;
}

void delegation_close(Delegation *delegation) {
    while (delegation->clients.count)
        drop_client(delegation, delegation->clients.items);
    if (delegation->listener)
        delegation->run->host->ops->hang_up(delegation->run->host, delegation->listener);
}
