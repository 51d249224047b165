// The one transport of every protocol: an agent's process, and JSON lines to and from it.
//
// It can fail by not starting, by printing what is no message, by going silent while somebody waits
// for an answer, and by dying. Each becomes an error that says so, with the end of its stderr.
#pragma once

#include "runner/command.h"
#include "runner/json_lines.h"

// An adapter is a hook like a plug's, which lasts as long as the agent's process.
typedef struct Wire {
    Ctx hook, *ctx; // `ctx` is NULL unless it is open
    Link link;
    Entry entry;
    Command *command; // NULL until it has started
    JsonLines lines;

    Error *(*on_event)(void *context, const char *type, const Value *data); // NULL drops them
    Error *(*on_wait)(
        void *context); // serves what the agent may need before it answers; may be NULL
    void *context;
} Wire;

void wire_open(Wire *wire, Run *run, const Agent *agent);
// Unless it is `abrupt`, the agent has a grace to end by itself once its input has.
MUST_CHECK Error *wire_close(Wire *wire, bool abrupt);

// Each of these runs the adapter, with a whole `startTimeout`.
MUST_CHECK Error *wire_call(Wire *wire, const char *name, const Value *arguments,
                            const Value **result);
MUST_CHECK Error *wire_receive(Wire *wire);

MUST_CHECK Error *wire_check_alive(Wire *wire, const char *when);

// For the adapter.
MUST_CHECK Error *wire_start(Wire *wire, const char *const *more_words);
MUST_CHECK Error *wire_stop(Wire *wire, bool abrupt); // it can then be started again
MUST_CHECK Error *wire_send(Wire *wire, const Value *message);
MUST_CHECK Error *wire_take(Wire *wire, const Value **message); // NULL if none has come
MUST_CHECK Error *wire_await(Wire *wire, const Value **message);
MUST_CHECK Error *wire_emit(Wire *wire, const char *type, const Value *data);
