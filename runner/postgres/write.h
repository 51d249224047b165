// A write as one call of the schema's function `commit_changes`: one round trip and one commit.
#pragma once

#include "runner/postgres/snapshot.h"

MUST_CHECK Error *postgres_write(Connection *connection, Snapshot *snapshot, Session *session,
                                 Changes *changes);
