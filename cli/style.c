#include "cli/style.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

bool style_is_terminal(int descriptor) {
    static signed char known[STDERR_FILENO + 1];
    if (!known[descriptor])
        known[descriptor] = isatty(descriptor) && !text_equal(getenv("TERM"), "dumb") ? 1 : -1;
    return known[descriptor] > 0;
}

bool style_has_colour(int descriptor) {
    const char *forbidden = getenv("NO_COLOR");
    return style_is_terminal(descriptor) && !(forbidden && *forbidden);
}

const char *styled(Arena *arena, int descriptor, Style style, const char *text) {
    static const int codes[] = {[BOLD] = 1, [DIM] = 2, [RED] = 31, [GREEN] = 32, [YELLOW] = 33};
    if (style == PLAIN || !style_has_colour(descriptor))
        return text;
    return arena_printf(arena, "\033[%dm%s\033[0m", codes[style], text);
}

Style style_of_status(const char *status) {
    return text_equal(status, "running")                                        ? GREEN
           : text_equal(status, "crashed") || text_equal(status, "unreachable") ? RED
           : text_equal(status, "ending")                                       ? YELLOW
           : text_equal(status, "ended")                                        ? DIM
                                                                                : PLAIN;
}

const char *harmless(Arena *arena, const char *text, bool keep_lines) {
    char *copy = arena_string(arena, text_repair(arena, bytes_of(text)));
    for (char *at = copy; *at; at++)
        if (iscntrl((unsigned char)*at) && !(keep_lines && (*at == '\n' || *at == '\t')))
            *at = isspace((unsigned char)*at) ? ' ' : '?';
    return copy;
}
