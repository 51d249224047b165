// Libraries that take milliseconds to load, and so are loaded only by the commands that use them.
//
// A user lists the functions as X(prefix, name), declares a struct of LIBRARY_MEMBER for each, and
// calls them through that.
#pragma once

#include "base/error.h"

#define LIBRARY_MEMBER(prefix, name) __typeof__(&prefix##name) name;
#define LIBRARY_SYMBOL(prefix, name) #prefix #name,

// Fills the struct `functions`, unless that is done. `package` is what to install if it cannot be.
MUST_CHECK Error *library_load(const char *file, const char *package, const char *const *symbols,
                               void *functions);

#define LIBRARY_LOAD(file, package, list, functions) \
    library_load(file, package, (const char *const[]){list(LIBRARY_SYMBOL) NULL}, functions)
