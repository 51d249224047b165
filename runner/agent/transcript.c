#include "runner/agent/transcript.h"

#include "base/json.h"
#include "base/text.h"
#include "runner/agent/usage.h"
#include "runner/report.h"

#include <string.h>

enum { LONGEST_EXCERPT = 4096 };

#define TEXT(name) \
    { name, PLUGRUN_STRING, .optional = true }
#define FLAG(name) \
    { name, PLUGRUN_BOOLEAN, .optional = true }
#define DATA(name) \
    { name, PLUGRUN_ANY, .optional = true }
#define TOKENS(name) \
    { name, PLUGRUN_INTEGER, .optional = true, .min = PLUGRUN_BOUND(0) }

static const Schema vocabulary[] = {
    {"agent.text", .fields = FIELDS({"text", PLUGRUN_STRING}, FLAG("first"))},
    {"tool.started", .fields = FIELDS(TEXT("id"), {"name", PLUGRUN_STRING}, DATA("input"))},
    {"tool.finished", .fields = FIELDS(TEXT("id"), TEXT("name"), FLAG("failed"), DATA("output"))},
    {"agent.tokens", .fields = FIELDS(TOKENS("input"), TOKENS("output"), TOKENS("cached"))},
    {"agent.rateLimit", .fields = FIELDS({"usedPercent", PLUGRUN_NUMBER, .optional = true},
                                         DATA("resetsAt"), TEXT("message"))},
    {"permission.requested", .fields = FIELDS({"id", PLUGRUN_ANY}, {"tool", PLUGRUN_STRING},
                                              DATA("input"), FLAG("delegates"))},
    {"agent.idle",
     .fields = FIELDS(TEXT("blocked"),
                      {"error", PLUGRUN_OBJECT, .optional = true,
                       .fields = FIELDS(TEXT("code"), {"message", PLUGRUN_STRING}, TEXT("kind"))})},
    {0},
};

Error *transcript_check(Arena *arena, const char *type, const Value **data) {
    const Schema *event = schema_field(vocabulary, type);
    Problems problems = {0};
    if (!event)
        return error_new(E_AGENT_PROTOCOL, "there is no event \"%s\"%s", type,
                         text_suggest(arena, type, schema_field_names(arena, vocabulary).items));
    Schema schema = schema_of_fields(event->fields);
    *data =
        conform(&(Conformer){arena, &problems}, &schema, *data ? *data : value_object(arena), "");
    return error_context(error_recode(problems_error(&problems), E_AGENT_PROTOCOL), "%s", type);
}

void transcript_open(Transcript *transcript, Run *run) {
    *transcript = (Transcript){
        run, .log = {run->host, runner_log_folder(run->runner, &run->arena, &run->journal.session),
                     AGENT_LOG}};
}

// A full disk or a reader that has gone must not stop the agent.
void transcript_write(Transcript *transcript) {
    Run *run = transcript->run;
    Bytes text = buffer_bytes(&transcript->unwritten);
    if (!text.size)
        return;
    error_free(output_log_append(&transcript->log, text));
    run->runner->observer->output(run->runner->observer, STREAM_OUT, text);
    buffer_resize(&transcript->unwritten, 0);
}

static void add_masked_text(Transcript *transcript, Bytes text) {
    Value *event = text.size ? journal_event(&transcript->run->journal, "agent.text") : NULL;
    if (!event)
        return;
    value_add_string(event, "text", text.data);
    buffer_add(&transcript->unwritten, text.data, text.size);
    transcript->mid_line = text.data[text.size - 1] != '\n';
    if (transcript->unwritten.size > CHANNEL_ROOM)
        transcript_write(transcript);
}

static void add_text(Transcript *transcript, Bytes text) {
    Run *run = transcript->run;
    Bytes masked = masker_feed(&transcript->maskers[0], &run->secrets, text);
    if (masked.size)
        add_masked_text(transcript, masker_feed(&transcript->maskers[1], &run->unlogged, masked));
    if (!text.size)
        add_masked_text(transcript, masker_feed(&transcript->maskers[1], &run->unlogged, text));
}

void transcript_end_message(Transcript *transcript) {
    add_text(transcript, bytes_of(""));
    if (transcript->mid_line) {
        buffer_add_char(&transcript->unwritten, '\n');
        transcript->mid_line = false;
    }
}

void transcript_begin_turn(Transcript *transcript) {
    buffer_resize(&transcript->answer, 0);
    transcript->open_tools = 0;
}

void transcript_close(Transcript *transcript) {
    transcript_end_message(transcript);
    transcript_write(transcript);
    buffer_free(&transcript->answer);
    buffer_free(&transcript->unwritten);
    for (size_t i = 0; i < COUNT(transcript->maskers); i++)
        masker_free(&transcript->maskers[i]);
}

// Masked before it is cut, or half a secret could show.
const char *transcript_excerpt(Run *run, Arena *arena, const Value *value) {
    value = secrets_mask(&run->unlogged, arena, secrets_mask(&run->secrets, arena, value));
    return value ? text_cut(arena, json_plain(arena, value), LONGEST_EXCERPT) : NULL;
}

static void begin_message(Transcript *transcript) {
    transcript_end_message(transcript);
    buffer_resize(&transcript->answer, 0);
}

static void hear_text(Transcript *transcript, const Value *data) {
    Bytes text = bytes_of(value_get_text(data, "text"));
    if (value_true(value_get(data, "first")))
        begin_message(transcript);
    if (transcript->answer.size <= LONGEST_REPORT)
        buffer_add(&transcript->answer, text.data, text.size);
    if (text.size)
        add_text(transcript, text);
}

static void hear_tool(Transcript *transcript, bool starts, const Value *data) {
    SCOPED_ARENA(scratch);
    Run *run = transcript->run;
    if (starts)
        begin_message(transcript);
    transcript->open_tools += starts ? 1 : transcript->open_tools ? (size_t)-1 : 0;
    Value *event = journal_event(&run->journal, starts ? "tool.started" : "tool.finished");
    EACH_MEMBER (field, data) {
        if (value_is(field->value, VALUE_BOOLEAN))
            value_add(event, field->key, value_boolean(field->value->boolean));
        else
            value_add_string(event, field->key, transcript_excerpt(run, &scratch, field->value));
    }
}

static void hear_tokens(Run *run, const Value *data) {
    Value *event = journal_event(&run->journal, "agent.tokens");
    for (const char *const *kind = PLUGRUN_LIST("input", "output", "cached"); *kind; kind++)
        value_add_number(event, *kind, (double)value_integer(value_get(data, *kind)));
    usage_add_tokens(run, value_integer(value_get(data, "input")) +
                              value_integer(value_get(data, "output")));
    value_add_number(event, "total", (double)run->usage->tokens);
}

static void hear_rate_limit(Run *run, const Value *data) {
    Value *event = journal_event(&run->journal, "agent.rateLimit");
    const Value *resets = value_get(data, "resetsAt");
    value_add(event, "usedPercent", value_copy(event->arena, value_get(data, "usedPercent")));
    value_add_string(event, "resetsAt",
                     value_is_integer(resets) ? timestamp_text(event->arena, value_integer(resets))
                                              : transcript_excerpt(run, event->arena, resets));
    value_add_string(event, "message",
                     transcript_excerpt(run, event->arena, value_get(data, "message")));
}

void transcript_add(Transcript *transcript, const char *type, const Value *data) {
    if (text_equal(type, "agent.text"))
        hear_text(transcript, data);
    else if (text_starts(type, "tool."))
        hear_tool(transcript, text_equal(type, "tool.started"), data);
    else if (text_equal(type, "agent.tokens"))
        hear_tokens(transcript->run, data);
    else if (text_equal(type, "agent.rateLimit"))
        hear_rate_limit(transcript->run, data);
}
