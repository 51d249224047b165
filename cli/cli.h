// What every command of `plugrun` is made of.
#pragma once

#include "cli/reporter.h"
#include "plugs/catalog.h"
#include "runner/cluster/nomad.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    const char *name;
    const char *argument; // what it takes, as the help shows it; NULL for a flag
    const char *help;
} Option;

typedef struct {
    const char *name, *value;
} GivenOption;

typedef struct {
    Arena arena;
    const char *name; // of the command
    Strings operands;
    const char *const *command; // what follows `--`
    LIST(GivenOption) options;
    bool json;
    int exit_status;

    Catalog catalog;
    Reporter reporter;
    NomadNodes nomad_nodes;
    Runner runner; // its store is NULL until `cli_open_store`
} Cli;

typedef struct {
    const char *name, *usage, *summary;
    const Option *options; // besides --json and --help
    size_t least_operands, most_operands;
    bool is_hidden;  // only plugrun itself runs it
    bool runs_agent; // it takes `-- CMD...`, and plugrun's own failures exit with 125
    Error *(*run)(Cli *cli);
} CliCommand;

extern Launcher process_launcher;

void cli_open(Cli *cli);
void cli_close(Cli *cli);

bool cli_flag(const Cli *cli, const char *name);
const char *cli_option(const Cli *cli, const char *name); // the last one given
Strings cli_options(Cli *cli, const char *name);
MUST_CHECK Error *cli_duration(const Cli *cli, const char *name,
                               Millis *duration); // NEVER if not given

// The text itself or, for "-", all of standard input. NULL stays NULL.
MUST_CHECK Error *cli_text(Cli *cli, const char *given, const char **text);

// For a command that is about to conduct a run, and has not opened the store: acts on --detach.
MUST_CHECK Error *cli_prepare_run(Cli *cli);

// The same for a runner that nobody has started by hand. It opens the store, and catches signals.
MUST_CHECK Error *cli_prepare_launched_run(Cli *cli);

#define HERE_OPTION \
    { "here", NULL, "on its own node: in this process, and not as a Nomad job" }

#define RUN_OPTIONS                                                                 \
    {"prompt", "TEXT", "what to ask the agent; - reads standard input"},            \
        {"detach", NULL, "return once it is set up, and let it go on by itself"}, { \
        "rm", NULL, "tear the session down when the agent is done"                  \
    }

MUST_CHECK Error *cli_absolute(Cli *cli, const char *path, const char **absolute);
MUST_CHECK Error *cli_open_store(Cli *cli);
// `place` is a URL or a path; `*file` gets the latter, and else NULL.
MUST_CHECK Error *cli_open_store_at(Cli *cli, const char *place, Store **store, const char **file);
void cli_close_store(Cli *cli);

// Opens the store and finds the session, as it really is now.
MUST_CHECK Error *cli_find_session(Cli *cli, const char *id, Session *session);

// What `show --json` gives for the session now, or NULL if it has been forgotten.
MUST_CHECK Error *cli_describe(Cli *cli, int64_t key, bool with_runs, const Value **description);
void cli_print_json(const Value *value);
