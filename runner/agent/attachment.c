#include "runner/agent/attachment.h"

#include "host/relay.h"

#include <sys/param.h>

enum { LARGEST_SIDE = 1000, FRAME_HEAD = 2, SIZE_FRAME = 4 };

static Screen *screen_of(Attachment *attachment) {
    if (!attachment->screen)
        attachment->screen = screen_new(USUAL_SCREEN);
    return attachment->screen;
}

// With the line ends that the agent wrote, and not those that its terminal made of them.
static void log_output(Attachment *attachment, Bytes output) {
    SCOPED_BUFFER(plain);
    char *to = buffer_reserve(&plain, output.size + 1);
    for (const char *at = output.data; at < output.data + output.size; at++) {
        if (attachment->owes_return && *at != '\n')
            *to++ = '\r';
        attachment->owes_return = *at == '\r';
        if (*at != '\r')
            *to++ = *at;
    }
    if (to > plain.data)
        command_hear(attachment->command, STREAM_OUT,
                     (Bytes){plain.data, (size_t)(to - plain.data)});
}

static void pass_output_on(void *context) {
    Attachment *attachment = context;
    Host *host = attachment->command->run->host;
    Channel *terminal = attachment->command->process->channel;
    Bytes output = buffer_bytes(&terminal->input);
    bool is_seen = false;
    if (!output.size)
        return;
    EACH (viewer, &attachment->viewers) {
        viewer->is_current &= viewer->channel->unsent < CHANNEL_ROOM;
        is_seen |= viewer->is_current;
        if (viewer->is_current)
            host->ops->send(host, viewer->channel, output);
    }
    Bytes answers = screen_feed(screen_of(attachment), output);
    if (answers.size && !is_seen && terminal->unsent < CHANNEL_ROOM)
        host->ops->send(host, terminal, answers);
    log_output(attachment, output);
    buffer_resize(&terminal->input, 0);
}

static int side_at(const unsigned char *bytes) {
    return MIN(MAX(bytes[0] << 8 | bytes[1], 2), LARGEST_SIDE);
}

// Keys stay where they are while the agent does not read them. Returns whether it took any frame.
static bool take_frames(Attachment *attachment, Viewer *viewer) {
    Host *host = attachment->command->run->host;
    Channel *terminal = attachment->command->process->channel;
    Buffer *input = &viewer->channel->input;
    size_t taken = 0;
    while (input->size - taken >= FRAME_HEAD && terminal->unsent < CHANNEL_ROOM) {
        const unsigned char *frame = (const unsigned char *)input->data + taken;
        const unsigned char *body = frame + FRAME_HEAD;
        if (input->size - taken - FRAME_HEAD < frame[1])
            break;
        if (frame[0] == FRAME_KEYS && frame[1])
            host->ops->send(host, terminal, (Bytes){(const char *)body, frame[1]});
        if (frame[0] == FRAME_SIZE && frame[1] == SIZE_FRAME) {
            ScreenSize size = {side_at(body), side_at(body + 2)};
            screen_resize(screen_of(attachment), size);
            host->ops->resize(host, terminal, size);
            viewer->has_size = true;
        }
        taken += FRAME_HEAD + (size_t)frame[1];
    }
    buffer_keep_last(input, input->size - taken);
    return taken;
}

static void bring_up_to_date(Attachment *attachment, Viewer *viewer) {
    SCOPED_BUFFER(picture);
    Host *host = attachment->command->run->host;
    screen_paint(screen_of(attachment), &picture);
    host->ops->send(host, viewer->channel, buffer_bytes(&picture));
    viewer->is_current = true;
}

bool attachment_serve(Attachment *attachment) {
    Run *run = attachment->command->run;
    Host *host = run->host;
    bool typed = false;
    size_t kept = 0;
    pass_output_on(attachment);
    for (Channel *channel; (channel = host->ops->accept(host, attachment->listener));)
        PUSH(&run->arena, &attachment->viewers, (Viewer){channel});
    EACH (viewer, &attachment->viewers) {
        typed |= take_frames(attachment, viewer);
        if (viewer->has_size && !viewer->is_current && !viewer->channel->unsent)
            bring_up_to_date(attachment, viewer);
        if (viewer->channel->ended || kept == MOST_VIEWERS)
            host->ops->hang_up(host, viewer->channel);
        else
            attachment->viewers.items[kept++] = *viewer;
    }
    attachment->viewers.count = kept;
    return typed;
}

Error *attachment_open(Attachment *attachment, Command *command) {
    SCOPED_ARENA(scratch);
    Run *run = command->run;
    *attachment = (Attachment){command};
    command->pump = pass_output_on;
    command->pump_context = attachment;
    return control_listen(
        run, runner_socket(run->runner, &scratch, &run->journal.session, SOCKET_TERMINAL),
        &attachment->listener);
}

void attachment_close(Attachment *attachment) {
    if (!attachment->command)
        return;
    Host *host = attachment->command->run->host;
    command_hear(attachment->command, STREAM_OUT, (Bytes){"", 0});
    host->ops->hang_up(host, attachment->listener);
    EACH (viewer, &attachment->viewers)
        host->ops->hang_up(host, viewer->channel);
    screen_free(attachment->screen);
}
