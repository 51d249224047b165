// Channels on descriptors that never block. Callbacks here only move bytes.
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "host/real_parts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/un.h>
#include <unistd.h>

enum { READING, WRITING, END_COUNT, READ_SIZE = 64 << 10 };

typedef struct {
    int descriptor; // -1 once closed, and for writing if one descriptor does both
    uv_poll_t watch;
    int events;
} End;

typedef struct RealChannel {
    Channel shown;
    End ends[END_COUNT];
    int open_watches;
    bool is_duplex, closing, is_full, hung_up;
    Buffer output; // of which the last `shown.unsent` bytes are still to go
    char *path;    // of a listener
    LIST_ENTRY(RealChannel) among_full;
} RealChannel;

static LIST_HEAD(, RealChannel) full_channels;

static End *writing_end(RealChannel *channel) {
    return &channel->ends[channel->is_duplex ? READING : WRITING];
}

static void on_watch_closed(uv_handle_t *watch) {
    RealChannel *channel = watch->data;
    if (!--channel->open_watches && channel->hung_up)
        free(channel);
}

static void close_end(End *end) {
    if (end->descriptor >= 0) {
        uv_close((uv_handle_t *)&end->watch, on_watch_closed);
        close(end->descriptor);
    }
    end->descriptor = -1;
}

static void on_ready(uv_poll_t *watch, int status, int events);

static void watch_for(End *end, int events) {
    if (end->descriptor >= 0 && events != end->events)
        uv_poll_start(&end->watch, end->events = events, on_ready);
}

static void set_full(RealChannel *channel, bool is_full) {
    if (is_full && !channel->is_full)
        LIST_INSERT_HEAD(&full_channels, channel, among_full);
    if (!is_full && channel->is_full)
        LIST_REMOVE(channel, among_full);
    channel->is_full = is_full;
}

static void watch_as_needed(RealChannel *channel) {
    set_full(channel, channel->shown.input.size >= CHANNEL_ROOM);
    int reading = channel->shown.ended || channel->is_full ? 0 : UV_READABLE;
    int writing = channel->shown.unsent ? UV_WRITABLE : 0;
    watch_for(&channel->ends[READING], reading | (channel->is_duplex ? writing : 0));
    watch_for(&channel->ends[WRITING], writing);
}

void real_channels_listen_again(void) {
    for (RealChannel *channel = LIST_FIRST(&full_channels), *next; channel; channel = next) {
        next = LIST_NEXT(channel, among_full);
        watch_as_needed(channel);
    }
}

static void read_some(RealChannel *channel) {
    Buffer *input = &channel->shown.input;
    ssize_t size =
        read(channel->ends[READING].descriptor, buffer_reserve(input, READ_SIZE), READ_SIZE);
    if (size > 0)
        buffer_resize(input, input->size + (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        channel->shown.ended = true;
}

static void write_some(RealChannel *channel) {
    End *end = writing_end(channel);
    size_t *unsent = &channel->shown.unsent;
    const char *rest = buffer_text(&channel->output) + channel->output.size - *unsent;
    ssize_t size = *unsent ? write(end->descriptor, rest, *unsent) : 0;
    *unsent -= size >= 0 ? (size_t)size : errno == EAGAIN || errno == EINTR ? 0 : *unsent;
    if (*unsent <= channel->output.size / 2)
        buffer_keep_last(&channel->output, *unsent);
    if (*unsent || !channel->closing)
        return;
    if (channel->is_duplex)
        shutdown(end->descriptor, SHUT_WR);
    else
        close_end(end);
}

static void on_ready(uv_poll_t *watch, int status, int events) {
    RealChannel *channel = watch->data;
    End *end = &channel->ends[watch == &channel->ends[READING].watch ? READING : WRITING];
    if (status < 0) { // libuv has stopped watching, and trying will tell why
        events = end->events;
        end->events = 0;
    }
    if (channel->path) { // until `accept` has taken every caller
        watch_for(end, 0);
        return;
    }
    if (events & UV_READABLE)
        read_some(channel);
    if (events & UV_WRITABLE)
        write_some(channel);
    watch_as_needed(channel);
}

Channel *real_channel_open(int reading, int writing) {
    RealChannel *channel = memory_zeroed(sizeof *channel);
    channel->is_duplex = reading == writing;
    channel->ends[READING].descriptor = reading;
    channel->ends[WRITING].descriptor = channel->is_duplex ? -1 : writing;
    for (End *end = channel->ends; end < channel->ends + END_COUNT && end->descriptor >= 0; end++) {
        uv_poll_init(real_loop(), &end->watch, end->descriptor);
        end->watch.data = channel;
        channel->open_watches++;
    }
    watch_as_needed(channel);
    return &channel->shown;
}

void real_send(Host *host, Channel *shown, Bytes bytes) {
    RealChannel *channel = (RealChannel *)shown;
    if (channel->closing)
        return;
    channel->closing = !bytes.size;
    buffer_add(&channel->output, bytes.data, bytes.size);
    shown->unsent += bytes.size;
    write_some(channel);
    watch_as_needed(channel);
}

void real_resize(Host *host, Channel *terminal, ScreenSize size) {
    ioctl(((RealChannel *)terminal)->ends[READING].descriptor, TIOCSWINSZ,
          &(struct winsize){(uint16_t)size.rows, (uint16_t)size.columns});
}

void real_hang_up(Host *host, Channel *shown) {
    RealChannel *channel = (RealChannel *)shown;
    if (!channel)
        return;
    if (channel->path)
        unlink(channel->path);
    set_full(channel, false);
    channel->hung_up = true;
    close_end(&channel->ends[READING]);
    close_end(&channel->ends[WRITING]);
    buffer_free(&shown->input);
    buffer_free(&channel->output);
    free(channel->path);
}

// A socket's address holds only a short path, so its folder is named by a descriptor.
static int open_socket(const char *path, int flags, bool listens) {
    SCOPED_ARENA(scratch);
    struct sockaddr_un address = {AF_UNIX};
    int folder = open(path_parent(&scratch, path), O_PATH | O_CLOEXEC);
    if (folder < 0)
        return -1;
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
             path_name(path));
    int made = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    bool failed =
        made < 0 || (listens ? fchmod(made, PRIVATE_FILE) || bind(made, &address, sizeof address) ||
                                   listen(made, SOMAXCONN)
                             : connect(made, &address, sizeof address));
    int failure = errno;
    close(folder);
    if (failed && made >= 0)
        close(made);
    errno = failure;
    return failed ? -1 : made;
}

int real_socket_connect(const char *path, int flags) {
    return open_socket(path, flags, false);
}

int real_connect(Host *host, const char *path, Channel **channel) {
    int descriptor = real_socket_connect(path, SOCK_NONBLOCK);
    if (descriptor < 0)
        return errno;
    *channel = real_channel_open(descriptor, descriptor);
    return 0;
}

int real_host_listen(const char *path, int *descriptor) {
    unlink(path); // a killed runner's
    return errno_of(*descriptor = open_socket(path, SOCK_NONBLOCK, true));
}

int real_listen(Host *host, const char *path, Channel **listener) {
    int descriptor = -1, failure = real_host_listen(path, &descriptor);
    if (failure)
        return failure;
    *listener = real_channel_open(descriptor, descriptor);
    ((RealChannel *)*listener)->path = memory_required(strdup(path));
    return 0;
}

Channel *real_accept(Host *host, Channel *listener) {
    End *end = &((RealChannel *)listener)->ends[READING];
    if (end->events) // nobody has called since the last time
        return NULL;
    int descriptor = accept4(end->descriptor, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (descriptor >= 0)
        return real_channel_open(descriptor, descriptor);
    if (errno == EAGAIN)
        watch_for(end, UV_READABLE);
    return NULL;
}
