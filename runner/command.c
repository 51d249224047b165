#include "runner/command.h"

#include "base/text.h"
#include "runner/hook.h"
#include "runner/ownership.h"
#include "runner/process_records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LARGEST_CAPTURE = 64 << 20,
    LINES_IN_AN_ERROR = 10,
    DRAINING_TIME = 50,
    SETTLING_TIME = 1000,
};

const char *command_label(Run *run, Arena *arena, const char *const *argv) {
    const Value *masked = secrets_mask(&run->secrets, arena, value_of_strings(arena, argv));
    return text_command(arena, value_strings(arena, masked).items);
}

Command *command_new(Run *run, Ctx *ctx, const CommandSpec *spec) {
    Command *command = memory_zeroed(sizeof *command);
    *command = (Command){.run = run, .ctx = ctx, .spec = *spec, .drain_by = NEVER};
    Arena *arena = &command->arena;
    command->label = command_label(run, arena, spec->argv);
    command->spec.name = arena_string(arena, spec->name);
    command->log = (OutputLog){
        .host = run->host,
        .folder = runner_log_folder(run->runner, arena, &run->journal.session),
        .name = !ctx ? AGENT_LOG
                : spec->name && !text_equal(spec->name, ctx->link->id)
                    ? arena_printf(arena, "%s.%s", ctx->link->id, spec->name)
                    : ctx->link->id,
    };
    if (ctx) {
        command->next = ctx->commands;
        ctx->commands = command;
    }
    return command;
}

// A full disk must not stop the command.
static void keep(Command *command, Stream stream, Bytes bytes) {
    bytes = masker_feed(&command->log_maskers[stream], &command->run->unlogged, bytes);
    if (bytes.size && !command->log_error && !command->run->is_guest && !command->run->is_probe)
        command->log_error = output_log_append(&command->log, bytes);
    command->run->control.has_news = true;
}

static bool pass_on(Command *command, Stream stream, Bytes bytes) {
    Observer *observer = command->run->runner->observer;
    OutputUse use = command->spec.output;

    if (use == OUTPUT_RELAY) {
        int failure = observer->output(observer, stream, bytes);
        if (failure && failure != EPIPE && failure != EINTR) // those are the reader's choice
            command->relay_failure = failure;
        return !failure;
    }
    if (use == OUTPUT_ECHO)
        observer->output(observer, STREAM_ERR, bytes);
    Buffer *tail = &command->streams[use == OUTPUT_UNATTENDED ? stream : STREAM_OUT];
    buffer_add(tail, bytes.data, bytes.size);
    size_t kept = command->spec.tail_size ? command->spec.tail_size : TAIL_SIZE;
    if (tail->size > 2 * kept)
        buffer_keep_last(tail, kept);
    return true;
}

static bool on_output(void *context, Stream stream, Bytes bytes) {
    Command *command = context;
    command->received += bytes.size;
    if (command->spec.output != OUTPUT_CAPTURE) {
        bool ending = !bytes.size;
        if (command->ctx ||
            !command->run->is_guest) // what `exec` prints may be a dump or an archive
            bytes = masker_feed(&command->maskers[stream], &command->run->secrets, bytes);
        if (bytes.size)
            keep(command, stream, bytes);
        if (ending)
            keep(command, stream, (Bytes){"", 0});
        return !bytes.size || pass_on(command, stream, bytes);
    }
    command->overflowed |= command->streams[stream].size + bytes.size > LARGEST_CAPTURE;
    if (!command->overflowed && !command->discarding)
        buffer_add(&command->streams[stream], bytes.data, bytes.size);
    return true;
}

void command_hear(Command *command, Stream stream, Bytes bytes) {
    on_output(command, stream, bytes);
}

static Error *on_record(void *context, const Identity *identity) {
    Command *command = context;
    bool lasting = command->spec.lifetime == PLUGRUN_FOR_SESSION;
    command->last.identity = *identity;
    return process_records_add(command->run, identity, command->ctx ? command->ctx->link->id : NULL,
                               lasting ? command->spec.name : NULL, command->label);
}

static void on_unseen_end(void *context, const Identity *identity, bool succeeded) {
    process_records_write_receipt(((Command *)context)->run, identity);
}

static Error *prepare_plug(Ctx *ctx, const CommandSpec *spec) {
    ownership_claim_unseen(ctx);
    if (spec->lifetime == PLUGRUN_FOR_SESSION)
        entry_set_flag(ctx->entry, &ctx->entry->has_processes, true);
    if (ctx->entry->entered)
        hook_settle(ctx);
    return hook_check(ctx, 0);
}

Error *command_start(Command *command) {
    Run *run = command->run;
    const CommandSpec *spec = &command->spec;
    bool is_relayed = spec->output == OUTPUT_RELAY;
    bool merges =
        spec->output != OUTPUT_CAPTURE && spec->output != OUTPUT_UNATTENDED && !spec->talk;
    ProcessSpec process = {
        .argv = spec->argv,
        .restart = (Restart)spec->restart,
        .env = spec->env,
        .cwd = spec->cwd,
        .input = spec->input,
        .inherit_input = is_relayed,
        .talk = spec->talk,
        .routes = {ROUTE_SINK, merges ? ROUTE_MERGED : ROUTE_SINK},
        .terminal = spec->terminal,
        .finishes = spec->finishes,
        .grace = run->plan->grace,
        .outlives = spec->lifetime == PLUGRUN_FOR_SESSION,
        .context = command,
        .on_record = on_record,
        .on_output = on_output,
        .on_unseen_end = run->is_probe ? NULL : on_unseen_end,
    };
    if (is_relayed)
        memcpy(process.routes, run->runner->agent_routes, sizeof process.routes);
    if (command->ctx)
        TRY(prepare_plug(command->ctx, spec));
    Error *error = run->host->ops->spawn(run->host, &process, &command->process);
    if (!error)
        command->last = *command->process;
    else if (*command->last.identity.text)
        process_records_drop(run, &command->last.identity);
    return error;
}

bool command_finished(Command *command) {
    Host *host = command->run->host;
    Process *last = &command->last;
    if (!command->process)
        return last->gone || !host->ops->alive(host, &last->identity);
    *last = *command->process;
    if (last->exited && command->drain_by == NEVER)
        command->drain_by = host_steady(host) + DRAINING_TIME;
    bool drained = last->drained && (!last->channel || last->channel->ended);
    return last->exited && (drained || host_steady(host) > command->drain_by);
}

Millis command_next_look(const Command *command) {
    if (!command->process) // no news will come of it
        return host_steady(command->run->host) + DRAINING_TIME;
    return command->drain_by == NEVER ? NEVER : command->drain_by + 1;
}

static void let_go(Command *command) {
    Host *host = command->run->host;
    command->last = *command->process;
    host->ops->release(host, command->process);
    command->process = NULL;
    if (command->last.gone)
        process_records_drop(command->run, &command->last.identity);
}

static void wait_for_end(Command *command, Millis deadline) {
    run_wait(command->run, deadline);
    if (command->pump)
        command->pump(command->pump_context);
    else if (command->process->channel)
        buffer_resize(&command->process->channel->input, 0);
}

void command_let_finish(Command *command) {
    Host *host = command->run->host;
    Millis deadline = host_steady(host) + command->run->plan->grace;
    while (!command->process->exited && host_steady(host) < deadline)
        wait_for_end(command, deadline);
}

Error *command_end(Command *command) {
    Run *run = command->run;
    Host *host = run->host;
    const Process *process = command->process;
    if (!process) {
        bool left = !command->last.gone && command->spec.lifetime == PLUGRUN_FOR_SESSION;
        TRY(left ? process_records_end_one(run, &command->last.identity, command->label) : NULL);
        command->last.gone = true;
        return NULL;
    }
    Millis deadline = host_steady(host) + 2 * run->plan->grace + SETTLING_TIME;
    for (host->ops->stop(host, command->process); !process->gone && host_steady(host) < deadline;
         host->ops->stop(host, command->process))
        wait_for_end(command, deadline);
    // What is left in the pipes is all passed on, however slow the reader.
    for (size_t seen = SIZE_MAX; process->gone && !process->drained && seen != command->received;) {
        seen = command->received;
        deadline = host_steady(host) + DRAINING_TIME;
        while (!process->drained && seen == command->received && host_steady(host) < deadline)
            run_wait(run, deadline);
    }
    let_go(command);
    if (command->last.gone)
        return NULL;
    return error_new(E_UNKILLABLE, "`%s` is still there after SIGKILL", command->label);
}

void command_free(Command *command) {
    if (command->process)
        let_go(command);
    if (command->log_error) {
        run_warn(command->run, "not all output was kept: %s", command->log_error->message);
        error_free(command->log_error);
    }
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        buffer_free(&command->streams[stream]);
        masker_free(&command->maskers[stream]);
        masker_free(&command->log_maskers[stream]);
    }
    arena_free(&command->arena);
    free(command);
}

static plugrun_bytes result_of(Command *command, Stream stream) {
    const Buffer *buffer = &command->streams[stream];
    return (plugrun_bytes){buffer_keep(buffer, &command->ctx->results), buffer->size};
}

Error *command_await(Command *command, Millis timeout, plugrun_result *result) {
    Ctx *ctx = command->ctx;
    Millis deadline = hook_deadline_in(ctx, timeout);
    while (!command_finished(command) && !command->overflowed) {
        if (host_steady(ctx->run->host) >= deadline)
            return error_new(E_TIMEOUT, "`%s` did not finish within %s", command->label,
                             duration_text(&ctx->results, timeout));
        TRY(error_context(hook_wait(ctx, MIN(deadline, command_next_look(command))), "`%s`",
                          command->label));
    }
    if (command->overflowed)
        return error_new(E_LIMIT, "`%s` wrote over %d MiB; use `echo`, or a file, for that much",
                         command->label, LARGEST_CAPTURE >> 20);
    if (command->last.signal || command->last.code) // perhaps by the same Ctrl-C
        TRY(hook_wait(ctx, 0));
    *result = (plugrun_result){command->last.code, command->last.signal,
                               result_of(command, STREAM_OUT), result_of(command, STREAM_ERR)};
    return NULL;
}

// So that a hook can run any number of commands with a bounded number of descriptors.
static void sweep(Ctx *ctx) {
    for (Command **link = &ctx->commands; *link;) {
        Command *command = *link;
        if (command->process && command->process->gone && command->process->drained)
            let_go(command);
        if (command->process || command->has_handle) {
            link = &command->next;
        } else {
            *link = command->next;
            command_free(command);
        }
    }
}

Error *command_capture(Ctx *ctx, const CommandSpec *spec, Millis timeout, plugrun_result *result) {
    sweep(ctx);
    Command *command = command_new(ctx->run, ctx, spec);
    command->has_handle = true; // on a host in memory, starting it may start others
    Error *error = command_start(command);
    command->has_handle = false;
    TRY(error);
    error = command_await(command, timeout, result);
    command->discarding = true;
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_free(&command->streams[stream]);
    return error ? error_first(error, command_end(command)) : NULL;
}

Error *command_judge(Ctx *ctx, const char *const *argv, const plugrun_result *result) {
    if (!result->code && !result->signal)
        return NULL;
    SCOPED_ARENA(scratch);
    SCOPED_BUFFER(message);
    buffer_printf(&message, "`%s` ", command_label(ctx->run, &scratch, argv));
    if (result->signal)
        buffer_printf(&message, "was killed by signal %d (%s)", result->signal,
                      strsignal(result->signal));
    else
        buffer_printf(&message, "exited with status %d", result->code);
    const plugrun_bytes streams[] = {result->out, result->err};
    for (size_t i = 0; i < COUNT(streams); i++) {
        // Masked before it is cut, or half a secret could show.
        const char *text = text_repair(&scratch, (Bytes){streams[i].data, streams[i].size});
        text = secrets_mask_text(&ctx->run->secrets, &scratch, text);
        if (*(text = text_last_lines(&scratch, bytes_of(text), LINES_IN_AN_ERROR)))
            buffer_printf(&message, "\n%s", text);
    }
    return error_new(E_COMMAND_FAILED, "%s", message.data);
}

// All are asked at once, so that they share one grace.
Error *commands_end(Ctx *ctx) {
    Host *host = ctx->run->host;
    Error *error = NULL;
    for (Command *command = ctx->commands; command; command = command->next)
        if (command->process && command->spec.lifetime == PLUGRUN_FOR_RUN)
            host->ops->stop(host, command->process);
    while (ctx->commands) {
        Command *command = ctx->commands;
        ctx->commands = command->next;
        if (command->spec.lifetime == PLUGRUN_FOR_RUN)
            error = error_first(error, command_end(command));
        command_free(command);
    }
    return error;
}
