#include "base/duration.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const struct {
    Millis size;
    const char *spellings[6];
} units[] = {
    {7 * DAY, {"w", "week", "weeks"}},
    {DAY, {"d", "day", "days"}},
    {HOUR, {"h", "hr", "hour", "hours"}},
    {MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms"}},
};

static Millis take_unit(const char **text) {
    size_t size = strspn(*text, TEXT_LETTERS);
    for (size_t i = 0; i < COUNT(units); i++) {
        for (const char *const *name = units[i].spellings; *name; name++) {
            if (strlen(*name) == size && strncasecmp(*text, *name, size) == 0) {
                *text += size;
                return units[i].size;
            }
        }
    }
    return 0;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

Error *duration_parse(const char *text, Millis *duration) {
    double total = 0;
    const char *at = skip_spaces(text);
    do {
        char *end = NULL;
        double amount = strtod(at, &end);
        bool plain = end > at && end == at + strspn(at, TEXT_DIGITS ".");
        at = skip_spaces(end);
        Millis unit = take_unit(&at);
        if (!plain || !unit)
            return error_new(E_BAD_INPUT,
                             "\"%s\" is not a duration; write a number and a unit, "
                             "as in \"500ms\", \"30s\", \"1h30m\" or \"7d\"",
                             text);
        total += amount * (double)unit;
        at = skip_spaces(at);
    } while (*at);
    if (total > (double)LONGEST_DURATION)
        return error_new(E_LIMIT, "\"%s\" is longer than 100 years", text);
    *duration = (Millis)(total + 0.5);
    return NULL;
}

const char *duration_text(Arena *arena, Millis duration) {
    if (duration < SECOND)
        return arena_printf(arena, "%" PRId64 "ms", duration);
    if (duration < MINUTE)
        return arena_printf(arena, "%.3gs", (double)duration / SECOND);
    size_t i = duration >= DAY ? 1 : duration >= HOUR ? 2 : 3;
    const char *first =
        arena_printf(arena, "%" PRId64 "%s", duration / units[i].size, units[i].spellings[0]);
    Millis rest = duration % units[i].size / units[i + 1].size;
    return rest ? arena_printf(arena, "%s%" PRId64 "%s", first, rest, units[i + 1].spellings[0])
                : first;
}

const char *timestamp_text(Arena *arena, Millis time) {
    struct tm parts;
    char text[32];
    gmtime_r(&(time_t){time / SECOND}, &parts);
    strftime(text, sizeof text, "%FT%T", &parts);
    return arena_printf(arena, "%s.%03dZ", text, (int)(time % SECOND));
}
