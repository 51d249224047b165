// Processes as /proc shows them. A signal is only ever sent through a process's open /proc
// folder, after checking when it started, so a reused pid is never hit.
#pragma once

#include "host/host.h"

Identity proc_self(void);
bool proc_this_boot(const Identity *identity);
bool proc_is_suspended(int pid);

// ESRCH unless that very process is alive. Signal 0 only asks.
int proc_signal(const Identity *identity, int signal);

// These return how many living processes they found.
size_t proc_signal_descendants(int signal);
size_t proc_signal_marked(const char *environment_entry, int signal); // and their descendants
