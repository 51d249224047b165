#include "runner/postgres/url.h"

#include "base/text.h"
#include "runner/postgres/libpq.h"

#include <string.h>

static const char *without_passwords(Arena *arena, const char *url) {
    SCOPED_BUFFER(shown);
    const char *user = strstr(url, "://") + strlen("://");
    const char *host = user + strcspn(user, "@/");
    host = *host == '@' ? host : user;
    size_t user_size = host == user ? 0 : strcspn(user, ":@");
    const char *option = host + strcspn(host, "?");
    buffer_add(&shown, url, (size_t)(user - url) + user_size);
    buffer_add(&shown, host, (size_t)(option - host));
    for (char joint = '?'; *option++; option += strcspn(option, "&")) {
        if (text_ends(arena_copy(arena, option, strcspn(option, "=&")), "password"))
            continue;
        buffer_add_char(&shown, joint);
        buffer_add(&shown, option, strcspn(option, "&"));
        joint = '&';
    }
    return buffer_keep(&shown, arena);
}

// libpq's message ends with the part that is wrong, in quotes.
static Error *parse(const char *url, bool *has_password) {
    char *message = NULL;
    PQconninfoOption *options = pq.conninfoParse(url, &message);
    Error *error = options ? NULL
                           : error_new(E_USAGE, "the store's URL is wrong: %.*s",
                                       (int)strcspn(memory_required(message), ":\"\n"), message);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        *has_password |= option->val && text_ends(option->keyword, "password");
    pq.conninfoFree(options);
    pq.freemem(message);
    return error;
}

// libpq would take the rest of such a password for the host or the database, and show it.
static bool has_stray_at(const char *url) {
    const char *user = strstr(url, "://") + strlen("://"), *end = user + strcspn(user, "@/");
    const char *at = strchr(end + (*end == '@'), '@'), *options = strchr(end, '?');
    const char *question = memchr(user, '?', (size_t)(end - user));
    if (*end == '@' && question && memchr(question, '=', (size_t)(end - question)))
        return true;
    return at && !(options && memchr(options, '=', options < at ? (size_t)(at - options) : 0));
}

Error *postgres_url_check(Arena *arena, const char *url, const char **shown) {
    bool shows_password = false;
    if (!text_starts(url, "postgres://") && !text_starts(url, "postgresql://"))
        return error_new(E_USAGE, "a store is the path of a SQLite file, or a postgres:// URL");
    TRY(libpq_load());
    if (has_stray_at(url))
        return error_new(E_USAGE, "the store's URL is wrong: in a password, write \"@\" as %%40 "
                                  "and \"/\" as %%2F");
    TRY(parse(url, &(bool){false}));
    TRY(parse(*shown = without_passwords(arena, url), &shows_password));
    return shows_password ? error_new(E_USAGE, "the store's URL is wrong: spell \"password\" out")
                          : NULL;
}
