#include "runner/agent/screen.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <vterm.h>

#define WIDE_CHARACTERS_REST UINT32_MAX
#define CANCEL "\030"

enum { MOST_REPEATS = 1000 };

struct Screen {
    VTerm *terminal;
    VTermScreen *cells;
    Buffer answers;
    bool is_alternate, hides_cursor;
    int mouse;
    enum { IN_TEXT, AFTER_ESCAPE, IN_SEQUENCE } place;
    int count; // the sequence's number
    char last_letter;
};

static void on_answer(const char *bytes, size_t size, void *screen) {
    buffer_add(&((Screen *)screen)->answers, bytes, size);
}

static int on_property(VTermProp property, VTermValue *value, void *context) {
    Screen *screen = context;
    if (property == VTERM_PROP_ALTSCREEN)
        screen->is_alternate = value->boolean;
    else if (property == VTERM_PROP_CURSORVISIBLE)
        screen->hides_cursor = !value->boolean;
    else if (property == VTERM_PROP_MOUSE)
        screen->mouse = value->number;
    return true;
}

static void open_terminal(Screen *screen, ScreenSize size) {
    static const VTermScreenCallbacks callbacks = {.settermprop = on_property};
    *screen =
        (Screen){memory_required(vterm_new(size.rows, size.columns)), .answers = screen->answers};
    vterm_set_utf8(screen->terminal, true);
    vterm_output_set_callback(screen->terminal, on_answer, screen);
    screen->cells = vterm_obtain_screen(screen->terminal);
    vterm_screen_set_callbacks(screen->cells, &callbacks, screen);
    vterm_screen_enable_altscreen(screen->cells, true);
    vterm_screen_reset(screen->cells, true);
}

Screen *screen_new(ScreenSize size) {
    Screen *screen = memory_zeroed(sizeof *screen);
    open_terminal(screen, size);
    return screen;
}

void screen_free(Screen *screen) {
    if (!screen)
        return;
    vterm_free(screen->terminal);
    buffer_free(&screen->answers);
    free(screen);
}

// Returns whether the byte ends a sequence that repeats the last letter.
static bool follow(Screen *screen, char byte) {
    bool was_in_sequence = screen->place == IN_SEQUENCE;
    if (byte == '\033')
        screen->place = AFTER_ESCAPE;
    else if (byte < ' ' || byte == '\177')
        return false;
    else if (screen->place == IN_TEXT)
        screen->last_letter = byte;
    else if (screen->place == AFTER_ESCAPE && byte >= '0')
        screen->place = byte == '[' ? IN_SEQUENCE : IN_TEXT;
    else if (byte >= '@')
        screen->place = IN_TEXT;
    screen->count = !was_in_sequence ? 0
                    : isdigit(byte)  ? MIN(10 * screen->count + byte - '0', MOST_REPEATS)
                                     : screen->count;
    return was_in_sequence && byte == 'b';
}

// libvterm repeats for ever when the last character has no width, so the repeating is done here.
static void write_text(Screen *screen, const char *text, const char *end) {
    for (const char *at = text; at < end; at++) {
        if (!follow(screen, *at))
            continue;
        vterm_input_write(screen->terminal, text, (size_t)(at - text));
        vterm_input_write(screen->terminal, CANCEL, 1);
        for (int i = 0; i < MAX(screen->count, 1); i++)
            vterm_input_write(screen->terminal, &screen->last_letter, 1);
        text = at + 1;
    }
    vterm_input_write(screen->terminal, text, (size_t)(end - text));
}

// Scrolling is what libvterm is slowest at, so plain lines that would scroll out of sight are left
// out.
Bytes screen_feed(Screen *screen, Bytes output) {
    const char *end = output.data + output.size,
               *escape = memrchr(output.data, '\033', output.size);
    const char *plain = escape ? escape : output.data, *kept = end;
    int rows = 0, columns = 0;
    vterm_get_size(screen->terminal, &rows, &columns);
    plain = memchr(plain, '\n', (size_t)(end - plain));
    for (int lines = 0; plain && kept > plain && lines < 2 * rows; lines++)
        kept = memrchr(plain, '\n', (size_t)(kept - plain));
    buffer_resize(&screen->answers, 0);
    write_text(screen, output.data, plain ? plain : end);
    write_text(screen, kept, end);
    return buffer_bytes(&screen->answers);
}

static void add_colour(Buffer *pen, int layer, const VTermColor *colour) {
    if (VTERM_COLOR_IS_DEFAULT_FG(colour) || VTERM_COLOR_IS_DEFAULT_BG(colour))
        return;
    if (VTERM_COLOR_IS_INDEXED(colour))
        buffer_printf(pen, ";%d8;5;%d", layer, colour->indexed.idx);
    else
        buffer_printf(pen, ";%d8;2;%d;%d;%d", layer, colour->rgb.red, colour->rgb.green,
                      colour->rgb.blue);
}

static void describe_pen(Buffer *pen, const VTermScreenCell *cell) {
    VTermScreenCellAttrs style = cell->attrs;
    const char *const codes[] = {style.bold ? ";1" : "", style.italic ? ";3" : "",
                                 style.underline ? ";4" : "", style.reverse ? ";7" : "",
                                 style.strike ? ";9" : ""};
    buffer_resize(pen, 0);
    for (size_t i = 0; i < COUNT(codes); i++)
        buffer_add_text(pen, codes[i]);
    add_colour(pen, 3, &cell->fg);
    add_colour(pen, 4, &cell->bg);
}

static void paint_row(Screen *screen, int row, int columns, Buffer *into) {
    SCOPED_BUFFER(pen);
    SCOPED_BUFFER(last_pen);

    size_t shown = into->size; // up to the last cell that is not blank
    for (int column = 0; column < columns; column++) {
        VTermScreenCell cell;
        char text[4 * VTERM_MAX_CHARS_PER_CELL];
        vterm_screen_get_cell(screen->cells, (VTermPos){row, column}, &cell);
        if (cell.chars[0] == WIDE_CHARACTERS_REST)
            continue;
        describe_pen(&pen, &cell);
        if (strcmp(buffer_text(&pen), buffer_text(&last_pen)) != 0) {
            buffer_printf(into, "\033[0%sm", buffer_text(&pen));
            describe_pen(&last_pen, &cell);
        }
        size_t size = vterm_screen_get_text(screen->cells, text, sizeof text,
                                            (VTermRect){row, row + 1, column, column + 1});
        buffer_add(into, size ? text : " ", size ? size : 1);
        shown = size || pen.size ? into->size : shown;
    }
    buffer_resize(into, shown);
    buffer_add_text(into, "\033[0m");
}

// libvterm does not say which modes are on, but they show in what it would send.
static void paint_input_modes(Screen *screen, Buffer *into) {
    static const char *const mouse_modes[] = {"", "\033[?1000;1006h", "\033[?1002;1006h",
                                              "\033[?1003;1006h"};
    buffer_resize(&screen->answers, 0);
    vterm_keyboard_start_paste(screen->terminal);
    vterm_keyboard_key(screen->terminal, VTERM_KEY_UP, VTERM_MOD_NONE);
    const char *sent = buffer_text(&screen->answers);
    buffer_printf(into, "\033[?2004%c\033[?1%c%s", strstr(sent, "200~") ? 'h' : 'l',
                  strstr(sent, "OA") ? 'h' : 'l',
                  mouse_modes[(size_t)screen->mouse % COUNT(mouse_modes)]);
}

static ScreenSize size_of(const Screen *screen) {
    ScreenSize size;
    vterm_get_size(screen->terminal, &size.rows, &size.columns);
    return size;
}

// As much as fits, with the cursor's row in sight.
static void paint(Screen *screen, ScreenSize room, Buffer *into) {
    ScreenSize size = size_of(screen);
    VTermPos cursor;
    vterm_state_get_cursorpos(vterm_obtain_state(screen->terminal), &cursor);
    int top = MAX(cursor.row + 1 - room.rows, 0);
    buffer_printf(into, "%s\033[0m\033[H\033[2J", screen->is_alternate ? "\033[?1049h" : "");
    for (int row = top; row < MIN(size.rows, top + room.rows); row++) {
        buffer_printf(into, "\033[%dH", row - top + 1);
        paint_row(screen, row, MIN(size.columns, room.columns), into);
    }
    paint_input_modes(screen, into);
    buffer_printf(into, "\033[%d;%dH\033[?25%c", cursor.row - top + 1, cursor.col + 1,
                  screen->hides_cursor ? 'l' : 'h');
}

void screen_paint(Screen *screen, Buffer *into) {
    paint(screen, size_of(screen), into);
}

// On a new terminal, since libvterm's own resizing can leave margins and cursors beyond the edge.
void screen_resize(Screen *screen, ScreenSize size) {
    SCOPED_BUFFER(picture);
    if (size.rows == size_of(screen).rows && size.columns == size_of(screen).columns)
        return;
    paint(screen, size, &picture);
    vterm_free(screen->terminal);
    open_terminal(screen, size);
    vterm_input_write(screen->terminal, picture.data, picture.size);
}
