#include "server/access.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "host/real.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TOKEN_BYTES = 24,
    SHORTEST_TOKEN = 16,
    NAME_HASH_SIZE = 12,
    LOCK_PATIENCE = 1000,
    LAST_PORT = 65535
};

// Of "NAME:PORT", "[ADDRESS]:PORT" or either alone.
static const char *name_in(Arena *arena, const char *authority) {
    bool is_bracketed = *authority == '[';
    authority += is_bracketed;
    return text_lower(arena,
                      arena_copy(arena, authority, strcspn(authority, is_bracketed ? "]" : ":")));
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

static Error *listen_at(Access *access, Arena *arena, const struct addrinfo *place) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    if (!is_loopback(place->ai_addr) && !access->has_tls && !access->is_behind_proxy)
        return error_new(E_USAGE, "others could read the token on its way; give --tls-cert and "
                                  "--tls-key, or --behind-proxy if a proxy provides TLS");
    int made = access->listener =
        socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(made, place->ai_addr, place->ai_addrlen) || listen(made, SOMAXCONN) ||
        getsockname(made, (struct sockaddr *)&bound, &size))
        return error_system(errno, "listen");
    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    access->url =
        arena_printf(arena, "http%s://%.*s:%s", access->has_tls ? "s" : "",
                     (int)(strrchr(access->address, ':') - access->address), access->address, port);
    return NULL;
}

static Error *listen_on_tcp(Access *access, Arena *arena) {
    const char *port = strrchr(access->address, ':'), *name = name_in(arena, access->address);
    struct addrinfo *found = NULL;
    if (!port || !*name || !*++port || port[strspn(port, TEXT_DIGITS)] ||
        strtol(port, NULL, 10) > LAST_PORT)
        return error_new(E_USAGE, "expected HOST:PORT, such as 127.0.0.1:7070");
    int failure = getaddrinfo(name, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return error_new(E_USAGE, "%s", gai_strerror(failure));
    Error *error = listen_at(access, arena, found);
    freeaddrinfo(found);
    PUSH(arena, &access->hosts, name);
    PUSH(arena, &access->hosts, "localhost");
    return error;
}

static Error *take_token(Host *host, Arena *arena, const char *variable, const char **token) {
    *token = arena_string(arena, host_getenv(host, variable));
    unsetenv(variable);
    if (*token &&
        (strlen(*token) < SHORTEST_TOKEN || (*token)[strspn(*token, TEXT_NAME_CHARACTERS ".~+/=")]))
        return error_new(E_USAGE, "$%s must be at least %d letters, digits and \"-._~+/=\"",
                         variable, SHORTEST_TOKEN);
    return NULL;
}

// One that is made up is kept, so that clients and open pages outlast a restart.
static Error *complete_tokens(Access *access, Arena *arena, Host *host, const char *file) {
    Bytes kept = {0};
    access->token_is_given = access->token;
    access->worker_token_is_given = access->worker_token;
    if (!access->token && !error_dropped(files_read(host, arena, file, &kept)) &&
        kept.size >= SHORTEST_TOKEN)
        access->token = arena_copy(arena, kept.data, strcspn(kept.data, " \r\n"));
    if (!access->token) {
        access->token = host_token(host, arena, TOKEN_BYTES);
        TRY(files_write(host, file, bytes_of(access->token), (WriteOptions){.mode = PRIVATE_FILE}));
    }
    if (!access->worker_token)
        access->worker_token =
            hash_text(arena, bytes_of(arena_printf(arena, "worker %s", access->token)));
    return text_equal(access->token, access->worker_token)
               ? error_new(E_USAGE, "the workers' token must not be $PLUGRUN_TOKEN")
               : NULL;
}

// A server that was killed a moment ago may not have let go yet.
static Error *become_the_only_one(Host *host, const char *lock, const char *project) {
    int failure = 0;
    for (Millis until = host_steady(host) + LOCK_PATIENCE;
         (failure = host->ops->lock(host, lock, 0, LOCK_TRY)) == EAGAIN;
         host_sleep(host, LOCK_PATIENCE / 100))
        if (host_steady(host) > until)
            return error_new("EBUSY", "%s is being served already", project);
    return error_system(failure, "lock %s", lock);
}

static Error *listen_on_socket(Access *access, Host *host) {
    FileInfo info;
    Channel *other = NULL;
    if (host->ops->stat(host, access->socket, false, &info) == 0 && info.kind != FILE_OTHER)
        return error_new("EEXIST", "%s is there already, and is no socket", access->socket);
    if (host->ops->connect(host, access->socket, &other) == 0) {
        host->ops->hang_up(host, other);
        return error_system(EADDRINUSE, "listen at %s", access->socket);
    }
    access->url = access->socket;
    access->token = access->worker_token = NULL;
    return error_system(real_host_listen(access->socket, &access->listener), "listen at %s",
                        access->socket);
}

Error *access_open(Access *access, Arena *arena, const Runner *runner, const char *project) {
    Host *host = runner->host;
    const char *stem = arena_printf(arena, "%s/serve/%.*s", runner->home, NAME_HASH_SIZE,
                                    hash_text(arena, bytes_of(project)));
    TRY(take_token(host, arena, "PLUGRUN_TOKEN", &access->token));
    TRY(take_token(host, arena, "PLUGRUN_WORKER_TOKEN", &access->worker_token));
    TRY(files_make_folders(host, path_parent(arena, stem), PRIVATE_FOLDER));
    TRY(become_the_only_one(host, arena_printf(arena, "%s.lock", stem), project));
    if (!access->address) {
        access->socket = access->socket ? access->socket : arena_printf(arena, "%s.sock", stem);
        return listen_on_socket(access, host);
    }
    TRY(error_context(listen_on_tcp(access, arena), "--listen %s", access->address));
    return complete_tokens(access, arena, host, arena_printf(arena, "%s.token", stem));
}

void access_close(const Access *access) {
    if (access->url && !access->address)
        unlink(access->socket);
}

// By their hashes, so that not even the length shows.
static bool is_token(Arena *arena, const char *given, const char *token) {
    const char *hash = hash_text(arena, bytes_of(given));
    return sodium_memcmp(hash, hash_text(arena, bytes_of(token)), strlen(hash)) == 0;
}

// Only a name can be pointed at this machine by somebody else's page.
static bool is_own_host(const Access *access, Arena *arena, const char *authority) {
    const char *name = name_in(arena, authority);
    struct in6_addr address;
    EACH (known, &access->hosts)
        if (text_equal(name_in(arena, *known), name))
            return true;
    return inet_pton(AF_INET, name, &address) || inet_pton(AF_INET6, name, &address);
}

static Error *check_place(const Access *access, Exchange *exchange) {
    const char *host = http_header(exchange, "Host"), *origin = http_header(exchange, "Origin");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    if (!host || !is_own_host(access, &exchange->arena, host))
        return error_new("FORBIDDEN", "the Host is not one of this server's; name it with --host");
    if (origin && (!authority || strcasecmp(authority + strlen("://"), host) != 0))
        return error_new("FORBIDDEN", "a page of another origin may not ask");
    return NULL;
}

static Role role_of(const Access *access, Exchange *exchange) {
    const char *header = http_header(exchange, "Authorization");
    if (!header || strncasecmp(header, "Bearer ", strlen("Bearer ")) != 0)
        return ROLE_ANYONE;
    const char *given = header + strlen("Bearer ");
    return is_token(&exchange->arena, given, access->token)          ? ROLE_OPERATOR
           : is_token(&exchange->arena, given, access->worker_token) ? ROLE_WORKER
                                                                     : ROLE_ANYONE;
}

bool access_allows(const Access *access, Exchange *exchange, Role needed) {
    if (!access->address)
        return true;
    Error *error = check_place(access, exchange);
    Role role = error ? ROLE_ANYONE : role_of(access, exchange);
    if (error)
        http_refuse(exchange, 403, error);
    else if (role < needed && role == ROLE_ANYONE)
        http_refuse(
            exchange, 401,
            error_new(
                "UNAUTHORIZED",
                "this needs the header `Authorization: Bearer TOKEN`, with the server's token"));
    else if (role < needed)
        http_refuse(exchange, 403,
                    error_new("FORBIDDEN", "a worker's token is only for workers and their tasks"));
    return !error && role >= needed;
}
