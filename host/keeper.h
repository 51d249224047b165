// Every command runs under a keeper: a fork of the runner that is the command's parent and the
// subreaper of its descendants, so that none of them can get away.
//
//   keeper -> runner   READY with its identity, which the runner puts on record
//   runner -> keeper   GO
//   keeper -> runner   STARTED, or NO_FOLDER or NO_PROGRAM with an errno value
//   keeper -> runner   SUSPENDED or RESTARTED any number of times, then EXITED
//   keeper -> runner   GONE when the last descendant is, and the keeper exits
//
// STOP, SIGTERM, and the runner's death all make the keeper end every descendant. If the runner
// dies before GO, nothing was started. If the keeper itself is killed, the command dies with it,
// and its descendants are found by the mark in their environment.
#pragma once

#include "host/host.h"

#define KEEPER_MARK "PLUGRUN_KEEPER="

typedef enum {
    KEEPER_GO,
    KEEPER_STOP,
    KEEPER_READY,
    KEEPER_STARTED,
    KEEPER_NO_FOLDER,
    KEEPER_NO_PROGRAM,
    KEEPER_SUSPENDED,
    KEEPER_RESTARTED,
    KEEPER_EXITED,
    KEEPER_GONE,
} KeeperNews;

typedef struct {
    KeeperNews news;
    int number; // a pid, an errno value or a wait status
    Identity identity;
} KeeperMessage;

typedef struct {
    int control;
    int stdio[3];              // the command's; -1 to inherit
    int outputs[STREAM_COUNT]; // for the keeper to read, if it outlives the runner; else -1
} KeeperDescriptors;

void keeper_send(int control, KeeperMessage message);

// Call it in a new fork, with every signal blocked.
_Noreturn void keeper_run(const ProcessSpec *spec, KeeperDescriptors descriptors);

// Passes one read's worth from a pipe to `on_output`. False when the stream is finished.
bool keeper_pump(const ProcessSpec *spec, Stream stream, int pipe);
