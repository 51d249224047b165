// The host that is this Linux machine. A process has one.
#pragma once

#include "host/host.h"

Host *real_host(void);
void real_host_close(void);

// Lets keepers show under their own name in `ps`. Returns the argv to use from then on.
char **real_host_adopt_arguments(int argc, char **argv);

// From now on `watchdog` is enforced, and a crash names the plug that it happened in.
void real_host_arm_watchdog(void);

void real_host_name_test(const char *name); // instead of that: for a crash to name; NULL for none

// From now on INT, TERM and HUP only set `interrupted`, and a second one exits at once.
void real_host_catch_signals(void);

int real_host_read(int descriptor, size_t limit, Buffer *contents); // to its end

// Writes everything to a descriptor, unless plugrun is told to stop while its reader is stalled.
int real_host_print(int descriptor, Bytes bytes);

// Runs `task` in a copy of this process, which may crash. Returns its status as a shell would.
int real_host_isolate(int (*task)(void *), void *context);

// The same, but signals to this process go to the copy, and whatever that leaves running becomes
// this one's child.
int real_host_shepherd(int (*task)(void *), void *context);
void real_host_outlast_descendants(void); // after that: waits for them, or for a signal

// Starts this program again, in a session of its own and with no tie to this process but a channel
// from its standard error.
MUST_CHECK Error *real_host_launch(const char *const *argv, Channel **errors);

Channel *real_host_take_launcher(void); // in that program: its end of the channel

// For a process that does one run after another. From now on it is another runner to whoever wants
// to stop one. False if the last run may have left anything in it: a signal, a child or C code.
bool real_host_begin_afresh(void);

// While the descriptor is readable, `wait` calls `on_readable`, unless NULL, and returns.
typedef struct Watch Watch;
Watch *real_host_watch(int descriptor, void (*on_readable)(void *context), void *context);
void real_host_unwatch(Watch *watch); // NULL will do
void real_host_wake(void);            // the next `wait` returns at once; safe in a signal handler

// The time from `true` to `false` is nobody's: the steady clock and the watchdog leave it out.
void real_host_stand_still(bool still);
int real_host_listen(const char *path, int *descriptor); // as the host's `listen` does

// Goes on in a copy of this process. The original passes signals on to it, and exits with the
// copy's status: or with 0, once the copy has called `real_host_detach`.
MUST_CHECK Error *real_host_split(void);
void real_host_detach(void); // lets go of the terminal and the standard streams

// Loads a shared object from memory, for good, and finds a symbol in it.
MUST_CHECK Error *real_host_load(Bytes library, const char *symbol, const void **address);

// Lets such objects find plugrun's functions, when plugrun is itself a library that Lua loaded.
void real_host_share_symbols(void);
