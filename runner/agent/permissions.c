// An agent's requests for permission. Only the config or an operator ever says yes.
#include "base/text.h"
#include "runner/agent/conversation.h"

enum { MOST_WAITING = 1000 };

Error *permissions_add(Conversation *self, const Value *request) {
    Run *run = self->run;
    if (value_count(self->asking) >= MOST_WAITING)
        return error_new(E_AGENT_PROTOCOL, "it asks for more than %d permissions at once",
                         MOST_WAITING);
    Value *kept = value_object(&self->arena),
          *event = journal_event(&run->journal, "permission.requested");
    value_add_number(kept, "request", (double)++self->requests);
    value_add_string(kept, "tool",
                     transcript_excerpt(run, &self->arena, value_get(request, "tool")));
    value_add_string(kept, "input",
                     transcript_excerpt(run, &self->arena, value_get(request, "input")));
    EACH_MEMBER (field, kept)
        value_add(event, field->key, value_copy(event->arena, field->value));
    value_add(kept, "id", value_copy(&self->arena, value_get(request, "id")));
    value_add(kept, "delegates", value_copy(&self->arena, value_get(request, "delegates")));
    value_push(self->asking, kept);
    self->has_new_requests = true;
    return NULL;
}

static Error *answer(Conversation *self, size_t index, bool allowed, const char *by) {
    SCOPED_ARENA(scratch);
    const Value *request = value_copy(&scratch, value_at(self->asking, index)), *unused = NULL;
    Value *others = value_array(&self->arena), *arguments = value_array(&scratch);
    for (size_t i = 0; i < value_count(self->asking); i++)
        value_push(others, i == index ? NULL : value_at(self->asking, i));
    self->asking = others;
    Value *event = journal_event(&self->run->journal, "permission.decided");
    value_add(event, "request", value_copy(event->arena, value_get(request, "request")));
    value_add_string(event, "tool", value_get_text(request, "tool"));
    value_add(event, "allowed", value_boolean(allowed));
    value_add_string(event, "by", by);
    conversation_save(self);
    value_push(arguments, value_get(request, "id"));
    value_push(arguments, value_boolean(allowed));
    return conversation_call(self, "decide", arguments, &unused);
}

static bool config_allows(const Conversation *self, const Value *request) {
    const Value *settings = self->run->plan->agent;
    EACH_MEMBER (tool, value_get(settings, "allow"))
        if (text_equal(value_text(tool->value), value_get_text(request, "tool")))
            return true;
    return text_equal(value_get_text(settings, "permissions"), "allow") ||
           (value_true(value_get(request, "delegates")) && self->centre->delegation.socket);
}

Error *permissions_apply_policy(Conversation *self) {
    bool asks = text_equal(value_get_text(self->run->plan->agent, "permissions"), "ask");
    if (!self->has_new_requests)
        return NULL;
    self->has_new_requests = false;
    if (self->abort_by)
        return permissions_deny_all(self);
    for (size_t i = 0; i < value_count(self->asking); i++) {
        bool allowed = config_allows(self, value_at(self->asking, i));
        if (allowed || !asks)
            TRY(answer(self, i--, allowed, "config"));
    }
    conversation_save(self);
    return NULL;
}

Error *permissions_decide(Conversation *self, int64_t number, bool allowed, const char **refusal) {
    size_t count = value_count(self->asking);
    for (size_t i = 0; i < count; i++)
        if (number ? value_integer(value_get(value_at(self->asking, i), "request")) == number
                   : count == 1)
            return answer(self, i, allowed, "operator");
    *refusal = number  ? "no request with that number is waiting"
               : count ? "several requests are waiting; give the number that `plugrun show` has"
                       : "the agent is asking for nothing";
    return NULL;
}

Error *permissions_deny_all(Conversation *self) {
    while (value_count(self->asking))
        TRY(answer(self, 0, false, "operator"));
    return NULL;
}
