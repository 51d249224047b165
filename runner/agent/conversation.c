#include "runner/agent/conversation.h"

#include "base/text.h"
#include "runner/agent/adapter.h"
#include "runner/agent/request.h"
#include "runner/agent/settings.h"
#include "runner/agent/usage.h"
#include "runner/report.h"
#include "runner/retry.h"

#include <sys/param.h>

#define TAKEN_UP_AGAIN                                                                           \
    "Your work on the following was cut short. Go on from where it stands, and do not do again " \
    "what is done.\n\n"

static Millis now_of(const Conversation *self) {
    return host_steady(self->run->host);
}

void conversation_save(Conversation *self) {
    Run *run = self->run;
    Arena old = self->arena, *arena = &self->arena;
    *arena = (Arena){0};
    self->id = arena_string(arena, self->id);
    self->opened_id = arena_string(arena, self->opened_id);
    self->turn.name = arena_string(arena, self->turn.name);
    self->turn.text = arena_string(arena, self->turn.text);
    self->ending = value_copy(arena, self->ending);
    self->outcome = value_copy(arena, self->outcome);
    self->asking = self->asking ? (Value *)value_copy(arena, self->asking) : value_array(arena);
    arena_free(&old);

    Value *record = value_object(&run->journal.arena);
    value_add_string(record, "id", self->id);
    value_add(record, "ending", value_copy(record->arena, self->ending));
    value_add(record, "asking",
              value_count(self->asking) ? value_copy(record->arena, self->asking) : NULL);
    value_add_number(record, "requests", (double)self->requests);
    value_add_number(record, "failures", (double)self->failures);
    value_add(record, "held", self->held ? value_boolean(true) : NULL);
    value_add(record, "halted", self->halted ? value_boolean(true) : NULL);
    journal_put(&run->journal, RECORD_AGENT, "conversation", record);
    run->stirred = true;
}

Error *conversation_find_turn(Conversation *self) {
    return turns_first(self->run, &self->arena, &self->turn);
}

void conversation_set_hold(Conversation *self, bool held, bool halted) {
    Run *run = self->run;
    bool holds = held || halted;
    if (holds != run->usage->is_held)
        journal_event(&run->journal, holds ? "session.held" : "session.released");
    self->held = held;
    self->halted = halted;
    run->usage->is_held = holds;
    usage_set_clock(run, !holds);
    conversation_save(self);
}

static Error *load(Conversation *self) {
    Run *run = self->run;
    const Value *record = NULL;
    TRY(run_read(run, &self->arena, RECORD_AGENT, "conversation", &record));
    self->id = value_get_text(record, "id");
    self->ending = value_get(record, "ending");
    self->requests = value_integer(value_get(record, "requests"));
    self->failures = value_integer(value_get(record, "failures"));
    conversation_set_hold(self, value_get(record, "held"),
                          value_get(record, "halted") && !run->options.prompt);
    TRY(report_load(run));
    TRY(conversation_find_turn(self));
    TRY(self->turn.replaced ? conversation_end_turn(self, "", false) : NULL);
    return conversation_find_turn(self);
}

static Error *hear_event(void *context, const char *type, const Value *data) {
    Conversation *self = context;
    TRY(transcript_check(&self->wire.ctx->results, type, &data));
    if (text_equal(type, "permission.requested"))
        return permissions_add(self, data);
    if (text_equal(type, "agent.idle") && self->working && !self->outcome)
        self->outcome = value_copy(&self->arena, data);
    transcript_add(&self->transcript, type, data);
    return NULL;
}

static Error *serve_tools(void *self) {
    return delegation_serve(&((Conversation *)self)->centre->delegation);
}

Error *conversation_call(Conversation *self, const char *name, const Value *arguments,
                         const Value **result) {
    TRY(error_context(wire_call(&self->wire, name, arguments, result), "agent"));
    self->run->stirred = true; // it may have read more than it wanted
    return self->wire.command ? NULL : error_new(E_MISUSE, "agent: its adapter has not started it");
}

static void give_conversation_up(Conversation *self) {
    run_warn(self->run, "the agent cannot go on with its conversation %s, and begins a new one",
             self->id);
    self->id = NULL;
}

static void note_opening(Conversation *self, const Value *opened) {
    Run *run = self->run;
    bool resumed = self->was_resumed = self->id && value_true(value_get(opened, "resumed"));
    if (self->id && !resumed)
        give_conversation_up(self);
    self->opened_id = value_get_text(opened, "id");
    self->can_resume = self->opened_id && value_true(value_get(opened, "canResume"));
    self->has_opened = run->agent_ran = true;
    Value *event = journal_event(&run->journal, resumed ? "agent.resumed" : "agent.started");
    value_add_number(event, "pid", self->wire.command->last.pid);
    value_add_string(event, "protocol", run->plan->adapter->plug.name);
    value_add_string(event, "conversation", self->opened_id);
    conversation_save(self);
}

static Error *open_agent(Conversation *self) {
    SCOPED_ARENA(scratch);
    const Value *opened = NULL;
    Value *arguments = value_array(&scratch);
    value_push(arguments, request_describe(self->run, &scratch, self->centre->agent, self->id,
                                           self->centre->delegation.socket));
    wire_open(&self->wire, self->run, self->centre->agent);
    TRY(conversation_call(self, "open", arguments, &opened));
    note_opening(self, opened);
    return NULL;
}

static Error *close_agent(Conversation *self, bool abrupt) {
    self->working = false;
    self->abort_by = 0;
    self->outcome = self->asking = NULL;
    transcript_end_message(&self->transcript);
    Error *error = wire_close(&self->wire, abrupt);
    conversation_save(self);
    return error;
}

// Only now is the id kept: an agent may not know a conversation again that never had a turn.
static Error *begin_turn(Conversation *self) {
    SCOPED_ARENA(scratch);
    Run *run = self->run;
    const Value *unused = NULL;
    const char *text =
        arena_printf(&scratch, "%s%s", self->turn.begun ? TAKEN_UP_AGAIN : "", self->turn.text);
    self->id = self->opened_id;
    self->ending = NULL;
    self->turn.begun = self->working = true;
    turns_save(run, &self->turn);
    report_drop(run);
    conversation_save(self);
    transcript_begin_turn(&self->transcript);
    delegation_begin_attempt(&self->centre->delegation);
    centre_note_activity(self->centre);
    TRY(run_commit_durably(run));
    return conversation_call(self, "prompt", value_of_strings(&scratch, PLUGRUN_LIST(text)),
                             &unused);
}

Error *conversation_end_turn(Conversation *self, const char *answer, bool blocked) {
    SCOPED_ARENA(scratch);
    Run *run = self->run;
    Value *ending = value_object(&scratch);
    TRY(delegation_end_turn(&self->centre->delegation));
    answer = secrets_mask_text(&run->unlogged, &scratch,
                               secrets_mask_text(&run->secrets, &scratch, answer));
    value_add_string(ending, "text", text_cut(&scratch, answer, LONGEST_REPORT));
    value_add(ending, "blocked", value_boolean(blocked));
    self->ending = ending;
    self->failures = self->retry_at = 0;
    turns_drop(run, &self->turn);
    conversation_save(self);
    return NULL;
}

static Error *retry_or_fail(Conversation *self, Error *error) {
    Run *run = self->run;
    Millis backoff =
        retry_delay(retry_of(value_get(run->plan->agent, "retry")), self->failures + 1, error);
    bool retries = backoff != NEVER;
    self->failures = retries ? self->failures + 1 : 0;
    conversation_save(self);
    if (!retries)
        return error;
    Value *event = journal_event(&run->journal, "agent.retrying");
    value_add_number(event, "attempt", (double)self->failures + 1);
    value_add_number(event, "delay", (double)backoff);
    value_add(event, "error", error_to_value(event->arena, error));
    self->retry_at = now_of(self) + backoff;
    error_free(error);
    return NULL;
}

// An interrupted agent may leave its tool running, which only the end of its process is sure to
// end.
static Error *take_outcome(Conversation *self) {
    const Value *outcome = self->outcome;
    bool was_interrupted = self->abort_by;
    self->outcome = self->asking = NULL;
    self->working = false;
    self->abort_by = 0;
    transcript_end_message(&self->transcript);
    Error *error = was_interrupted ? NULL : error_of_value(value_get(outcome, "error"));
    value_add_string(journal_event(&self->run->journal, "agent.idle"), "turn",
                     was_interrupted ? "interrupted"
                     : error         ? "failed"
                                     : "finished");
    if (was_interrupted) {
        conversation_save(self);
        return self->leaves_tools && self->can_resume ? close_agent(self, false) : NULL;
    }
    const char *block = value_get_text(outcome, "blocked");
    if (error_is(error, "CONVERSATION_LOST") && self->was_resumed) {
        error_free(error);
        give_conversation_up(self);
        return close_agent(self, false);
    }
    if (error)
        return error_context(retry_or_fail(self, error), "agent");
    TRY(conversation_end_turn(self, block ? block : buffer_text(&self->transcript.answer), block));
    return conversation_find_turn(self);
}

// A tool, an operator or a child may take any time.
static Millis silent_at(const Conversation *self) {
    bool is_waiting = self->transcript.open_tools || value_count(self->asking) ||
                      self->centre->delegation.calls.count;
    return !self->working || is_waiting
               ? NEVER
               : self->centre->active_at + agent_duration(self->run->plan, "silenceTimeout");
}

static Error *listen_to_agent(Conversation *self) {
    SCOPED_ARENA(scratch);
    if (self->wire.lines.channel->input.size)
        centre_note_activity(self->centre);
    Error *error = wire_receive(&self->wire);
    transcript_write(&self->transcript);
    TRY(error_context(error, "agent"));
    if (self->outcome)
        return take_outcome(self);
    TRY(permissions_apply_policy(self));
    error = wire_check_alive(&self->wire, "in the middle of a turn");
    if (error && self->working && !self->abort_by)
        return error_context(error, "agent");
    if (error_dropped(error) || (self->abort_by && now_of(self) >= self->abort_by))
        return close_agent(self, true);
    if (now_of(self) >= silent_at(self))
        return error_new(
            E_AGENT_SILENT, "agent: it has said nothing for %s, its `silenceTimeout`",
            duration_text(&scratch, agent_duration(self->run->plan, "silenceTimeout")));
    return NULL;
}

static void finish(Conversation *self) {
    Run *run = self->run;
    if (self->ending) {
        report_finish(run, value_get_text(self->ending, "text"),
                      value_true(value_get(self->ending, "blocked")));
        run->exit_status =
            text_equal(value_get_text(run->report, "status"), "done") ? 0 : EXIT_BLOCKED;
        self->ending = NULL;
        conversation_save(self);
        if (!self->has_opened) // the answer came in an earlier run
            centre_print_report(self->centre);
    } else if (run->report) {
        centre_give_report_again(self->centre);
    }
}

// An agent that does not answer in time is as likely to get better as a turn that failed.
static Error *open_or_begin(Conversation *self) {
    Error *error = self->wire.ctx ? begin_turn(self) : open_agent(self);
    if (!error || error_kind(error) != KIND_INFRASTRUCTURE || run_interruption(self->run))
        return error;
    error_free(close_agent(self, true));
    return retry_or_fail(self, error);
}

static Error *pass_block_on(Conversation *self) {
    const char *block = self->centre->delegation.block;
    if (!block)
        return NULL;
    TRY(close_agent(self, true));
    TRY(conversation_end_turn(self, block, true));
    self->centre->delegation.block = NULL;
    return conversation_find_turn(self);
}

// One step at a time, so that plugs' handlers hear of each before the next.
static Error *advance(Conversation *self, bool *over) {
    Run *run = self->run;
    if (self->working || run->stirred || now_of(self) < self->retry_at)
        return NULL;
    self->retry_at = 0;
    if (self->turn.name && !self->halted)
        return open_or_begin(self);
    if (self->held || self->halted)
        return NULL;
    if (!self->has_opened && !self->ending &&
        !run->report) // so that the user learns if it cannot be
        return open_or_begin(self);
    self->actions_are_read = false;
    TRY(operator_take_actions(self));
    if ((*over = !run->stirred))
        finish(self);
    return NULL;
}

static Millis next_look(const Conversation *self) {
    Millis next =
        MIN(silent_at(self), self->wire.ctx ? command_next_look(self->wire.command) : NEVER);
    next = MIN(next, self->abort_by ? self->abort_by : NEVER);
    return MIN(next, self->retry_at ? self->retry_at : NEVER);
}

static Error *converse(Conversation *self) {
    TRY(load(self));
    for (bool over = false;;) {
        TRY(centre_look(self->centre, &over));
        if (over)
            return NULL;
        TRY(pass_block_on(self));
        TRY(self->wire.ctx ? listen_to_agent(self) : NULL);
        TRY(operator_take_actions(self));
        TRY(advance(self, &over));
        if (over)
            return NULL;
        self->centre->has_turn = self->turn.name;
        self->centre->runs_tool =
            self->transcript.open_tools && self->working && !value_count(self->asking);
        TRY(centre_wait(self->centre, next_look(self)));
    }
}

Error *conversation_run(Centre *centre) {
    Run *run = centre->run;
    Conversation self = {
        centre, run, {.on_event = hear_event, .on_wait = serve_tools, .context = &self}};
    transcript_open(&self.transcript, run);
    Error *error = converse(&self);
    if (run_interruption(run)) {
        error_free(error); // most likely, the same signal ended the agent
        error = NULL;
        run_pause_interrupted(run);
    }
    if (error || run_interruption(run))
        children_stop(run);
    error = error_first(error, run_commit(run));
    if (self.wire.ctx)
        error = error_first(error, close_agent(&self, error || self.working));
    transcript_close(&self.transcript);
    arena_free(&self.arena);
    return error;
}
