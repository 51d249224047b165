// What `require("plugrun.testing")` gives, and what its files share.
#pragma once

#include "lua/bridge.h"
#include "testing/harness.h"

__attribute__((visibility("default"))) int luaopen_plugrun(lua_State *L);
__attribute__((visibility("default"))) int luaopen_plugrun_testing(lua_State *L);

void preload_embedded(lua_State *L, const char *name, const char *source); // for `require`

// host.c
int host_new_memory(lua_State *L);
int host_new_real(lua_State *L);
int host_set_mock(lua_State *L);              // (host, function), for mocks.lua
void host_push(lua_State *L, TestHost *host); // takes over the caller's share of it

TestHost *host_check(lua_State *L, int index);
plugrun_memory_options host_take_options(lua_State *L, int options);

// harness.c and crash_test.c
int harness_new(lua_State *L);
int crash_test(lua_State *L);

// stage/
int runner_new(lua_State *L);
int peers_new(lua_State *L);

// chain.c
#define CHAIN_OPTIONS "inputs", "id", "timeout", "session", "outputs", "agent", "state"

void chain_settle_arguments(lua_State *L);

// Reads a plug or a list of links at 1, and the options at 2. Pushes what owns the result.
const plugrun_link *chain_take(lua_State *L, plugrun_harness_options *options);
const char *option_json(lua_State *L, int options, const char *name, Arena *arena);
Arena *arena_push(lua_State *L);                     // one that Lua frees
const char *spec_folder(lua_State *L, Arena *arena); // of the file that is calling
int chain_load_plug(lua_State *L);

// guard.c: a spec has all of Lua, but a hook gets the globals that it has in a real run.
void guard_open(lua_State *L);
void guard_follow_threads(lua_State *L, MemoryHost *host); // each keeps its own setting
bool guard_set(lua_State *L, bool guarded);                // returns how it was, and never raises
