#include "runner/cluster/line.h"

#include "runner/cluster/output_copy.h"
#include "runner/run.h"

#include <sys/param.h>

enum {
    TRY_INTERVAL = 500,
    COPY_INTERVAL = 100,
    BYTES_A_MILLISECOND = 512, // a flood of output must not become one of writes
};

void line_close(Run *run) {
    if (run->control.line.channel)
        run->runner->store->ops->hang_up(run->runner->store, run->control.line.channel);
    run->control.line.channel = NULL;
}

// A failure must not stop the agent, and the next copy makes up for it.
void line_copy_output(Run *run) {
    Line *line = &run->control.line;
    size_t copied = 0;
    if (!run->runner->store->node)
        return;
    error_free(output_copy_update(run->runner, &run->journal.committed, &copied));
    line->owes_copy = false;
    line->next_copy =
        host_steady(run->host) + COPY_INTERVAL + (Millis)(copied / BYTES_A_MILLISECOND);
}

static void stop_if_asked(Run *run) {
    SCOPED_ARENA(scratch);
    Store *store = run->runner->store;
    const Session *own = &run->journal.committed;
    const Value *stop = NULL;
    Session now;
    if (error_dropped(store->ops->get(store, &scratch, own->key, &now)) ||
        error_dropped(run_read(run, &scratch, RECORD_STOP, "", &stop)))
        return;
    Identity self = identity_of(own->runner);
    if (now.run != own->run || text_equal(value_text(stop), own->runner))
        run->host->ops->interrupt(run->host, &self);
}

// A line that is new may have missed a ring.
static bool take_ring(Run *run) {
    Store *store = run->runner->store;
    Line *line = &run->control.line;
    if (line->channel && line->channel->ended)
        line_close(run);
    if (line->channel) {
        bool was_rung = line->channel->input.size;
        buffer_free(&line->channel->input);
        return was_rung;
    }
    if (host_steady(run->host) < line->next_try)
        return false;
    line->channel = store->ops->listen(store, run->journal.session.key, LISTEN_AS_RUNNER);
    line->next_try = host_steady(run->host) + TRY_INTERVAL;
    return line->channel;
}

bool line_attend(Run *run, Millis *deadline) {
    Line *line = &run->control.line;
    bool was_rung = take_ring(run);
    if (was_rung)
        stop_if_asked(run);
    line->owes_copy |= was_rung || run->control.has_news;
    if (line->channel && !line->channel->ended && line->owes_copy &&
        host_steady(run->host) >= line->next_copy) {
        run->runner->store->is_hasty = true; // or nobody would take the agent's output meanwhile
        line_copy_output(run);
        run->runner->store->is_hasty = false;
    }
    if (!line->channel || line->owes_copy)
        *deadline = MIN(*deadline, line->channel ? line->next_copy : line->next_try);
    return was_rung;
}
