// Writing a first config from what is in the folder.
#include "base/path.h"
#include "base/text.h"
#include "cli/git.h"
#include "host/files.h"

#include <string.h>

enum { LARGE_REPOSITORY = 5000 }; // files

typedef struct {
    Cli *cli;
    const char *folder;
    Buffer text;
} Writing;

static bool has(const Writing *writing, const char *name) {
    return files_exist(writing->cli->runner.host,
                       path_resolve(&writing->cli->arena, writing->folder, name));
}

static size_t count_tracked(Cli *cli) {
    GitCall call;
    Bytes listing = {0};
    size_t count = 0;
    if (!error_dropped(git_begin(cli, PLUGRUN_LIST("ls-files", "-z", ":/"), &call)))
        error_free(git_finish(cli, &call, &listing));
    for (size_t i = 0; i < listing.size; i++)
        count += !listing.data[i];
    return count;
}

static void add_worktree(Writing *writing) {
    Cli *cli = writing->cli;
    Strings names = {0}, copies = {0}, inputs = {0};
    error_free(files_list(cli->runner.host, &cli->arena, writing->folder, &names));
    EACH (name, &names)
        if (text_starts(*name, ".env") && !(*name)[strspn(*name, TEXT_NAME_CHARACTERS ".")] &&
            !error_dropped(git_run(cli, PLUGRUN_LIST("check-ignore", "--quiet", *name), NULL)))
            PUSH(&cli->arena, &copies, arena_printf(&cli->arena, "\"%s\"", *name));
    if (copies.count)
        PUSH(
            &cli->arena, &inputs,
            arena_printf(&cli->arena, "copy = { %s }", text_join(&cli->arena, copies.items, ", ")));
    if (count_tracked(cli) >= LARGE_REPOSITORY)
        PUSH(&cli->arena, &inputs, "spares = 2");
    if (inputs.count)
        buffer_printf(&writing->text, "    { use = \"worktree\", with = { %s } },\n",
                      text_join(&cli->arena, inputs.items, ", "));
    else
        buffer_add_text(&writing->text, "    { use = \"worktree\" },\n");
}

static bool is_installed(Cli *cli, const char *program) {
    return files_find_program(cli->runner.host, "/", program);
}

static void add_installer(Writing *writing) {
    static const char *const installers[][3] = {
        {"pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"},
        {"yarn.lock", "yarn", "install"},
        {"bun.lock", "bun", "install"},
        {"package-lock.json", "npm", "ci"},
        {"uv.lock", "uv", "sync"},
        {"Gemfile.lock", "bundle", "install"},
    };
    for (size_t i = 0; i < COUNT(installers); i++) {
        if (has(writing, installers[i][0]) && is_installed(writing->cli, installers[i][1]) &&
            !error_dropped(git_run(
                writing->cli,
                PLUGRUN_LIST("cat-file", "-e",
                             arena_printf(&writing->cli->arena, "HEAD:./%s", installers[i][0])),
                NULL))) {
            buffer_printf(&writing->text,
                          "    { use = \"shell\", with = { setup = \"%s %s\" } },\n",
                          installers[i][1], installers[i][2]);
            return;
        }
    }
}

static void add_agent(Writing *writing) {
    for (const char *const *agent = PLUGRUN_LIST("claude", "codex", "pi", "gemini", "opencode");
         *agent; agent++) {
        if (is_installed(writing->cli, *agent)) {
            buffer_printf(&writing->text, "  agent = { command = { \"%s\" } },\n", *agent);
            return;
        }
    }
    buffer_add_text(&writing->text, "  -- agent = { command = { \"claude\" } },\n");
}

static void compose(Writing *writing, bool in_git) {
    buffer_add_text(&writing->text, "-- Each session's plugs, outermost first. `plugrun plugs` "
                                    "lists more.\nreturn {\n  plugs = {\n");
    if (in_git)
        add_worktree(writing);
    else
        buffer_add_text(&writing->text, "    { use = \"dir\", with = { root = \"sessions\" } },\n");
    if (has(writing, "package.json") || has(writing, "manage.py") || has(writing, "config.ru"))
        buffer_add_text(
            &writing->text,
            "    { use = \"ports\", with = { names = { \"web\" } } },\n"
            "    { use = \"env\", with = { vars = { PORT = \"{{ ports.web }}\" } } },\n");
    if (in_git)
        add_installer(writing);
    buffer_add_text(&writing->text, "  },\n");
    add_agent(writing);
    buffer_add_text(&writing->text, "}\n");
}

static Error *init(Cli *cli) {
    Writing writing = {cli};
    TRY(cli_absolute(cli, ".", &writing.folder));
    const char *path = path_resolve(&cli->arena, writing.folder, "plugrun.lua");
    if (files_exist(cli->runner.host, path))
        return error_new("EEXIST", "plugrun.lua is already there");
    Error *outside = git_run(cli, PLUGRUN_LIST("rev-parse", "--show-toplevel"), NULL);
    if (outside && has(&writing, ".git")) // it is a repository, and git is missing or refuses it
        return outside;
    bool in_git = !error_dropped(outside);
    compose(&writing, in_git);
    const char *text = buffer_keep(&writing.text, &cli->arena);
    buffer_free(&writing.text);
    TRY(files_write(cli->runner.host, path, bytes_of(text), (WriteOptions){.exclusive = true}));
    if (cli->json)
        cli_print_json(value_string(&cli->arena, path));
    reporter_say(&cli->reporter, DIM,
                 "wrote plugrun.lua:\n\n%s\n%sNext: plugrun start ID -- COMMAND", text,
                 in_git ? ""
                        : "This is no git repository, so each session gets an empty folder, which "
                          "teardown deletes.\n");
    return NULL;
}

const CliCommand init_command = {
    .name = "init",
    .usage = "",
    .summary = "Write a config that suits this folder",
    .run = init,
};
