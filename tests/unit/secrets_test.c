#include "runner/secrets.h"
#include "tests/unit/unit.h"

static const char *mask_in_pieces(const Secrets *secrets, Arena *arena, const char *text) {
    SCOPED_BUFFER(result);
    Masker masker = {0};
    for (size_t size = 1; size; text += size) {
        size = *text ? 1 + draw(strnlen(text, 6)) : 0;
        Bytes masked = masker_feed(&masker, secrets, (Bytes){text, size});
        buffer_add(&result, masked.data, masked.size);
    }
    masker_free(&masker);
    return buffer_keep(&result, arena);
}

// The slow and obvious way: keeps each letter that no occurrence of a secret covers.
static const char *uncovered(const Secrets *secrets, Arena *arena, const char *text) {
    SCOPED_BUFFER(result);
    for (size_t at = 0, covered = 0; text[at]; at++) {
        EACH (secret, &secrets->known)
            if (strncmp(text + at, secret->value.data, secret->value.size) == 0 &&
                at + secret->value.size > covered)
                covered = at + secret->value.size;
        if (at >= covered)
            buffer_add_char(&result, text[at]);
    }
    return buffer_keep(&result, arena);
}

static const char *without_masks(Arena *arena, const char *text) {
    SCOPED_BUFFER(result);
    for (; *text; text++)
        if (*text != '*')
            buffer_add_char(&result, *text);
    return buffer_keep(&result, arena);
}

static void masks_every_occurrence_however_the_stream_is_cut(void **state) {
    for (int i = 0; i < 20000; i++) {
        SCOPED_ARENA(arena);
        Secrets secrets = {0};
        for (uint64_t count = draw(4); count; count--)
            secrets_add(&secrets, NULL, draw_text(&arena, "ab", 5));
        const char *text = draw_text(&arena, "aabbc", 40);
        const char *whole = secrets_mask_text(&secrets, &arena, text);
        assert_string_equal(without_masks(&arena, whole), uncovered(&secrets, &arena, text));
        assert_string_equal(mask_in_pieces(&secrets, &arena, text), whole);
        secrets_free(&secrets);
    }
}

static void holds_back_only_what_may_begin_a_secret(void **state) {
    Secrets secrets = {0};
    Masker masker = {0};
    secrets_add(&secrets, NULL, "token");
    assert_string_equal(masker_feed(&masker, &secrets, bytes_of("Continue? to")).data,
                        "Continue? ");
    assert_string_equal(masker_feed(&masker, &secrets, bytes_of("p")).data, "top");
    masker_free(&masker);
    secrets_free(&secrets);
}

static void a_sealed_value_takes_the_secret_of_the_day(void **state) {
    SCOPED_ARENA(arena);
    Secrets then = {0}, now = {0};
    bool whole = false;
    secrets_add(&then, "db.password", "old");
    secrets_add(&now, "db.password", "new");
    const Value *sealed = secrets_seal(&then, &arena, value_string(&arena, "u:old@h"));
    assert_null(strstr(sealed->string, "old"));
    assert_string_equal(secrets_unseal(&now, &arena, sealed, &whole)->string, "u:new@h");
    assert_true(whole);
    assert_string_equal(secrets_unseal(&(Secrets){0}, &arena, sealed, &whole)->string, "u:***@h");
    assert_false(whole);
    secrets_free(&then);
    secrets_free(&now);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_every_occurrence_however_the_stream_is_cut),
        cmocka_unit_test(holds_back_only_what_may_begin_a_secret),
        cmocka_unit_test(a_sealed_value_takes_the_secret_of_the_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
