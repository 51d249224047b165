#include "runner/cluster/nomad.h"

#include "base/json.h"
#include "base/text.h"

#include <string.h>

enum {
    CALL_PATIENCE = 10000,
    NODES_PATIENCE = 2000,
    NODES_LAST = 2000,
    SILENCE_LASTS = 20000,
    LINES_IN_AN_ERROR = 5,
};

static const char *address(Host *host) {
    const char *given = host_setting(host, "NOMAD_ADDR");
    return given ? given : "http://127.0.0.1:4646";
}

static Error *check_settings(Host *host) {
    const char *url = address(host);
    if (!(text_starts(url, "http://") || text_starts(url, "https://") ||
          text_starts(url, "unix://")) ||
        strpbrk(url, "@?# \t\r\n"))
        return error_new(E_USAGE, "$NOMAD_ADDR must be http://HOST:PORT, https://HOST:PORT or "
                                  "unix://PATH; a login goes into $NOMAD_HTTP_AUTH");
    for (const char *const *name =
             (const char *const[]){"NOMAD_TOKEN", "NOMAD_NAMESPACE", "NOMAD_REGION", NULL};
         *name; name++) {
        const char *value = host_setting(host, *name);
        if (value && value[strspn(value, TEXT_NAME_CHARACTERS ".")])
            return error_new(E_USAGE, "$%s may have only letters, digits, \".\", \"-\" and \"_\"",
                             *name);
    }
    return NULL;
}

static HttpAccess access_of(Host *host) {
    const char *skips = host_setting(host, "NOMAD_SKIP_VERIFY");
    return (HttpAccess){
        .login = host_setting(host, "NOMAD_HTTP_AUTH"),
        .authority_file = host_setting(host, "NOMAD_CACERT"),
        .authority_folder = host_setting(host, "NOMAD_CAPATH"),
        .certificate = host_setting(host, "NOMAD_CLIENT_CERT"),
        .key = host_setting(host, "NOMAD_CLIENT_KEY"),
        .trusts_anybody = skips && strchr("1tT", *skips),
    };
}

static const char *url_for(Host *host, Arena *arena, const char *path, HttpAccess *access) {
    SCOPED_BUFFER(url);
    const char *given = address(host), *place = strstr(given, "://") + strlen("://");
    const char *server_name = host_setting(host, "NOMAD_TLS_SERVER_NAME"),
               *rest = place + strcspn(place, "/");
    const char *namespace = host_setting(host, "NOMAD_NAMESPACE"),
               *region = host_setting(host, "NOMAD_REGION");
    if (text_starts(given, "unix://")) {
        access->socket = place;
        buffer_add_text(&url, "http://localhost");
    } else if (server_name && text_starts(given, "https://")) {
        access->detour = arena_printf(arena, "::%.*s", (int)(rest - place), place);
        buffer_printf(&url, "https://%s%s", server_name, rest);
    } else {
        buffer_add_text(&url, given);
    }
    buffer_resize(&url, url.size - text_ends(url.data, "/"));
    buffer_printf(&url, "%s%cnamespace=%s&region=%s", path, strchr(path, '?') ? '&' : '?',
                  namespace ? namespace : "default", region ? region : "");
    return buffer_keep(&url, arena);
}

typedef struct {
    Host *host;
    Millis deadline;
} Patience;

static Error *keep_waiting(void *context, Millis until) {
    const Patience *patience = context;
    return host_steady(patience->host) < patience->deadline
               ? NULL
               : error_new(E_TIMEOUT, "it does not answer");
}

static Error *read_answer(Arena *arena, const HttpResponse *response, const Value **answer) {
    Bytes body = buffer_bytes(&response->body);
    if (response->status == 404)
        return NULL;
    if (response->status >= 300)
        return error_new(E_NOMAD, "%s%s", text_last_lines(arena, body, LINES_IN_AN_ERROR),
                         response->status == 403 ? "; see to $NOMAD_TOKEN" : "");
    if (error_dropped(json_parse_lossy(arena, body, answer)))
        *answer = value_string(arena, text_repair(arena, body));
    return NULL;
}

static Error *call(Host *host, Arena *arena, HttpRequest request, Millis timeout,
                   const Value **answer) {
    const char *token = host_setting(host, "NOMAD_TOKEN");
    const char *const headers[] = {"Content-Type: application/json",
                                   token ? arena_printf(arena, "X-Nomad-Token: %s", token) : NULL,
                                   NULL};
    HttpResponse response = {0};
    *answer = NULL;
    TRY(check_settings(host));
    request.headers = headers;
    request.access = access_of(host);
    request.url = url_for(host, arena, request.url, &request.access);
    request.keep_waiting = keep_waiting;
    request.context = &(Patience){host, host_steady(host) + timeout};
    Error *error = host->ops->http(host, &request, &response);
    error = error ? error : read_answer(arena, &response, answer);
    buffer_free(&response.headers);
    buffer_free(&response.body);
    return error_context(error_recode(error, E_NOMAD), "Nomad at %s", address(host));
}

Error *nomad_call(Host *host, Arena *arena, const char *method, const char *path, const Value *body,
                  const Value **answer) {
    HttpRequest request = {method, path,
                           .body = body ? bytes_of(json_print(arena, body)) : (Bytes){0}};
    return call(host, arena, request, CALL_PATIENCE, answer);
}

static void ask_for_nodes(Host *host, NomadNodes *nodes) {
    SCOPED_ARENA(scratch);
    const Value *all = NULL;
    error_free(call(host, &scratch, (HttpRequest){"GET", "/v1/nodes"}, NODES_PATIENCE, &all));
    arena_reset(&nodes->arena);
    Value *ready = value_object(&nodes->arena);
    EACH_MEMBER (node, all)
        if (text_equal(value_get_text(node->value, "Status"), "ready"))
            value_add(ready, value_get_text(node->value, "ID"), value_boolean(true));
    nodes->by_id = value_is(all, VALUE_ARRAY) ? ready : NULL;
    nodes->stale_at = host_steady(host) + (nodes->by_id ? NODES_LAST : SILENCE_LASTS);
}

bool nomad_has_lost(Host *host, NomadNodes *nodes, const char *node_id) {
    if (host_steady(host) >= nodes->stale_at)
        ask_for_nodes(host, nodes);
    return nodes->by_id && !value_get(nodes->by_id, node_id);
}
