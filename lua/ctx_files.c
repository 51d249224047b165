// ctx.host.fs
#include "lua/arguments.h"
#include "lua/binding.h"
#include "lua/values.h"

static const char *path_at(lua_State *L, int index) {
    return argument_text(L, index, "the path");
}

static plugrun_fs_options options_at(lua_State *L, int index, const char *const *names) {
    lua_settop(L, index);
    options_check(L, index, names);
    return (plugrun_fs_options){
        .recursive = option_flag(L, index, "recursive"),
        .force = option_flag(L, index, "force"),
        .background = option_flag(L, index, "background"),
        .follow = option_flag(L, index, "follow"),
        .append = option_flag(L, index, "append"),
        .exclusive = option_flag(L, index, "exclusive"),
        .durable = option_flag(L, index, "durable"),
        .mode = option_push(L, index, "mode") ? argument_mode(L, -1) : 0,
    };
}

static int done(lua_State *L, Error *error) {
    bridge_check(L, error);
    return 0;
}

static int fs_mkdir(lua_State *L, Ctx *ctx) {
    plugrun_fs_options options = options_at(L, 2, PLUGRUN_LIST("recursive", "mode"));
    bool ours = false;
    bridge_check(L, plugrun_fs_mkdir(ctx, path_at(L, 1), &options, &ours));
    lua_pushboolean(L, ours);
    return 1;
}

static int fs_rm(lua_State *L, Ctx *ctx) {
    plugrun_fs_options options = options_at(L, 2, PLUGRUN_LIST("recursive", "force", "background"));
    return done(L, plugrun_fs_rm(ctx, path_at(L, 1), &options));
}

static int fs_stat(lua_State *L, Ctx *ctx) {
    plugrun_fs_options options = options_at(L, 2, PLUGRUN_LIST("follow"));
    plugrun_stat stat;
    bridge_check(L, plugrun_fs_stat(ctx, path_at(L, 1), &options, &stat));
    Value *result = value_object(&ctx->results);
    value_add_string(result, "type", stat.type);
    value_add_string(result, "mode", arena_printf(&ctx->results, "%03o", stat.mode));
    value_add_number(result, "size", (double)stat.size);
    value_add_number(result, "modified", (double)stat.modified);
    value_add_number(result, "created", (double)stat.created);
    value_add_string(result, "identity", stat.identity);
    values_push(L, result);
    return 1;
}

static int fs_exists(lua_State *L, Ctx *ctx) {
    bool exists = false;
    bridge_check(L, plugrun_fs_exists(ctx, path_at(L, 1), &exists));
    lua_pushboolean(L, exists);
    return 1;
}

static int fs_read_file(lua_State *L, Ctx *ctx) {
    plugrun_bytes contents;
    bridge_check(L, plugrun_fs_read_file(ctx, path_at(L, 1), &contents));
    lua_pushlstring(L, contents.data, contents.size);
    return 1;
}

static int fs_write_file(lua_State *L, Ctx *ctx) {
    plugrun_fs_options options =
        options_at(L, 3, PLUGRUN_LIST("append", "exclusive", "durable", "mode"));
    plugrun_bytes contents;
    contents.data = luaL_checklstring(L, 2, &contents.size);
    return done(L, plugrun_fs_write_file(ctx, path_at(L, 1), contents, &options));
}

static int fs_readdir(lua_State *L, Ctx *ctx) {
    const char *const *names = NULL;
    bridge_check(L, plugrun_fs_readdir(ctx, path_at(L, 1), &names));
    values_push(L, value_of_strings(&ctx->results, names));
    return 1;
}

static int fs_rename(lua_State *L, Ctx *ctx) {
    return done(L, plugrun_fs_rename(ctx, path_at(L, 1), path_at(L, 2)));
}

static int fs_copy(lua_State *L, Ctx *ctx) {
    return done(L, plugrun_fs_copy(ctx, path_at(L, 1), path_at(L, 2)));
}

static int fs_symlink(lua_State *L, Ctx *ctx) {
    return done(L, plugrun_fs_symlink(ctx, argument_text(L, 1, "the target"), path_at(L, 2)));
}

static int fs_readlink(lua_State *L, Ctx *ctx) {
    const char *target = NULL;
    bridge_check(L, plugrun_fs_readlink(ctx, path_at(L, 1), &target));
    lua_pushstring(L, target);
    return 1;
}

static int fs_chmod(lua_State *L, Ctx *ctx) {
    return done(L, plugrun_fs_chmod(ctx, path_at(L, 1), argument_mode(L, 2)));
}

static int fs_sync(lua_State *L, Ctx *ctx) {
    return done(L, plugrun_fs_sync(ctx, path_at(L, 1)));
}

const Method fs_methods[] = {
    {"sync", fs_sync},
    {"mkdir", fs_mkdir},
    {"rm", fs_rm},
    {"stat", fs_stat},
    {"exists", fs_exists},
    {"readFile", fs_read_file},
    {"writeFile", fs_write_file},
    {"readdir", fs_readdir},
    {"rename", fs_rename},
    {"copy", fs_copy},
    {"symlink", fs_symlink},
    {"readlink", fs_readlink},
    {"chmod", fs_chmod},
    {0},
};
