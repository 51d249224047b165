// Putting the terminal back after a program that did not.
#pragma once

#include "host/host.h"
#include <sys/types.h>
#include <termios.h>

typedef struct {
    int descriptor; // -1 if there is nothing to put back
    pid_t group;
    struct termios modes;
} Terminal;

bool terminal_is_controlling(void);

// Remembers the terminal on standard output, with this process's group as its user.
Terminal terminal_save(void);

ScreenSize terminal_size(void); // of the one on standard output

// SIGTTOU must be blocked. Leaves the modes alone if a shell has the terminal by now.
void terminal_restore(const Terminal *terminal, bool program_failed);
