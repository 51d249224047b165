// Writers queue on a lock of our own. That spares them SQLite's sleeping, and keeps a checkpoint
// from racing a write, which can lose commits before SQLite 3.51.3.
//
// Commits do not sync. `database_sync` does, after the lock is released, so that one process's
// wait for the disk holds up no other.
#include "runner/sqlite/database.h"

#include "base/path.h"
#include "base/text.h"
#include "host/files.h"

#include <errno.h>
#include <string.h>

extern const char embedded_sqlite_schema_sql[], embedded_sqlite_queries_sql[];

enum {
    APPLICATION_ID = 0x706c7567, // "plug"
    WRITER_SLOT = 0,
    BUSY_PATIENCE = 30000,
    PAGE_SIZE = 2048,
    // The first process to open the store reads the whole log, so it is kept short.
    CHECKPOINT_SIZE = 256 * 1024,
    LASTING_CHECKPOINT_SIZE = 4 * 1024 * 1024, // while it is kept open, nobody is the first
    LASTING_CACHE_PAGES = 128,                 // any other process's write empties it anyway
    // Given back piece by piece when the disk is full, so that the run which filled it and the
    // teardown which makes room can both be journalled.
    RESERVE_PIECES = 8,
    RESERVE_PIECE_SIZE = 128 * 1024,
    MOST_PIECES_FOR_A_WRITE = 3,
};

static Error *full_disk(const Database *database) {
    return error_new("ENOSPC", "store %s: the disk is full", database->path);
}

static Error *failure(Database *database) {
    int code = sqlite3_errcode(database->connection);
    int number = sqlite3_system_errno(database->connection);
    if (code == SQLITE_FULL || (code == SQLITE_IOERR && (number == ENOSPC || number == EDQUOT)))
        return full_disk(database);
    bool has_cause = (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && number;
    return error_new(E_STORE, "store %s: %s", database->path,
                     has_cause ? strerror(number) : sqlite3_errmsg(database->connection));
}

static Error *execute(Database *database, const char *sql) {
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) ? failure(database) : NULL;
}

static Error *prepare(Database *database, const char *name, sqlite3_stmt **statement) {
    EACH (prepared, &database->prepared) {
        *statement = prepared->statement;
        if (text_equal(prepared->name, name))
            return NULL;
    }
    const char *text = query_text(&database->arena, embedded_sqlite_queries_sql, name);
    if (sqlite3_prepare_v2(database->connection, text, -1, statement, NULL))
        return failure(database);
    PUSH(&database->arena, &database->prepared, (Prepared){name, *statement});
    return NULL;
}

static void bind(sqlite3_stmt *statement, int place, const Cell *cell) {
    if (cell->kind == CELL_NUMBER)
        sqlite3_bind_int64(statement, place, cell->number);
    else if (cell->kind == CELL_BYTES)
        sqlite3_bind_blob64(statement, place, cell->bytes.data, cell->bytes.size, SQLITE_STATIC);
    else
        sqlite3_bind_text64(statement, place, cell->bytes.data, cell->bytes.size, SQLITE_STATIC,
                            SQLITE_UTF8);
}

static Error *read_row(sqlite3_stmt *statement, const Query *query) {
    Cell row[MOST_CELLS] = {0};
    for (int i = 0, count = sqlite3_column_count(statement); i < count && i < MOST_CELLS; i++) {
        if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
            row[i].number = sqlite3_column_int64(statement, i);
        } else {
            row[i].bytes.data = (const char *)sqlite3_column_text(statement, i);
            row[i].bytes.size = (size_t)sqlite3_column_bytes(statement, i);
        }
    }
    return query->read ? query->read(query->context, row) : NULL;
}

Error *database_query(Database *database, Query query) {
    sqlite3_stmt *statement = NULL;
    TRY(prepare(database, query.name, &statement));
    for (size_t i = 0; i < query.count; i++)
        bind(statement, (int)i + 1, &query.parameters[i]);
    Error *error = NULL;
    for (int result; !error && (result = sqlite3_step(statement)) != SQLITE_DONE;)
        error = result != SQLITE_ROW ? failure(database) : read_row(statement, &query);
    sqlite3_reset(statement);
    return error;
}

static Error *lock(Database *database, LockAction action) {
    Host *host = database->host;
    return error_system(host->ops->lock(host, database->lock_path, WRITER_SLOT, action), "lock %s",
                        database->lock_path);
}

static const char *reserve_piece(const Database *database, Arena *arena, int number) {
    return arena_printf(arena, "%s/%d", database->reserve_path, number);
}

static void spend_reserve(Database *database) {
    SCOPED_ARENA(scratch);
    for (int i = 0; i < RESERVE_PIECES; i++)
        if (!error_dropped(
                files_remove(database->disk, reserve_piece(database, &scratch, i), false, false)))
            return;
}

static int note_log_size(void *frames, sqlite3 *connection, const char *name, int count) {
    *(int *)frames = count;
    return SQLITE_OK;
}

typedef struct {
    Error *(*run)(void *context);
    void *context;
} Work;

static Error *roll_back_if(Database *database, Error *error) {
    if (error && !sqlite3_get_autocommit(database->connection))
        error_free(execute(database, "ROLLBACK"));
    return error;
}

// Only the next write starts the log afresh, and only in a process that has seen the checkpoint.
// So it comes before a write, not after one.
static Error *attempt(Database *database, const Work *work) {
    if (database->frames * PAGE_SIZE >=
        (database->stays_open ? LASTING_CHECKPOINT_SIZE : CHECKPOINT_SIZE))
        sqlite3_wal_checkpoint_v2(database->connection, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL,
                                  NULL);
    TRY(database_query(database, (Query){"begin"}));
    Error *error = work->run(work->context);
    if (!error)
        error = database_query(database, (Query){"commit"});
    return roll_back_if(database, error);
}

// A write that did not fit leaves the log as large as the disk allowed.
static void shrink_log(Database *database) {
    for (int room = 0; room < CHECKPOINT_SIZE; room += RESERVE_PIECE_SIZE)
        spend_reserve(database);
    sqlite3_wal_checkpoint_v2(database->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
}

static Error *exclusively(Database *database, Error *(*step)(Database *, const Work *),
                          const Work *work) {
    TRY(lock(database, LOCK_BRIEFLY));
    Error *error = step(database, work);
    for (int spent = 0; error_is(error, "ENOSPC") && spent < MOST_PIECES_FOR_A_WRITE; spent++) {
        error_free(error);
        spend_reserve(database);
        error = step(database, work);
    }
    if (error_is(error, "ENOSPC"))
        shrink_log(database);
    return error_first(error, lock(database, LOCK_RELEASE));
}

Error *database_transact(Database *database, Error *(*run)(void *), void *context) {
    if (!sqlite3_get_autocommit(database->connection))
        return run(context);
    return exclusively(database, attempt, &(Work){run, context});
}

// Through the host, since SQLite's own handle would sync the folder as well in every process.
Error *database_sync(Database *database) {
    Host *host = database->disk;
    if (!host)
        return NULL;
    const char *log = sqlite3_filename_wal(sqlite3_db_filename(database->connection, "main"));
    return error_system(host->ops->sync(host, log), "sync %s", log);
}

static Error *read_pragma(Database *database, const char *sql, int *value) {
    sqlite3_stmt *statement = NULL;
    bool failed = sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL) ||
                  sqlite3_step(statement) != SQLITE_ROW;
    Error *error = failed ? failure(database) : NULL;
    *value = failed ? 0 : sqlite3_column_int(statement, 0);
    sqlite3_finalize(statement);
    return error;
}

// `*format` is 0 for an empty file.
static Error *read_format(Database *database, int *format) {
    int application = 0, changes = 0;
    TRY(read_pragma(database, "PRAGMA user_version", format));
    TRY(read_pragma(database, "PRAGMA application_id", &application));
    if (application != APPLICATION_ID) {
        TRY(read_pragma(database, "PRAGMA schema_version", &changes));
        if (application || changes || *format)
            return error_new(E_STORE, "%s is some other program's database", database->path);
    }
    return sql_store_check_format(database->path, *format);
}

static Error *create(Database *database, const Work *unused) {
    int format = 0;
    TRY(read_format(database, &format)); // another process may have been quicker
    if (format)
        return NULL;
    Error *error =
        execute(database,
                arena_printf(&database->arena,
                             "PRAGMA page_size = %d; PRAGMA journal_mode = WAL;"
                             "BEGIN IMMEDIATE; %s PRAGMA application_id = %d;"
                             "PRAGMA user_version = %d; COMMIT",
                             PAGE_SIZE, embedded_sqlite_schema_sql, APPLICATION_ID, STORE_FORMAT));
    return roll_back_if(database, error);
}

static Error *check_format(Database *database) {
    int format = 0;
    if (!error_dropped(read_format(database, &format)) && format)
        return NULL;
    return exclusively(database, create, NULL);
}

static Error *restore_piece(Database *database, int number) {
    SCOPED_ARENA(scratch);
    Host *host = database->disk;
    const char *path = reserve_piece(database, &scratch, number);
    FileInfo info;
    if (host->ops->stat(host, path, false, &info) == 0 && info.size == RESERVE_PIECE_SIZE)
        return NULL;
    TRY(number + 1 < RESERVE_PIECES
            ? restore_piece(database, number + 1)
            : files_make_folders(host, database->reserve_path, PRIVATE_FOLDER));
    char *noise = arena_zeroed(&scratch, RESERVE_PIECE_SIZE); // zeroes would be compressed away
    host->ops->random(host, noise, RESERVE_PIECE_SIZE);
    return files_write(host, path, (Bytes){noise, RESERVE_PIECE_SIZE},
                       (WriteOptions){.mode = PRIVATE_FILE});
}

// Piece 0 is the first to be spent and the last to be written, so it vouches for the others.
Error *database_reserve(Database *database) {
    Error *error = database->disk == database->host ? restore_piece(database, 0) : NULL;
    if (!error_is(error, "ENOSPC"))
        return error;
    error_free(error);
    return full_disk(database);
}

// SQLite would make the file readable by everybody, and gives its other files the same mode.
static Error *create_file(Database *database) {
    Host *host = database->disk;
    if (!host || files_exist(host, database->path))
        return NULL;
    TRY(files_make_folders(host, path_parent(&database->arena, database->path), PRIVATE_FOLDER));
    return files_write(host, database->path, (Bytes){0},
                       (WriteOptions){.mode = PRIVATE_FILE, .append = true});
}

Error *database_open(Database *database, Host *host, Host *disk, const char *path) {
    *database = (Database){.host = host, .disk = disk};
    Arena *arena = &database->arena;
    // SQLite follows a link to the file, so the locks must as well.
    if (!disk || !files_is_link(disk, path) ||
        disk->ops->realpath(disk, path, arena, &database->path) != 0)
        database->path = arena_string(arena, path);
    database->lock_path = arena_printf(arena, "%s-lock", database->path);
    database->reserve_path = arena_printf(arena, "%s-reserve", database->path);
    TRY(create_file(database));
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); // its counters take a mutex for every allocation
    if (sqlite3_open_v2(database->path, &database->connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return failure(database);
    sqlite3_busy_timeout(database->connection, BUSY_PATIENCE);
    sqlite3_db_config(database->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_wal_hook(database->connection, note_log_size, &database->frames);
    TRY(check_format(database));
    return execute(database, "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 1048576");
}

Error *database_keep_open(Database *database) {
    database->stays_open = true;
    return execute(database, arena_printf(&database->arena,
                                          "PRAGMA cache_size = %d; PRAGMA journal_size_limit = %d",
                                          LASTING_CACHE_PAGES, 2 * LASTING_CHECKPOINT_SIZE));
}

Error *database_empty(Database *database, Host *host) {
    database->host = host;
    static const char *const queries[] = {"no_sessions", "no_keys",  "no_events",
                                          "no_records",  "no_large", "no_code"};
    for (size_t i = 0; i < COUNT(queries); i++)
        TRY(database_query(database, (Query){queries[i]}));
    return NULL;
}

void database_close(Database *database) {
    EACH (prepared, &database->prepared)
        sqlite3_finalize(prepared->statement);
    sqlite3_close(database->connection);
    arena_free(&database->arena);
}
