// What turns one protocol's messages into plugrun's events, and plugrun's wishes into its messages.
#pragma once

#include "runner/agent/wire.h"

struct Adapter {
    plugrun_plug plug;    // only its name
    const Value *command; // for a config that gives none; may be NULL

    // "probe" and "open" get the request. The rest are of the conversation that "open" returned:
    // "prompt" and "steer" get a text, "decide" an id and a boolean, and "interrupt" nothing.
    // `*result` is in `wire->ctx->results`, and NULL if the adapter has no such function.
    Error *(*call)(const Adapter *, Wire *wire, const char *name, const Value *arguments,
                   const Value **result);
    // Has the conversation receive the messages that have come.
    Error *(*receive)(const Adapter *, Wire *wire);
};
