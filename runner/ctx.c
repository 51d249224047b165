// What a plug reads, hands on and keeps: inputs, outputs, state, names, secrets and its log.
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

#include "runner/hook.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    LARGEST_OUTPUT = 64 << 10, // it has to fit in an environment variable
    LARGEST_STATE = 16 << 20,
    LONGEST_STATE_KEY = 256,
    LONGEST_LOG_MESSAGE = 64 << 10,
    USUAL_NAME_SIZE = 63,
    NAME_HASH_SIZE = 12,
};

const plugrun_info *plugrun_about(const Ctx *ctx) {
    return &ctx->info;
}

const Value *plugrun_inputs(const Ctx *ctx) {
    return ctx->inputs;
}

const Value *plugrun_input(Ctx *ctx, const char *name) {
    SCOPED_ARENA(scratch);
    const Schema *declared = ctx->link->plug->inputs;
    if (!schema_field(declared, name) && !ctx->abort)
        ctx->abort =
            error_new(E_MISUSE, "the plug has no input \"%s\"%s", name,
                      text_suggest(&scratch, name, schema_field_names(&scratch, declared).items));
    return value_get(ctx->inputs, name);
}

static Error *check_output(Ctx *ctx, const char *name, const Value *value) {
    SCOPED_ARENA(scratch);
    const Schema *declared = ctx->link->plug->outputs, *field = schema_field(declared, name);
    TRY(text_check_name(name, "a name"));
    if (declared && !field)
        return error_new(
            E_MISUSE, "it is not in the plug's `outputs`%s",
            text_suggest(&scratch, name, schema_field_names(&scratch, declared).items));
    TRY(json_check_fits(value, LARGEST_OUTPUT));
    if (!field || (field->type == PLUGRUN_SECRET && value_text(value)) ||
        (field->type == PLUGRUN_DURATION && value_is_integer(value)))
        return NULL;
    Problems problems = {0};
    conform(&(Conformer){&scratch, &problems, .as_written = true, .home = "/"}, field, value,
            "value");
    return problems_error(&problems);
}

// It goes on record with the plug's next call, and so before anything can be made from it.
Error *plugrun_set_output(Ctx *ctx, const char *name, const Value *value) {
    Entry *entry = ctx->entry;
    Arena *arena = &ctx->run->arena;
    TRY(error_context(check_output(ctx, name, value), "output %s", name));
    const Schema *field = schema_field(ctx->link->plug->outputs, name);
    if (field && field->type == PLUGRUN_SECRET)
        plugrun_secret(ctx, value_text(value));
    const Value *last = value_get(entry->outputs, name);
    value = value_equal(last, value) ? last : value_copy(arena, value);
    if (entry->fresh_outputs)
        value_set(entry->fresh_outputs, name, value);
    if (value != last) {
        if (!entry->outputs)
            entry->outputs = value_object(arena);
        value_set((Value *)entry->outputs, name, value);
        entry->changed = true;
    }
    return NULL;
}

const Value *plugrun_outputs(Ctx *ctx) {
    hook_settle(ctx);
    return run_outputs(ctx->run, &ctx->results);
}

static Error *name_state(Ctx *ctx, const char *call, const char *key, const char **name) {
    *name = arena_printf(&ctx->results, "%s/%s", ctx->link->id, key);
    if (!*key || strlen(key) > LONGEST_STATE_KEY || !text_is_valid(bytes_of(key)))
        return error_new(E_BAD_INPUT, "a state key is 1 to %d bytes of UTF-8", LONGEST_STATE_KEY);
    return hook_announce(ctx, call, key);
}

Error *plugrun_state_get(Ctx *ctx, const char *key, const Value **value) {
    const char *name;
    TRY(name_state(ctx, "state.get", key, &name));
    return run_read(ctx->run, &ctx->results, RECORD_STATE, name, value);
}

static Error *write_state(Ctx *ctx, const char *key, const Value *value) {
    const char *name;
    TRY(name_state(ctx, value ? "state.set" : "state.delete", key, &name));
    journal_put(&ctx->run->journal, RECORD_STATE, name, value);
    value_add_string(ctx_event(ctx, value ? "state.set" : "state.deleted"), "key", key);
    return run_commit_durably(ctx->run);
}

Error *plugrun_state_set(Ctx *ctx, const char *key, const Value *value) {
    const Secrets *secrets = &ctx->run->secrets;
    TRY(error_context(json_check_fits(value, LARGEST_STATE), "state %s", key));
    if (secrets_within(secrets, value) || secrets_within(secrets, value_string(&ctx->results, key)))
        return error_new(E_SECRET_REFUSED, "state %s: it holds a secret, which is never stored",
                         key);
    return write_state(ctx, key, value);
}

Error *plugrun_state_delete(Ctx *ctx, const char *key) {
    return write_state(ctx, key, NULL);
}

// The end of the name tells sessions apart; the rest is for people, and is cut to fit.
Error *plugrun_resource_name(Ctx *ctx, size_t max, const char *separator, const char **name) {
    Arena *arena = &ctx->results;
    const Session *session = &ctx->run->journal.session;
    max = max ? max : USUAL_NAME_SIZE;
    separator = separator ? separator : "-";
    size_t gap = strlen(separator);
    if (gap > 1 || strspn(separator, "-_.") != gap)
        return error_new(E_BAD_INPUT,
                         "resourceName: the separator is \"-\", \"_\", \".\" or empty");
    if (max < NAME_HASH_SIZE + 2)
        return error_new(E_BAD_INPUT, "resourceName: max must be at least %d", NAME_HASH_SIZE + 2);
    const char *words = arena_printf(arena, "%s-%s", session->id, ctx->link->id);
    SCOPED_BUFFER(stem);
    if (!isalpha((unsigned char)*words))
        buffer_add_char(&stem, 's');
    for (const char *at = words; *at; at++) {
        if (isalnum((unsigned char)*at))
            buffer_add_char(&stem, (char)tolower((unsigned char)*at));
        else if (isalnum((unsigned char)at[1]))
            buffer_add_text(&stem, separator);
    }
    buffer_resize(&stem, MIN(stem.size, max - NAME_HASH_SIZE - gap));
    const char *hash =
        hash_text(arena, bytes_of(arena_printf(arena, "%s/%s", session->token, words)));
    *name = arena_printf(arena, "%s%s%.*s", stem.data,
                         text_ends(stem.data, separator) ? "" : separator, NAME_HASH_SIZE, hash);
    return NULL;
}

const char *plugrun_hash(Ctx *ctx, plugrun_bytes bytes) {
    return hash_text(&ctx->results, (Bytes){bytes.data, bytes.size});
}

void plugrun_keep_out_of_logs(Ctx *ctx, const char *value) {
    secrets_add(&ctx->run->unlogged, NULL, value);
}

void plugrun_secret(Ctx *ctx, const char *value) {
    secrets_add(&ctx->run->secrets, NULL, value);
}

bool plugrun_holds_secret(const Ctx *ctx, const Value *value) {
    return secrets_within(&ctx->run->secrets, value);
}

void plugrun_log(Ctx *ctx, plugrun_level level, const char *format, ...) {
    static const char *const levels[] = {"debug", "info", "warn", "error"};
    Value *event = ctx_event(ctx, "log");
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(event->arena, format, arguments);
    va_end(arguments);
    message = secrets_mask_text(&ctx->run->secrets, event->arena, message); // before it is cut
    value_add_string(event, "level", levels[MIN(level, PLUGRUN_ERROR)]);
    value_add_string(
        event, "message",
        text_cut(event->arena,
                 text_repair(event->arena,
                             (Bytes){message, strnlen(message, 2 * (size_t)LONGEST_LOG_MESSAGE)}),
                 LONGEST_LOG_MESSAGE));
    ctx->abort = error_first(ctx->abort, run_commit(ctx->run));
}
