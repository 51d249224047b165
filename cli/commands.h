// The table of commands, from which come their parsing, their help, the man page and completions.
#pragma once

#include "cli/cli.h"

typedef LIST(Option) Options;

extern const CliCommand *const commands[]; // ends with NULL

MUST_CHECK Error *commands_find(const char *name, const CliCommand **command);
Options commands_options(const CliCommand *command, Arena *arena); // with those that all have
