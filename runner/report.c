#include "runner/report.h"

#include "base/json.h"
#include "base/text.h"
#include "runner/hook.h"

#include <string.h>

enum { LARGEST_REPORT = 8 << 20 }; // as JSON, in which a byte of text may take six

static const Schema report_fields[] = {
    {"status", PLUGRUN_ENUM, .optional = true, .choices = PLUGRUN_LIST("done", "blocked")},
    {"text", PLUGRUN_STRING, .optional = true},
    {"result", PLUGRUN_ANY, .optional = true},
    {0},
};

Error *report_load(Run *run) {
    return run->report ? NULL : run_read(run, &run->arena, RECORD_REPORT, "", &run->report);
}

static void store(Run *run, const Value *report) {
    report = secrets_mask_fields(&run->secrets, &run->arena, report);
    run->report = value_copy(&run->arena, secrets_mask_fields(&run->unlogged, &run->arena, report));
    journal_put(&run->journal, RECORD_REPORT, "", run->report);
}

static Value *new_report(Arena *arena, const char *text, bool blocked) {
    Value *report = value_object(arena);
    value_add_string(report, "status", blocked ? "blocked" : "done");
    value_add_string(report, "text", text);
    return report;
}

void report_finish(Run *run, const char *answer, bool blocked) {
    SCOPED_ARENA(scratch);
    const char *words = answer + strspn(answer, " \t\r\n*#");
    if (text_starts(words, BLOCKED_MARK)) {
        words += strlen(BLOCKED_MARK);
        answer = words + strspn(words, " \t\r\n*");
        blocked = true;
    }
    store(run, new_report(&scratch, answer, blocked));
    value_add(journal_event(&run->journal, "agent.finished"), "status",
              value_get(run->report, "status"));
}

void report_drop(Run *run) {
    run->report = NULL;
    journal_put(&run->journal, RECORD_REPORT, "", NULL);
}

static void add_fact(Buffer *text, Arena *arena, const char *plug, const Member *fact) {
    bool is_list = value_is(fact->value, VALUE_ARRAY);
    if (is_list && !value_count(fact->value))
        return;
    buffer_printf(text, "\n%s.%s:", plug, fact->key);
    if (!is_list)
        buffer_printf(text, " %s", json_plain(arena, fact->value));
    EACH_MEMBER (item, is_list ? fact->value : NULL)
        buffer_printf(text, "\n  %s", json_plain(arena, item->value));
}

const char *report_text(Arena *arena, const Value *report) {
    SCOPED_BUFFER(facts);
    const Value *result = value_get(report, "result");
    const char *text = json_plain(arena, result ? result : value_get(report, "text"));
    EACH_MEMBER (plug, value_get(report, "facts"))
        EACH_MEMBER (fact, plug->value)
            add_fact(&facts, arena, plug->key, fact);
    return !facts.size ? text
           : *text     ? arena_printf(arena, "%s\n%s", text, facts.data)
                       : arena_string(arena, facts.data + 1);
}

Error *plugrun_report_get(Ctx *ctx, const Value **report) {
    TRY(report_load(ctx->run));
    *report = ctx->run->report;
    return NULL;
}

static Error *change(Ctx *ctx, const Value *report) {
    TRY(error_context(json_check_fits(report, LARGEST_REPORT), "the report"));
    if (!value_equal(report, ctx->run->report))
        store(ctx->run, report);
    return run_commit(ctx->run);
}

Error *plugrun_report_set(Ctx *ctx, const Value *fields) {
    Arena *arena = &ctx->results;
    Problems problems = {0};
    Schema schema = schema_of_fields(report_fields);
    fields = conform(&(Conformer){arena, &problems}, &schema, fields, "report");
    TRY(problems_error(&problems));
    TRY(report_load(ctx->run));
    Value *report = ctx->run->report ? value_shallow_copy(arena, ctx->run->report)
                                     : new_report(arena, "", false);
    EACH_MEMBER (field, fields)
        value_set(report, field->key, field->value);
    return change(ctx, report);
}

Error *plugrun_report_add_fact(Ctx *ctx, const char *name, const Value *value) {
    Arena *arena = &ctx->results;
    TRY(report_load(ctx->run));
    if (!ctx->run->report)
        return NULL;
    Value *report = value_shallow_copy(arena, ctx->run->report);
    Value *facts = value_shallow_copy(arena, value_get(report, "facts"));
    Value *own = value_shallow_copy(arena, value_get(facts, ctx->link->id));
    value_set(own, name, value);
    value_set(facts, ctx->link->id, own);
    value_set(report, "facts", facts);
    return change(ctx, report);
}
