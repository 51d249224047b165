#include "server/api.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

extern const char embedded_openapi_json[], embedded_index_html[], embedded_page_css[],
    embedded_page_js[];

#define WAIT PLUGRUN_LIST("wait")
#define OPTIONAL(name, type) \
    { name, PLUGRUN_##type, .optional = true }

static const Schema text = {.type = PLUGRUN_STRING};

static const Schema task_kind = {
    .type = PLUGRUN_OBJECT,
    .fields = FIELDS({"name", PLUGRUN_STRING},
                     {"versions", PLUGRUN_ARRAY, .optional = true, .items = &text}),
};

typedef struct {
    const char *method, *path;
    Role role;
    RequestHandler *handle;
    const Schema *fields;       // of its body
    const char *const *query;   // the names that it may have
    const char *type, *content; // in place of a handler
} Endpoint;

// clang-format off
static const Endpoint routes[] = {
    {"POST", "/v1/sessions", ROLE_OPERATOR, sessions_start,
     FIELDS(OPTIONAL("id", STRING), OPTIONAL("inputs", ANY), OPTIONAL("prompt", STRING),
            OPTIONAL("rm", BOOLEAN), OPTIONAL("keep", BOOLEAN), OPTIONAL("fresh", BOOLEAN)), WAIT},
    {"GET", "/v1/sessions", ROLE_OPERATOR, sessions_list, NULL, PLUGRUN_LIST("limit", "after", "ended")},
    {"GET", "/v1/sessions/*", ROLE_OPERATOR, sessions_show},
    {"GET", "/v1/sessions/*/events", ROLE_OPERATOR, sessions_events, NULL, PLUGRUN_LIST("after", "output")},
    {"POST", "/v1/sessions/*/resume", ROLE_OPERATOR, sessions_run,
     FIELDS(OPTIONAL("prompt", STRING), OPTIONAL("rm", BOOLEAN), OPTIONAL("reload", BOOLEAN),
            {"skip", PLUGRUN_ARRAY, .optional = true, .items = &text}), WAIT},
    {"POST", "/v1/sessions/*/teardown", ROLE_OPERATOR, sessions_run,
     FIELDS(OPTIONAL("stop", BOOLEAN), OPTIONAL("force", BOOLEAN), OPTIONAL("discard", BOOLEAN),
            OPTIONAL("reload", BOOLEAN)), WAIT},
    {"POST", "/v1/sessions/*/stop", ROLE_OPERATOR, sessions_ask},
    {"POST", "/v1/sessions/*/steer", ROLE_OPERATOR, sessions_ask, FIELDS({"text", PLUGRUN_STRING})},
    {"POST", "/v1/sessions/*/message", ROLE_OPERATOR, sessions_ask, FIELDS({"text", PLUGRUN_STRING})},
    {"POST", "/v1/sessions/*/interrupt", ROLE_OPERATOR, sessions_ask},
    {"POST", "/v1/sessions/*/release", ROLE_OPERATOR, sessions_ask},
    {"POST", "/v1/sessions/*/approve", ROLE_OPERATOR, sessions_ask, FIELDS(OPTIONAL("request", INTEGER))},
    {"POST", "/v1/sessions/*/deny", ROLE_OPERATOR, sessions_ask, FIELDS(OPTIONAL("request", INTEGER))},
    {"POST", "/v1/sessions/*/signal", ROLE_OPERATOR, sessions_signal,
     FIELDS({"name", PLUGRUN_STRING}, OPTIONAL("payload", ANY))},

    {"POST", "/v1/workers", ROLE_WORKER, workers_register,
     FIELDS({"tasks", PLUGRUN_ARRAY, .min = PLUGRUN_BOUND(1), .max = PLUGRUN_BOUND(100), .items = &task_kind},
            OPTIONAL("runtime", STRING))},
    {"POST", "/v1/workers/*/poll", ROLE_WORKER, workers_poll, NULL, PLUGRUN_LIST("seconds")},
    {"POST", "/v1/tasks/*/heartbeat", ROLE_WORKER, workers_report},
    {"POST", "/v1/tasks/*/complete", ROLE_WORKER, workers_report, FIELDS(OPTIONAL("result", ANY))},
    {"POST", "/v1/tasks/*/fail", ROLE_WORKER, workers_report,
     FIELDS({"message", PLUGRUN_STRING}, OPTIONAL("code", STRING), OPTIONAL("retryable", BOOLEAN))},

    {"GET", "/metrics", ROLE_OPERATOR, metrics_show},
    {"GET", "/health", ROLE_OPERATOR, .type = "application/json", .content = "{\"ok\":true}\n"},
    {"GET", "/v1/openapi.json", ROLE_OPERATOR, .type = "application/json", .content = embedded_openapi_json},

    // A browser can send no token for these, and they hold nothing but the program.
    {"GET", "/", ROLE_ANYONE, .type = "text/html; charset=utf-8", .content = embedded_index_html},
    {"GET", "/page.css", ROLE_ANYONE, .type = "text/css; charset=utf-8", .content = embedded_page_css},
    {"GET", "/page.js", ROLE_ANYONE, .type = "text/javascript; charset=utf-8", .content = embedded_page_js},
};

static const struct {
    const char *code;
    unsigned status;
} statuses[] = {
    {E_USAGE, 400}, {E_BAD_INPUT, 400}, {E_BAD_CONFIG, 400}, {E_LIMIT, 400},
    {E_NO_SESSION, 404}, {"NO_WORKER", 404}, {"NO_TASK", 404},
    {E_SESSION_EXISTS, 409}, {E_SESSION_BUSY, 409}, {E_WRONG_STATUS, 409}, {"TASK_OVER", 409},
    {E_FENCED, 409}, {E_ELSEWHERE, 409}, {E_BUSY, 429}, {"ENOSPC", 507},
    {E_CRASHED, 503}, {E_STORE, 503}, {E_NOMAD, 503}, {E_UNREACHABLE, 503},
};
// clang-format on

void api_refuse(Exchange *exchange, Error *error) {
    unsigned status = 500;
    for (size_t i = 0; i < COUNT(statuses); i++)
        status = error_is(error, statuses[i].code) ? statuses[i].status : status;
    http_refuse(exchange, status, error);
}

static bool matches(const char *pattern, const char *path, Bytes *subject) {
    size_t before = strcspn(pattern, "*");
    if (!pattern[before] || strncmp(pattern, path, before) != 0)
        return text_equal(pattern, path);
    *subject = (Bytes){path + before, strcspn(path + before, "/")};
    return subject->size && text_equal(pattern + before + 1, subject->data + subject->size);
}

static const Endpoint *find_route(const Exchange *exchange, Bytes *subject, bool *has_path) {
    for (const Endpoint *route = routes; route < routes + COUNT(routes); route++) {
        if (!matches(route->path, exchange->path, subject))
            continue;
        *has_path = true;
        if (text_equal(route->method, exchange->method))
            return route;
    }
    return NULL;
}

void api_admit(void *context, Exchange *exchange) {
    const Server *server = context;
    bool has_path = false;
    const Endpoint *route = find_route(exchange, &(Bytes){0}, &has_path);
    if (access_allows(server->access, exchange, route ? route->role : ROLE_WORKER) && !route)
        http_refuse(exchange, has_path ? 405 : 404,
                    error_new("NO_ROUTE",
                              has_path ? "this path takes another method"
                                       : "there is no such path; /v1/openapi.json has them all"));
}

static Error *read_body(Request *request, const Schema *fields) {
    static const Schema none[] = {{0}};
    Bytes given = buffer_bytes(&request->exchange->body);
    Schema schema = schema_of_fields(fields ? fields : none);
    Problems problems = {0};
    const Value *body = value_object(request->arena);
    Error *error = text_of_file(&given);
    if (!error && given.size > strspn(given.data, " \t\r\n"))
        error = json_parse(request->arena, given, &body);
    TRY(error_context(error_recode(error ? error : value_check(body), E_BAD_INPUT), "the body"));
    if (!value_is(body, VALUE_OBJECT))
        return error_new(E_BAD_INPUT, "the body must be a JSON object");
    request->body =
        conform(&(Conformer){request->arena, &problems, .as_written = true}, &schema, body, "body");
    return problems_error(&problems);
}

static Error *check_query(Exchange *exchange, const Endpoint *route) {
    Strings names = route->handle ? http_query_names(exchange) : (Strings){0};
    EACH (name, &names)
        if (text_index(route->query, *name) < 0)
            return error_new(E_BAD_INPUT, "the query: unknown key \"%s\"%s", *name,
                             text_suggest(&exchange->arena, *name, route->query));
    return NULL;
}

void api_serve(void *server, Exchange *exchange) {
    Bytes subject = bytes_of("");
    const Endpoint *route = find_route(exchange, &subject, &(bool){false});
    Arena *arena = &exchange->arena;
    Request request = {server, exchange, arena, arena_copy(arena, subject.data, subject.size),
                       strrchr(route->path, '/') + 1};
    Error *error = error_first(check_query(exchange, route), read_body(&request, route->fields));
    if (!error && route->content)
        http_answer(exchange, 200, route->type, route->content);
    else if (error || (error = route->handle(&request)))
        api_refuse(exchange, error);
}

Error *api_flag(const Request *request, const char *name, bool *flag) {
    const char *given = http_query(request->exchange, name);
    *flag = text_equal(given, "true");
    return *flag || !given || text_equal(given, "false")
               ? NULL
               : error_new(E_BAD_INPUT, "%s: expected true or false", name);
}

Error *api_number(const char *name, const char *given, int64_t least, int64_t most,
                  int64_t *number) {
    if (!given)
        return NULL;
    *number = strtoll(given, NULL, 10);
    if (*given && !given[strspn(given, TEXT_DIGITS)] && *number >= least && *number <= most)
        return NULL;
    return error_new(E_BAD_INPUT, "%s: expected a whole number from %" PRId64 " to %" PRId64, name,
                     least, most);
}
