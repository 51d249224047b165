// Finding the plug that a config's `use` names: a built-in one, a .lua or .so file, or one from
// git.
#pragma once

#include "lua/engine.h"

typedef struct {
    Loader loader;
    Engine engine;
    const char *home; // where plugs from git are installed; NULL if there is none
} Catalog;

void catalog_open(Catalog *catalog, Host *host);
void catalog_close(Catalog *catalog); // its plugs are gone after this
Strings catalog_built_in_names(Arena *arena);
