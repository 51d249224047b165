// Applying operators' actions to a conversation. Each gets its receipt in the same transaction as
// its effect, so a crash neither loses nor doubles one.
#include "runner/actions.h"
#include "runner/agent/conversation.h"

#include <string.h>

#define NO_TURN "no turn is running; `plugrun message` begins one"

static Error *queue_turn(Conversation *self, const Action *action) {
    Journal *journal = &self->run->journal;
    turns_add(journal, record_name(&journal->arena, action->number), action->text);
    return NULL;
}

// The turn's text gets it too, for if it has to be taken up again.
static Error *steer(Conversation *self, const Action *action, const char **refusal) {
    SCOPED_ARENA(scratch);
    const Value *taken = value_boolean(true);
    if (self->halted || self->abort_by) {
        conversation_set_hold(self, self->held, false);
        return queue_turn(self, action);
    }
    if (!self->turn.name) {
        *refusal = NO_TURN;
        return NULL;
    }
    if (self->outcome || (!self->working && strlen(self->turn.text) >= LONGEST_PROMPT))
        return queue_turn(self, action);
    if (self->working)
        TRY(conversation_call(self, "steer", value_of_strings(&scratch, PLUGRUN_LIST(action->text)),
                              &taken));
    if (!value_true(taken))
        return queue_turn(self, action);
    if (strlen(self->turn.text) < LONGEST_PROMPT) {
        self->turn.text = arena_printf(&self->arena, "%s\n\n%s", self->turn.text, action->text);
        turns_save(self->run, &self->turn);
    }
    return NULL;
}

static Error *message(Conversation *self, const Action *action, const char **refusal) {
    conversation_set_hold(self, true, false);
    return queue_turn(self, action);
}

static Error *interrupt(Conversation *self, const Action *action, const char **refusal) {
    const Value *unused = NULL;
    if (!self->turn.name || self->halted) {
        *refusal = "no turn is running";
        return NULL;
    }
    if (self->working && !self->abort_by) {
        self->leaves_tools = self->transcript.open_tools;
        self->abort_by = host_steady(self->run->host) + self->run->plan->grace + 1;
        TRY(conversation_call(self, "interrupt", NULL, &unused));
        TRY(permissions_deny_all(self));
    }
    TRY(conversation_end_turn(self, "the operator interrupted it", true));
    conversation_set_hold(self, self->held, true);
    return NULL;
}

static Error *release(Conversation *self, const Action *action, const char **refusal) {
    if (self->held || self->halted)
        conversation_set_hold(self, false, false);
    else
        *refusal = "the session is not on hold";
    return NULL;
}

static Error *decide(Conversation *self, const Action *action, const char **refusal) {
    return permissions_decide(self, action->permission, action->kind == ACTION_APPROVE, refusal);
}

static Error *take_action(Conversation *self, const Action *action) {
    static Error *(*const effects[])(Conversation *, const Action *, const char **) = {
        [ACTION_STEER] = steer,     [ACTION_MESSAGE] = message, [ACTION_INTERRUPT] = interrupt,
        [ACTION_RELEASE] = release, [ACTION_APPROVE] = decide,  [ACTION_DENY] = decide,
    };
    const char *refusal = NULL;
    if (action->text && self->turn.waiting >= MOST_TURNS)
        refusal = "too many turns are queued";
    else
        TRY(effects[action->kind](self, action, &refusal));
    action_answer(&self->run->journal, action, refusal);
    centre_note_activity(self->centre);
    conversation_save(self);
    return conversation_find_turn(self);
}

Error *operator_take_actions(Conversation *self) {
    SCOPED_ARENA(scratch);
    Run *run = self->run;
    const Value *records = NULL;
    if (self->actions_are_read && self->rings == run->control.rings)
        return NULL;
    self->rings = run->control.rings;
    self->actions_are_read = true;
    TRY(run_read_all(run, &scratch, RECORD_ACTION, &records));
    EACH_MEMBER (record, records) {
        Action action = action_of_record(record);
        TRY(take_action(self, &action));
    }
    return NULL;
}
