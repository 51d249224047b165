// What the files of the real host share. Nothing outside host/ includes this.
#pragma once

#include "host/real.h"

#include <signal.h>
#include <uv.h>

// `plugrun stop` has a signal of its own, so that asking twice is not "leave at once".
#define STOP_SIGNAL SIGUSR1

extern volatile sig_atomic_t real_ordinal; // a stop that is for an earlier run is ignored

// real_loop.c
uv_loop_t *real_loop(void);

void real_loop_close(void);
void real_wait(Host *, Millis deadline);
Millis real_steady(Host *);
void real_steady_skip_suspension(void); // safe in a signal handler

// real_signals.c
int real_interrupted(Host *);
void real_watchdog(Host *, const char *who, Millis limit, const char *blame);
void real_signals_lend_keys(bool lent); // Ctrl-C, Ctrl-\ and Ctrl-Z are the agent's alone
void real_signals_suspend(void);
void real_signals_reset(void); // for a child that is about to exec

// real_files.c, real_remove.c and real_locks.c
int real_mkdir(Host *, const char *path, unsigned mode);
int real_remove(Host *, const char *path, bool recursive, Buffer *obstacle);
int real_stat(Host *, const char *path, bool follow, FileInfo *info);
int real_read(Host *, const char *path, int64_t from, size_t limit, Buffer *contents);
int real_write(Host *, const char *path, Bytes contents, WriteOptions options);
int real_list(Host *, const char *path, Arena *arena, Strings *names);
int real_rename(Host *, const char *from, const char *to);
int real_copy(Host *, const char *from, const char *to);
int real_symlink(Host *, const char *target, const char *path);
int real_readlink(Host *, const char *path, Arena *arena, const char **target);
int real_realpath(Host *, const char *path, Arena *arena, const char **real);
int real_chmod(Host *, const char *path, unsigned mode);
int real_sync(Host *, const char *path);
void real_age_files(Host *, int64_t micros);
int real_lock(Host *, const char *path, int64_t slot, LockAction action);
void real_locks_close(void);

int descriptor_write_all(int descriptor, Bytes bytes);
int descriptor_in_memory(const char *name, Bytes contents); // -1 with errno set on failure

// real_channels.c
Channel *real_channel_open(int reading, int writing); // takes both over; they may be the same
void real_channels_listen_again(void);
int real_socket_connect(const char *path, int flags); // -1 with errno set on failure
int real_listen(Host *, const char *path, Channel **listener);
Channel *real_accept(Host *, Channel *listener);
int real_connect(Host *, const char *path, Channel **channel);
void real_send(Host *, Channel *channel, Bytes bytes);
void real_resize(Host *, Channel *terminal, ScreenSize size);
void real_hang_up(Host *, Channel *channel);

// real_net.c and real_http.c
int real_port_in_use(Host *, int port);
bool real_connects(Host *, const char *name, int port, Millis patience);
Error *real_http(Host *, const HttpRequest *request, HttpResponse *response);

// real_process.c
Error *real_spawn(Host *, const ProcessSpec *spec, Process **process);
void real_stop(Host *, Process *process);
void real_release(Host *, Process *process);
bool real_end(Host *, const Identity *identity, Millis grace, bool (*unaccounted)(void *),
              void *context);

static inline int errno_of(long result) {
    return result < 0 ? errno : 0;
}
