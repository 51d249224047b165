// A store's URL, and keeping its password out of all that is shown or passed on.
#pragma once

#include "base/error.h"

// Checks it, and gives it without its passwords. An error repeats no part of it.
MUST_CHECK Error *postgres_url_check(Arena *arena, const char *url, const char **shown);
