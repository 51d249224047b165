#include "runner/process_records.h"

#include "base/path.h"
#include "base/text.h"
#include "host/files.h"

#include <sys/param.h>

static const char *receipt_path(const Runner *runner, Arena *arena, const Session *session,
                                const char *identity) {
    return arena_printf(arena, "%s/receipts/%s", runner_work_folder(runner, arena, session),
                        identity);
}

void process_records_write_receipt(const Run *run, const Identity *identity) {
    SCOPED_ARENA(scratch);
    const char *path = receipt_path(run->runner, &scratch, &run->journal.session, identity->text);
    if (!error_dropped(files_make_folders(run->host, path_parent(&scratch, path), PRIVATE_FOLDER)))
        error_free(files_write(run->host, path, (Bytes){0}, (WriteOptions){0}));
}

Error *process_records_add(Run *run, const Identity *identity, const char *plug, const char *name,
                           const char *label) {
    Value *record = value_object(&run->journal.arena);
    value_add_string(record, "plug", plug);
    value_add_string(record, "name", name);
    value_add_string(record, "label", label);
    value_add(record, "guest", run->is_guest ? value_boolean(true) : NULL);
    value_add_number(record, "run", (double)run->journal.session.run);
    journal_put(&run->journal, RECORD_PROCESS, identity->text, record);
    return run_commit(run);
}

void process_records_drop(Run *run, const Identity *identity) {
    journal_put(&run->journal, RECORD_PROCESS, identity->text, NULL);
}

static Error *load(const Runner *runner, const Session *session, Arena *arena,
                   const Value **records) {
    return runner->store->ops->records(runner->store, arena, session->key, RECORD_PROCESS, records);
}

typedef struct {
    Host *host;
    const char *receipt;
} Accounting;

static bool lacks_receipt(void *context) {
    const Accounting *accounting = context;
    return !files_exist(accounting->host, accounting->receipt);
}

Error *process_records_end_one(Run *run, const Identity *identity, const char *label) {
    SCOPED_ARENA(scratch);
    Host *host = run->host;
    Accounting accounting = {
        host, receipt_path(run->runner, &scratch, &run->journal.session, identity->text)};
    if (!host->ops->end(host, identity, run->plan->grace, lacks_receipt, &accounting))
        return error_new(E_UNKILLABLE, "`%s` is still there after SIGKILL", label);
    process_records_drop(run, identity);
    return NULL;
}

Error *process_records_find(Run *run, const char *plug, const char *name, Identity *identity,
                            bool *found) {
    SCOPED_ARENA(scratch);
    const Value *records = NULL;
    *found = false;
    TRY(load(run->runner, &run->journal.session, &scratch, &records));
    EACH_MEMBER (record, records) {
        if (!text_equal(value_get_text(record->value, "plug"), plug) ||
            !text_equal(value_get_text(record->value, "name"), name))
            continue;
        *identity = identity_of(record->key);
        if ((*found = run->host->ops->alive(run->host, identity)))
            return NULL;
        TRY(process_records_end_one(run, identity, name));
    }
    return NULL;
}

static Error *end_some(Run *run, bool lasting, const char *plug) {
    SCOPED_ARENA(scratch);
    const Value *records = NULL;
    Error *failure = NULL;
    TRY(load(run->runner, &run->journal.session, &scratch, &records));
    EACH_MEMBER (record, records) {
        const Value *about = record->value;
        Identity identity = identity_of(record->key);
        // Only those of runs that the caller knows to be over: a resume may have begun since.
        bool wanted =
            value_get(about, "name")
                ? lasting && (!plug || text_equal(value_get_text(about, "plug"), plug))
                : !lasting && value_integer(value_get(about, "run")) <= run->journal.session.run;
        if (value_get(about, "guest"))
            wanted = !lasting && run->kind == RUN_TEARDOWN;
        if (wanted)
            failure = error_first(
                failure, process_records_end_one(run, &identity, value_get_text(about, "label")));
    }
    if (!failure || !run->options.force)
        return failure;
    PUSH(&run->arena, &run->leftovers, arena_string(&run->arena, failure->message));
    error_free(failure);
    return NULL;
}

Error *process_records_end_lasting(Run *run, const char *plug) {
    return end_some(run, true, plug);
}

Error *process_records_end_leftovers(Run *run) {
    return end_some(run, false, NULL);
}

bool process_records_have_guest(const Runner *runner, const Session *session) {
    SCOPED_ARENA(scratch);
    const Value *records = NULL;
    error_free(load(runner, session, &scratch, &records));
    EACH_MEMBER (record, records) {
        Identity identity = identity_of(record->key);
        if (value_get(record->value, "guest") && runner->host->ops->alive(runner->host, &identity))
            return true;
    }
    return false;
}

Millis process_records_last_seen(const Runner *runner, const Session *session, Millis unseen_end) {
    SCOPED_ARENA(scratch);
    Host *host = runner->host;
    const Value *records = NULL;
    Event last;
    if (error_dropped(runner->store->ops->last_event(runner->store, session->key, &last)) ||
        error_dropped(load(runner, session, &scratch, &records)))
        return unseen_end;
    Millis latest = MAX(session->updated, last.time);
    EACH_MEMBER (record, records) {
        FileInfo receipt = {.modified = unseen_end};
        host->ops->stat(host, receipt_path(runner, &scratch, session, record->key), false,
                        &receipt);
        if (!value_get(record->value, "name") && !value_get(record->value, "guest"))
            latest = MAX(latest, receipt.modified);
    }
    return latest;
}
