// The API's requests about sessions. Reading is done here, and the rest are errands.
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "runner/durable/signals.h"
#include "runner/journal.h"
#include "runner/session_id.h"
#include "runner/view.h"
#include "server/api.h"

#include <inttypes.h>

enum { USUAL_PAGE = 100, LARGEST_PAGE = 1000, DERIVED_ID_SIZE = 16 };

static Error *find_session(const Request *request, Session *session) {
    const Runner *runner = &request->server->runner;
    TRY(view_find_in(runner, request->arena, request->server->plan->project, request->subject,
                     session));
    return view_refresh(runner, request->arena, session);
}

static Error *describe(Server *server, Exchange *exchange, const Session *session,
                       unsigned status) {
    const Value *view = NULL;
    TRY(view_describe(&server->runner, &exchange->arena, session, true, &view));
    http_answer_json(exchange, status, view);
    return NULL;
}

Error *sessions_show(const Request *request) {
    Session session;
    TRY(find_session(request, &session));
    return describe(request->server, request->exchange, &session, 200);
}

Error *sessions_list(const Request *request) {
    const Runner *runner = &request->server->runner;
    const char *after = http_query(request->exchange, "after");
    Paging paging = {request->server->plan->project, .after_id = after ? after : "",
                     .limit = USUAL_PAGE};
    Value *page = value_object(request->arena), *views = value_array(request->arena);
    Sessions sessions = {0};
    TRY(api_flag(request, "ended", &paging.ended));
    TRY(api_number("limit", http_query(request->exchange, "limit"), 1, LARGEST_PAGE,
                   &paging.limit));
    TRY(api_number("after", paging.ended ? after : NULL, 1, INT64_MAX, &paging.after_key));
    size_t most = (size_t)paging.limit++;
    TRY(runner->store->ops->page(runner->store, request->arena, &paging, &sessions));
    for (size_t i = 0; i < sessions.count && i < most; i++) {
        const Value *view = NULL;
        TRY(view_refresh(runner, request->arena, &sessions.items[i]));
        TRY(view_describe(runner, request->arena, &sessions.items[i], false, &view));
        value_push(views, view);
    }
    const Session *last = sessions.count > most ? &sessions.items[most - 1] : NULL;
    value_add(page, "sessions", views);
    value_add_string(page, "next",
                     !last          ? NULL
                     : paging.ended ? arena_printf(request->arena, "%" PRId64, last->key)
                                    : last->id);
    http_answer_json(request->exchange, 200, page);
    return NULL;
}

Error *sessions_events(const Request *request) {
    const char *after = http_header(request->exchange, "Last-Event-ID");
    Session session;
    int64_t seen = 0;
    bool with_output = false;
    TRY(api_number("Last-Event-ID", after ? after : http_query(request->exchange, "after"), 0,
                   INT64_MAX, &seen));
    TRY(api_flag(request, "output", &with_output));
    TRY(find_session(request, &session));
    return watchers_stream(request->server, request->exchange, &session, seen, with_output);
}

Error *sessions_signal(const Request *request) {
    Value *result = value_object(request->arena);
    Session session;
    bool woke = false;
    TRY(find_session(request, &session));
    TRY(signal_send(&request->server->runner, &session, value_get_text(request->body, "name"),
                    value_get(request->body, "payload"), &woke));
    watchers_stir(request->server, session.key);
    value_add(result, "resumed", value_boolean(woke));
    http_answer_json(request->exchange, 200, result);
    return NULL;
}

// For a session whose run is under way, or has yet to be.
static Error *acknowledge(Server *server, Exchange *exchange, int64_t key, bool waits) {
    Store *store = server->runner.store;
    Session session;
    TRY(store->ops->get(store, &exchange->arena, key, &session));
    if (!session.key)
        return error_new(E_NO_SESSION, "the session has been forgotten");
    if (waits && watchers_await(server, exchange, &session))
        return NULL;
    TRY(store->ops->sync(store));
    TRY(view_refresh(&server->runner, &exchange->arena, &session));
    return describe(server, exchange, &session, 202);
}

static bool is_at_rest(const Value *view) {
    const char *status = value_get_text(view, "status");
    return text_equal(status, "ended") ||
           (text_equal(status, "paused") && !value_get(view, "waiting"));
}

static void hear_errand(Errand *errand, const Value *news) {
    Server *server = errand->owner;
    Exchange *exchange = errand->subject;
    const Value *result = value_get(news, "result");
    bool is_done = value_get(news, "done"), waits = value_true(value_get(errand->request, "wait"));
    server->runs_begun += !is_done;
    watchers_stir(server, errand->key);
    if (is_done && !is_at_rest(result))
        supervisor_attend(server, errand->key);
    if (is_done)
        supervisor_note_room(server);
    if (!exchange || (waits && !is_done))
        return;
    errand->subject = NULL;
    Error *error = error_of_value(value_get(news, "error"));
    if (!error && result)
        http_answer_json(exchange, 200, result);
    else if (error || (error = acknowledge(server, exchange, errand->key, waits)))
        api_refuse(exchange, error);
}

static Errand *errand_for(const Request *request, const char *verb, const char *id, bool waits) {
    Errand *errand = errand_new(verb, hear_errand, request->server);
    errand->subject = request->exchange;
    EACH_MEMBER (field, request->body)
        value_add(errand->request, field->key, value_copy(&errand->arena, field->value));
    value_set(errand->request, "id", id ? value_string(&errand->arena, id) : NULL);
    value_add(errand->request, "wait", value_boolean(waits));
    return errand;
}

Error *sessions_start(const Request *request) {
    Arena *arena = request->arena;
    const char *id = value_get_text(request->body, "id"),
               *key = http_header(request->exchange, "Idempotency-Key");
    bool waits = false,
         has_room = server_room(request->server) > 0 && !request->server->supervisor.has_line;
    TRY(api_flag(request, "wait", &waits));
    TRY(id ? error_recode(session_id_check(id), E_BAD_INPUT) : NULL);
    bool id_is_of_key = !id && key;
    if (id_is_of_key)
        id = arena_printf(
            arena, "s-%.*s", DERIVED_ID_SIZE,
            hash_text(arena, bytes_of(arena_printf(arena, "%s\n%s", request->server->plan->project,
                                                   key))));
    Errand *errand = errand_for(request, has_room ? "start" : "queue", id, waits);
    errand->takes_place = has_room;
    errand->new_id = value_get_text(errand->request, "id");
    value_add_string(
        errand->request, "fingerprint",
        hash_text(arena, bytes_of(arena_printf(arena, "%s\n%s", json_print(arena, request->body),
                                               key ? key : ""))));
    value_add(errand->request, "idIsOfKey", value_boolean(id_is_of_key));
    value_add(errand->request, "onlyOnce", value_boolean(key));
    pool_submit(&request->server->pool, errand);
    return NULL;
}

Error *sessions_run(const Request *request) {
    bool waits = false, resumes = text_equal(request->verb, "resume");
    TRY(api_flag(request, "wait", &waits));
    if (resumes && server_room(request->server) <= 0)
        return error_new(E_BUSY, "as many runs are under way as the config's `serve.runs` allows");
    Errand *errand = errand_for(request, request->verb, request->subject, waits);
    errand->takes_place = resumes;
    pool_submit(&request->server->pool, errand);
    return NULL;
}

Error *sessions_ask(const Request *request) {
    pool_submit(&request->server->pool, errand_for(request, request->verb, request->subject, true));
    return NULL;
}
