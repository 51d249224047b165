// A Lua state in which configs and plugs are loaded. It is made on first use.
#pragma once

#include "lua/bridge.h"

typedef struct {
    Host *host;
    lua_State *L;
    size_t memory;
    // While a file loads:
    Bundle *bundle;
    const char *project;
} Engine;

#define BUILT_IN_FOLDER "/(built in)" // errors name no line of a file in here

void engine_close(Engine *engine);

// `path` is absolute. It and the modules that it requires are read through the bundle.
MUST_CHECK Error *engine_load_plug(Engine *engine, const char *path, const char *project,
                                   Bundle *bundle, const plugrun_plug **plug);
MUST_CHECK Error *engine_load_adapter(Engine *engine, const char *path, const char *project,
                                      Bundle *bundle, const Adapter **adapter);
MUST_CHECK Error *engine_load_config(Engine *engine, const char *path, Bundle *bundle,
                                     const Value **config); // in the bundle's arena
