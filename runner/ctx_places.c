// Folders that plugrun keeps for plugs, and those that it must keep from agents.
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/hook.h"
#include "runner/view.h"

#include <string.h>

static Error *provide(Ctx *ctx, const char *call, const char *folder, const char **path) {
    TRY(hook_call(ctx, call, ""));
    *path = folder;
    return files_make_folders(ctx->run->host, folder, PRIVATE_FOLDER);
}

Error *plugrun_private_dir(Ctx *ctx, const char **path) {
    Run *run = ctx->run;
    if (run->is_probe)
        return error_new(E_MISUSE, "privateDir: there is no session yet in onProbe");
    const char *work = runner_work_folder(run->runner, &ctx->results, &run->journal.session);
    return provide(ctx, "privateDir",
                   arena_printf(&ctx->results, "%s/plugs/%s", work, ctx->link->id), path);
}

Error *plugrun_shared_dir(Ctx *ctx, const char **path) {
    char *name = arena_string(&ctx->results, ctx->link->plug->name);
    for (char *at = name; *(at += strspn(at, TEXT_NAME_CHARACTERS));)
        *at = '+';
    return provide(ctx, "sharedDir",
                   arena_printf(&ctx->results, "%s/shared/%s", ctx->run->runner->home, name), path);
}

static Error *add_others(Ctx *ctx, Value *folders) {
    const Runner *runner = ctx->run->runner;
    Sessions live = {0};
    if (runner->store->ops->list)
        TRY(runner->store->ops->list(runner->store, &ctx->results, LIST_ONLY_HERE, &live));
    EACH (session, &live) {
        SCOPED_ARENA(scratch);
        const Value *view = NULL;
        if (session->key == ctx->run->journal.session.key)
            continue;
        TRY(view_describe(runner, &scratch, session, false, &view));
        const char *workspace = value_get_text(view_workspace(view), "path");
        const char *path = workspace ? workspace : value_get_text(view, "path");
        if (path && !text_equal(path, session->project))
            value_push(folders, value_string(folders->arena, path));
    }
    return NULL;
}

Error *plugrun_off_limits(Ctx *ctx, const Value **places) {
    static const char *const suffixes[] = {"", "-wal", "-shm", "-lock"};
    const Runner *runner = ctx->run->runner;
    Arena *arena = &ctx->results;
    Value *all = value_object(arena), *store = value_array(arena), *sessions = value_array(arena);
    TRY(hook_call(ctx, "offLimits", ""));
    value_push(store, value_string(arena, runner->home));
    for (size_t i = 0; i < COUNT(suffixes) && runner->store_file &&
                       !path_within(runner->store_file, runner->home);
         i++)
        value_push(store, value_string(
                              arena, arena_printf(arena, "%s%s", runner->store_file, suffixes[i])));
    value_add(all, "store", store);
    value_add(all, "sessions", sessions);
    *places = all;
    return add_others(ctx, sessions);
}
