#include "runner/postgres/lines.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Subscription {
    Channel channel;
    char topic[64];
    LIST_ENTRY(Subscription) among_open;
} Subscription;

static bool is_heard(const Connection *connection, const char *topic) {
    const Subscription *line = NULL;
    LIST_FOREACH(line, &connection->lines, among_open)
    if (text_equal(line->topic, topic))
        return true;
    return false;
}

static bool command(Connection *connection, const char *verb, const char *topic) {
    SCOPED_ARENA(scratch);
    return !error_dropped(
        connection_execute(connection, arena_printf(&scratch, "%s %s", verb, topic), NULL));
}

static void on_readable(void *connection) {
    connection_hear(connection);
}

Channel *lines_open(Connection *connection, const char *topic) {
    if (!is_heard(connection, topic) && !command(connection, "LISTEN", topic))
        return NULL;
    if (!connection->watch)
        connection->watch = real_host_watch(pq.socket(connection->link), on_readable, connection);
    if (!connection->watch)
        return NULL;
    Subscription *line = memory_zeroed(sizeof *line);
    snprintf(line->topic, sizeof line->topic, "%s", topic);
    LIST_INSERT_HEAD(&connection->lines, line, among_open);
    return &line->channel;
}

void lines_close(Connection *connection, Channel *channel) {
    Subscription *line = (Subscription *)channel;
    if (!channel->ended)
        LIST_REMOVE(line, among_open);
    if (!channel->ended && !is_heard(connection, line->topic))
        command(connection, "UNLISTEN", line->topic);
    buffer_free(&channel->input);
    free(line);
}

// They also come with the answers to statements, when the socket will not wake anybody.
void lines_take_news(Connection *connection) {
    for (PGnotify *news; (news = pq.notifies(connection->link)); pq.freemem(news)) {
        Subscription *line = NULL;
        LIST_FOREACH(line, &connection->lines, among_open)
        if (text_equal(line->topic, news->relname) && !line->channel.input.size)
            buffer_add_char(&line->channel.input, '\n');
        real_host_wake();
    }
}

void lines_end_all(Connection *connection) {
    Subscription *line = NULL;
    LIST_FOREACH(line, &connection->lines, among_open) {
        line->channel.ended = true;
        real_host_wake();
    }
    LIST_INIT(&connection->lines);
    real_host_unwatch(connection->watch);
    connection->watch = NULL;
}
