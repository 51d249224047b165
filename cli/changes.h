// Whether sessions' checkouts have work in them.
#pragma once

#include "cli/cli.h"

// Gives each description that has a checkout its `changes`: "uncommitted", "committed", "none", or
// null if git cannot tell.
void changes_add(Cli *cli, Value **descriptions, size_t count);
