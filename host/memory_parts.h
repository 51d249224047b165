// What the files of the memory host share.
#pragma once

#include "host/memory.h"

#include <pthread.h>
#include <semaphore.h>

static inline MemoryHost *memory_of(Host *host) {
    return (MemoryHost *)host;
}

// memory_tree.c
struct MemoryNode {
    const char *name;
    FileInfo info;
    MemoryNode *parent;
    LIST(MemoryNode *) children; // by name
    Buffer contents;             // of a link, its target
};

// Where a path leads. `node` is NULL if nothing has that name in `parent`.
typedef struct {
    MemoryNode *parent, *node;
    const char *name;
    bool named_a_folder; // it ended with a slash; set even if the search then failed
} MemoryPlace;

enum { MAY_READ = 0400, MAY_WRITE = 0200, MAY_SEARCH = 0100 };

int memory_find(MemoryHost *host, Arena *arena, const char *path, bool follow, MemoryPlace *place);
bool memory_may(const MemoryHost *host, const MemoryNode *node, unsigned what);
MemoryNode *memory_node_new(MemoryHost *host, FileKind kind, unsigned mode);
void memory_attach(MemoryHost *host, MemoryNode *node, const MemoryPlace *place);
void memory_detach(MemoryHost *host, MemoryNode *node);
void memory_node_free(MemoryNode *node);
const char *memory_path_of(const MemoryNode *node, Arena *arena);

// Each of these fills in its part of the table.
void memory_add_file_ops(HostOps *ops);
void memory_add_process_ops(HostOps *ops);
void memory_add_net_ops(HostOps *ops);

void memory_add_channel_ops(HostOps *ops);

// memory_channels.c
struct MemoryChannel {
    Channel shown;
    MemoryChannel *peer;
    int actor;
    bool hung_up;
    const char *path;            // of a listener
    LIST(MemoryChannel *) calls; // to a listener; those before `answered` are accepted
    size_t answered;
};

Channel *memory_channel_pair(MemoryHost *host, Channel **far_end); // which is nobody's
void memory_channel_cut(MemoryHost *host, Channel *channel);       // its peer sees the end
void memory_cut_channels(MemoryHost *host, int actor);
void memory_free_channels(MemoryHost *host);

// memory_threads.c
struct MemoryThread {
    MemoryHost *host;
    int actor;
    void (*body)(void *);
    void *argument;
    pthread_t id;
    sem_t turn;
    Millis until;  // it waits until then,
    uint64_t seen; // or for news after this
    Millis lead;   // of its clock, once it is dead and waits for nothing
    int interruption;
    bool dead, over;
};

void memory_wait_until(MemoryHost *host, Millis deadline);
MemoryThread *memory_thread_of(MemoryHost *host, int actor); // NULL if it has none, or no longer
void memory_drop_holdings(MemoryHost *host, int actor);      // memory.c

// memory_process.c
void memory_end_processes(MemoryHost *host, int actor);
bool memory_is_listening(MemoryHost *host, int port);
