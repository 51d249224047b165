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
MUST_CHECK Error *catalog_load_plug(Catalog *catalog, const char *use, const char *project,
                                    Bundle *bundle, const plugrun_plug **plug);
MUST_CHECK Error *catalog_load_adapter(Catalog *catalog, const char *protocol, const char *project,
                                       Bundle *bundle, const Adapter **adapter);
Strings catalog_built_in_names(Arena *arena);
