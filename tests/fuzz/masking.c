// Two lines of secrets, then a text that "|" cuts into pieces. No secret shows, however it is cut,
// and a sealed text comes back as it was, or says that it is not whole.
#include "runner/secrets.h"
#include "tests/fuzz/fuzz.h"

static void require_masked(const Secrets *secrets, Arena *arena, Bytes input) {
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(streamed);
    Masker masker = {0};
    for (bool is_over = false; !is_over;) {
        is_over = !input.size;
        Bytes piece = take_until(&input, '|');
        Bytes masked = piece.size || is_over ? masker_feed(&masker, secrets, piece) : piece;
        buffer_add(&text, piece.data, piece.size);
        buffer_add(&streamed, masked.data, masked.size);
    }
    masker_free(&masker);
    EACH (secret, &secrets->known)
        REQUIRE(strchr(secret->value.data, '*') || !memmem(buffer_text(&streamed), streamed.size,
                                                           secret->value.data, secret->value.size));
    if (!text_is_valid(buffer_bytes(&text)))
        return;
    REQUIRE(
        text_equal(secrets_mask_text(secrets, arena, buffer_text(&text)), buffer_text(&streamed)));
    bool whole = false;
    const Value *plain = value_string(arena, buffer_text(&text));
    const Value *back = secrets_unseal(secrets, arena, secrets_seal(secrets, arena, plain), &whole);
    REQUIRE(!whole || value_is_sealed(plain) || value_equal(back, plain));
}

static void fuzz(Arena *arena, Bytes input) {
    Secrets secrets = {0};
    for (const char *const *name = (const char *const[]){"a.first", "b.second", NULL}; *name;
         name++)
        secrets_add(&secrets, *name, text_repair(arena, take_until(&input, '\n')));
    require_masked(&secrets, arena, input);
    secrets_free(&secrets);
}
