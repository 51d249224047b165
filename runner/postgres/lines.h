// LISTEN and NOTIFY as channels. A line gets a byte for a notification, and ends with the
// connection, since what is sent between two connections is lost.
#pragma once

#include "runner/postgres/connection.h"

Channel *lines_open(Connection *connection, const char *topic); // NULL if that fails
void lines_close(Connection *connection, Channel *line);

// For the connection.
void lines_take_news(Connection *connection);
void lines_end_all(Connection *connection);
