#include "runner/ownership.h"

#include "base/path.h"
#include "base/text.h"
#include "host/files.h"

enum { MOST_CLAIMS = 100 }; // past this, the files' own times have to tell

typedef bool PathTest(const char *listed, const char *path);

static bool holds(const char *listed, const char *path) {
    return path_within(path, listed);
}

// The store keeps text, so both sides of a comparison are made text in the same way.
static const Value *find_listed(Ctx *ctx, const Value *list, PathTest *test, const char *path) {
    SCOPED_ARENA(scratch);
    bool whole;
    EACH_MEMBER (item, list)
        if (test(secrets_unseal(&ctx->run->secrets, &scratch, item->value, &whole)->string,
                 text_repair(&scratch, bytes_of(path))))
            return item->value;
    return NULL;
}

static void relist(Ctx *ctx, const Value **list, const Value *dropped, const char *added) {
    Arena *arena = &ctx->run->arena;
    Value *changed = value_array(arena);
    EACH_MEMBER (item, *list)
        if (item->value != dropped)
            value_push(changed, item->value);
    if (added)
        value_push(changed, value_string(arena, text_repair(arena, bytes_of(added))));
    *list = changed;
    ctx->entry->changed = true;
}

void ownership_claim_unseen(Ctx *ctx) {
    Entry *entry = ctx->entry;
    if (!entry->tracked || entry->unseen || !entry->entered)
        return;
    ctx->run->host->ops->age_files(ctx->run->host, entry->since);
    entry_set_flag(entry, &entry->unseen, true);
}

void ownership_claim(Ctx *ctx, const char *path) {
    Entry *entry = ctx->entry;
    if (!entry->tracked || find_listed(ctx, entry->made, holds, path))
        return;
    if (value_count(entry->made) < MOST_CLAIMS)
        relist(ctx, &entry->made, NULL, path);
    else
        ownership_claim_unseen(ctx);
}

static bool is_own_work(Ctx *ctx, const char *path) {
    Host *host = ctx->run->host;
    FileInfo info;
    return find_listed(ctx, ctx->entry->made, holds, path) ||
           (ctx->entry->unseen && host->ops->stat(host, path, false, &info) == 0 &&
            info.born >= ctx->entry->since);
}

static bool has_foreign_contents(Ctx *ctx, const char *path) {
    SCOPED_ARENA(scratch);
    Strings names = {0};
    if (is_own_work(ctx, path))
        return false;
    Error *error = files_list(ctx->run->host, &scratch, path, &names);
    bool unreadable = error_is(error, "EACCES");
    error_free(error);
    EACH (name, &names) {
        const char *child = path_resolve(&scratch, path, *name);
        bool on_the_way = find_listed(ctx, ctx->entry->made, path_within, child);
        if (on_the_way ? has_foreign_contents(ctx, child) : !is_own_work(ctx, child))
            return true;
    }
    return unreadable;
}

static bool is_empty(Ctx *ctx, const char *path) {
    SCOPED_ARENA(scratch);
    Strings names;
    return !error_dropped(files_list(ctx->run->host, &scratch, path, &names)) && !names.count;
}

Error *ownership_decide(Ctx *ctx, const char *path, bool made, bool *ours) {
    Entry *entry = ctx->entry;
    const Value *mark = find_listed(ctx, entry->foreign, text_equal, path);
    *ours =
        made || (mark ? is_empty(ctx, path) : !entry->tracked || !has_foreign_contents(ctx, path));
    if (*ours && mark)
        relist(ctx, &entry->foreign, mark, NULL);
    if (*ours)
        ownership_claim(ctx, path);
    if (*ours || mark)
        return NULL;
    relist(ctx, &entry->foreign, NULL, path);
    return run_commit_durably(ctx->run);
}

bool ownership_is_foreign(Ctx *ctx, const char *path) {
    if (find_listed(ctx, ctx->entry->foreign, text_equal, path))
        return files_exist(ctx->run->host, path);
    return ctx->run->kind == RUN_TEARDOWN && !ctx->entry->settled &&
           has_foreign_contents(ctx, path);
}

const char *ownership_foreign_within(Ctx *ctx, const char *path) {
    const char *inside = value_text(find_listed(ctx, ctx->entry->foreign, path_within, path));
    return inside && files_exist(ctx->run->host, inside) ? inside : NULL;
}

Error *ownership_check_protected(Ctx *ctx, const char *path) {
    SCOPED_ARENA(scratch);
    Host *host = ctx->run->host;
    const struct {
        const char *path, *name;
    } guarded[] = {
        {"/", "the root"},
        {host_getenv(host, "HOME"), "the home folder"},
        {ctx->info.project, "the project"},
        {ctx->run->runner->home, "plugrun's store"},
        {ctx->run->runner->store_file, "plugrun's store"},
    };
    for (size_t i = 0; i < COUNT(guarded); i++) {
        const char *given = guarded[i].path, *real = NULL;
        if (!given || *given != '/')
            continue;
        if (host->ops->realpath(host, given, &scratch, &real) != 0)
            real = given;
        if (path_within(real, path) || path_within(given, path))
            return error_new(E_PROTECTED, "remove %s: refused, since it %s %s", path,
                             text_equal(real, path) ? "is" : "holds", guarded[i].name);
    }
    return NULL;
}
