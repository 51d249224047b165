#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/git.h"
#include "host/files.h"
#include "plugs/git_source.h"

#include <stdio.h>
#include <string.h>

static Error *fetch(Cli *cli, GitSource *source, const char *draft) {
    const char *commit = NULL, *wanted = *source->revision ? source->revision : "HEAD";
    TRY(git_run(cli, PLUGRUN_LIST("clone", "--quiet", "--no-checkout", "--", source->url, draft),
                NULL));
    for (int remote = 1; remote >= 0 && !commit; remote--)
        error_free(git_run(cli,
                           PLUGRUN_LIST("-C", draft, "rev-parse", "--verify", "--end-of-options",
                                        arena_printf(&cli->arena, "%s%s^{commit}",
                                                     remote ? "origin/" : "", wanted)),
                           &commit));
    if (!commit)
        return error_new(E_BAD_INPUT, "%s has no branch, tag or commit \"%s\"", source->url,
                         wanted);
    source->revision = commit;
    TRY(git_run(cli, PLUGRUN_LIST("-C", draft, "reset", "--quiet", "--hard", commit), NULL));
    return files_remove(cli->runner.host, path_resolve(&cli->arena, draft, ".git"), true, false);
}

// plug.lua, init.lua, or the only Lua file at the top that is neither a spec nor a config.
static Error *choose_file(Cli *cli, GitSource *source, const char *folder) {
    Strings names, candidates = {0};
    TRY(files_list(cli->runner.host, &cli->arena, folder, &names));
    EACH (name, &names) {
        if (text_equal(*name, "plug.lua") || text_equal(*name, "init.lua"))
            source->file = *name;
        if (text_ends(*name, ".lua") && !text_ends(*name, "_spec.lua") &&
            !text_equal(*name, "plugrun.lua"))
            PUSH(&cli->arena, &candidates, *name);
    }
    if (!*source->file && candidates.count == 1)
        source->file = candidates.items[0];
    if (*source->file)
        return NULL;
    return error_new(E_BAD_INPUT, "say which file is the plug, as in `plugrun add '%s#:%s'`",
                     source->url, candidates.count ? candidates.items[0] : "path/to/plug.lua");
}

static Error *check_plug(Cli *cli, GitSource *source, const char *folder) {
    const plugrun_plug *plug = NULL;
    Bundle files = {.arena = &cli->arena, .disk = cli->runner.host};
    TRY(*source->file ? NULL : choose_file(cli, source, folder));
    if (!git_source_is_pinned(source))
        return error_new(E_BAD_INPUT, "%s is not a .lua file inside the repository", source->file);
    return engine_load_plug(&cli->catalog.engine, path_resolve(&cli->arena, folder, source->file),
                            folder, &files, &plug);
}

// It is fetched aside and renamed, so what is installed is always whole.
static Error *install(Cli *cli, GitSource *source) {
    Host *host = cli->runner.host;
    const char *home = cli->catalog.home, *folder = git_source_folder(&cli->arena, home, source);
    if (git_source_is_pinned(source) && files_is_folder(host, folder))
        return check_plug(cli, source, folder);
    const char *draft =
        arena_printf(&cli->arena, "%s/plugs/new-%s", home, host_token(host, &cli->arena, 6));
    TRY(files_make_folders(host, draft, PRIVATE_FOLDER));
    Error *error = fetch(cli, source, draft);
    error = error ? error : check_plug(cli, source, draft);
    folder = git_source_folder(&cli->arena, home, source);
    if (!error && !files_is_folder(host, folder))
        error = error_system(host->ops->rename(host, draft, folder), "install it in %s", folder);
    return error_first(error, files_remove(host, draft, true, true));
}

static Error *add(Cli *cli) {
    Arena *arena = &cli->arena;
    GitSource source = git_source_parse(arena, cli->operands.items[0]);
    if (text_url_has_password(source.url))
        return error_new(
            E_BAD_INPUT,
            "the URL goes into your config, so leave its password to git's credential helper");
    TRY(cli_open_store(cli));
    if (files_is_folder(cli->runner.host, source.url))
        TRY(cli_absolute(cli, source.url, &source.url));
    TRY(install(cli, &source));
    const Value *use = value_string(
        arena, arena_printf(arena, "%s#%s:%s", source.url, source.revision, source.file));
    reporter_say(&cli->reporter, DIM,
                 "installed %s; put this among the `plugs` of your config:", source.file);
    if (cli->json)
        cli_print_json(use);
    else
        printf("{ use = %s },\n", json_print(arena, use));
    return NULL;
}

const CliCommand add_command = {
    .name = "add",
    .usage = "URL[#REVISION[:FILE]]",
    .summary = "Install a plug from git, and print the line that pins it",
    .least_operands = 1,
    .most_operands = 1,
    .run = add,
};
