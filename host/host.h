// Everything that plugrun does to the world goes through this table, so that a back end in
// memory can stand in for the machine. Paths are absolute, though the real host takes any. An
// `int` result is 0 or an errno value.
#pragma once

#include "base/buffer.h"
#include "base/duration.h"
#include "base/error.h"

typedef struct Host Host;

enum { FILE_CLOCK_LAG = 20000 }; // how many microseconds a file's times may be behind the clock

typedef enum { FILE_REGULAR, FILE_FOLDER, FILE_LINK, FILE_OTHER } FileKind;

typedef struct {
    FileKind kind;
    unsigned mode;
    unsigned owner;
    int64_t size;
    Millis modified;
    int64_t born;    // microseconds since 1970; the last change where the disk keeps no birth
    bool born_known; // the disk does keep it
    uint64_t inode;
} FileInfo;

typedef struct {
    unsigned mode; // for a new file; 0 means 0666, less the umask
    bool append, exclusive, durable;
} WriteOptions;

typedef enum {
    LOCK_TRY,     // EAGAIN if somebody else has it
    LOCK_BRIEFLY, // waits for it; until it is released, Ctrl-Z waits too
    LOCK_PROBE,   // like LOCK_TRY, without taking it
    LOCK_RELEASE,
} LockAction;

typedef enum { STREAM_OUT, STREAM_ERR, STREAM_COUNT } Stream;

typedef enum {
    ROUTE_SINK,    // to the `on_output` of the spec
    ROUTE_INHERIT, // wherever plugrun's own goes
    ROUTE_MERGED,  // standard error only: into the same pipe as standard output
} Route;

enum { IDENTITY_SIZE = 96 };

// Names one process for all time, where a pid alone may come to mean another.
typedef struct {
    char text[IDENTITY_SIZE];
} Identity;

enum { CHANNEL_ROOM = 256 << 10 };

// Bytes in both directions: a socket, or a command's pipes or terminal. `wait` adds what arrives
// to `input`, until that holds CHANNEL_ROOM; its owner takes away what it has used.
typedef struct {
    Buffer input;
    size_t unsent;
    bool ended; // nothing more will arrive
} Channel;

// Whether a command's standard input and output are a channel. A terminal has its errors too.
typedef enum { TALK_NOT, TALK_BY_PIPES, TALK_BY_TERMINAL } Talk;

typedef struct {
    int rows, columns;
} ScreenSize;

#define USUAL_SCREEN ((ScreenSize){24, 80})

// A command and all its descendants. The back end fills this in while `wait` runs.
typedef struct {
    Identity identity;
    int pid;
    bool exited;  // the command itself has, with `code` or by `signal`
    bool drained; // nothing can write to its output any more
    bool gone;    // no descendant is left either
    int code, signal;
    int restarts;
    Channel *channel; // if it talks; it goes when the process is released
} Process;

typedef enum { RESTART_NEVER, RESTART_ON_FAILURE, RESTART_ALWAYS } Restart;

typedef struct {
    const char *const *argv;
    bool removes; // in place of running anything, it removes the tree that `argv` ends with
    Restart restart;
    const char *const *env;
    const char *cwd;
    Bytes input;
    bool inherit_input;
    Talk talk;
    Route routes[STREAM_COUNT];
    bool terminal; // may use the terminal, and gets the signals of its keys
    bool finishes; // starts with SIGTERM blocked
    Millis grace;

    // It goes on when plugrun is gone. `on_output` then runs in another process, a copy of this
    // one, and must touch nothing but files.
    bool outlives;
    bool ends_with_command; // its descendants are stopped as soon as it exits

    void *context;
    // Runs before the command does, which never starts if this fails or plugrun dies in it.
    Error *(*on_record)(void *context, const Identity *identity);
    // Empty bytes mark the end of the stream. Returning false closes it.
    bool (*on_output)(void *context, Stream stream, Bytes bytes);
    // Runs in that other process once all is gone, if plugrun was not there to see it.
    void (*on_unseen_end)(void *context, const Identity *identity, bool succeeded);
} ProcessSpec;

// How a server is reached and trusted, where that is not as usual. Each part may be NULL.
typedef struct {
    const char *socket; // a Unix socket, in place of the URL's host
    const char *detour; // "::HOST:PORT" to connect to, while the certificate must be for the URL's
    const char *login;  // "USER:PASSWORD"
    const char *authority_file, *authority_folder, *certificate, *key;
    bool trusts_anybody;
} HttpAccess;

typedef struct {
    const char *method, *url;
    const char *const *headers; // "Name: value"
    Bytes body;                 // none if its data is NULL
    HttpAccess access;
    // Called while there is no answer. It may wait as late as `until`; an error gives the request
    // up.
    Error *(*keep_waiting)(void *context, Millis until);
    void *context;
} HttpRequest;

typedef struct {
    int status;
    Buffer headers, body; // the headers as lines
} HttpResponse;

typedef struct {
    int (*mkdir)(Host *, const char *path, unsigned mode);
    // Never follows a link or enters a mount. `obstacle` gets the path that it failed on.
    int (*remove)(Host *, const char *path, bool recursive, Buffer *obstacle);
    int (*stat)(Host *, const char *path, bool follow, FileInfo *info);
    // Appends, and fails with EFBIG if `contents` would then be over `limit`.
    int (*read)(Host *, const char *path, int64_t from, size_t limit, Buffer *contents);
    int (*write)(Host *, const char *path, Bytes contents, WriteOptions options);
    int (*list)(Host *, const char *path, Arena *arena, Strings *names);
    int (*rename)(Host *, const char *from, const char *to);
    int (*copy)(Host *, const char *from, const char *to); // one regular file, with its mode
    int (*symlink)(Host *, const char *target, const char *path);
    int (*readlink)(Host *, const char *path, Arena *arena, const char **target);
    int (*realpath)(Host *, const char *path, Arena *arena, const char **real);
    int (*chmod)(Host *, const char *path, unsigned mode);
    int (*sync)(Host *, const char *path);
    // Returns once every file made from now on will be born after `micros`.
    void (*age_files)(Host *, int64_t micros);

    // One of the many locks that a file holds. All are released when plugrun dies.
    int (*lock)(Host *, const char *path, int64_t slot, LockAction action);

    Error *(*spawn)(Host *, const ProcessSpec *spec, Process **process);
    void (*stop)(Host *, Process *process);    // asks, then kills after `grace`; does not wait
    void (*release)(Host *, Process *process); // stops it too, unless it outlives
    bool (*alive)(Host *, const Identity *identity);
    // Stops what an earlier run spawned, and returns whether it is all gone. `unaccounted` asks
    // whether descendants may have got away, once the host has lost track of them.
    bool (*end)(Host *, const Identity *identity, Millis grace, bool (*unaccounted)(void *),
                void *context);
    Identity (*self)(Host *);
    int (*pid)(Host *);
    bool (*this_boot)(Host *, const Identity *identity);
    int (*interrupt)(Host *, const Identity *runner);

    // A local socket that only its owner can reach. Hanging up the listener removes it.
    int (*listen)(Host *, const char *path, Channel **listener);
    Channel *(*accept)(Host *, Channel *listener); // NULL if nobody is calling
    int (*connect)(Host *, const char *path, Channel **channel);
    // Never blocks, and drops what the other end is not there for. Empty bytes end the sending.
    void (*send)(Host *, Channel *channel, Bytes bytes);
    void (*resize)(Host *, Channel *terminal, ScreenSize size);
    void (*hang_up)(Host *, Channel *channel); // NULL will do

    int (*port_in_use)(Host *, int port); // EADDRINUSE if it is
    bool (*connects)(Host *, const char *name, int port, Millis patience);
    Error *(*http)(Host *, const HttpRequest *request, HttpResponse *response);

    // Returns when a process, a channel or a signal has news, or at `deadline` on the steady clock.
    void (*wait)(Host *, Millis deadline);
    int (*interrupted)(Host *); // the signal that asked plugrun to stop, or 0
    // Names the code that is about to run, and ends plugrun if it is not back within `limit`.
    // If so, or if it crashes, the name is added as a line to the file `blame`, unless NULL.
    void (*watchdog)(Host *, const char *who, Millis limit, const char *blame);

    int64_t (*micros)(Host *); // since 1970
    Millis (*steady)(Host *);
    const char *const *(*environment)(Host *);
    void (*random)(Host *, void *bytes, size_t size);
} HostOps;

struct Host {
    const HostOps *ops;
};

Identity identity_of(const char *text);

Millis host_now(Host *host);
Millis host_steady(Host *host);
const char *host_getenv(Host *host, const char *name);
const char *host_setting(Host *host, const char *name); // the same, but an empty one is NULL
const char *host_token(Host *host, Arena *arena, size_t bytes); // random, in hex
void host_sleep(Host *host, Millis duration);
