#include "runner/session_id.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { PLAIN_ATTEMPTS = 3, TOKEN_BYTES = 12 };

static const char *find_fault(const char *id) {
    if (!*id || strlen(id) > LONGEST_SESSION_ID)
        return "it must have 1 to 64 characters";
    if (id[strspn(id, TEXT_NAME_CHARACTERS ".")])
        return "it may only have letters, digits, \"-\", \"_\" and \".\"";
    if (!isalnum((unsigned char)*id))
        return "it must start with a letter or a digit";
    if (strstr(id, "..") || text_ends(id, ".") || text_ends(id, ".lock") || text_equal(id, "HEAD"))
        return "git would refuse it as a branch";
    return NULL;
}

static const char *mended(Arena *arena, const char *id) {
    SCOPED_BUFFER(result);
    for (bool gap = false; *id && result.size < LONGEST_SESSION_ID - 1; id++) {
        bool fine = isalnum((unsigned char)*id);
        if (fine)
            buffer_printf(&result, "%s%c", gap && result.size ? "-" : "",
                          tolower((unsigned char)*id));
        gap = !fine;
    }
    return result.size ? buffer_keep(&result, arena) : "my-session";
}

Error *session_id_check(const char *id) {
    SCOPED_ARENA(scratch);
    const char *fault = find_fault(id);
    if (!fault)
        return NULL;
    return error_new(E_USAGE, "\"%.80s\" cannot be a session's id: %s; try \"%s\"", id, fault,
                     mended(&scratch, id));
}

const char *session_id_invent(Host *host, Arena *arena, int attempt) {
    static const char *const qualities[] = {
        "amber", "bold",  "brisk", "calm",  "clear", "coral", "crisp", "deft",
        "eager", "fair",  "fleet", "fresh", "glad",  "green", "hardy", "jolly",
        "keen",  "kind",  "lucid", "merry", "mild",  "neat",  "noble", "plain",
        "proud", "quick", "quiet", "ready", "sunny", "swift", "tidy",  "warm"};
    static const char *const creatures[] = {
        "badger", "bison",  "crane", "deer",  "dove",  "eagle", "ferret", "finch",
        "fox",    "gecko",  "hare",  "heron", "ibis",  "koala", "lark",   "lemur",
        "lynx",   "marten", "moose", "newt",  "otter", "owl",   "panda",  "quail",
        "raven",  "robin",  "seal",  "stork", "swan",  "tapir", "trout",  "wren"};
    uint16_t random[3];
    host->ops->random(host, random, sizeof random);
    const char *id = arena_printf(arena, "%s-%s", qualities[random[0] % COUNT(qualities)],
                                  creatures[random[1] % COUNT(creatures)]);
    return attempt < PLAIN_ATTEMPTS ? id : arena_printf(arena, "%s-%d", id, random[2]);
}

const char *session_token(Host *host, Arena *arena) {
    return host_token(host, arena, TOKEN_BYTES);
}
