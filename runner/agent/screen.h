// What a detached agent's terminal would show, kept by libvterm, so that it can be drawn for
// whoever attaches, and so that the agent's questions to its terminal are answered meanwhile.
#pragma once

#include "host/host.h"

typedef struct Screen Screen;

Screen *screen_new(ScreenSize size);
void screen_free(Screen *screen);
void screen_resize(Screen *screen, ScreenSize size);

// Returns the terminal's answers, which last until the next call.
Bytes screen_feed(Screen *screen, Bytes output);

// Adds what brings a real terminal to the same picture and modes.
void screen_paint(Screen *screen, Buffer *into);
