// From plugrun.lua and the command line to a checked plan.
#pragma once

#include "cli/cli.h"

#define CONFIG_OPTIONS                                                       \
    {"config", "FILE", "the config, in place of the nearest plugrun.lua"},   \
        {"on", "PLACE", "local or nomad, in place of the config's `on`"},    \
        {"set", "ID.INPUT=VALUE", "give a plug's input; may be repeated"}, { \
        "inputs", "FILE", "give inputs as JSON: { ID: { INPUT: value } }"    \
    }

// The folder of the nearest plugrun.lua, or NULL. Inside a session's folder, where a checkout may
// have a copy of the config, it is that session's project. The store must be open.
const char *config_find_session_project(Cli *cli);

bool config_is_newer(Cli *cli, const Session *session); // its project's, than the session

// Each problem's `source` is its file and line, or its option. An Error means that there was no
// config to check.
MUST_CHECK Error *config_check(Cli *cli, Plan *plan, Problems *problems);

// The same, with all the problems as one Error.
MUST_CHECK Error *config_load(Cli *cli, Plan *plan);
MUST_CHECK Error *config_load_draft(Cli *cli, Draft *draft,
                                    Plan *plan); // and what it was made from
Error *config_problems_error(const Problems *problems);
