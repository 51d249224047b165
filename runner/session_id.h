// Session ids are safe as a file's name and as a git branch.
#pragma once

#include "host/host.h"

enum { LONGEST_SESSION_ID = 64 };

MUST_CHECK Error *session_id_check(const char *id); // suggests one that would do
const char *session_id_invent(Host *host, Arena *arena, int attempt);
const char *session_token(Host *host, Arena *arena);
