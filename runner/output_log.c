#include "runner/output_log.h"

#include "base/text.h"
#include "host/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char *part_path(const OutputLog *log, Arena *arena, int64_t part) {
    return arena_printf(arena, "%s/%s+%" PRId64, log->folder, log->name, part);
}

static int64_t last_part(const OutputLog *log) {
    SCOPED_ARENA(scratch);
    Strings files;
    const char *prefix = arena_printf(&scratch, "%s+", log->name);
    int64_t last = 0;
    error_free(files_list(log->host, &scratch, log->folder, &files));
    EACH (file, &files)
        if (text_starts(*file, prefix))
            last = MAX(last, strtoll(*file + strlen(prefix), NULL, 10));
    return last;
}

Error *output_log_append(OutputLog *log, Bytes bytes) {
    SCOPED_ARENA(scratch);
    Host *host = log->host;
    if (!log->opened) {
        FileInfo info = {0};
        TRY(files_make_folders(host, log->folder, PRIVATE_FOLDER));
        log->part = last_part(log);
        host->ops->stat(host, part_path(log, &scratch, log->part), false, &info);
        log->size = info.size;
        log->opened = true;
    }
    if (log->size >= OUTPUT_LOG_PART) {
        TRY(files_remove(host, part_path(log, &scratch, log->part - 1), false, true));
        log->part++;
        log->size = 0;
    }
    log->size += (int64_t)bytes.size;
    return files_write(host, part_path(log, &scratch, log->part), bytes,
                       (WriteOptions){.mode = PRIVATE_FILE, .append = true});
}

bool output_log_skip_to_last(OutputLog *log, int64_t most) {
    SCOPED_ARENA(scratch);
    FileInfo info = {0};
    int64_t last = last_part(log);
    log->host->ops->stat(log->host, part_path(log, &scratch, last), true, &info);
    if ((last - log->part) * OUTPUT_LOG_PART + info.size - log->size <= most)
        return false;
    int64_t from = info.size - most;
    if (from < 0 &&
        log->host->ops->stat(log->host, part_path(log, &scratch, last - 1), true, &info) == 0) {
        from += info.size;
        last--;
    }
    log->part = last;
    log->size = MAX(from, 0);
    return true;
}

Error *output_log_read_on(OutputLog *log, Buffer *contents, bool *cut) {
    SCOPED_ARENA(scratch);
    int64_t last = last_part(log);
    *cut = last - 1 > log->part;
    for (int64_t part = MAX(last - 1, log->part); part <= last; part++) {
        const char *path = part_path(log, &scratch, part);
        int64_t before = (int64_t)contents->size, from = part == log->part ? log->size : 0;
        int failure = log->host->ops->read(log->host, path, from, FILES_READ_LIMIT, contents);
        TRY(error_system(failure == ENOENT ? 0 : failure, "read %s", path));
        log->part = part;
        log->size = from + (int64_t)contents->size - before;
    }
    return NULL;
}

Strings output_log_names(Host *host, Arena *arena, const char *folder) {
    Strings files, names = {0};
    error_free(files_list(host, arena, folder, &files));
    EACH (file, &files) {
        const char *name = arena_copy(arena, *file, strcspn(*file, "+"));
        if (text_index(names.items, name) < 0)
            PUSH(arena, &names, name);
    }
    return names;
}
