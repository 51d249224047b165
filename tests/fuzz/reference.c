// Filling in takes one pass, and asks for a value just when a reference is found.
#include "runner/reference.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    Arena *arena;
    size_t asked;
} Asking;

static Error *resolve(void *context, Reference reference, const Value **value) {
    Asking *asking = context;
    const char *variable = reference_variable(asking->arena, reference);
    REQUIRE(!variable[strspn(variable, TEXT_LETTERS TEXT_DIGITS "_")]);
    asking->asked++;
    *value = value_string(asking->arena, "{{ again.again }}");
    return NULL;
}

static void fuzz(Arena *arena, Bytes input) {
    Asking asking = {arena};
    const Value *filled = NULL;
    if (error_dropped(reference_fill(arena, input.data, resolve, &asking, &filled)))
        return;
    REQUIRE(value_text(filled) && asking.asked <= input.size / strlen("{{a.b}}"));
    REQUIRE(reference_find(arena, input.data, &(Reference){0}) == (asking.asked > 0));
}
