#include "runner/secret_inputs.h"

#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/command.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_SECRET = 64 * 1024 };

typedef struct {
    Arena *arena;
    Error *(*visit)(void *context, const char *name, const Value **source_then_value);
    void *context;
} Walk;

static bool has_secrets(const Schema *schema) {
    for (const Schema *field = schema->fields; field && field->name; field++)
        if (has_secrets(field))
            return true;
    return schema->type == PLUGRUN_SECRET || (schema->items && has_secrets(schema->items));
}

static Error *walk_secrets(const Walk *walk, const Schema *schema, const char *name,
                           const Value **value) {
    if (!schema || !value_count(*value) || !has_secrets(schema))
        return NULL;
    if (schema->type == PLUGRUN_SECRET)
        return walk->visit(walk->context, name, value);
    Value *copy = value_shallow_copy(walk->arena, *value);
    EACH (member, &copy->members) {
        const char *inner = member->key ? arena_printf(walk->arena, "%s.%s", name, member->key)
                                        : arena_printf(walk->arena, "%s[%td]", name,
                                                       member - copy->members.items + 1);
        TRY(walk_secrets(walk, schema_of_member(schema, member->key), inner, &member->value));
    }
    *value = copy;
    return NULL;
}

static Bytes trimmed(Bytes bytes) {
    while (bytes.size && isspace((unsigned char)bytes.data[bytes.size - 1]))
        bytes.size--;
    while (bytes.size && isspace((unsigned char)*bytes.data))
        bytes = (Bytes){bytes.data + 1, bytes.size - 1};
    return bytes;
}

static Error *hide_source(void *context, const char *name, const Value **source) {
    Run *run = context;
    const char *variable = value_get_text(*source, "env");
    if (variable) {
        PUSH(&run->arena, &run->hidden, variable);
        secrets_add(&run->secrets, name, host_getenv(run->host, variable));
    }
    // Only a regular file, since a pipe could not be read again when its plug is entered.
    const char *file = value_get_text(*source, "file");
    FileInfo info;
    Bytes text;
    file = file ? path_resolve(&run->arena, run->plan->project, file) : NULL;
    if (file && run->host->ops->stat(run->host, file, true, &info) == 0 &&
        info.kind == FILE_REGULAR && info.size <= LONGEST_SECRET &&
        !error_dropped(files_read(run->host, &run->arena, file, &text)) &&
        !error_dropped(text_of_file(&text))) {
        text = trimmed(text);
        secrets_add(&run->secrets, name, arena_copy(&run->arena, text.data, text.size));
    }
    return NULL;
}

void secret_inputs_hide_sources(Run *run) {
    EACH (link, &run->plan->links) {
        Schema schema = schema_of_fields(link->plug ? link->plug->inputs : NULL);
        const Value *inputs = link->with;
        error_free(
            walk_secrets(&(Walk){&run->arena, hide_source, run}, &schema, link->id, &inputs));
    }
}

// Its standard output may be half a secret, so only its standard error is shown.
static Error *read_command(Ctx *ctx, const Value *command, Bytes *secret) {
    const char *const *argv = value_strings(&ctx->arena, command).items;
    plugrun_result result;
    TRY(command_capture(ctx,
                        &(CommandSpec){.argv = argv,
                                       .env = ctx->run->host->ops->environment(ctx->run->host),
                                       .cwd = files_is_folder(ctx->run->host, ctx->info.project)
                                                  ? ctx->info.project
                                                  : "/",
                                       .terminal = true},
                        NEVER, &result));
    *secret = (Bytes){result.out.data, result.out.size};
    result.out.size = 0;
    return command_judge(ctx, argv, &result);
}

static Error *read_source(Ctx *ctx, const Value *source, Bytes *secret) {
    const char *variable = value_get_text(source, "env"), *file = value_get_text(source, "file");
    if (variable) {
        const char *value = host_getenv(ctx->run->host, variable);
        if (!value || !*value)
            return error_new(E_BAD_INPUT, "$%s is %s", variable, value ? "empty" : "not set");
        PUSH(&ctx->run->arena, &ctx->run->hidden, arena_string(&ctx->run->arena, variable));
        *secret = bytes_of(value);
        return NULL;
    }
    TRY(file ? files_read(ctx->run->host, &ctx->arena, file, secret)
             : read_command(ctx, value_get(source, "command"), secret));
    const char *origin = file ? file : "the command's output";
    TRY(error_context(text_of_file(secret), "%s", origin));
    *secret = trimmed(*secret);
    return secret->size ? NULL : error_new(E_BAD_INPUT, "%s is empty", origin);
}

static Error *fetch(void *context, const char *name, const Value **source) {
    Ctx *ctx = context;
    Bytes secret = {0};
    Error *error = read_source(ctx, *source, &secret);
    if (!error && secret.size > LONGEST_SECRET)
        error = error_new(E_LIMIT, "it is over %d KiB", LONGEST_SECRET >> 10);
    if (error && !ctx->abort)
        error = error_recode(error, E_SECRET_UNAVAILABLE);
    error = error_context(error, "the secret %s", strchr(name, '.') + 1);
    if (error && !ctx->abort && ctx->run->kind == RUN_TEARDOWN &&
        (!ctx->link->plug->on_teardown || ctx->run->is_guest)) {
        plugrun_log(ctx, PLUGRUN_WARN, "%s", error->message); // only an inner plug can miss it
        error_free(error);
        *source = value_boolean(false);
        return NULL;
    }
    TRY(error);
    *source = value_string(&ctx->arena, arena_copy(&ctx->arena, secret.data, secret.size));
    secrets_add(&ctx->run->secrets, name, (*source)->string);
    return NULL;
}

Error *secret_inputs_fetch(Ctx *ctx, const Value *inputs, const Value **fetched) {
    Schema schema = schema_of_fields(ctx->link->plug->inputs);
    *fetched = inputs;
    return walk_secrets(&(Walk){&ctx->arena, fetch, ctx}, &schema, ctx->link->id, fetched);
}
