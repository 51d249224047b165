#include "runner/secrets.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

#include <string.h>
#include <sys/param.h>

// Unicode keeps these two for a program's own use, so no real text has them.
#define SEAL_OPEN "\xef\xb7\x90"
#define SEAL_CLOSE "\xef\xb7\x91"
#define CHECK_MARK "#"

static void add_spelling(Secrets *secrets, const char *name, const char *value) {
    EACH (secret, &secrets->known)
        if (text_equal(secret->value.data, value) && (!name || text_equal(secret->name, name)))
            return;
    Arena *arena = &secrets->arena;
    PUSH(arena, &secrets->known,
         (Secret){arena_string(arena, name), bytes_of(arena_string(arena, value))});
}

// plugrun itself writes values as JSON, where some characters are spelt differently.
void secrets_add(Secrets *secrets, const char *name, const char *value) {
    if (!value || !*value)
        return;
    SCOPED_ARENA(scratch);
    const char *quoted = json_print(&scratch, value_string(&scratch, value));
    add_spelling(secrets, name, value);
    add_spelling(secrets, NULL, arena_copy(&scratch, quoted + 1, strlen(quoted) - 2));
}

void secrets_free(Secrets *secrets) {
    arena_free(&secrets->arena);
    *secrets = (Secrets){0};
}

// Goes through the occurrences of all secrets in a text, from left to right, the longest first.
typedef struct {
    const Secrets *secrets;
    Bytes text;
    const char **upcoming; // for each secret
} Search;

static const char *find_from(const Search *search, const Secret *secret, const char *from) {
    size_t size = (size_t)(search->text.data + search->text.size - from);
    return memmem(from, size, secret->value.data, secret->value.size);
}

static Search search_begin(const Secrets *secrets, Arena *arena, Bytes text) {
    Search search = {secrets, text, arena_zeroed(arena, secrets->known.count * sizeof(char *))};
    for (size_t i = 0; i < secrets->known.count; i++)
        search.upcoming[i] = find_from(&search, &secrets->known.items[i], text.data);
    return search;
}

static bool is_preferred(const Secret *a, const Secret *b) {
    return a->value.size > b->value.size || (a->value.size == b->value.size && !b->name);
}

static const Secret *search_next(Search *search, size_t *start) {
    const Secret *known = search->secrets->known.items;
    const char **first = NULL;
    for (size_t i = 0; i < search->secrets->known.count; i++) {
        const char *at = search->upcoming[i];
        if (at && (!first || at < *first ||
                   (at == *first && is_preferred(&known[i], &known[first - search->upcoming]))))
            first = &search->upcoming[i];
    }
    if (!first)
        return NULL;
    const Secret *secret = &known[first - search->upcoming];
    *start = (size_t)(*first - search->text.data);
    *first = find_from(search, secret, *first + 1);
    return secret;
}

// A weak password may be part of a path by chance. Putting its successor there would name some
// other file, so such a seal also has a few check digits, by which to tell that it has changed.
static const char *checked_name(Arena *arena, const Secret *secret) {
    const char *salted = arena_printf(arena, "%s=%s", secret->name, secret->value.data);
    return arena_printf(arena, "%s" CHECK_MARK "%.4s", secret->name,
                        hash_text(arena, bytes_of(salted)));
}

static const char *seal_name(Arena *arena, const Secret *secret, const char *text) {
    bool in_path = *text == '/' || (strchr(text, '/') && !strpbrk(text, ":= "));
    if (!secret->name)
        return "";
    return in_path && !strchr(secret->value.data, '/') ? checked_name(arena, secret) : secret->name;
}

// Copies `text` up to `limit`, replacing the secrets that start before it. Secrets that overlap
// share one replacement. Returns how far the text is now dealt with.
static size_t replace(const Secrets *secrets, Bytes text, size_t done, size_t limit, bool seal,
                      Buffer *result) {
    SCOPED_ARENA(scratch);
    Search search = search_begin(secrets, &scratch, text);
    size_t start = 0;
    for (const Secret *secret; (secret = search_next(&search, &start)) && start < limit;) {
        size_t end = start + secret->value.size;
        if (start >= done)
            buffer_add(result, text.data + done, start - done);
        if (seal && end > done)
            buffer_printf(result, SEAL_OPEN "%s" SEAL_CLOSE,
                          start >= done ? seal_name(&scratch, secret, text.data) : "");
        else if (start >= done)
            buffer_add_text(result, SECRET_MASK);
        done = MAX(done, end);
    }
    if (done < limit)
        buffer_add(result, text.data + done, limit - done);
    return MAX(done, limit);
}

static bool any_text(const Value *value, bool (*test)(const void *, const char *),
                     const void *context) {
    EACH_MEMBER (member, value)
        if ((member->key && test(context, member->key)) || any_text(member->value, test, context))
            return true;
    return value_text(value) && test(context, value->string);
}

static bool holds_secret(const void *secrets, const char *text) {
    EACH (secret, &((const Secrets *)secrets)->known)
        if (strstr(text, secret->value.data))
            return true;
    return false;
}

bool secrets_within(const Secrets *secrets, const Value *value) {
    return secrets->known.count && any_text(value, holds_secret, secrets);
}

static const char *replace_all(const Secrets *secrets, Arena *arena, const char *text, bool seal) {
    if (!holds_secret(secrets, text))
        return text;
    SCOPED_BUFFER(result);
    replace(secrets, bytes_of(text), 0, strlen(text), seal, &result);
    return buffer_keep(&result, arena);
}

const char *secrets_mask_text(const Secrets *secrets, Arena *arena, const char *text) {
    return replace_all(secrets, arena, text, false);
}

static const char *mask_text(void *secrets, Arena *arena, const char *text) {
    return replace_all(secrets, arena, text, false);
}

static const char *seal_text(void *secrets, Arena *arena, const char *text) {
    return replace_all(secrets, arena, text, true);
}

const Value *secrets_mask(const Secrets *secrets, Arena *arena, const Value *value) {
    return secrets_within(secrets, value) ? value_map(arena, value, mask_text, (void *)secrets)
                                          : value;
}

const Value *secrets_mask_fields(const Secrets *secrets, Arena *arena, const Value *object) {
    if (!value_is(object, VALUE_OBJECT) || !secrets_within(secrets, object))
        return secrets_mask(secrets, arena, object);
    Value *masked = value_shallow_copy(arena, object);
    EACH (member, &masked->members)
        member->value = secrets_mask_fields(secrets, arena, member->value);
    return masked;
}

const Value *secrets_seal(const Secrets *secrets, Arena *arena, const Value *value) {
    return secrets_within(secrets, value) ? value_map(arena, value, seal_text, (void *)secrets)
                                          : value;
}

static bool holds_seal(const void *unused, const char *text) {
    return strstr(text, SEAL_OPEN);
}

bool value_is_sealed(const Value *value) {
    return any_text(value, holds_seal, NULL);
}

static bool holds_named_seal(const void *unused, const char *text) {
    const char *open = strstr(text, SEAL_OPEN);
    return open && !text_starts(open, SEAL_OPEN SEAL_CLOSE);
}

bool value_names_a_secret(const Value *value) {
    return any_text(value, holds_named_seal, NULL);
}

typedef struct {
    const Secrets *secrets;
    bool whole;
    const char *changed;
} Unsealing;

static const char *unseal_text(void *context, Arena *arena, const char *text) {
    Unsealing *unsealing = context;
    SCOPED_BUFFER(result);
    for (const char *open, *close;
         (open = strstr(text, SEAL_OPEN)) && (close = strstr(open, SEAL_CLOSE));
         text = close + strlen(SEAL_CLOSE)) {
        buffer_add(&result, text, (size_t)(open - text));
        open += strlen(SEAL_OPEN);
        const char *name = arena_copy(arena, open, (size_t)(close - open)), *value = NULL;
        EACH (secret, &unsealing->secrets->known) {
            if (!secret->name || !text_starts(name, secret->name))
                continue;
            if (text_equal(name, secret->name) || text_equal(name, checked_name(arena, secret)))
                value = secret->value.data;
            else if (name[strlen(secret->name)] == *CHECK_MARK)
                unsealing->changed = secret->name;
        }
        buffer_add_text(&result, value ? value : SECRET_MASK);
        unsealing->whole &= value != NULL;
    }
    buffer_add_text(&result, text);
    return buffer_keep(&result, arena);
}

const Value *secrets_unseal(const Secrets *secrets, Arena *arena, const Value *value, bool *whole) {
    Unsealing unsealing = {secrets, true};
    if (value_is_sealed(value))
        value = value_map(arena, value, unseal_text, &unsealing);
    *whole = unsealing.whole;
    return value;
}

const char *secrets_changed_in(const Secrets *secrets, const Value *value) {
    SCOPED_ARENA(scratch);
    Unsealing unsealing = {secrets, true};
    if (value_is_sealed(value))
        value_map(&scratch, value, unseal_text, &unsealing);
    return unsealing.changed;
}

// Where the first secret begins that the end of the text cuts short.
static size_t undecided_from(const Secrets *secrets, Bytes text) {
    size_t from = text.size;
    EACH (secret, &secrets->known) {
        size_t at = text.size - MIN(text.size, secret->value.size - 1);
        while (at < from && memcmp(text.data + at, secret->value.data, text.size - at) != 0)
            at++;
        from = MIN(from, at);
    }
    return from;
}

Bytes masker_feed(Masker *masker, const Secrets *secrets, Bytes bytes) {
    if (!secrets->known.count)
        return bytes;
    buffer_add(&masker->held, bytes.data, bytes.size);
    buffer_resize(&masker->masked, 0);
    Bytes text = buffer_bytes(&masker->held);
    size_t limit = bytes.size ? undecided_from(secrets, text) : text.size;
    masker->covered =
        replace(secrets, text, masker->covered, limit, false, &masker->masked) - limit;
    buffer_keep_last(&masker->held, text.size - limit);
    return buffer_bytes(&masker->masked);
}

void masker_free(Masker *masker) {
    buffer_free(&masker->held);
    buffer_free(&masker->masked);
}
