// The memory host's channels. What is sent has arrived, and a listener's path is only a name.
#include "base/text.h"
#include "host/memory_parts.h"

#include <errno.h>

static MemoryChannel *open_channel(MemoryHost *host, int actor) {
    MemoryChannel *channel = NEW(&host->arena, MemoryChannel);
    channel->actor = actor;
    PUSH(&host->arena, &host->channels, channel);
    return channel;
}

Channel *memory_channel_pair(MemoryHost *host, Channel **far_end) {
    MemoryChannel *near = open_channel(host, host->actor), *far = open_channel(host, 0);
    near->peer = far;
    far->peer = near;
    *far_end = &far->shown;
    return &near->shown;
}

void memory_channel_cut(MemoryHost *host, Channel *shown) {
    MemoryChannel *channel = (MemoryChannel *)shown;
    if (channel->peer)
        channel->peer->shown.ended = true;
    while (channel->answered < channel->calls.count)
        memory_channel_cut(host, &channel->calls.items[channel->answered++]->shown);
    channel->peer = NULL;
    channel->path = NULL;
    host->news++;
}

void memory_cut_channels(MemoryHost *host, int actor) {
    EACH (channel, &host->channels)
        if ((*channel)->actor == actor)
            memory_channel_cut(host, &(*channel)->shown);
}

void memory_free_channels(MemoryHost *host) {
    EACH (channel, &host->channels)
        buffer_free(&(*channel)->shown.input);
}

static void memory_hang_up(Host *any, Channel *shown) {
    MemoryHost *host = memory_of(any);
    EACH (channel, &host->channels) {
        if (&(*channel)->shown != shown)
            continue;
        memory_channel_cut(host, shown);
        buffer_free(&shown->input);
        (*channel)->hung_up = true;
        *channel = host->channels.items[--host->channels.count];
        return;
    }
}

static void memory_send(Host *any, Channel *shown, Bytes bytes) {
    MemoryHost *host = memory_of(any);
    MemoryChannel *peer = ((MemoryChannel *)shown)->peer;
    if (!bytes.size)
        memory_channel_cut(host, shown);
    else if (peer && !peer->hung_up)
        buffer_add(&peer->shown.input, bytes.data, bytes.size);
    host->news++;
}

static int memory_listen(Host *any, const char *path, Channel **listener) {
    MemoryHost *host = memory_of(any);
    if (memory_host_is_dead(host))
        return EIO;
    MemoryChannel *channel = open_channel(host, host->actor);
    channel->path = arena_string(&host->arena, path);
    *listener = &channel->shown;
    return 0;
}

static Channel *memory_accept(Host *host, Channel *shown) {
    MemoryChannel *listener = (MemoryChannel *)shown;
    if (listener->answered == listener->calls.count)
        return NULL;
    MemoryChannel *call = listener->calls.items[listener->answered++];
    call->actor = listener->actor;
    return &call->shown;
}

static int memory_connect(Host *any, const char *path, Channel **channel) {
    MemoryHost *host = memory_of(any);
    MemoryChannel *listener = NULL;
    Channel *far_end = NULL;
    EACH (each, &host->channels)
        listener = text_equal((*each)->path, path) ? *each : listener;
    if (!listener || memory_host_is_dead(host))
        return ECONNREFUSED;
    *channel = memory_channel_pair(host, &far_end);
    PUSH(&host->arena, &listener->calls, (MemoryChannel *)far_end);
    host->news++;
    return 0;
}

static void memory_resize_screen(Host *host, Channel *terminal, ScreenSize size) {
}

void memory_add_channel_ops(HostOps *ops) {
    ops->listen = memory_listen;
    ops->accept = memory_accept;
    ops->connect = memory_connect;
    ops->send = memory_send;
    ops->resize = memory_resize_screen;
    ops->hang_up = memory_hang_up;
}
