// A plug's calls on files.
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "runner/hook.h"
#include "runner/jobs.h"
#include "runner/ownership.h"

#include <errno.h>
#include <inttypes.h>

enum { USUAL_FOLDER = 0777, LARGE_TREE = 300 };

static const plugrun_fs_options *or_defaults(const plugrun_fs_options *options) {
    static const plugrun_fs_options defaults;
    return options ? options : &defaults;
}

// An empty path would mean the project's folder, and is nearly always a value that went missing.
static Error *resolve(Ctx *ctx, const char **path) {
    if (!*path || !**path)
        return error_new("ENOENT", "the path is empty");
    *path = path_resolve(&ctx->results, ctx->info.project, *path);
    return NULL;
}

static Error *begin(Ctx *ctx, const char *call, const char **path) {
    TRY(resolve(ctx, path));
    return hook_call(ctx, call, *path);
}

static const char *located(Ctx *ctx, const char *path) {
    return files_locate(ctx->run->host, &ctx->results, path);
}

// Puts on record that the plug makes `path`, before it does.
static Error *claim_if_new(Ctx *ctx, const char *path) {
    if (!ctx->entry->tracked || files_exist(ctx->run->host, path))
        return NULL;
    ownership_claim(ctx, located(ctx, path));
    return hook_record(ctx);
}

// One new folder needs no claim beforehand: while it is empty, it is nobody's work.
Error *plugrun_fs_mkdir(Ctx *ctx, const char *path, const plugrun_fs_options *options, bool *ours) {
    Host *host = ctx->run->host;
    options = or_defaults(options);
    TRY(begin(ctx, "fs.mkdir", &path));
    unsigned mode = options->mode ? options->mode : USUAL_FOLDER;
    int failure = host->ops->mkdir(host, path, mode);
    if (failure == ENOENT && options->recursive) {
        TRY(claim_if_new(ctx, path));
        TRY(files_make_folders(host, path, mode));
        failure = 0;
    }
    bool found = failure == EEXIST && files_is_folder(host, path), is_ours = true;
    if ((!failure || found) && (ctx->entry->tracked || ctx->entry->foreign))
        TRY(ownership_decide(ctx, located(ctx, path), !found, &is_ours));
    if (ours)
        *ours = is_ours;
    return error_system(found && options->recursive ? 0 : failure, "mkdir %s", path);
}

static bool is_large(Host *host, const char *path, int *allowance) {
    SCOPED_ARENA(scratch);
    Strings names = {0};
    if (!files_is_link(host, path))
        host->ops->list(host, path, &scratch, &names);
    *allowance -= (int)names.count;
    EACH (name, &names)
        if (*allowance < 0 || is_large(host, path_resolve(&scratch, path, *name), allowance))
            return true;
    return false;
}

Error *plugrun_fs_rm(Ctx *ctx, const char *path, const plugrun_fs_options *options) {
    options = or_defaults(options);
    TRY(begin(ctx, "fs.rm", &path));
    const char *real = located(ctx, path), *foreign = path;
    if (!ownership_is_foreign(ctx, real)) {
        TRY(ownership_check_protected(ctx, real));
        foreign = ownership_foreign_within(ctx, real);
    }
    if (!foreign && text_equal(path_name(path), ".."))
        return error_system(EINVAL, "remove %s", path);
    if (!foreign && options->background && options->recursive &&
        is_large(ctx->run->host, real, &(int){LARGE_TREE}))
        return job_start(ctx->run,
                         &(CommandSpec){PLUGRUN_LIST("remove", real), .cwd = "/", .removes = true});
    if (!foreign) {
        hook_note_removal(ctx, real);
        return files_remove(ctx->run->host, path, options->recursive, options->force);
    }
    plugrun_log(ctx, PLUGRUN_WARN, "left %s alone: %s had contents before this session came to it",
                path, foreign == path ? "it" : foreign);
    return NULL;
}

Error *plugrun_fs_stat(Ctx *ctx, const char *path, const plugrun_fs_options *options,
                       plugrun_stat *stat) {
    static const char *const types[] = {"file", "directory", "symlink", "other"};
    Host *host = ctx->run->host;
    FileInfo info;
    TRY(begin(ctx, "fs.stat", &path));
    TRY(error_system(host->ops->stat(host, path, or_defaults(options)->follow, &info), "stat %s",
                     path));
    *stat = (plugrun_stat){types[info.kind],
                           info.mode,
                           info.size,
                           info.modified,
                           info.born / 1000,
                           arena_printf(&ctx->results, "%" PRIu64 "@%" PRId64, info.inode,
                                        info.born_known ? info.born : 0)};
    return NULL;
}

Error *plugrun_fs_exists(Ctx *ctx, const char *path, bool *exists) {
    Host *host = ctx->run->host;
    FileInfo info;
    TRY(begin(ctx, "fs.exists", &path));
    int failure = host->ops->stat(host, path, false, &info);
    *exists = !failure;
    return error_system(failure == ENOENT || failure == ENOTDIR ? 0 : failure, "stat %s", path);
}

Error *plugrun_fs_read_file(Ctx *ctx, const char *path, plugrun_bytes *contents) {
    Bytes bytes = {0};
    TRY(begin(ctx, "fs.readFile", &path));
    TRY(files_read(ctx->run->host, &ctx->results, path, &bytes));
    *contents = (plugrun_bytes){bytes.data, bytes.size};
    return NULL;
}

Error *plugrun_fs_write_file(Ctx *ctx, const char *path, plugrun_bytes contents,
                             const plugrun_fs_options *options) {
    options = or_defaults(options);
    TRY(begin(ctx, "fs.writeFile", &path));
    TRY(claim_if_new(ctx, path));
    return files_write(
        ctx->run->host, path, (Bytes){contents.data, contents.size},
        (WriteOptions){options->mode, options->append, options->exclusive, options->durable});
}

Error *plugrun_fs_readdir(Ctx *ctx, const char *path, const char *const **sorted_names) {
    static const char *const none[] = {NULL};
    Strings names;
    TRY(begin(ctx, "fs.readdir", &path));
    TRY(files_list(ctx->run->host, &ctx->results, path, &names));
    *sorted_names = names.count ? names.items : none;
    return NULL;
}

Error *plugrun_fs_rename(Ctx *ctx, const char *from, const char *to) {
    Host *host = ctx->run->host;
    TRY(resolve(ctx, &from));
    TRY(begin(ctx, "fs.rename", &to));
    TRY(claim_if_new(ctx, to));
    hook_note_removal(ctx, from);
    return error_system(host->ops->rename(host, from, to), "rename %s to %s", from, to);
}

Error *plugrun_fs_copy(Ctx *ctx, const char *from, const char *to) {
    TRY(resolve(ctx, &from));
    TRY(begin(ctx, "fs.copy", &to));
    ownership_claim_unseen(ctx); // for what it adds to a folder that is already there
    TRY(hook_record(ctx));
    return files_copy(ctx->run->host, from, to);
}

Error *plugrun_fs_symlink(Ctx *ctx, const char *target, const char *path) {
    Host *host = ctx->run->host;
    TRY(begin(ctx, "fs.symlink", &path));
    TRY(claim_if_new(ctx, path));
    return error_system(host->ops->symlink(host, target, path), "symlink %s", path);
}

Error *plugrun_fs_readlink(Ctx *ctx, const char *path, const char **target) {
    Host *host = ctx->run->host;
    TRY(begin(ctx, "fs.readlink", &path));
    return error_system(host->ops->readlink(host, path, &ctx->results, target), "readlink %s",
                        path);
}

Error *plugrun_fs_chmod(Ctx *ctx, const char *path, unsigned mode) {
    Host *host = ctx->run->host;
    TRY(begin(ctx, "fs.chmod", &path));
    return error_system(host->ops->chmod(host, path, mode), "chmod %s", path);
}

Error *plugrun_fs_sync(Ctx *ctx, const char *path) {
    Host *host = ctx->run->host;
    TRY(begin(ctx, "fs.sync", &path));
    return error_system(host->ops->sync(host, path), "sync %s", path);
}
