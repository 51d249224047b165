#include "runner/cluster/reach.h"

#include "runner/cluster/nomad.h"

enum { HOPE_LASTS = 15000 };

bool reach_needs_job(const Runner *runner, const Session *session) {
    return session->nomad && runner->store->node && !runner->nomad_node;
}

bool reach_can_launch(const Runner *runner, const Session *session) {
    return session_is_here(runner->store, session) || reach_needs_job(runner, session);
}

bool reach_node_is_lost(const Runner *runner, const Session *session) {
    return session->nomad && !text_equal(session->nomad, ANY_NODE) && runner->nomad_nodes &&
           !session_is_here(runner->store, session) &&
           nomad_has_lost(runner->host, runner->nomad_nodes, session->nomad);
}

bool reach_is_unreachable(const Runner *runner, const Session *session) {
    Store *store = runner->store;
    if (session->status == STATUS_ENDED || session_is_here(store, session))
        return false;
    return !store->node || reach_is_silent(runner, session) || reach_node_is_lost(runner, session);
}

Error *reach_check_here(const Runner *runner, const Session *session) {
    return session_is_here(runner->store, session)
               ? NULL
               : error_new(E_ELSEWHERE, "session %s is on the node %s, and this works only there",
                           session->id, session->node);
}

Error *reach_unreachable_error(const Session *session) {
    return error_new(E_UNREACHABLE, "session %s is unreachable, on the node %s", session->id,
                     session->node);
}

bool reach_is_silent(const Runner *runner, const Session *session) {
    Store *store = runner->store;
    return session->pid && !session_is_here(store, session) &&
           !(store->node && store->ops->is_in_touch(store, session));
}

Error *reach_keep_hope(const Runner *runner, const Session *session, Millis *since) {
    Millis now = host_steady(runner->host);
    *since = !reach_is_silent(runner, session) ? 0 : *since ? *since : now;
    return *since && (now - *since > HOPE_LASTS || reach_node_is_lost(runner, session))
               ? reach_unreachable_error(session)
               : NULL;
}
