#include "runner/stop.h"

#include "base/text.h"
#include "runner/children.h"
#include "runner/cluster/order.h"
#include "runner/cluster/remote.h"
#include "runner/view.h"

#include <errno.h>
#include <inttypes.h>

enum { STOP_INTERVAL = 5 };

static Error *stop_runner(const Runner *runner, const Session *seen, bool *was_live) {
    Host *host = runner->host;
    Identity identity = identity_of(seen->runner);
    bool was_interrupted = host->ops->interrupted(host); // as a parent that is stopping is
    *was_live = false;
    for (bool asked = false;; host_sleep(host, STOP_INTERVAL)) {
        SCOPED_ARENA(scratch);
        Session session;
        TRY(runner->store->ops->get(runner->store, &scratch, seen->key, &session));
        TRY(view_refresh(runner, &scratch, &session));
        if (!session.pid || !text_equal(session.runner, identity.text))
            return NULL;
        if (!session_is_here(runner->store, &session)) {
            *was_live = true;
            return remote_stop(runner, &session);
        }
        if (!was_interrupted && host->ops->interrupted(host))
            return error_new(E_INTERRUPTED, "session %s is still stopping", session.id);
        int failure = *was_live ? 0 : host->ops->interrupt(host, &identity);
        if (failure && (failure != ESRCH || asked)) // the first time, it may just have been dying
            return error_system(failure, "session %s: signal its runner, pid %" PRId64, session.id,
                                session.pid);
        if (failure)
            host_sleep(host, SECOND / 4);
        *was_live = !failure;
        asked = true;
    }
}

Error *session_stop(const Runner *runner, const Session *session, bool *was_live) {
    SCOPED_ARENA(scratch);
    Sessions children = {0};
    bool was_ordered = false;
    TRY(session->nomad ? order_withdraw(runner, session, NULL, &was_ordered) : NULL);
    TRY(stop_runner(runner, session, was_live));
    *was_live |= was_ordered;
    TRY(children_sessions(runner, &scratch, session, &children));
    return sessions_stop(runner, &children);
}

Error *sessions_stop(const Runner *runner, const Sessions *sessions) {
    Error *error = NULL;
    EACH (session, sessions) {
        Identity identity = identity_of(session->runner);
        if (session->pid && session_is_here(runner->store, session))
            runner->host->ops->interrupt(runner->host, &identity);
    }
    EACH (session, sessions)
        error = error_first(error, session_stop(runner, session, &(bool){false}));
    return error;
}
