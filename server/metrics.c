// Figures in Prometheus's text format.
#include "server/api.h"

#include <inttypes.h>

static void introduce(Buffer *text, const char *name, const char *type, const char *help) {
    buffer_printf(text, "# HELP plugrun_%s %s\n# TYPE plugrun_%s %s\n", name, help, name, type);
}

static void add(Buffer *text, const char *name, const char *type, const char *help, int64_t value) {
    introduce(text, name, type, help);
    buffer_printf(text, "plugrun_%s %" PRId64 "\n", name, value);
}

Error *metrics_show(const Request *request) {
    SCOPED_BUFFER(text);
    const Server *server = request->server;
    const Pool *pool = &server->pool;
    introduce(&text, "sessions", "gauge",
              "Sessions that have not ended, as of the supervisor's last round.");
    for (Status status = STATUS_QUEUED; status < STATUS_ENDED; status++)
        buffer_printf(&text, "plugrun_sessions{status=\"%s\"} %" PRId64 "\n", status_names[status],
                      server->supervisor.counted[status]);
    introduce(&text, "responses_total", "counter", "HTTP responses, by their status.");
    for (unsigned hundreds = 2; hundreds <= 5; hundreds++)
        buffer_printf(&text, "plugrun_responses_total{status=\"%uxx\"} %" PRId64 "\n", hundreds,
                      http_answered(server->http, hundreds));
    add(&text, "runs", "gauge", "Runs that count towards the limit.",
        (int64_t)(pool->places_taken + server->supervisor.found.count));
    add(&text, "runs_total", "counter", "Runs that have begun.", server->runs_begun);
    add(&text, "revivals_total", "counter", "Resumes after a crash.", server->supervisor.revivals);
    add(&text, "runners", "gauge", "Runner processes, busy or warm.", (int64_t)pool->standby_count);
    add(&text, "followers", "gauge", "Event streams, and waits.", (int64_t)server->watchers.count);
    add(&text, "workers", "gauge", "Workers that are registered.", (int64_t)server->workers.count);
    add(&text, "task_deliveries_total", "counter", "Tasks that were handed to a worker.",
        server->workers.deliveries);
    http_answer(request->exchange, 200, "text/plain; version=0.0.4", buffer_text(&text));
    return NULL;
}
