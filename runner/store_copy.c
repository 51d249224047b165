#include "runner/store_copy.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 1000 };

typedef struct {
    Store *from, *to;
    CopyCounts *counts;
    Arena arena;
    Sessions source, target; // by key; by token
    Session *copies;         // for each of `source`; one that the target had has only its key

    Value *new_names; // of nodes, by their old ones

    Session *row; // that is being written, with:
    Changes changes;
    Arena batch;
} Copy;

static int compare_keys(const void *a, const void *b) {
    int64_t first = ((const Session *)a)->key, second = ((const Session *)b)->key;
    return (first > second) - (first < second);
}

static int compare_tokens(const void *a, const void *b) {
    return strcmp(((const Session *)a)->token, ((const Session *)b)->token);
}

static const Session *search(const Sessions *sessions, Session like,
                             int (*compare)(const void *, const void *)) {
    return sessions->count ? bsearch(&like, sessions->items, sessions->count, sizeof like, compare)
                           : NULL;
}

// One that has been forgotten gets a key that no session has.
static int64_t new_key(const Copy *self, int64_t old) {
    const Session *found = search(&self->source, (Session){old}, compare_keys);
    return found ? self->copies[found - self->source.items].key : old ? SHARED_RECORDS : 0;
}

static Error *flush(Copy *self) {
    Error *error = self->to->ops->write(self->to, self->row, &self->changes);
    self->changes = (Changes){0};
    arena_reset(&self->batch);
    return error;
}

static Error *flush_if_full(Copy *self) {
    return self->changes.events.count + self->changes.records.count < BATCH ? NULL : flush(self);
}

static Error *add_event(void *context, const Event *event) {
    Copy *self = context;
    PUSH(&self->batch, &self->changes.events,
         (Event){0, event->time, event->run, arena_string(&self->batch, event->type),
                 value_copy(&self->batch, event->data)});
    return flush_if_full(self);
}

static bool is_among(const Value *nodes, const char *name) {
    EACH_MEMBER (node, nodes)
        if (text_equal(value_text(node->value), name))
            return true;
    return false;
}

// A node is known by its token, and its name may be another's in the target. The new ones go with
// the first session.
static Error *copy_nodes(Copy *self) {
    Arena *arena = &self->arena;
    const Value *nodes = NULL, *known = NULL;
    TRY(self->from->ops->records(self->from, arena, SHARED_RECORDS, RECORD_NODE, &nodes));
    TRY(self->to->ops->records(self->to, arena, SHARED_RECORDS, RECORD_NODE, &known));
    self->new_names = value_object(arena);
    EACH_MEMBER (node, nodes) {
        const char *old = value_text(node->value), *name = old;
        for (int number = 2; is_among(known, name) || is_among(self->new_names, name); number++)
            name = arena_printf(arena, "%s-%d", old, number);
        const Value *given = value_get(known, node->key);
        value_add(self->new_names, old, given ? given : value_string(arena, name));
        if (!given)
            PUSH(&self->batch, &self->changes.records,
                 (Record){RECORD_NODE, node->key, value_get(self->new_names, old), true});
    }
    return NULL;
}

static Error *check_same(Copy *self, const Session *session, const Session *known) {
    Event ours, theirs;
    TRY(self->from->ops->last_event(self->from, session->key, &ours));
    TRY(self->to->ops->last_event(self->to, known->key, &theirs));
    return ours.seq == theirs.seq
               ? NULL
               : error_new(E_SESSION_EXISTS,
                           "the target has %s state of session %s; copy into a new store",
                           theirs.seq < ours.seq ? "an earlier" : "a later", session->id);
}

// A parent comes before its children, so it has its new key by now.
static Error *copy_history(Copy *self, const Session *session, Session *copy) {
    Store *from = self->from;
    const Session *known = search(&self->target, *session, compare_tokens);
    bool is_here = session_is_here(from, session);
    if (session->pid && (!is_here || from->ops->is_claimed(from, session)))
        return error_new(E_SESSION_BUSY, "session %s has a runner; stop it first", session->id);
    ++*(known ? &self->counts->known : &self->counts->copied);
    if (known) {
        copy->key = known->key;
        return check_same(self, session, known);
    }
    *(self->row = copy) = *session;
    copy->key = 0;
    copy->parent = new_key(self, session->parent);
    if (is_here && (session->run || session->parent))
        copy->node = self->to->node;
    else if (!is_here)
        copy->node = value_get_text(self->new_names, session->node);
    TRY(from->ops->code(from, &self->batch, session->code, &self->changes.code));
    TRY(from->ops->events(from, session->key, 0, add_event, self));
    return flush(self);
}

static Error *add_shared(Copy *self, const char *kind, const char *name, const Value *value) {
    const char *shared = record_shared_name(&self->batch, self->row, kind, name);
    const Value *other = NULL;
    TRY(self->to->ops->record(self->to, &self->batch, SHARED_RECORDS, kind, shared, &other));
    if (other)
        return error_new(E_SESSION_EXISTS, "session %s has %s, and so has one in the target",
                         self->row->id, name);
    PUSH(&self->batch, &self->changes.records, (Record){kind, shared, value, true});
    return NULL;
}

static Error *add_record(Copy *self, const char *kind, const char *name, const Value *value) {
    bool is_task = text_equal(kind, RECORD_TASK);
    const char *link = is_task ? "session" : text_equal(kind, RECORD_CHILD) ? "key" : NULL;
    if (link && value_get(value, link)) {
        Value *changed = value_shallow_copy(value->arena, value);
        int64_t key = new_key(self, value_integer(value_get(value, link)));
        value_set(changed, link, value_number(changed->arena, (double)key));
        value = changed;
    }
    PUSH(&self->batch, &self->changes.records, (Record){kind, name, value});
    if (is_task || text_equal(kind, RECORD_RESERVATION))
        TRY(add_shared(self, kind, name, value));
    return flush_if_full(self);
}

static Error *copy_records(Copy *self, const Session *session, Session *copy) {
    SCOPED_ARENA(scratch);
    Store *from = self->from;
    Strings kinds = {0};
    Session now;
    self->row = copy;
    TRY(from->ops->kinds(from, &scratch, session->key, &kinds));
    EACH (kind, &kinds) {
        const Value *records = NULL;
        TRY(from->ops->records(from, &scratch, session->key, *kind, &records));
        EACH_MEMBER (record, records)
            TRY(add_record(self, *kind, record->key, record->value));
    }
    TRY(flush(self));
    TRY(from->ops->get(from, &scratch, session->key, &now));
    return now.version == session->version
               ? NULL
               : error_new(E_SESSION_BUSY, "session %s has changed meanwhile", session->id);
}

static Error *copy_all(Store *to, void *context) {
    Copy *self = context;
    self->source = self->target = (Sessions){0};
    *self->counts = (CopyCounts){0};
    TRY(self->from->ops->list(self->from, &self->arena, LIST_ENDED_TOO, &self->source));
    TRY(to->ops->list(to, &self->arena, LIST_ENDED_TOO, &self->target));
    if (self->target.count)
        qsort(self->target.items, self->target.count, sizeof(Session), compare_tokens);
    self->changes = (Changes){0};
    TRY(copy_nodes(self));
    self->copies = arena_zeroed(&self->arena, self->source.count * sizeof(Session));
    for (size_t i = 0; i < self->source.count; i++)
        TRY(copy_history(self, &self->source.items[i], &self->copies[i]));
    for (size_t i = 0; i < self->source.count; i++)
        TRY(self->copies[i].token ? copy_records(self, &self->source.items[i], &self->copies[i])
                                  : NULL);
    return NULL;
}

static Error *copy_into_target(Store *from, void *context) {
    Store *to = ((Copy *)context)->to;
    TRY(to->ops->transact(to, copy_all, context));
    return to->ops->sync(to);
}

Error *store_copy(Store *from, Store *to, CopyCounts *counts) {
    Copy self = {from, to, counts};
    Error *error = from->ops->transact(from, copy_into_target, &self);
    arena_free(&self.batch);
    arena_free(&self.arena);
    return error;
}
