#include "base/text.h"
#include "cli/git.h"
#include "runner/cluster/reach.h"
#include "runner/view.h"

#include "host/files.h"
#include <errno.h>
#include <unistd.h>

// An alias for git, so that it has the user's pager and colours. It works on a copy of the index,
// in which untracked files are announced; `cp -p` keeps the time by which git judges that index.
static const char with_untracked[] =
    "alias.work=!f() { index=$(mktemp) && trap 'rm -f \"$index\"' EXIT INT TERM PIPE HUP && "
    "cp -p \"$(git rev-parse --git-path index)\" \"$index\" && export GIT_INDEX_FILE=$index && "
    "{ git add --intent-to-add --ignore-errors --ignore-removal . || true; } && git diff \"$@\"; "
    "}; f";

// A rebase or a merge moves the base forward: what it brought in is not the session's work.
static const char *current_base(Cli *cli, const Session *session, const Value *workspace) {
    const char *base = value_get_text(workspace, "base"), *fork = NULL;
    const char *ref = value_get_text(workspace, "baseRef");
    bool ended = session->status == STATUS_ENDED;
    const char *folder = value_get_text(workspace, ended ? "repository" : "path");
    const char *tip = ended ? value_get_text(workspace, "saved") : "HEAD";
    bool moved =
        ref && tip &&
        !error_dropped(git_run(cli, PLUGRUN_LIST("-C", folder, "merge-base", ref, tip), &fork)) &&
        !error_dropped(git_run(
            cli, PLUGRUN_LIST("-C", folder, "merge-base", "--is-ancestor", base, fork), NULL));
    return moved ? fork : base;
}

static Strings diff_arguments(Cli *cli, const Session *session, const Value *workspace) {
    const char *base = current_base(cli, session, workspace),
               *saved = value_get_text(workspace, "saved");
    const char *const *words =
        session->status == STATUS_ENDED
            ? PLUGRUN_LIST("git", "--git-dir", value_get_text(workspace, "repository"), "diff",
                           base, saved ? saved : base)
            : PLUGRUN_LIST("git", "-C", value_get_text(workspace, "path"), "--git-dir=.git", "-c",
                           "core.fsmonitor=false", "-c", with_untracked, "work", base);
    Strings argv = value_strings(&cli->arena, value_of_strings(&cli->arena, words));
    if (cli_flag(cli, "stat"))
        PUSH(&cli->arena, &argv, "--stat");
    PUSH(&cli->arena, &argv, "--");
    return argv;
}

static Error *print_json(Cli *cli, const char *const *arguments) {
    GitCall call;
    Bytes output;
    Value *result = value_object(&cli->arena);
    TRY(git_begin(cli, arguments, &call));
    TRY(git_finish(cli, &call, &output));
    value_add_string(result, "text", text_repair(&cli->arena, output));
    cli_print_json(result);
    return NULL;
}

static Error *diff(Cli *cli) {
    Session session;
    const Value *description = NULL;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    TRY(reach_check_here(&cli->runner, &session));
    TRY(view_describe(&cli->runner, &cli->arena, &session, false, &description));
    const Value *workspace = view_workspace(description);
    if (!workspace)
        return error_new(E_BAD_INPUT, "session %s has no checkout; the plug `worktree` gives one",
                         session.id);
    const char *path = value_get_text(workspace, "path");
    if (session.status != STATUS_ENDED && !files_exist(cli->runner.host, path))
        return error_new("ENOENT",
                         "%s is gone; `plugrun resume %s` makes it again from what git has", path,
                         session.id);
    Strings argv = diff_arguments(cli, &session, workspace);
    if (cli->json)
        return print_json(cli, argv.items + 1);
    cli_close_store(cli);
    git_forget_inherited();
    execvp("git", (char *const *)argv.items);
    return error_system(errno, "run git");
}

const CliCommand diff_command = {
    .name = "diff",
    .usage = "ID",
    .summary = "Show all of a session's work against its base, untracked files too",
    .options = (const Option[]){{"stat", NULL, "only how much each file has changed"}, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = diff,
};
