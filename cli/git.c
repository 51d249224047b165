#include "cli/git.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { LINES_IN_AN_ERROR = 5 };

void git_forget_inherited(void) {
    for (const char *const *name = PLUGRUN_LIST("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                                                "GIT_COMMON_DIR", "GIT_PREFIX");
         *name; name++)
        unsetenv(*name);
}

static Error *no_record(void *call, const Identity *identity) {
    return NULL;
}

static bool collect(void *call, Stream stream, Bytes bytes) {
    buffer_add(&((GitCall *)call)->streams[stream], bytes.data, bytes.size);
    return true;
}

Error *git_begin(Cli *cli, const char *const *arguments, GitCall *call) {
    Host *host = cli->runner.host;
    Strings argv = value_strings(
        &cli->arena,
        value_of_strings(&cli->arena, PLUGRUN_LIST("git", "-c", "core.fsmonitor=false")));
    for (; *arguments; arguments++)
        PUSH(&cli->arena, &argv, *arguments);
    git_forget_inherited();
    *call = (GitCall){0};
    ProcessSpec spec = {argv.items,
                        .env = host->ops->environment(host),
                        .cwd = ".",
                        .terminal = true,
                        .grace = DEFAULT_GRACE,
                        .ends_with_command = true,
                        .context = call,
                        .on_record = no_record,
                        .on_output = collect};
    Error *error = host->ops->spawn(host, &spec, &call->process);
    return error_is(error, "ENOENT") ? error_advise(error, "install git") : error;
}

Error *git_finish(Cli *cli, GitCall *call, Bytes *output) {
    Host *host = cli->runner.host;
    while (!call->process->exited || !call->process->drained)
        host->ops->wait(host, NEVER);
    const char *complaint =
        text_last_lines(&cli->arena, buffer_bytes(&call->streams[STREAM_ERR]), LINES_IN_AN_ERROR);
    bool failed = call->process->code != 0;
    *output = (Bytes){buffer_keep(&call->streams[STREAM_OUT], &cli->arena),
                      call->streams[STREAM_OUT].size};
    host->ops->release(host, call->process);
    buffer_free(&call->streams[STREAM_OUT]);
    buffer_free(&call->streams[STREAM_ERR]);
    return failed ? error_new(E_COMMAND_FAILED, "git: %s", complaint) : NULL;
}

Error *git_run(Cli *cli, const char *const *arguments, const char **line) {
    GitCall call;
    Bytes output;
    TRY(git_begin(cli, arguments, &call));
    TRY(git_finish(cli, &call, &output));
    if (line)
        *line = arena_copy(&cli->arena, output.data, strcspn(output.data, "\n"));
    return NULL;
}
