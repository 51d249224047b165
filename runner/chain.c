#include "runner/chain.h"

#include "base/text.h"
#include "host/files.h"
#include "runner/agent/usage.h"
#include "runner/children.h"
#include "runner/durable/step.h"
#include "runner/durable/tasks.h"
#include "runner/hook.h"
#include "runner/inputs.h"
#include "runner/process_records.h"
#include "runner/reservations.h"
#include "runner/surroundings.h"

#include <string.h>
#include <sys/param.h>

static Error *visit(Run *run, Ctx *outer, size_t position, const Agent *agent);

static size_t position_of(const Ctx *ctx) {
    return (size_t)(ctx->link - ctx->run->plan->links.items);
}

static void hand_inward(Ctx *ctx) {
    Entry *entry = ctx->entry;
    Arena *arena = &ctx->run->arena;
    bool moved = !text_equal(ctx->agent.cwd, value_text(entry->cwd));
    entry_set(entry, arena, &entry->inner_cwd, moved ? value_string(arena, ctx->agent.cwd) : NULL);
    const Value *env = surroundings_storable_env(ctx);
    entry_set(entry, arena, &entry->inner_env, value_equal(env, entry->env) ? NULL : env);
    entry->unseen = true; // whatever the inside makes is the session's own
    entry_set_flag(entry, &entry->settled, true);
}

static bool owes_processes(const Ctx *ctx) {
    return ctx->run->kind == RUN_TEARDOWN && !ctx->run->is_guest && ctx->entry->has_processes;
}

Error *plugrun_next(Ctx *ctx) {
    Run *run = ctx->run;
    if (ctx->called_next)
        return hook_misuse(ctx, "it called next() twice");
    if (ctx->recalling)
        return hook_misuse(ctx, "onRecall has no next()");
    if (ctx->paused || ctx->ended)
        return hook_misuse(ctx, "it called next() after pausing or returning");
    TRY(hook_check(ctx, 0));
    ctx->called_next = true;
    ctx->durable.failed_step = NULL; // it has gone on from that
    if (run->kind != RUN_TEARDOWN)
        hand_inward(ctx);
    hook_suspend(ctx);
    Error *error = visit(run, ctx, position_of(ctx) + 1, &ctx->agent);
    // What the plug kept running must be gone before it removes the ground under it.
    if (!error && owes_processes(ctx))
        error = process_records_end_lasting(run, ctx->link->id);
    ctx->inner_failure = error_copy(error);
    ctx->unwinding = true;
    hook_resume(ctx);
    return error;
}

Pause plugrun_current_pause(const Ctx *ctx) {
    return ctx->run->pause;
}

Error *plugrun_pause(Ctx *ctx, Pause pause) {
    int reason = text_index(pause_reasons, pause.reason);
    if (ctx->run->kind == RUN_TEARDOWN)
        return hook_misuse(ctx, "a teardown cannot pause");
    if (reason < 0)
        return hook_misuse(ctx,
                           arena_printf(&ctx->arena, "\"%s\" is not a reason to pause%s",
                                        pause.reason ? pause.reason : "",
                                        text_suggest(&ctx->arena, pause.reason ? pause.reason : "",
                                                     pause_reasons)));
    ctx->paused = true;
    ctx->run->pause = (Pause){pause_reasons[reason], pause.may_resume};
    return NULL;
}

static bool took_a_runner_down(Ctx *ctx) {
    Bytes names = {0};
    return !error_dropped(files_read(ctx->run->host, &ctx->arena, ctx->run->blame_file, &names)) &&
           strstr(names.data, arena_printf(&ctx->arena, "%s\n", ctx->title));
}

static Error *recall(Ctx *ctx) {
    ctx->recalling = true;
    Error *error = ctx->link->plug->on_recall ? ctx->link->plug->on_recall(ctx) : NULL;
    ctx->recalling = false;
    return error;
}

static Error *pass_guest_on(Ctx *ctx) {
    const char *inner_cwd = value_text(ctx->entry->inner_cwd);
    surroundings_restore_env(ctx, ctx->entry->inner_env);
    ctx->agent.cwd = inner_cwd ? inner_cwd : ctx->lost_cwd ? ctx->lost_cwd : ctx->agent.cwd;
    ctx->agent.wrappers = NULL;
    return plugrun_next(ctx);
}

static Error *call_hook(Ctx *ctx) {
    const plugrun_plug *plug = ctx->link->plug;
    bool teardown = ctx->run->kind == RUN_TEARDOWN;
    if (!plug)
        return error_advise(error_new(E_BAD_PLUG, "%s", ctx->link->broken),
                            "--reload takes today's code in place of the frozen copy");
    if (ctx->run->options.force && !ctx->run->options.reload && took_a_runner_down(ctx))
        return error_new(E_CRASHED,
                         "it crashed or hung in an earlier teardown, and is passed over");
    TRY(teardown ? inputs_enter_teardown(ctx) : inputs_enter_session(ctx));
    TRY(teardown ? recall(ctx) : NULL);
    plugrun_hook *hook = ctx->run->is_guest ? pass_guest_on
                         : teardown         ? plug->on_teardown
                                            : plug->on_session;
    TRY((hook ? hook : plugrun_next)(ctx));
    if (ctx->misuse || ctx->abort || ctx->called_next || ctx->paused)
        return error_copy(ctx->misuse);
    return error_new(E_MISUSE, "it returned without calling next()%s",
                     teardown ? "" : "; to stop the chain on purpose, return a pause");
}

static bool is_same_failure(const Error *a, const Error *b) {
    return b && text_equal(a->code, b->code) && text_equal(a->message, b->message);
}

static bool is_tolerated(const Ctx *ctx, const Error *error) {
    const RunOptions *options = &ctx->run->options;
    if (ctx->run->kind != RUN_TEARDOWN)
        return ctx->link->optional && !error_is(error, E_DEADLINE);
    return error_is(error, E_UNSAVED_WORK) ? options->discard : options->force;
}

// Puts a hook's own failure on record. Returns it, unless the chain goes on in spite of it.
static Error *judge_failure(Ctx *ctx, Error *error) {
    Run *run = ctx->run;
    bool tolerated = is_tolerated(ctx, error);
    Value *event = ctx_event(ctx, "plug.failed");
    value_add(event, "error", error_to_value(event->arena, error));
    value_add(event, "decisive", value_boolean(!tolerated && !ctx->inner_failure));
    value_add(event, "passed", value_boolean(tolerated));
    error = error_context(error, "%s", ctx->title);
    if (!tolerated)
        return error;
    if (run->kind == RUN_TEARDOWN && !error_is(error, E_UNSAVED_WORK))
        PUSH(&run->arena, &run->leftovers, arena_printf(&run->arena, "what %s made", ctx->title));
    error_free(error);
    return NULL;
}

static void note_success(Ctx *ctx) {
    Entry *entry = ctx->entry;
    ctx_event(ctx, "plug.left");
    if (ctx->run->kind == RUN_TEARDOWN)
        entry_set_flag(entry, &entry->finished, true);
    else if (ctx->called_next && value_count(entry->outputs) != value_count(entry->fresh_outputs))
        entry_set(entry, &ctx->run->arena, &entry->outputs, entry->fresh_outputs);
}

// The agent keeps the folder that the plug last gave it, rather than land in the project's own.
static Error *visit_past(Run *run, Ctx *outer, size_t position, const Agent *agent) {
    Entry *entry = &run->entries[position];
    Agent past = *agent;
    entry->fresh_outputs = NULL;
    if (entry->inner_cwd && run->kind != RUN_TEARDOWN)
        past.cwd = value_text(entry->inner_cwd);
    return visit(run, outer, position + 1, &past);
}

static Error *run_hook(Ctx *ctx) {
    Run *run = ctx->run;
    Error *error = call_hook(ctx);
    bool gives_up =
        error && !ctx->leaving && !ctx->inner_failure && !ctx->link->optional && !ctx->link->retry;
    if (gives_up || (error && run_interruption(run)))
        children_stop(run);
    if (error && !ctx->leaving && !ctx->inner_failure)
        step_forgive(ctx);
    error = hook_end(ctx, error);
    if (!error && owes_processes(ctx)) // started for the clean-up
        error = process_records_end_lasting(run, ctx->link->id);
    if (run->kind != RUN_TEARDOWN)
        surroundings_update_mark(ctx);
    return error;
}

// Once the agent has been let in, a second try would let it in again. Returns whether to try again.
static bool back_off(Ctx *ctx, const Error *error, int64_t failures) {
    Run *run = ctx->run;
    bool may = error && ctx->link->retry && !ctx->leaving && !ctx->inner_failure &&
               (!ctx->called_next || run->kind == RUN_TEARDOWN);
    Millis delay = may ? retry_delay(retry_of(ctx->link->retry), failures, error) : NEVER;
    if (delay == NEVER)
        return false;
    Value *event = ctx_event(ctx, "plug.retrying");
    value_add_number(event, "attempt", (double)failures + 1);
    value_add_number(event, "delay", (double)delay);
    value_add(event, "error", error_to_value(event->arena, error));
    if (error_dropped(run_commit(run)))
        return false;
    Millis until = MIN(host_steady(run->host) + delay, run_steady_at(run, run_deadline(run)));
    while (host_steady(run->host) < until && !run_interruption(run))
        run_wait(run, until);
    return !run_interruption(run);
}

static Error *visit_plug(Run *run, Ctx *outer, size_t position, const Agent *agent) {
    Ctx ctx;
    Error *error = NULL;
    for (int64_t attempt = 1;; attempt++) {
        hook_begin(&ctx, run, outer, &run->plan->links.items[position], &run->entries[position],
                   agent);
        error = run_hook(&ctx);
        if (!back_off(&ctx, error, attempt))
            break;
        error_free(error);
        hook_free(&ctx);
    }
    bool go_past = false;
    bool is_interrupted =
        error_is(error, E_INTERRUPTED) && run->kind != RUN_TEARDOWN && run_interruption(run);
    if (ctx.leaving || is_interrupted) {
        if (ctx.leaving)
            hook_take_leave(&ctx, ctx.called_next);
        else
            run_pause_interrupted(run);
        error_free(error);
        error = NULL;
    } else if (error && !is_same_failure(error, ctx.inner_failure)) {
        error = judge_failure(&ctx, error);
        go_past = !error && !ctx.called_next;
    } else if (!ctx.inner_failure) {
        note_success(&ctx);
    }
    error = error_first(error_copy(ctx.inner_failure), error);
    hook_free(&ctx);
    run->owes_commit |= run->entries[position].changed;
    if (run->kind == RUN_TEARDOWN && outer) // which may now remove what this one would need again
        error = error_first(error, run_commit(run));
    return go_past && !error ? visit_past(run, outer, position, agent) : error;
}

static Error *visit(Run *run, Ctx *outer, size_t position, const Agent *agent) {
    if (run->kind != RUN_TEARDOWN && run_interruption(run)) {
        children_stop(run);
        run_pause_interrupted(run);
        return NULL;
    }
    if (position == run->plan->links.count)
        return run->centre ? run->centre(run, agent) : NULL;
    const Entry *entry = &run->entries[position];
    const char *id = run->plan->links.items[position].id;
    if (run->kind == RUN_TEARDOWN && (!entry->entered || (entry->finished && !run->is_guest)))
        return visit(run, outer, position + 1, agent);
    if (text_index(run->options.skip.items, id) < 0)
        return visit_plug(run, outer, position, agent);
    value_add_string(journal_event(&run->journal, "plug.skipped"), "plug", id);
    return visit_past(run, outer, position, agent);
}

static Error *clear_away(Run *run, const char *work_folder) {
    if (files_exist(run->host, work_folder)) // a plug that had to run again would need it
        TRY(run_commit(run));
    for (size_t i = 0; i < run->plan->links.count; i++)
        if (run->entries[i].has_processes)
            TRY(process_records_end_lasting(run, run->plan->links.items[i].id));
    TRY(reservations_release(run));
    Error *error = error_first(files_remove(run->host, work_folder, true, true),
                               files_remove(run->host, run->blame_file, false, true));
    if (!error || !run->options.force)
        return error;
    PUSH(&run->arena, &run->leftovers, arena_string(&run->arena, error->message));
    error_free(error);
    return NULL;
}

static Error *tear_down(Run *run, const Agent *agent) {
    const Session *session = &run->journal.session;
    run->blame_file = arena_printf(&run->arena, "%s/blame-%s", run->runner->home, session->token);
    TRY(children_tear_down(run));
    TRY(tasks_withdraw(run));
    TRY(visit(run, NULL, 0, agent));
    return clear_away(run, runner_work_folder(run->runner, &run->arena, session));
}

Error *chain_run(Run *run) {
    const Plan *plan = run->plan;
    const char *const *command = run->options.command;
    Agent agent = {
        .cwd = plan->project,
        .command = command ? value_of_strings(&run->arena, command) : plan->command,
        .command_is_literal = command || plan->command_is_literal,
    };
    run->pause.may_resume = !run->options.remove;
    const Value *resuming = command ? NULL : value_get(plan->agent, "resume");
    if (resuming && run->kind == RUN_RESUME) {
        TRY(usage_load(run));
        agent.command = run->usage->has_run ? resuming : agent.command;
    }
    return run->kind == RUN_TEARDOWN && !run->is_guest ? tear_down(run, &agent)
                                                       : visit(run, NULL, 0, &agent);
}
