// Background jobs belong to the machine, not to a session. Each is a file under the home folder,
// which goes when its command has succeeded. A job that was cut short is run again, so its command
// must be safe to repeat.
#pragma once

#include "runner/command.h"

MUST_CHECK Error *job_start(Run *run, const CommandSpec *spec);

Strings jobs_list(const Runner *runner, Arena *arena); // their files
const char *job_label(const Runner *runner, Arena *arena, const char *file);

void job_stop(const Runner *runner, const char *file); // it stays on record

// Waits for the job if it is running, and otherwise runs it again.
MUST_CHECK Error *job_finish(const Runner *runner, const char *file);
