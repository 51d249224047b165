#include "runner/agent/wire.h"

#include "base/json.h"
#include "base/text.h"
#include "runner/agent/adapter.h"
#include "runner/agent/agent.h"
#include "runner/agent/settings.h"
#include "runner/hook.h"

#include <string.h>

enum { LINES_IN_AN_ERROR = 10, MOST_UNCOMMITTED = 2000, MOST_UNSENT = 64 << 20 };

void wire_open(Wire *wire, Run *run, const Agent *agent) {
    wire->link = (Link){.id = "agent",
                        .timeout = agent_duration(run->plan, "startTimeout"),
                        .plug = &run->plan->adapter->plug};
    wire->entry = (Entry){0};
    wire->command = NULL;
    wire->ctx = &wire->hook;
    hook_begin(wire->ctx, run, NULL, &wire->link, &wire->entry, agent);
    wire->ctx->title = "agent";
    hook_suspend(wire->ctx);
}

Error *wire_stop(Wire *wire, bool abrupt) {
    Command *command = wire->command;
    if (!command)
        return NULL;
    wire->lines.host->ops->send(wire->lines.host, wire->lines.channel, (Bytes){0});
    if (!abrupt)
        command_let_finish(command);
    wire->command = NULL;
    json_lines_free(&wire->lines);
    return command_end(command);
}

Error *wire_close(Wire *wire, bool abrupt) {
    Ctx *ctx = wire->ctx;
    const Command *command = wire->command;
    Error *error = wire_stop(wire, abrupt);
    if (command)
        agent_note_exit(ctx->run, &command->last);
    hook_resume_afresh(ctx);
    error = error_first(error, hook_end(ctx, NULL));
    hook_free(ctx);
    wire->ctx = NULL;
    return error;
}

static Error *with_last_words(Wire *wire, Error *error) {
    SCOPED_ARENA(scratch);
    Bytes errors = wire->command ? buffer_bytes(&wire->command->streams[STREAM_OUT]) : bytes_of("");
    const char *words = text_last_lines(&scratch, errors, LINES_IN_AN_ERROR);
    if (!*words)
        return error;
    Error *told = error_new(error->code, "%s\n%s", error->message, words);
    error_free(error);
    return told;
}

// A built-in adapter takes a message's shape on trust, so what trips it up is the message.
static Error *blame_the_message(const Wire *wire, Error *error) {
    const char *protocol = value_get_text(wire->ctx->run->plan->agent, "protocol");
    if (!error || text_ends(protocol, ".lua") ||
        text_index(PLUGRUN_LIST(E_PLUG_ERROR, E_MISUSE, E_BAD_INPUT), error->code) < 0)
        return error;
    return error_context(error_of_kind(error_recode(error, E_AGENT_PROTOCOL), "agent"),
                         "it sent a message that is not as the protocol %s has it", protocol);
}

static Error *leave_adapter(Wire *wire, Error *error) {
    Ctx *ctx = wire->ctx;
    hook_suspend(ctx);
    if (error_is(ctx->abort, E_TIMEOUT)) {
        SCOPED_ARENA(scratch);
        error_free(error);
        return with_last_words(wire, error_new(E_TIMEOUT,
                                               "it did not answer within %s, its `startTimeout`",
                                               duration_text(&scratch, wire->link.timeout)));
    }
    return error_first(blame_the_message(wire, error), error_copy(ctx->abort));
}

Error *wire_call(Wire *wire, const char *name, const Value *arguments, const Value **result) {
    const Adapter *adapter = wire->ctx->run->plan->adapter;
    *result = NULL;
    hook_resume_afresh(wire->ctx);
    return leave_adapter(wire, adapter->call(adapter, wire, name, arguments, result));
}

static Error *check_started(const Wire *wire) {
    return wire->command ? NULL : error_new(E_MISUSE, "call wire.start first");
}

Error *wire_receive(Wire *wire) {
    const Adapter *adapter = wire->ctx->run->plan->adapter;
    const JsonLines *lines = &wire->lines;
    if (!lines->channel->input.size && !lines->channel->ended && lines->scanned == lines->held.size)
        return NULL;
    hook_resume_afresh(wire->ctx);
    return leave_adapter(wire, adapter->receive(adapter, wire));
}

Error *wire_check_alive(Wire *wire, const char *when) {
    Command *command = wire->command;
    bool has_gone = command_finished(command) && !wire->lines.channel->input.size;
    if (!has_gone && !json_lines_are_over(&wire->lines))
        return NULL;
    command_let_finish(command);
    while (command->process->exited && !command_finished(command))
        run_wait(command->run, command_next_look(command));
    const Process *process = command->process;
    if (!process->exited)
        return with_last_words(wire, error_new(E_AGENT_DIED, "it closed its output %s", when));
    if (process->signal)
        return with_last_words(wire, error_new(E_AGENT_DIED, "it was killed by signal %d (%s) %s",
                                               process->signal, strsignal(process->signal), when));
    return with_last_words(
        wire, error_new(E_AGENT_DIED, "it exited with status %d %s", process->code, when));
}

Error *wire_start(Wire *wire, const char *const *more_words) {
    SCOPED_ARENA(scratch);
    Ctx *ctx = wire->ctx;
    if (wire->command)
        return error_new(E_MISUSE, "the agent has been started already");
    Strings words = value_strings(&scratch, ctx->agent.command);
    for (; more_words && *more_words; more_words++)
        PUSH(&scratch, &words, *more_words);
    CommandSpec spec = agent_spec(ctx->run, &scratch, &ctx->agent, words.items);
    spec.talk = TALK_BY_PIPES;
    spec.output = OUTPUT_LOG;
    spec.name = "stderr";
    Command *command = command_new(ctx->run, ctx, &spec);
    command->has_handle = true;
    TRY(agent_start(command));
    wire->command = command;
    wire->lines = (JsonLines){ctx->run->host, command->process->channel};
    return NULL;
}

Error *wire_send(Wire *wire, const Value *message) {
    TRY(check_started(wire));
    if (wire->lines.channel->unsent > MOST_UNSENT)
        return error_new(E_AGENT_PROTOCOL, "it does not read its input");
    json_lines_send(&wire->lines, message);
    return NULL;
}

// It is masked before it is cut, or half a secret would show.
static const char *quote_refused(Wire *wire) {
    enum { QUOTED_SIZE = 120 };
    const Run *run = wire->ctx->run;
    Arena *arena = &wire->ctx->results;
    if (!wire->lines.refused.size)
        return "";
    const char *text =
        secrets_mask_text(&run->secrets, arena, text_repair(arena, wire->lines.refused));
    text = text_cut(arena, secrets_mask_text(&run->unlogged, arena, text), QUOTED_SIZE);
    wire->lines.refused = (Bytes){0};
    return arena_printf(arena, ": %s", json_print(arena, value_string(arena, text)));
}

Error *wire_take(Wire *wire, const Value **message) {
    Ctx *ctx = wire->ctx;
    TRY(check_started(wire));
    if (ctx->run->journal.pending.events.count > MOST_UNCOMMITTED)
        TRY(run_commit(ctx->run));
    arena_reset(&ctx->results);
    Error *error = json_lines_take(&wire->lines, &ctx->results, message);
    if (!error)
        return NULL;
    Error *told =
        error_new(E_AGENT_PROTOCOL, "it printed %s%s", error->message, quote_refused(wire));
    error_free(error);
    return with_last_words(wire, told);
}

Error *wire_await(Wire *wire, const Value **message) {
    for (;;) {
        TRY(wire_take(wire, message));
        if (*message)
            return NULL;
        TRY(wire_check_alive(wire, "before it had answered"));
        TRY(wire->on_wait ? wire->on_wait(wire->context) : NULL);
        if (!wire->lines.channel->input.size)
            TRY(hook_wait(wire->ctx, command_next_look(wire->command)));
    }
}

Error *wire_emit(Wire *wire, const char *type, const Value *data) {
    return wire->on_event ? wire->on_event(wire->context, type, data) : NULL;
}
