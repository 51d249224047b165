#include "runner/journal.h"

Journal journal_of_outsider(Store *store, Host *host, const Session *session) {
    static const Secrets none;
    return (Journal){store, host, &none, *session, *session, .unlogged = &none};
}

Value *journal_event(Journal *journal, const char *type) {
    Value *data = value_object(&journal->arena);
    PUSH(&journal->arena, &journal->pending.events,
         (Event){.time = host_now(journal->host),
                 .run = journal->session.run,
                 .type = type,
                 .data = data});
    return data;
}

void journal_put(Journal *journal, const char *kind, const char *name, const Value *value) {
    PUSH(&journal->arena, &journal->pending.records,
         (Record){kind, arena_string(&journal->arena, name), value});
}

static Record *last_record(Journal *journal) {
    return &journal->pending.records.items[journal->pending.records.count - 1];
}

void journal_put_numbered(Journal *journal, const char *kind, const char *prefix,
                          const Value *value) {
    journal_put(journal, kind, prefix, value);
    last_record(journal)->is_numbered = true;
}

void journal_put_twice(Journal *journal, const char *kind, const char *name, const Value *value) {
    journal_put(journal, kind, name, value);
    journal_put(journal, kind, record_shared_name(&journal->arena, &journal->session, kind, name),
                value);
    last_record(journal)->is_shared = true;
}

void journal_move(Journal *journal, Move move) {
    journal->session.status = status_after(journal->session.status, move);
    journal->session.updated = host_now(journal->host);
    if (!journal->session.key)
        journal->session.created = journal->session.updated;
    journal->pending.row_changed = true;
}

Error *journal_commit(Journal *journal) {
    Changes *pending = &journal->pending;
    if (!pending->row_changed && !pending->events.count && !pending->records.count)
        return NULL;
    EACH (event, &pending->events) {
        event->data = secrets_mask_fields(journal->secrets, &journal->arena, event->data);
        event->data = secrets_mask_fields(journal->unlogged, &journal->arena, event->data);
    }
    Changes stored = *pending;
    stored.expected = journal->is_fenced ? &journal->committed : NULL;
    stored.events.count = journal->drops_events ? 0 : stored.events.count;
    Error *error = journal->store->ops->write(journal->store, &journal->session, &stored);
    if (error)
        journal->session = journal->committed;
    journal->committed = journal->session;
    EACH (event, &pending->events) {
        event->seq = error ? 0 : event->seq;
        if (journal->listener)
            journal->listener(journal->context, event);
    }
    *pending = (Changes){0};
    arena_reset(&journal->arena);
    return error;
}

const Value *error_to_value(Arena *arena, const Error *error) {
    if (!error)
        return value_null();
    Value *value = value_object(arena);
    value_add_string(value, "code", error->code);
    value_add_string(value, "message", error->message);
    value_add_string(value, "kind", error_kind_name(error));
    return value;
}

Error *error_of_value(const Value *value) {
    const char *code = value_get_text(value, "code"), *message = value_get_text(value, "message");
    return message ? error_of_kind(error_new(code ? code : E_AGENT_FAILED, "%s", message),
                                   value_get_text(value, "kind"))
                   : NULL;
}

const Value *event_to_value(Arena *arena, const Event *event) {
    Value *value = value_object(arena);
    value_add_number(value, "seq", (double)event->seq);
    value_add_string(value, "time", timestamp_text(arena, event->time));
    value_add_number(value, "run", (double)event->run);
    value_add_string(value, "type", event->type);
    EACH_MEMBER (member, event->data)
        value_add(value, member->key, value_copy(arena, member->value));
    return value;
}
