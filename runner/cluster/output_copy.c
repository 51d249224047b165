#include "runner/cluster/output_copy.h"

#include "runner/journal.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

enum { CHUNK = 16 << 10, BASE64 = sodium_base64_VARIANT_ORIGINAL };

static const char *chunk_name(Arena *arena, const char *log, int64_t position) {
    return arena_printf(arena, "%s+%" PRId64, log, position / CHUNK);
}

static Error *read_chunk(Store *store, int64_t key, const char *log, int64_t position,
                         Buffer *contents) {
    SCOPED_ARENA(scratch);
    const Value *chunk = NULL;
    size_t size = 0;
    TRY(store->ops->record(store, &scratch, key, RECORD_OUTPUT, chunk_name(&scratch, log, position),
                           &chunk));
    const char *text = value_text(chunk) ? value_text(chunk) : "";
    if (sodium_base642bin((unsigned char *)buffer_reserve(contents, CHUNK), CHUNK, text,
                          strlen(text), NULL, &size, NULL, BASE64))
        return error_new(E_STORE, "the store is damaged: a log is not base64");
    buffer_resize(contents, contents->size + size);
    return NULL;
}

static void put_chunks(Journal *journal, const char *log, int64_t position, Bytes bytes) {
    Arena *arena = &journal->arena;
    for (size_t done = 0; done < bytes.size; done += CHUNK) {
        size_t size = MIN(bytes.size - done, CHUNK), room = sodium_base64_encoded_len(size, BASE64);
        const char *text =
            sodium_bin2base64(arena_zeroed(arena, room), room,
                              (const unsigned char *)bytes.data + done, size, BASE64);
        journal_put(journal, RECORD_OUTPUT, chunk_name(arena, log, position + (int64_t)done),
                    value_string(arena, text));
    }
}

static int64_t number_in(const Value *record, const char *name) {
    return value_integer(value_get(record, name));
}

// After a gap, the copy goes on in a chunk of its own, so that a reader notices.
static Error *copy_log(Journal *journal, OutputLog log, const Value *last, size_t *copied) {
    SCOPED_BUFFER(fresh);
    SCOPED_BUFFER(tail);
    int64_t old_first = number_in(last, "first"), first = old_first, end = number_in(last, "end");
    bool cut = output_log_skip_to_last(&log, OUTPUT_COPY_SIZE);
    TRY(output_log_read_on(&log, &fresh, &(bool){false}));
    if (!fresh.size)
        return NULL;
    if (cut)
        first = end = (end / CHUNK + 1) * CHUNK;
    TRY(end % CHUNK ? read_chunk(journal->store, journal->session.key, log.name, end, &tail)
                    : NULL);
    buffer_add(&tail, fresh.data, fresh.size);
    put_chunks(journal, log.name, end / CHUNK * CHUNK, buffer_bytes(&tail));
    end += (int64_t)fresh.size;
    first = MAX(first, (end - OUTPUT_COPY_SIZE) / CHUNK * CHUNK);
    for (int64_t old = old_first; old < first; old += CHUNK)
        journal_put(journal, RECORD_OUTPUT, chunk_name(&journal->arena, log.name, old), NULL);
    Value *record = value_object(&journal->arena);
    value_add_number(record, "part", (double)log.part);
    value_add_number(record, "size", (double)log.size);
    value_add_number(record, "first", (double)first);
    value_add_number(record, "end", (double)end);
    journal_put(journal, RECORD_LOG, log.name, record);
    *copied += fresh.size;
    return journal_commit(journal);
}

Error *output_copy_update(const Runner *runner, const Session *session, size_t *copied) {
    SCOPED_ARENA(scratch);
    Store *store = runner->store;
    const char *folder = runner_log_folder(runner, &scratch, session);
    Strings names = output_log_names(runner->host, &scratch, folder);
    const Value *records = NULL;
    Journal journal = journal_of_outsider(store, runner->host, session);
    journal.is_fenced = true;
    Error *error = names.count
                       ? store->ops->records(store, &scratch, session->key, RECORD_LOG, &records)
                       : NULL;
    EACH (name, &names) {
        const Value *last = value_get(records, *name);
        OutputLog log = {runner->host, folder, *name, .part = number_in(last, "part"),
                         .size = number_in(last, "size")};
        error = error ? error : copy_log(&journal, log, last, copied);
    }
    arena_free(&journal.arena);
    return error;
}

Error *output_names(const Runner *runner, Arena *arena, const Session *session, Strings *names) {
    const Value *records = NULL;
    if (session_is_here(runner->store, session)) {
        *names = output_log_names(runner->host, arena, runner_log_folder(runner, arena, session));
        return NULL;
    }
    TRY(runner->store->ops->records(runner->store, arena, session->key, RECORD_LOG, &records));
    *names = value_keys(arena, records);
    return NULL;
}

// The log's `size` is the reader's place in the copy.
static Error *read_copy(Store *store, int64_t key, OutputLog *log, int64_t most, Buffer *contents,
                        bool *cut) {
    SCOPED_ARENA(scratch);
    const Value *record = NULL;
    TRY(store->ops->record(store, &scratch, key, RECORD_LOG, log->name, &record));
    int64_t end = number_in(record, "end"), first = MAX(number_in(record, "first"), end - most);
    *cut = log->size < first;
    for (log->size = MAX(log->size, first); log->size < end;) {
        SCOPED_BUFFER(chunk);
        size_t known = (size_t)(log->size % CHUNK);
        TRY(read_chunk(store, key, log->name, log->size, &chunk));
        if (chunk.size <= known) // it has been dropped since, as the next call will find
            break;
        buffer_add(contents, chunk.data + known, chunk.size - known);
        log->size += (int64_t)(chunk.size - known);
    }
    return NULL;
}

Error *output_read_on(const Runner *runner, const Session *session, OutputLog *log, int64_t most,
                      Buffer *contents, bool *cut) {
    if (!session_is_here(runner->store, session))
        return read_copy(runner->store, session->key, log, most, contents, cut);
    bool skipped = most != OUTPUT_ALL && output_log_skip_to_last(log, most);
    TRY(output_log_read_on(log, contents, cut));
    *cut |= skipped;
    return NULL;
}
