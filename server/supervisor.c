#include "base/text.h"
#include "runner/cluster/order.h"
#include "runner/gc.h"
#include "runner/jobs.h"
#include "runner/view.h"
#include "server/server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    PAGE_SIZE = 200,
    IDLE_SHARE = 50,
    MOST_APPOINTMENTS = 10000, // the rest are found again on the next round
    MOST_CHORES = 16,
    MOST_REVIVALS = 5,
    MOST_DOUBLINGS = 15,
    ROUND_INTERVAL = 1000,
    FIRST_BACKOFF = 125,
    JOB_INTERVAL = 600000,
    HISTORY_INTERVAL = 60000,
    ORDER_INTERVAL = 30000,
    HORIZON = 600000,
    FOR_ROOM = 1, // in place of a time
};

static Millis now_of(const Server *server) {
    return host_steady(server->runner.host);
}

static void appoint(Server *server, int64_t key, Millis due) {
    Supervisor *self = &server->supervisor;
    self->has_line |= due == FOR_ROOM;
    self->next_look = MIN(self->next_look, due == FOR_ROOM ? NEVER : due);
    EACH (appointment, &self->agenda) {
        if (appointment->key == key) {
            appointment->due = MIN(appointment->due, due);
            return;
        }
    }
    if (self->agenda.count < MOST_APPOINTMENTS || !due)
        PUSH(&self->arena, &self->agenda, (Appointment){key, due});
}

void supervisor_attend(Server *server, int64_t key) {
    if (key)
        appoint(server, key, 0);
}

void supervisor_note_room(Server *server) {
    if (server->supervisor.agenda.count)
        server->supervisor.next_look = 0;
}

static void hear_chore(Errand *errand, const Value *news) {
    Server *server = errand->owner;
    const Value *error = value_get(news, "error");
    server->runs_begun += value_get(news, "begun") != NULL;
    watchers_stir(server, errand->key);
    if (!value_get(news, "done"))
        return;
    server_failed(server, value_get_text(errand->request, "id"), error_of_value(error));
    server->supervisor.jobs_are_running &= errand->key != 0;
    if (errand->key) // what could not even begin must not be tried again and again
        appoint(server, errand->key, error ? now_of(server) + ROUND_INTERVAL : 0);
    supervisor_note_room(server);
}

static void send_on_errand(Server *server, const Session *session, const char *verb) {
    Errand *errand = errand_new(verb, hear_chore, server);
    errand->key = session->key;
    errand->takes_place = text_equal(verb, "wake");
    value_add_string(errand->request, "id", session->id);
    value_add_number(errand->request, "key", (double)session->key);
    value_add_number(errand->request, "run", (double)session->run);
    server->supervisor.revivals += errand->takes_place && session->status == STATUS_CRASHED;
    pool_submit(&server->pool, errand);
}

// How many of its latest runs in a row were teardowns or, if it is not ending, crashed.
static Error *count_failures(Server *server, Arena *arena, Session session, int *failures) {
    bool is_ending = session.status == STATUS_ENDING;
    for (*failures = 0; session.run && *failures < MOST_DOUBLINGS; session.run--, ++*failures) {
        const Value *run = NULL;
        TRY(view_last_run(&server->runner, arena, &session, &run));
        if (is_ending ? !text_equal(value_get_text(run, "kind"), "teardown")
                      : !view_run_crashed(run))
            break;
    }
    return NULL;
}

static Error *is_served(Server *server, Arena *arena, const Session *session, bool *served) {
    const Value *run = NULL;
    TRY(view_last_run(&server->runner, arena, session, &run));
    *served = !session->parent && (session->status == STATUS_QUEUED || value_get(run, "served"));
    return NULL;
}

static Error *decide(Server *server, Arena *arena, const Session *row, Chore *chore) {
    GcPolicy policy = {server_setting(server, "idle", NEVER),
                       server_setting(server, "forget", NEVER)};
    bool served = false;
    int failures = 0;
    TRY(gc_judge(&server->runner, arena, policy, row, chore));
    const Session *session = &chore->session;
    if (session->pid || session->status == STATUS_PAUSED || session->status == STATUS_ENDED ||
        !gc_may_attend(&server->runner, session))
        return NULL;
    TRY(count_failures(server, arena, *session, &failures));
    TRY(is_served(server, arena, session, &served));
    Store *store = server->runner.store;
    const Value *stop = NULL;
    TRY(store->ops->record(store, arena, session->key, RECORD_STOP, "", &stop));
    Millis due = failures > 1 || (failures && session->status == STATUS_ENDING)
                     ? row->updated + ((Millis)FIRST_BACKOFF << failures)
                     : 0;
    if (session->status == STATUS_ENDING)
        chore->due = due;
    else if (served && failures <= MOST_REVIVALS && chore->kind != CHORE_FINISH_TEARDOWN &&
             !text_equal(value_text(stop), session->runner))
        *chore = (Chore){CHORE_WAKE, *session, due};
    return NULL;
}

// An order that has not led to a run may be on its way, or may fail again.
static Error *wait_for_last_order(Server *server, Arena *arena, Chore *chore) {
    const Value *order = NULL;
    if (chore->due == NEVER || !chore->session.nomad)
        return NULL;
    TRY(order_read(&server->runner, arena, &chore->session, &order));
    if (order)
        chore->due = MAX(chore->due, value_integer(value_get(order, "time")) + ORDER_INTERVAL);
    return NULL;
}

static void drop_from_found(Server *server, int64_t key) {
    Supervisor *self = &server->supervisor;
    for (size_t i = 0; i < self->found.count; i++) {
        if (self->found.items[i] == key) {
            self->found.items[i] = self->found.items[--self->found.count];
            supervisor_note_room(server);
        }
    }
}

static Error *note_if_found_running(Server *server, Arena *arena, const Session *session) {
    Supervisor *self = &server->supervisor;
    bool served = false;
    TRY(session->pid && session->status == STATUS_RUNNING && gc_may_attend(&server->runner, session)
            ? is_served(server, arena, session, &served)
            : NULL);
    drop_from_found(server, session->key);
    if (served) {
        PUSH(&self->arena, &self->found, session->key);
        appoint(server, session->key, now_of(server) + ROUND_INTERVAL);
    }
    return NULL;
}

static Error *attend(Server *server, Arena *arena, const Session *row, Chores *to_forget) {
    static const char *const verbs[] = {[CHORE_RECOVER] = "recover",
                                        [CHORE_WAKE] = "wake",
                                        [CHORE_FINISH_TEARDOWN] = "finish",
                                        [CHORE_TEAR_DOWN_IDLE] = "finish"};
    Pool *pool = &server->pool;
    Chore chore;
    if (pool_is_at(pool, row->key)) { // the errand's end brings it up again
        drop_from_found(server, row->key);
        return NULL;
    }
    TRY(decide(server, arena, row, &chore));
    TRY(wait_for_last_order(server, arena, &chore));
    TRY(note_if_found_running(server, arena, &chore.session));
    Millis delay = chore.due == NEVER ? NEVER : chore.due - host_now(server->runner.host);
    if (delay > 0 && delay < HORIZON)
        appoint(server, row->key, now_of(server) + delay);
    else if (delay > 0)
        return NULL;
    else if (chore.kind == CHORE_FORGET)
        PUSH(arena, to_forget, chore);
    else if (chore.kind == CHORE_WAKE && server_room(server) <= 0)
        appoint(server, row->key, FOR_ROOM);
    else if (chore.kind != CHORE_WAKE && pool->errand_count - pool->places_taken >= MOST_CHORES)
        appoint(server, row->key, now_of(server) + ROUND_INTERVAL);
    else
        send_on_errand(server, &chore.session, verbs[chore.kind]);
    return NULL;
}

static Error *attend_all(Server *server, Arena *arena, const Sessions *sessions) {
    Chores to_forget = {0};
    EACH (session, sessions)
        if (session->key &&
            server_failed(server, session->id, attend(server, arena, session, &to_forget)))
            appoint(server, session->key, now_of(server) + ROUND_INTERVAL);
    return gc_forget(&server->runner, &to_forget);
}

static int compare_keys(const void *a, const void *b) {
    int64_t first = ((const Appointment *)a)->key, second = ((const Appointment *)b)->key;
    return (first > second) - (first < second);
}

// Of those that wait for room, the oldest session goes first.
static Error *keep_appointments(Server *server) {
    SCOPED_ARENA(scratch);
    Supervisor *self = &server->supervisor;
    Store *store = server->runner.store;
    Sessions due = {0};
    size_t kept = 0;
    int64_t room = server_room(server);
    Millis now = now_of(server);
    if (self->has_line && room > 0)
        qsort(self->agenda.items, self->agenda.count, sizeof(Appointment), compare_keys);
    self->next_look = NEVER;
    self->has_line = false;
    EACH (appointment, &self->agenda) {
        if (appointment->due == FOR_ROOM ? room-- > 0 : appointment->due <= now) {
            PUSH(&scratch, &due, (Session){appointment->key});
            continue;
        }
        self->next_look =
            MIN(self->next_look, appointment->due == FOR_ROOM ? NEVER : appointment->due);
        self->has_line |= appointment->due == FOR_ROOM;
        self->agenda.items[kept++] = *appointment;
    }
    self->agenda.count = kept;

    EACH (session, &due) {
        int64_t key = session->key;
        if (server_failed(server, "the store", store->ops->get(store, &scratch, key, session))) {
            session->key = 0;
            appoint(server, key, now + ROUND_INTERVAL);
        } else if (!session->key) {
            drop_from_found(server, key);
        }
    }
    Error *error = attend_all(server, &scratch, &due);
    if (self->has_line && server_room(server) > 0) // one of them no longer wanted its place
        self->next_look = 0;
    return error;
}

static void end_round(Server *server) {
    Supervisor *self = &server->supervisor;
    Millis keeps = server_setting(server, "forget", NEVER);
    if (self->in_history)
        self->next_history = now_of(server) + MIN(keeps, HISTORY_INTERVAL);
    else
        memcpy(self->counted, self->counting, sizeof self->counted);
    memset(self->counting, 0, sizeof self->counting);
    self->in_history = keeps != NEVER && now_of(server) >= self->next_history && !self->in_history;
    self->after_key = 0;
    *self->after_id = '\0';
}

static Error *turn_page(Server *server, bool *is_last) {
    SCOPED_ARENA(scratch);
    Supervisor *self = &server->supervisor;
    Store *store = server->runner.store;
    Sessions sessions = {0};
    Paging paging = {server->plan->project, self->in_history, self->after_id, self->after_key,
                     PAGE_SIZE};
    TRY(store->ops->page(store, &scratch, &paging, &sessions));
    *is_last = sessions.count < PAGE_SIZE;
    EACH (session, &sessions) {
        Session now = *session;
        TRY(view_refresh(&server->runner, &scratch, &now));
        self->counting[now.status]++;
        self->after_key = session->key;
        snprintf(self->after_id, sizeof self->after_id, "%s", session->id);
    }
    return attend_all(server, &scratch, &sessions);
}

static void see_to_jobs(Server *server) {
    SCOPED_ARENA(scratch);
    Supervisor *self = &server->supervisor;
    self->next_jobs = now_of(server) + JOB_INTERVAL;
    if (self->jobs_are_running || !jobs_list(&server->runner, &scratch).count)
        return;
    self->jobs_are_running = true;
    send_on_errand(server, &(Session){.id = "a background job"}, "jobs");
}

Millis supervisor_turn(Server *server) {
    Supervisor *self = &server->supervisor;
    Host *host = server->runner.host;
    if (now_of(server) >= self->next_page) {
        int64_t began = host->ops->micros(host);
        bool is_last = true;
        server_failed(server, "the store", turn_page(server, &is_last));
        Millis rest = MIN((host->ops->micros(host) - began) * IDLE_SHARE / 1000, ROUND_INTERVAL);
        if (is_last)
            end_round(server);
        self->next_page = now_of(server) + (is_last ? ROUND_INTERVAL : rest);
    }
    if (now_of(server) >= self->next_look)
        server_failed(server, "the store", keep_appointments(server));
    if (now_of(server) >= self->next_jobs)
        see_to_jobs(server);
    return self->next_page;
}
