// The memory host's ports and HTTP. A port is taken while a process whose answer says so is
// running.
#include "base/text.h"
#include "host/memory_parts.h"

#include <errno.h>
#include <string.h>

enum { USUAL_STATUS = 200 };

static int memory_port_in_use(Host *host, int port) {
    return memory_is_listening(memory_of(host), port) ? EADDRINUSE : 0;
}

static bool memory_connects(Host *host, const char *name, int port, Millis patience) {
    return memory_is_listening(memory_of(host), port);
}

void memory_host_route(MemoryHost *host, const char *method, const char *url, MemoryScript *script,
                       void *context) {
    Strings pattern = {0};
    PUSH(&host->arena, &pattern, arena_string(&host->arena, method));
    PUSH(&host->arena, &pattern, arena_string(&host->arena, url));
    PUSH(&host->arena, &host->routes, (MemoryRule){pattern.items, script, context});
}

static const Value *describe_request(Arena *arena, const HttpRequest *request) {
    Value *described = value_object(arena), *headers = value_object(arena);
    for (const char *const *header = request->headers; header && *header; header++) {
        size_t size = strcspn(*header, ":");
        value_set(headers, text_lower(arena, arena_copy(arena, *header, size)),
                  value_string(arena, *header + size + strspn(*header + size, ": ")));
    }
    value_add_string(described, "method", request->method);
    value_add_string(described, "url", request->url);
    value_add(described, "headers", headers);
    value_add_string(described, "body", arena_copy(arena, request->body.data, request->body.size));
    return described;
}

static Error *answer_request(MemoryHost *host, const HttpRequest *request, MemoryAnswer *answer) {
    MemoryRule rule = {0};
    EACH (each, &host->routes)
        if ((text_equal(each->pattern[0], "*") || text_equal(each->pattern[0], request->method)) &&
            text_starts(request->url, each->pattern[1]))
            rule = *each;
    const Value *described = describe_request(&host->arena, request);
    value_push(host->requests, described);
    if (rule.script)
        return rule.script(rule.context, described, answer);
    Error *error =
        error_new(E_UNSCRIPTED,
                  "the request is not scripted; add host.route(\"%s\", \"%s\", { status = 200 })",
                  request->method, request->url);
    host->unscripted = error_first(host->unscripted, error_copy(error));
    return error;
}

static Error *memory_http(Host *any, const HttpRequest *request, HttpResponse *response) {
    MemoryHost *host = memory_of(any);
    MemoryAnswer answer = {0};
    if (!memory_step_begin(host))
        return error_system(EIO, "send it");
    TRY(answer_request(host, request, &answer));
    response->status = answer.code ? answer.code : USUAL_STATUS;
    buffer_add(&response->body, answer.out.data, answer.out.size);
    buffer_add(&response->headers, answer.err.data, answer.err.size);
    memory_step_end(host, STEP_DONE);
    Millis due = answer.delay == NEVER ? NEVER : host_steady(any) + answer.delay;
    while (host_steady(any) < due)
        TRY(request->keep_waiting(request->context, due));
    return error_system(memory_host_is_dead(host) ? EIO
                        : answer.signal           ? ECONNREFUSED
                                                  : 0,
                        "connect");
}

void memory_add_net_ops(HostOps *ops) {
    ops->port_in_use = memory_port_in_use;
    ops->connects = memory_connects;
    ops->http = memory_http;
}
