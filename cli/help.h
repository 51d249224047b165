// What the table of commands says, for a terminal.
#pragma once

#include "cli/cli.h"

#include <stdio.h>

void help_print_overview(FILE *to);
void help_print(const CliCommand *command);
