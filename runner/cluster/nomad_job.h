// A run as a Nomad batch job. The job names the session and the store, and nothing else: what it is
// to do is in the session's order.
//
// Nomad neither restarts it nor moves it, and leaves it running on a node that has been cut off.
#pragma once

#include "runner/runner.h"

extern const Schema nomad_fields[]; // of the config's `nomad`

const char *nomad_job_name(Host *host, Arena *arena, const Session *session);

// It is pinned to the session's node, if that has one.
MUST_CHECK Error *nomad_job_submit(const Runner *runner, const Session *session,
                                   const Value *settings, const char *job);
void nomad_job_withdraw(Host *host, const char *job);

typedef struct {
    enum {
        JOB_COMING,       // Nomad has yet to place or start it, or it is running
        JOB_LACKS_ROOM,   // there are nodes for it, which are full
        JOB_LACKS_A_NODE, // none would take it
        JOB_OVER,
    } state;
    const char *reason; // Nomad's, or the job's last words
} JobProgress;

MUST_CHECK Error *nomad_job_look(Host *host, Arena *arena, const char *job, JobProgress *progress);
