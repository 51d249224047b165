#include <plugrun.h>

static const char *folder(plugrun_ctx *ctx) {
    const char *root = plugrun_as_string(plugrun_input(ctx, "root"));
    return plugrun_format(ctx, "%s/%s", root, plugrun_about(ctx)->session_id);
}

// Runs on the start and on each resume, and may have been killed half-way last time.
static plugrun_error *on_session(plugrun_ctx *ctx) {
    const char *path = folder(ctx);
    PLUGRUN_TRY(plugrun_fs_mkdir(ctx, path, &(plugrun_fs_options){.recursive = true}, NULL));
    PLUGRUN_TRY(plugrun_agent_set_cwd(ctx, path));
    PLUGRUN_TRY(plugrun_set_output(ctx, "path", plugrun_string(ctx, path)));
    return plugrun_next(ctx);
}

// May run twice, or after an on_session that made nothing.
static plugrun_error *on_teardown(plugrun_ctx *ctx) {
    PLUGRUN_TRY(plugrun_next(ctx));
    return plugrun_fs_rm(ctx, folder(ctx), &(plugrun_fs_options){.recursive = true, .force = true});
}

const plugrun_plug plugrun_export = {
    .abi = PLUGRUN_ABI,
    .name = "template",
    .description = "A folder for each session.",
    .inputs = (const plugrun_schema[]){{.name = "root", .type = PLUGRUN_PATH}, {0}},
    .outputs = (const plugrun_schema[]){{.name = "path", .type = PLUGRUN_PATH}, {0}},
    .on_session = on_session,
    .on_teardown = on_teardown,
};
