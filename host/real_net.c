// Asking whether a TCP port is free, and whether something answers on one.
#include "host/real_parts.h"

#include <poll.h>
#include <unistd.h>

// Bound but never listening, so nothing can connect to it meanwhile.
static int try_binding(const struct sockaddr *address, socklen_t size) {
    int descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return errno;
    int failure = errno_of(bind(descriptor, address, size));
    close(descriptor);
    return failure;
}

int real_port_in_use(Host *host, int port) {
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = four.sin_port};
    int failure = try_binding((struct sockaddr *)&four, sizeof four);
    if (!failure && try_binding((struct sockaddr *)&six, sizeof six) == EADDRINUSE)
        return EADDRINUSE;
    return failure;
}

static bool answers(const struct addrinfo *address, Millis patience) {
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        return false;
    int failure = errno_of(connect(descriptor, address->ai_addr, address->ai_addrlen));
    if (failure == EINPROGRESS &&
        poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, (int)patience) > 0)
        getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    close(descriptor);
    return !failure;
}

bool real_connects(Host *host, const char *name, int port, Millis patience) {
    struct addrinfo *addresses = NULL;
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    if (getaddrinfo(name, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses) != 0)
        return false;
    bool connected = false;
    for (const struct addrinfo *each = addresses; each && !connected; each = each->ai_next)
        connected = answers(each, patience);
    freeaddrinfo(addresses);
    return connected;
}
