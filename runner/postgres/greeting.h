// What each new connection does first: its settings, the store's format, and who is calling.
#pragma once

#include "runner/postgres/connection.h"

// A node is a home folder. The link `node` in it holds a token, by which the store knows it.
typedef struct {
    const char *token, *wanted_name;
    const char *name; // that the store has given it
} Node;

MUST_CHECK Error *greeting_find_node(Arena *arena, const char *home, Node *node);
MUST_CHECK Error *greeting_make(Connection *connection); // whose context is that node

// The advisory lock that a process's connection holds, to show that it is in touch.
int64_t greeting_presence(const char *identity);
