// What a test can read of a harness's latest run.
#include "base/text.h"
#include "testing/harness.h"

#include <string.h>

static const Value *outputs_of(Harness *harness, size_t position) {
    return value_copy(&harness->arena, run_outputs_of(&harness->run, &harness->arena,
                                                      &harness->run.entries[position]));
}

static const Value *state_of(Harness *harness, size_t position) {
    Arena *arena = &harness->arena;
    Store *store = harness->runner.store;
    const char *prefix = arena_printf(arena, "%s/", harness->plan.links.items[position].id);
    const Value *all = NULL;
    Value *own = value_object(arena);
    error_free(
        store->ops->records(store, arena, harness->run.journal.session.key, RECORD_STATE, &all));
    EACH_MEMBER (item, all)
        if (text_starts(item->key, prefix))
            value_add(own, item->key + strlen(prefix), item->value);
    return own;
}

static const Value *by_plug(Harness *harness, const Value *(*part_of)(Harness *, size_t)) {
    Value *all = value_object(&harness->arena);
    for (size_t i = harness->first; i < harness->plan.links.count; i++) {
        const Value *part = harness->has_run ? part_of(harness, i) : NULL;
        value_add(all, harness->plan.links.items[i].id, part ? part : value_object(all->arena));
    }
    return all;
}

static const Value *list_events(Harness *harness, bool only_logs) {
    Value *list = value_array(&harness->arena);
    EACH (event, &harness->events)
        if (!only_logs || text_equal(event->type, "log"))
            value_push(list, only_logs ? event->data : event_to_value(list->arena, event));
    return list;
}

static const Value *describe_pause(Harness *harness) {
    if (!harness->has_run || harness->is_running || harness->run.kind == RUN_TEARDOWN)
        return NULL;
    Value *pause = value_object(&harness->arena);
    value_add_string(pause, "reason", harness->failed ? "failed" : harness->run.pause.reason);
    value_add(pause, "mayResume", value_boolean(harness->run.pause.may_resume));
    return pause;
}

const Value *plugrun_harness_get(Harness *harness, const char *part) {
    if (text_equal(part, "outputs") || text_equal(part, "state"))
        return by_plug(harness, text_equal(part, "state") ? state_of : outputs_of);
    if (text_equal(part, "events") || text_equal(part, "logs"))
        return list_events(harness, text_equal(part, "logs"));
    if (text_equal(part, "pause"))
        return describe_pause(harness);
    return text_equal(part, "agent") ? harness->agent : NULL;
}
