#include "runner/postgres/greeting.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

extern const char embedded_postgres_settings_sql[], embedded_postgres_schema_sql[];

enum { TOKEN_BYTES = 16 };

Error *greeting_find_node(Arena *arena, const char *home, Node *node) {
    Host *host = real_host();
    const char *link = path_resolve(arena, home, "node"),
               *given = host_setting(host, "PLUGRUN_NODE");
    char *machine = arena_zeroed(arena, HOST_NAME_MAX + 1);
    gethostname(machine, HOST_NAME_MAX);
    node->wanted_name = text_repair(arena, bytes_of(given ? given : machine));
    if (host->ops->readlink(host, link, arena, &node->token) == 0)
        return NULL;
    int failure = host->ops->symlink(host, host_token(host, arena, TOKEN_BYTES), link);
    TRY(error_system(failure == EEXIST ? 0 : failure, "make %s", link));
    TRY(error_system(host->ops->sync(host, home), "sync %s", home));
    return error_system(host->ops->readlink(host, link, arena, &node->token), "read %s", link);
}

// A process that does one run after another has the same for all.
int64_t greeting_presence(const char *identity) {
    return hash_number((Bytes){identity, strcspn(identity, "#")});
}

static Error *read_format(Connection *connection, int64_t *format) {
    Error *error = connection_execute(connection, "SELECT number FROM format", format);
    if (!error_is(error, E_NO_TABLE))
        return error;
    error_free(error);
    return NULL;
}

// Under a lock, since another process may be at it too.
static Error *create(Connection *connection, int64_t *format) {
    TRY(connection_execute(connection, "SELECT pg_advisory_lock(1886156135, 0)", NULL));
    TRY(read_format(connection, format));
    TRY(*format ? NULL : connection_execute(connection, embedded_postgres_schema_sql, format));
    return connection_execute(connection, "SELECT pg_advisory_unlock(1886156135, 0)", NULL);
}

static Error *read_name(void *context, const Cell *row) {
    Connection *connection = context;
    Node *node = connection->context;
    node->name = node->name ? node->name : arena_string(&connection->arena, row->bytes.data);
    return NULL;
}

Error *greeting_make(Connection *connection) {
    const Node *node = connection->context;
    const char *encoding = pq.parameterStatus(connection->link, "server_encoding");
    Identity self = real_host()->ops->self(real_host());
    int64_t format = 0;
    if (!text_equal(encoding, "UTF8") && !text_equal(encoding, "SQL_ASCII"))
        return error_new(E_STORE, "store %s: the database's encoding is %s, and must be UTF8",
                         connection->shown_url, encoding);
    TRY(connection_execute(connection, embedded_postgres_settings_sql, NULL));
    TRY(read_format(connection, &format));
    TRY(format ? NULL : create(connection, &format));
    TRY(sql_store_check_format(connection->shown_url, format));
    return connection_query(connection,
                            (Query){"enrol",
                                    CELLS(cell_text(node->token), cell_text(node->wanted_name),
                                          cell_number(greeting_presence(self.text))),
                                    read_name, connection});
}
