#include "host/terminal.h"

#include "host/real_parts.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

// None of these moves the cursor or clears anything when the mode is already off.
#define END_OF_STRING "\033\\" // a terminal shows nothing while one is open
#define MOUSE_OFF "\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?1015l"
#define FOCUS_AND_PASTE_OFF "\033[?1004l\033[?2004l"
#define PLAIN_KEYS "\033[?1l\033>\033[>4;0m\033[<u"
// Entering the other screen first makes leaving it harmless, whichever one is showing.
#define MAIN_SCREEN "\033[?2026l\033[?1049h\033[?1049l\033[?25h\033[0m"

bool terminal_is_controlling(void) {
    int descriptor = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 && close(descriptor) == 0;
}

Terminal terminal_save(void) {
    Terminal terminal = {.descriptor = -1, .group = getpgrp()};
    if (tcgetattr(STDOUT_FILENO, &terminal.modes) == 0)
        terminal.descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return terminal;
}

ScreenSize terminal_size(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row && size.ws_col ? (ScreenSize){size.ws_row, size.ws_col} : USUAL_SCREEN;
}

static bool same_modes(const struct termios *a, const struct termios *b) {
    return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag &&
           memcmp(a->c_cc, b->c_cc, sizeof a->c_cc) == 0;
}

void terminal_restore(const Terminal *terminal, bool program_failed) {
    int descriptor = terminal->descriptor;
    struct termios now;
    if (descriptor < 0 || tcgetattr(descriptor, &now) < 0)
        return;
    pid_t foreground = tcgetpgrp(descriptor);
    if (foreground > 0 && kill(-foreground, 0) < 0 && errno == ESRCH &&
        tcsetpgrp(descriptor, terminal->group) == 0)
        foreground = terminal->group;
    bool ours = foreground < 0 || foreground == terminal->group;
    bool changed = ours && !same_modes(&now, &terminal->modes);
    if (changed)
        tcsetattr(descriptor, TCSANOW, &terminal->modes);
    if (changed || program_failed)
        descriptor_write_all(
            descriptor,
            bytes_of(END_OF_STRING MOUSE_OFF FOCUS_AND_PASTE_OFF PLAIN_KEYS MAIN_SCREEN));
}
