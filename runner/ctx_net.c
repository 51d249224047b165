// A plug's calls on ports and HTTP.
#include "base/json.h"
#include "base/text.h"
#include "runner/hook.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
    HIGHEST_PORT = 65535,
    CONNECT_PATIENCE = 1000,
    USUAL_HTTP_TIMEOUT = 60000,
    LINES_IN_AN_ERROR = 5
};

static Error *begin_on_port(Ctx *ctx, const char *call, int port) {
    if (port < 1 || port > HIGHEST_PORT)
        return error_new(E_BAD_INPUT, "%d is not a port", port);
    return hook_call(ctx, call, arena_printf(&ctx->results, "%d", port));
}

Error *plugrun_net_is_free(Ctx *ctx, int port, bool *is_free) {
    TRY(begin_on_port(ctx, "net.isFree", port));
    int failure = ctx->run->host->ops->port_in_use(ctx->run->host, port);
    *is_free = !failure;
    return error_system(failure == EADDRINUSE || failure == EACCES ? 0 : failure, "try port %d",
                        port);
}

Error *plugrun_net_can_connect(Ctx *ctx, int port, const char *name, bool *connected) {
    Host *host = ctx->run->host;
    TRY(begin_on_port(ctx, "net.canConnect", port));
    *connected = host->ops->connects(host, name ? name : "localhost", port, CONNECT_PATIENCE);
    return NULL;
}

// Nothing that a plug passes on may become another line of the request.
static Error *check_request(const char *method, const char *url, const char *const *headers) {
    if (!*method || method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
        return error_new(E_BAD_INPUT, "a method is a word in capitals, such as \"GET\"");
    if (!(text_starts(url, "http://") || text_starts(url, "https://")) || strpbrk(url, " \t\r\n"))
        return error_new(E_BAD_INPUT, "a URL begins with http:// or https://, and has no spaces");
    for (; headers && *headers; headers++) {
        size_t name = strspn(*headers, TEXT_NAME_CHARACTERS);
        if (!name || (*headers)[name] != ':' || strpbrk(*headers, "\r\n"))
            return error_new(E_BAD_INPUT, "the header %.*s must be a name and one line", (int)name,
                             *headers);
    }
    return NULL;
}

typedef struct {
    Ctx *ctx;
    Millis timeout, deadline;
} Patience;

static Error *keep_waiting(void *context, Millis until) {
    const Patience *patience = context;
    Ctx *ctx = patience->ctx;
    if (host_steady(ctx->run->host) >= patience->deadline)
        return error_new(E_TIMEOUT, "no answer within %s",
                         duration_text(&ctx->results, patience->timeout));
    return hook_wait(ctx, MIN(until, patience->deadline));
}

static const Value *parse_headers(Arena *arena, const char *text) {
    Value *headers = value_object(arena);
    for (size_t size; (size = strcspn(text += strspn(text, "\r\n"), "\r\n")); text += size) {
        size_t name = strspn(text, TEXT_NAME_CHARACTERS);
        const char *value = text + name + strspn(text + name, ": \t");
        if (text[name] == ':')
            value_set(headers, text_lower(arena, arena_copy(arena, text, name)),
                      value_string(arena, arena_copy(arena, value, (size_t)(text + size - value))));
    }
    return headers;
}

static Error *send_request(Ctx *ctx, HttpRequest request, Millis timeout,
                           plugrun_response *result) {
    Arena *arena = &ctx->results;
    HttpResponse response = {0};
    Patience patience = {ctx, timeout, hook_deadline_in(ctx, timeout)};
    request.keep_waiting = keep_waiting;
    request.context = &patience;
    hook_settle(ctx); // the request may make something
    TRY(hook_check(ctx, 0));
    Error *error = ctx->run->host->ops->http(ctx->run->host, &request, &response);
    *result = (plugrun_response){response.status,
                                 parse_headers(arena, buffer_text(&response.headers)),
                                 {buffer_keep(&response.body, arena), response.body.size}};
    buffer_free(&response.headers);
    buffer_free(&response.body);
    return error;
}

Error *plugrun_http_request(Ctx *ctx, const char *method, const char *url,
                            const plugrun_request *options, plugrun_response *response) {
    SCOPED_ARENA(scratch);
    plugrun_request given = options ? *options : (plugrun_request){0};
    Strings headers = {0};
    TRY(check_request(method, url, given.headers));
    TRY(value_check(given.json));
    const char *label = arena_printf(&scratch, "%s %s", method, url);
    TRY(hook_call(ctx, "http.request", label));
    bool has_type = false;
    for (const char *const *header = given.headers; header && *header; header++) {
        has_type |= strncasecmp(*header, "content-type:", strlen("content-type:")) == 0;
        PUSH(&scratch, &headers, *header);
    }
    if (given.json && !has_type)
        PUSH(&scratch, &headers, "Content-Type: application/json");
    Bytes body = given.json ? bytes_of(json_print(&scratch, given.json))
                            : (Bytes){given.body.data, given.body.size};
    Millis timeout = given.timeout > 0 ? given.timeout : USUAL_HTTP_TIMEOUT;
    return error_context(
        send_request(ctx, (HttpRequest){method, url, headers.items, body}, timeout, response), "%s",
        label);
}

Error *plugrun_http_json(Ctx *ctx, const char *method, const char *url,
                         const plugrun_request *options, const Value **answer) {
    Arena *arena = &ctx->results;
    plugrun_response response = {0};
    TRY(plugrun_http_request(ctx, method, url, options, &response));
    Bytes body = {response.body.data, response.body.size};
    *answer = NULL;
    if (response.status >= 200 && response.status < 300)
        return body.size ? error_context(json_parse(arena, body, answer), "%s %s: the answer",
                                         method, url)
                         : NULL;
    const char *said = secrets_mask_text(&ctx->run->secrets, arena, text_repair(arena, body));
    return error_new(arena_printf(arena, "HTTP_%d", response.status), "%s %s: status %d%s%s",
                     method, url, response.status, body.size ? "\n" : "",
                     text_last_lines(arena, bytes_of(said), LINES_IN_AN_ERROR));
}

const char *plugrun_http_escape(Ctx *ctx, const char *text) {
    SCOPED_BUFFER(escaped);
    for (; *text; text++) {
        if (strchr(TEXT_NAME_CHARACTERS ".~", *text))
            buffer_add_char(&escaped, *text);
        else
            buffer_printf(&escaped, "%%%02X", (unsigned char)*text);
    }
    return buffer_keep(&escaped, &ctx->results);
}
