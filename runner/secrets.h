// The secrets that a run knows, and keeping them out of everything that is shown or stored.
#pragma once

#include "base/buffer.h"
#include "base/value.h"

#define SECRET_MASK "***"

typedef struct {
    const char *name; // of the input that it was fetched for; NULL if it cannot be fetched again
    Bytes value;
} Secret;

typedef struct {
    Arena arena;
    LIST(Secret) known;
} Secrets;

void secrets_add(Secrets *secrets, const char *name, const char *value);
void secrets_free(Secrets *secrets);
bool secrets_within(const Secrets *secrets, const Value *value);

// These return their argument when there is nothing to change.
const char *secrets_mask_text(const Secrets *secrets, Arena *arena, const char *text);
const Value *secrets_mask(const Secrets *secrets, Arena *arena, const Value *value);
// The same for an object whose keys are ours, and must stay readable if a secret spells one.
const Value *secrets_mask_fields(const Secrets *secrets, Arena *arena, const Value *object);

// A sealed value holds the names of its secrets in their place, so it can be stored and made
// whole by a run that has fetched them again. One that it has not becomes the mask.
const Value *secrets_seal(const Secrets *secrets, Arena *arena, const Value *value);
const Value *secrets_unseal(const Secrets *secrets, Arena *arena, const Value *value, bool *whole);
bool value_is_sealed(const Value *value);
bool value_names_a_secret(const Value *value); // one that could be fetched again

// The name of a secret that was part of a path in a sealed value, and is not the same any more.
const char *secrets_changed_in(const Secrets *secrets, const Value *value);

// Masks a stream, however it is cut into pieces.
typedef struct {
    Buffer held;    // what may still turn out to begin a secret
    size_t covered; // how much of that is already under a mask
    Buffer masked;
} Masker;

// Empty bytes end the stream. The result lasts until the next call.
Bytes masker_feed(Masker *masker, const Secrets *secrets, Bytes bytes);
void masker_free(Masker *masker);
