#include "runner/agent/usage.h"

#include "runner/children.h"

#include <sys/param.h>

// A clock that a crash left running stopped when its run did.
static Error *settle_clock(Run *run, const Value *record) {
    SCOPED_ARENA(scratch);
    const Value *crashed = NULL;
    Millis since = value_integer(value_get(record, "since"));
    if (!since)
        return NULL;
    TRY(run_read(run, &scratch, RECORD_RUN,
                 record_name(&scratch, value_integer(value_get(record, "run"))), &crashed));
    run->usage->time += MAX(value_integer(value_get(crashed, "seen")) - since, 0);
    return NULL;
}

Error *usage_load(Run *run) {
    SCOPED_ARENA(scratch);
    const Value *record = NULL;
    if (run->usage)
        return NULL;
    TRY(run_read(run, &scratch, RECORD_AGENT, "usage", &record));
    run->usage = NEW(&run->arena, Usage);
    *run->usage = (Usage){value_integer(value_get(record, "tokens")),
                          value_integer(value_get(record, "time")), .has_run = record};
    return settle_clock(run, record);
}

static void save(Run *run) {
    const Usage *usage = run->usage;
    Value *record = value_object(&run->journal.arena);
    if (usage->tokens)
        value_add_number(record, "tokens", (double)usage->tokens);
    value_add_number(record, "time", (double)usage->time);
    value_add_number(record, "since", (double)usage->since);
    value_add_number(record, "run", (double)run->journal.session.run);
    journal_put(&run->journal, RECORD_AGENT, "usage", record);
}

static Millis time_used(Run *run) {
    const Usage *usage = run->usage;
    return usage->time + (usage->since ? MAX(host_now(run->host) - usage->since, 0) : 0);
}

void usage_set_clock(Run *run, bool running) {
    Usage *usage = run->usage;
    if (running == (usage->since != 0))
        return;
    usage->time = time_used(run);
    usage->since = running ? host_now(run->host) : 0;
    save(run);
}

void usage_add_tokens(Run *run, int64_t tokens) {
    run->usage->tokens += tokens;
    save(run);
}

Error *plugrun_usage(Ctx *ctx, const Value **described) {
    Run *run = ctx->run;
    TRY(usage_load(run));
    TRY(children_load(run));
    Value *usage = value_object(&ctx->results);
    value_add_number(usage, "tokens", (double)run->usage->tokens);
    value_add_number(usage, "time", (double)time_used(run));
    value_add_number(usage, "children", (double)run->children->all.count);
    value_add(usage, "held", value_boolean(run->usage->is_held));
    *described = usage;
    return NULL;
}
