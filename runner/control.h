// A live runner's control socket. Nothing is said over it, since the store holds all that there is
// to say: calling it has the runner look there, each caller gets a byte when the runner has
// written more, and the end of the call is the end of the run, however that came.
//
// From another node, the store stands in for the socket, except that it does not tell of a death.
#pragma once

#include "runner/cluster/line.h"
#include "runner/runner.h"

typedef struct {
    bool is_wanted; // it opens at the first wait, which most runs never have
    bool has_news;
    uint64_t rings; // changes when somebody has written to the session, or may have
    Channel *listener;
    LIST(Channel *) callers;
    Line line;
} Control;

// False if the socket has only just opened, so that the store has to be looked at again first.
bool control_before_wait(Run *run, Millis *deadline);
void control_after_wait(Run *run);
void control_close(Run *run);
void control_clear_away(Run *run); // the sockets of a runner that died

// Listens at a path under plugrun's home, which only its owner can reach.
MUST_CHECK Error *control_listen(Run *run, const char *path, Channel **listener);

// Has the session's runner, if there is one, look at the store.
void control_ring(const Runner *runner, const Session *session);

// The caller's side.
typedef struct {
    const Runner *runner;
    Channel *call;
    Millis renew_at; // of a call through the store; 0 for one to the socket
    Millis interval; // between looks, while there is no socket to call
} Follower;

// Reads the session as it is now. A wait until `*next_look` returns when there is more to read.
MUST_CHECK Error *follower_look(Follower *follower, Arena *arena, Session *session,
                                Millis *next_look);
void follower_close(Follower *follower);
