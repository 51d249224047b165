#include "host/host.h"

#include "base/hash.h"

#include <stdio.h>
#include <string.h>

Identity identity_of(const char *text) {
    Identity identity;
    snprintf(identity.text, sizeof identity.text, "%s", text);
    return identity;
}

Millis host_now(Host *host) {
    return host->ops->micros(host) / 1000;
}

Millis host_steady(Host *host) {
    return host->ops->steady(host);
}

const char *host_getenv(Host *host, const char *name) {
    size_t size = strlen(name);
    for (const char *const *entry = host->ops->environment(host); entry && *entry; entry++)
        if (strncmp(*entry, name, size) == 0 && (*entry)[size] == '=')
            return *entry + size + 1;
    return NULL;
}

const char *host_setting(Host *host, const char *name) {
    const char *value = host_getenv(host, name);
    return value && *value ? value : NULL;
}

const char *host_token(Host *host, Arena *arena, size_t bytes) {
    char *random = arena_zeroed(arena, bytes);
    host->ops->random(host, random, bytes);
    return hex_text(arena, (Bytes){random, bytes});
}

void host_sleep(Host *host, Millis duration) {
    Millis deadline = host_steady(host) + duration;
    while (host_steady(host) < deadline)
        host->ops->wait(host, deadline);
}
