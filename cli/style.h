// Colour, where there is a terminal to show it and NO_COLOR does not forbid it.
#pragma once

#include "base/arena.h"

typedef enum { PLAIN, BOLD, DIM, RED, GREEN, YELLOW } Style;

bool style_is_terminal(int descriptor); // one that can redraw a line
bool style_has_colour(int descriptor);
const char *styled(Arena *arena, int descriptor, Style style, const char *text);
Style style_of_status(const char *status);

// Text that came from elsewhere must not steer the terminal: its control characters become "?".
const char *harmless(Arena *arena, const char *text, bool keep_lines);
