// Outside workers: their registrations, and their polls that wait for a task.
#pragma once

#include "server/task_queue.h"

#include <sys/queue.h>

typedef struct Server Server;

typedef struct {
    TAILQ_HEAD(, Worker) all;
    TAILQ_HEAD(, Poll) polls; // oldest first
    size_t count;
    int64_t deliveries;
    TaskQueue queue;
    Millis next_look, next_refresh;
} Workers;

void workers_open(Server *server);
void workers_close(Server *server);
Millis workers_turn(Server *server);
