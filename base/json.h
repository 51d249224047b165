// JSON text to and from values. The only place that knows cJSON and its traps.
#pragma once

#include "base/buffer.h"
#include "base/value.h"

// Refuses trailing text, bad UTF-8, NUL, repeated keys and integers that a double cannot hold.
MUST_CHECK Error *json_parse(Arena *arena, Bytes text, const Value **value);

// For other programs' words, which must not be refused for what a tool once printed. What a string
// cannot hold becomes U+FFFD, an integer may be rounded, and what is nested too deep becomes null.
// A member that is null is left out.
MUST_CHECK Error *json_parse_lossy(Arena *arena, Bytes text, const Value **value);

// Numbers come back exactly. Bytes that are not UTF-8 become U+FFFD.
const char *json_print(Arena *arena, const Value *value);
const char *json_print_indented(Arena *arena, const Value *value);

// A string as it is, and anything else as JSON.
const char *json_plain(Arena *arena, const Value *value);

// Refuses what JSON cannot hold, or what is larger than that as JSON.
MUST_CHECK Error *json_check_fits(const Value *value, size_t largest);
