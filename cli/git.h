// Running git for the commands that need it.
#pragma once

#include "cli/cli.h"

typedef struct {
    Process *process;
    Buffer streams[STREAM_COUNT];
} GitCall;

// Several may be begun before any is finished.
MUST_CHECK Error *git_begin(Cli *cli, const char *const *arguments, GitCall *call);
MUST_CHECK Error *git_finish(Cli *cli, GitCall *call, Bytes *output); // fails with git's complaint

MUST_CHECK Error *git_run(Cli *cli, const char *const *arguments, const char **line); // its first

// A git hook or alias that runs plugrun has variables set for a repository of its own.
void git_forget_inherited(void);
