// Tells the user, on standard error, what a run is doing, and relays the agent's output.
#pragma once

#include "cli/style.h"
#include "runner/runner.h"

typedef enum { DETACH_NEVER, DETACH_WHEN_SET_UP, DETACH_WHEN_BEGUN, DETACHED } Detaching;

typedef struct {
    Observer observer;
    Detaching detaches;
    bool json;        // every event as a line, in place of words
    bool announce_id; // the user does not know it yet
    bool one_stream;  // standard output and error go to the same place
    bool as_guest;    // no event is stored, and the failure is told afterwards
    bool tearing_down, has_parked, has_ordered;
    bool progress_shown, mid_line;
    Millis progress_at;
} Reporter;

void reporter_open(Reporter *reporter, bool json);
void reporter_say(Reporter *reporter, Style style, const char *format, ...) PRINTF_LIKE(3);
const char *waiting_text(Arena *arena, const Value *wait); // "P waits for the signal S"
const char *pause_text(Arena *arena, const Value *run);    // "exited 3"; also of its last event
void reporter_error(Reporter *reporter, const Error *error);

// Where the agent's output goes: straight to a terminal that it also reads, and else through here.
void reporter_route_agent(Reporter *reporter, Route routes[STREAM_COUNT]);
