// ports: TCP ports that no other session has, and that stay the same on resume.
#include "runner/plugrun.h"

#define PORTS_KEY "ports"

// From a random place in the range, so that sessions of other stores rarely want the same one.
static plugrun_error *find_port(plugrun_ctx *ctx, const plugrun_value *taken, int *port) {
    int from = (int)plugrun_as_number(plugrun_input(ctx, "from"));
    int count = (int)plugrun_as_number(plugrun_input(ctx, "to")) - from + 1;
    uint16_t start;
    plugrun_random_bytes(ctx, &start, sizeof start);
    for (int i = 0; i < count; i++) {
        bool usable = true;
        *port = from + (start + i) % count;
        for (size_t each = 0; each < plugrun_count(taken); each++)
            usable &= plugrun_as_number(plugrun_at(taken, each)) != *port;
        if (usable)
            PLUGRUN_TRY(plugrun_net_is_free(ctx, *port, &usable));
        if (usable)
            PLUGRUN_TRY(plugrun_reserve(ctx, plugrun_format(ctx, "port %d", *port), &usable));
        if (usable)
            return NULL;
    }
    return plugrun_fail("NO_FREE_PORT", "every port from %d to %d is in use or reserved", from,
                        from + count - 1);
}

static plugrun_error *choose_ports(plugrun_ctx *ctx, const plugrun_value **chosen) {
    const plugrun_value *names = plugrun_input(ctx, "names");
    plugrun_value *ports = plugrun_object(ctx);
    for (size_t i = 0; i < plugrun_count(names); i++) {
        const char *name = plugrun_as_string(plugrun_at(names, i));
        int port = 0;
        if (plugrun_get(ports, name))
            return plugrun_fail("BAD_INPUT", "the name \"%s\" is given twice", name);
        PLUGRUN_TRY(find_port(ctx, ports, &port));
        plugrun_set(ports, name, plugrun_number(ctx, port));
    }
    *chosen = ports;
    return plugrun_state_set(ctx, PORTS_KEY, ports);
}

// The runner releases a session's reservations when it ends, so there is no teardown.
static plugrun_error *on_session(plugrun_ctx *ctx) {
    const plugrun_value *ports = NULL;
    PLUGRUN_TRY(plugrun_state_get(ctx, PORTS_KEY, &ports));
    if (!ports)
        PLUGRUN_TRY(choose_ports(ctx, &ports));
    for (size_t i = 0; i < plugrun_count(ports); i++)
        PLUGRUN_TRY(plugrun_set_output(ctx, plugrun_key_at(ports, i), plugrun_at(ports, i)));
    return plugrun_next(ctx);
}

#define PORT .min = PLUGRUN_BOUND(1), .max = PLUGRUN_BOUND(65535)

// The default range ends where Linux's own for outgoing connections begins.
static const plugrun_schema inputs[] = {
    {"names", PLUGRUN_ARRAY, "Each becomes an output.", .min = PLUGRUN_BOUND(1),
     .max = PLUGRUN_BOUND(100), .items = &(const plugrun_schema){.type = PLUGRUN_STRING}},
    {"from", PLUGRUN_INTEGER, "The lowest port to give.", .default_json = "20000", PORT},
    {"to", PLUGRUN_INTEGER, "The highest.", .default_json = "32767", PORT},
    {0},
};

const plugrun_plug ports_plug = {
    .abi = PLUGRUN_ABI,
    .name = "ports",
    .description = "Free TCP ports that no other session has.",
    .inputs = inputs,
    .on_session = on_session,
};
