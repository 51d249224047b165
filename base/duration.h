// Lengths and points of time, in milliseconds.
#pragma once

#include "base/error.h"

typedef int64_t Millis;

#define SECOND ((Millis)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST_DURATION (36500 * DAY)
#define NEVER INT64_MAX

// Reads "250ms", "1.5s", "1h 30m", "2 days" and the like.
MUST_CHECK Error *duration_parse(const char *text, Millis *duration);

// The two largest units, as in "1h30m" and "2.5s".
const char *duration_text(Arena *arena, Millis duration);

// A time since 1970 as "2026-01-01T00:00:00.000Z".
const char *timestamp_text(Arena *arena, Millis time);
