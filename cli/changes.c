#include "cli/changes.h"

#include "base/text.h"
#include "cli/git.h"
#include "runner/view.h"

#include "host/files.h"
#include <string.h>

enum { AT_ONCE = 8 };

static const Value *live_workspace(const Cli *cli, const Value *description) {
    Session session = {.node = value_get_text(description, "node")};
    bool is_live = !text_equal(value_get_text(description, "status"), "ended");
    return is_live && session_is_here(cli->runner.store, &session) ? view_workspace(description)
                                                                   : NULL;
}

// Without taking git's lock, which the agent may need at this very moment.
static Error *begin(Cli *cli, const Value *workspace, GitCall *call) {
    return git_begin(cli,
                     PLUGRUN_LIST("--no-optional-locks", "-C", value_get_text(workspace, "path"),
                                  "--git-dir=.git", "status", "--porcelain=v2", "--branch",
                                  "--no-ahead-behind", "--untracked-files=normal"),
                     call);
}

static bool is_merged(Cli *cli, const Value *workspace) {
    const char *ref = value_get_text(workspace, "baseRef");
    const char *own = arena_printf(&cli->arena, "refs/heads/%s",
                                   text_or_empty(value_get_text(workspace, "branch")));
    return ref && !text_equal(ref, own) &&
           !error_dropped(
               git_run(cli,
                       PLUGRUN_LIST("-C", value_get_text(workspace, "path"), "--git-dir=.git",
                                    "merge-base", "--is-ancestor", "HEAD", ref),
                       NULL));
}

static const char *judge(Cli *cli, const Value *workspace, GitCall *call) {
    Bytes status;
    if (!call->process || error_dropped(git_finish(cli, call, &status)))
        return files_exist(cli->runner.host, value_get_text(workspace, "path")) ? NULL : "missing";
    for (const char *line = status.data; *line; line += strcspn(line, "\n"), line += *line == '\n')
        if (*line != '#')
            return "uncommitted";
    return strstr(status.data, value_get_text(workspace, "base")) ? "none"
           : is_merged(cli, workspace)                            ? "merged"
                                                                  : "committed";
}

void changes_add(Cli *cli, Value **descriptions, size_t count) {
    GitCall calls[AT_ONCE];
    for (size_t i = 0; i < count + AT_ONCE; i++) {
        const Value *due = i >= AT_ONCE ? live_workspace(cli, descriptions[i - AT_ONCE]) : NULL;
        const Value *next = i < count ? live_workspace(cli, descriptions[i]) : NULL;
        if (due)
            value_add(descriptions[i - AT_ONCE], "changes",
                      value_string(&cli->arena, judge(cli, due, &calls[i % AT_ONCE])));
        if (next)
            error_free(begin(cli, next, &calls[i % AT_ONCE]));
    }
}
