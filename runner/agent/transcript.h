// The one vocabulary of every protocol's events, on their way to the journal, the log and the user.
#pragma once

#include "runner/output_log.h"
#include "runner/run.h"

typedef struct {
    Run *run;
    Buffer answer;     // the agent's latest message
    size_t open_tools; // in this turn
    Masker maskers[2]; // a secret may come in pieces
    Buffer unwritten;
    OutputLog log;
    bool mid_line;
} Transcript;

void transcript_open(Transcript *transcript, Run *run);
void transcript_close(Transcript *transcript);

// Holds an adapter's event to the vocabulary. The result is in `arena`.
MUST_CHECK Error *transcript_check(Arena *arena, const char *type, const Value **data);

// Takes the events that only need telling, and passes over the others.
void transcript_add(Transcript *transcript, const char *type, const Value *data);
void transcript_begin_turn(Transcript *transcript);
void transcript_end_message(Transcript *transcript);
void transcript_write(Transcript *transcript);

// A tool's input or output as a text of bounded size. NULL for NULL.
const char *transcript_excerpt(Run *run, Arena *arena, const Value *value);
