// `{{ ID.OUTPUT }}` in a config's strings. Braces around anything else are plain text, and
// `{{ "{{" }}` stands for two braces.
#pragma once

#include "base/value.h"

typedef struct {
    const char *plug, *output;
} Reference;

// May leave `*value` NULL, which means "fine, but not known yet".
typedef Error *Resolver(void *context, Reference reference, const Value **value);

// Finds the first reference in `text`.
bool reference_find(Arena *arena, const char *text, Reference *reference);

// Fills references in one pass. A text that is only a reference keeps that value's type.
// `*filled` is NULL if some value is not known yet.
MUST_CHECK Error *reference_fill(Arena *arena, const char *text, Resolver *resolve, void *context,
                                 const Value **filled);

// The name under which scripts and the agent get this value.
const char *reference_variable(Arena *arena, Reference reference);
