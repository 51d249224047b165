// One trial of the crash test: a lifecycle on a new memory host with at most one thing going
// wrong, then a recovery, and a look at what is left.
#pragma once

#include "testing/harness.h"

typedef enum { MISHAP_NONE, MISHAP_KILL, MISHAP_FAILED_CALL } MishapKind;

typedef enum {
    FINDING_RUN_FAILS,
    FINDING_LEAKED_FILE,
    FINDING_LEAKED_PROCESS,
    FINDING_REMOVED,
    FINDING_WORK_LOST,
    FINDING_OUTPUT_CHANGED,
    FINDING_HALF_MADE,
    FINDING_NOT_REPEATABLE,
    FINDING_INVARIANT,
    FINDING_COUNT,
} FindingKind;

typedef struct {
    const char *path;
    Bytes contents;
    unsigned mode;
} FileCopy;

typedef LIST(FileCopy) FileCopies;

// What the agent finds when it starts.
typedef struct {
    FileCopies files; // of those that were made
    Strings made;     // paths that were not there before the session
    Strings outputs;
    Strings inputs; // each plug's, as JSON
    size_t processes;
} Scene;

typedef struct Trial {
    // Given:
    const plugrun_link *chain;
    const plugrun_crash_options *options;
    const struct Trial *calm; // the one in which nothing went wrong; NULL for that one itself
    MishapKind mishap;
    size_t at;                    // which step or call, from 1
    bool resumes;                 // the recovery does, before it tears down
    const struct Trial *stranger; // another session's calm trial: put files where the two meet

    // Found:
    Arena arena;
    const char *findings[FINDING_COUNT];
    Error *mistake;     // the test's own, such as a command that is not scripted
    const char *story;  // what went wrong, and where
    RunKind struck_run; // in which it did
    Strings trace;
    size_t struck_line;
    size_t steps, calls; // in the first three runs
    const char *first_command;
    bool reserves;
    Scene scenes[2]; // of the start and of the resume

    // While it runs:
    Harness *harness;
    TestHost *host;
    Strings before, parents;
    FileCopies touched; // as they were, of the files from before that the plug has named
    size_t centres, first_wrappers;
    const Value *first_outputs;
    const char *call, *place, *mkdir_path, *work_file;
    bool counting, just_struck, call_acted, owed;
} Trial;

void trial_run(Trial *trial);
void trial_free(Trial *trial);

// trial_checks.c
void trial_find(Trial *trial, FindingKind kind, const char *format, ...) PRINTF_LIKE(3);

void trial_note_file(Trial *trial, const char *path);
void trial_check_centre(Trial *trial);
void trial_check_end(Trial *trial);
void trial_add_neighbours(Trial *trial);
void trial_take_work_away(Trial *trial);
