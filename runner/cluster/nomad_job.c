#include "runner/cluster/nomad_job.h"

#include "base/json.h"
#include "runner/cluster/nomad.h"

#include <inttypes.h>

extern const char embedded_nomad_job_json[];

enum { NAME_BYTES = 3, LAST_WORDS = 5 };

static const Schema text = {.type = PLUGRUN_STRING};

static const Schema constraint = {
    .type = PLUGRUN_OBJECT,
    .fields = (const Schema[]){{"attribute", PLUGRUN_STRING},
                               {"operator", PLUGRUN_STRING, .default_json = "\"=\""},
                               {"value", PLUGRUN_STRING, .optional = true},
                               {0}},
};

const Schema nomad_fields[] = {
    {"cpu", PLUGRUN_INTEGER, .default_json = "100", .min = PLUGRUN_BOUND(1)},
    {"memory", PLUGRUN_INTEGER, .default_json = "1024", .min = PLUGRUN_BOUND(10)},
    {"constraints", PLUGRUN_ARRAY, .optional = true, .items = &constraint},
    {"datacenters", PLUGRUN_ARRAY, .optional = true, .min = PLUGRUN_BOUND(1), .items = &text},
    {"pool", PLUGRUN_STRING, .optional = true},
    {"priority", PLUGRUN_INTEGER, .optional = true, .min = PLUGRUN_BOUND(1)},
    {"program", PLUGRUN_STRING, .default_json = "\"plugrun\""},
    {"user", PLUGRUN_STRING, .optional = true},
    {"home", PLUGRUN_STRING, .optional = true},
    {"wait", PLUGRUN_DURATION, .default_json = "\"30s\""},
    {0},
};

const char *nomad_job_name(Host *host, Arena *arena, const Session *session) {
    return arena_printf(arena, "plugrun-%s-%" PRId64 "-%s", session->id, session->run + 1,
                        host_token(host, arena, NAME_BYTES));
}

static void add_constraint(Value *all, const char *attribute, const char *operator,
                           const char * value) {
    Value *one = value_object(all->arena);
    value_add_string(one, "LTarget", attribute);
    value_add_string(one, "Operand", operator);
    value_add_string(one, "RTarget", value);
    value_push(all, one);
}

// The config's have chosen the node, and must not keep a teardown from it once it has changed.
static const Value *constraints_of(Arena *arena, const Session *session, const Value *settings) {
    Value *all = value_array(arena);
    if (!text_equal(session->nomad, ANY_NODE))
        add_constraint(all, "${node.unique.id}", "=", session->nomad);
    EACH_MEMBER (each, session->node ? NULL : value_get(settings, "constraints"))
        add_constraint(all, value_get_text(each->value, "attribute"),
                       value_get_text(each->value, "operator"),
                       value_get_text(each->value, "value"));
    return all;
}

static void describe_task(Value *task, const Runner *runner, const Session *session,
                          const Value *settings) {
    Arena *arena = task->arena;
    Value *config = value_object(arena), *resources = value_object(arena);
    value_add(config, "command", value_get(settings, "program"));
    value_add(config, "args",
              value_of_strings(arena, PLUGRUN_LIST("job", runner->store->url,
                                                   arena_printf(arena, "%" PRId64, session->key),
                                                   session->token)));
    value_add(resources, "CPU", value_get(settings, "cpu"));
    value_add(resources, "MemoryMB", value_get(settings, "memory"));
    value_add(task, "Config", config);
    value_add(task, "Resources", resources);
    value_add(task, "User", value_get(settings, "user"));
    value_add((Value *)value_get(task, "Env"), "PLUGRUN_HOME", value_get(settings, "home"));
}

Error *nomad_job_submit(const Runner *runner, const Session *session, const Value *settings,
                        const char *name) {
    SCOPED_ARENA(scratch);
    const Value *template = NULL, *answer = NULL;
    TRY(json_parse(&scratch, bytes_of(embedded_nomad_job_json), &template));
    Value *job = (Value *)template, *request = value_object(&scratch);
    const Value *group = value_at(value_get(job, "TaskGroups"), 0);
    describe_task((Value *)value_at(value_get(group, "Tasks"), 0), runner, session, settings);
    value_add_string(job, "ID", name);
    value_add(job, "Constraints", constraints_of(&scratch, session, settings));
    value_add(job, "NodePool", value_get(settings, "pool"));
    value_add(job, "Priority", value_get(settings, "priority"));
    if (value_get(settings, "datacenters"))
        value_set(job, "Datacenters", value_get(settings, "datacenters"));
    value_add(request, "Job", job);
    TRY(nomad_call(runner->host, &scratch, "POST", "/v1/jobs", request, &answer));
    return value_get(answer, "EvalID")
               ? NULL
               : error_new(E_NOMAD, "what answers at $NOMAD_ADDR is not Nomad");
}

void nomad_job_withdraw(Host *host, const char *job) {
    SCOPED_ARENA(scratch);
    error_free(nomad_call(host, &scratch, "DELETE", arena_printf(&scratch, "/v1/job/%s", job), NULL,
                          &(const Value *){NULL}));
}

static void add_counts(Strings *reasons, Arena *arena, const Value *counts, const char *what) {
    EACH_MEMBER (count, counts)
        PUSH(arena, reasons,
             arena_printf(arena, "\"%s\" %s %s node(s)", count->key, what,
                          json_plain(arena, count->value)));
}

static JobProgress explain_no_place(Arena *arena, const Value *metrics) {
    Strings reasons = {0};
    add_counts(&reasons, arena, value_get(metrics, "ConstraintFiltered"), "rules out");
    add_counts(&reasons, arena, value_get(metrics, "DimensionExhausted"), "is exhausted on");
    EACH_MEMBER (quota, value_get(metrics, "QuotaExhausted"))
        PUSH(arena, &reasons, json_plain(arena, quota->value));
    if (!reasons.count)
        PUSH(arena, &reasons, "no node is available in its datacenters and pool");
    return (JobProgress){value_integer(value_get(metrics, "NodesExhausted")) ? JOB_LACKS_ROOM
                                                                             : JOB_LACKS_A_NODE,
                         text_join(arena, reasons.items, "; ")};
}

static Error *look_at_evaluations(Host *host, Arena *arena, const char *job,
                                  JobProgress *progress) {
    const Value *evaluations = NULL;
    TRY(nomad_call(host, arena, "GET", arena_printf(arena, "/v1/job/%s/evaluations", job), NULL,
                   &evaluations));
    *progress = (JobProgress){value_count(evaluations) ? JOB_COMING : JOB_OVER, "it is gone"};
    EACH_MEMBER (each, evaluations)
        EACH_MEMBER (group, value_get(each->value, "FailedTGAllocs"))
            *progress = explain_no_place(arena, group->value);
    EACH_MEMBER (each, evaluations)
        if (text_equal(value_get_text(each->value, "TriggeredBy"), "job-deregister"))
            *progress = (JobProgress){JOB_OVER, "it has been stopped"};
    return NULL;
}

static const char *explain_end(Host *host, Arena *arena, const Value *allocation) {
    const char *reason = value_get_text(allocation, "ClientDescription");
    const Value *words = NULL;
    EACH_MEMBER (event, value_get(value_get(value_get(allocation, "TaskStates"), "run"), "Events"))
        if (text_index(
                PLUGRUN_LIST("Driver Failure", "Setup Failure", "Failed Validation", "Terminated"),
                value_get_text(event->value, "Type")) >= 0)
            reason = value_get_text(event->value, "DisplayMessage");
    error_free(
        nomad_call(host, arena, "GET",
                   arena_printf(arena, "/v1/client/fs/logs/%s?task=run&type=stderr&plain=true",
                                value_get_text(allocation, "ID")),
                   NULL, &words));
    if (value_text(words) && *value_text(words))
        reason = text_last_lines(arena, bytes_of(value_text(words)), LAST_WORDS);
    return arena_printf(arena, "on %s: %s", value_get_text(allocation, "NodeName"),
                        reason ? reason : value_get_text(allocation, "ClientStatus"));
}

Error *nomad_job_look(Host *host, Arena *arena, const char *job, JobProgress *progress) {
    const Value *allocations = NULL;
    TRY(nomad_call(host, arena, "GET", arena_printf(arena, "/v1/job/%s/allocations", job), NULL,
                   &allocations));
    if (!value_count(allocations))
        return look_at_evaluations(host, arena, job, progress);
    *progress = (JobProgress){JOB_COMING};
    EACH_MEMBER (each, allocations)
        if (text_index(PLUGRUN_LIST("pending", "running"),
                       value_get_text(each->value, "ClientStatus")) >= 0)
            return NULL;
    *progress = (JobProgress){JOB_OVER, explain_end(host, arena, value_at(allocations, 0))};
    return NULL;
}
