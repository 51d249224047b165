// Does for the project's sessions what `gc` would, and resumes the server's own after a crash.
//
// It goes through them a page at a time, in a fiftieth of its time, and keeps in mind only those
// that are soon due. So sessions at rest cost nothing, and a restart forgets nothing.
#pragma once

#include "runner/runner.h"

typedef struct Server Server;

typedef struct {
    int64_t key;
    Millis due; // on the steady clock
} Appointment;

typedef struct {
    Arena arena;
    LIST(Appointment) agenda;
    LIST(int64_t) found; // runs of an earlier server's, which are still going
    Millis next_look, next_page, next_jobs, next_history;
    bool in_history, jobs_are_running;
    bool has_line; // sessions wait for room
    int64_t after_key;
    char after_id[80];
    int64_t counting[STATUS_COUNT], counted[STATUS_COUNT], revivals;
} Supervisor;

void supervisor_attend(Server *server, int64_t key); // soon
void supervisor_note_room(Server *server);           // a run has ended
Millis supervisor_turn(Server *server);
