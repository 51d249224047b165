#include "base/hash.h"

#include <sodium.h>

const char *hex_text(Arena *arena, Bytes bytes) {
    size_t size = bytes.size * 2 + 1;
    return sodium_bin2hex(arena_zeroed(arena, size), size, (const unsigned char *)bytes.data,
                          bytes.size);
}

const char *hash_text(Arena *arena, Bytes bytes) {
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)bytes.data, bytes.size);
    return hex_text(arena, (Bytes){(const char *)digest, sizeof digest});
}

int64_t hash_number(Bytes bytes) {
    SCOPED_ARENA(scratch);
    return strtoll(arena_copy(&scratch, hash_text(&scratch, bytes), 15), NULL, 16);
}
