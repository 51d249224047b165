#include "cli/cli.h"

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/changes.h"
#include "host/files.h"
#include "host/real.h"
#include "runner/agent/turns.h"
#include "runner/postgres/store.h"
#include "runner/sqlite/store.h"
#include "runner/view.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void cli_close_store(Cli *cli) {
    if (cli->runner.store)
        cli->runner.store->ops->close(cli->runner.store);
    cli->runner.store = NULL;
}

void cli_close(Cli *cli) {
    cli_close_store(cli);
    catalog_close(&cli->catalog);
    real_host_close();
    arena_free(&cli->nomad_nodes.arena);
    arena_free(&cli->arena);
}

const char *cli_option(const Cli *cli, const char *name) {
    const char *value = NULL;
    EACH (option, &cli->options)
        if (text_equal(option->name, name))
            value = option->value;
    return value;
}

bool cli_flag(const Cli *cli, const char *name) {
    return cli_option(cli, name) != NULL;
}

Strings cli_options(Cli *cli, const char *name) {
    Strings values = {0};
    EACH (option, &cli->options)
        if (text_equal(option->name, name))
            PUSH(&cli->arena, &values, option->value);
    return values;
}

Error *cli_duration(const Cli *cli, const char *name, Millis *duration) {
    const char *text = cli_option(cli, name);
    *duration = text ? 0 : NEVER;
    if (!text || text_equal(text, "0"))
        return NULL;
    return error_context(error_recode(duration_parse(text, duration), E_USAGE), "--%s", name);
}

Error *cli_absolute(Cli *cli, const char *path, const char **absolute) {
    char here[PATH_MAX] = "/";
    if (*path != '/' && !getcwd(here, sizeof here))
        return error_system(errno, "the current folder");
    *absolute = path_resolve(&cli->arena, here, path);
    return NULL;
}

Error *cli_text(Cli *cli, const char *given, const char **text) {
    SCOPED_BUFFER(input);
    *text = given;
    if (!text_equal(given, "-"))
        return NULL;
    int failure = real_host_read(STDIN_FILENO, LONGEST_PROMPT + sizeof "\uFEFF\n", &input);
    if (failure == EFBIG)
        return error_new(E_LIMIT, "standard input is over %d MiB", LONGEST_PROMPT >> 20);
    Bytes bytes = buffer_bytes(&input);
    TRY(error_system(failure, "read standard input"));
    TRY(error_context(text_of_file(&bytes), "standard input"));
    *text = arena_copy(&cli->arena, bytes.data,
                       bytes.size - (bytes.size && bytes.data[bytes.size - 1] == '\n'));
    return NULL;
}

Error *cli_prepare_run(Cli *cli) {
    Runner *runner = &cli->runner;
    runner->detached |= cli_flag(cli, "detach");
    if (cli_flag(cli, "detach")) {
        TRY(real_host_split());
        cli->reporter.detaches = DETACH_WHEN_SET_UP;
    } else if (!runner->detached) {
        reporter_route_agent(&cli->reporter, runner->agent_routes);
    }
    TRY(error_system(
        runner->host->ops->readlink(runner->host, "/proc/self/exe", &cli->arena, &runner->program),
        "find plugrun itself"));
    real_host_arm_watchdog();
    return NULL;
}

static Error *find_home(Cli *cli) {
    const char *home = host_setting(cli->runner.host, "PLUGRUN_HOME"),
               *state = host_setting(cli->runner.host, "XDG_STATE_HOME");
    if (!home && state && *state == '/')
        home = arena_printf(&cli->arena, "%s/plugrun", state);
    if (!home && host_setting(cli->runner.host, "HOME"))
        home = arena_printf(&cli->arena, "%s/.local/state/plugrun",
                            host_setting(cli->runner.host, "HOME"));
    if (!home)
        return error_new(E_USAGE, "there is no place for the store: set $PLUGRUN_HOME or $HOME");
    return cli_absolute(cli, home, &cli->runner.home);
}

void cli_open(Cli *cli) {
    Host *host = real_host();
    catalog_open(&cli->catalog, host);
    reporter_open(&cli->reporter, cli->json);
    cli->runner = (Runner){.host = host,
                           .loader = &cli->catalog.loader,
                           .observer = &cli->reporter.observer,
                           .launcher = &process_launcher,
                           .nomad_nodes = &cli->nomad_nodes};
    error_free(find_home(cli)); // opening the store says what is wrong
    cli->catalog.home = cli->runner.home;
}

static void tell_of_waiting(void *reporter, const Error *why) {
    reporter_say(reporter, YELLOW, "waiting for the %s", why->message);
}

Error *cli_open_store_at(Cli *cli, const char *place, Store **store, const char **file) {
    Runner *runner = &cli->runner;
    *file = NULL;
    TRY(find_home(cli));
    if (place)
        TRY(files_make_folders(runner->host, runner->home, PRIVATE_FOLDER));
    if (place && strstr(place, "://"))
        return postgres_store_open(place, runner->home, runner->nomad_node,
                                   (OutageListener){tell_of_waiting, &cli->reporter}, store);
    if (place && (text_starts(place, "postgres:") || text_starts(place, "postgresql:") ||
                  strstr(place, "password=")))
        return error_new(E_USAGE, "a PostgreSQL store is a URL: postgres://USER@HOST/DATABASE");
    TRY(cli_absolute(cli, place ? place : path_resolve(&cli->arena, runner->home, "store.db"),
                     file));
    return sqlite_store_open(runner->host, *file, store);
}

Error *cli_open_store(Cli *cli) {
    Runner *runner = &cli->runner;
    return runner->store ? NULL
                         : cli_open_store_at(cli, host_setting(cli->runner.host, "PLUGRUN_STORE"),
                                             &runner->store, &runner->store_file);
}

Error *cli_prepare_launched_run(Cli *cli) {
    cli->runner.detached = true;
    cli->runner.nomad_node = host_setting(cli->runner.host, "PLUGRUN_NOMAD_NODE");
    cli->reporter.detaches = DETACH_WHEN_BEGUN;
    TRY(cli_prepare_run(cli));
    TRY(cli_open_store(cli));
    real_host_catch_signals();
    return NULL;
}

Error *cli_find_session(Cli *cli, const char *id, Session *session) {
    TRY(cli_open_store(cli));
    TRY(view_find(&cli->runner, &cli->arena, id, session));
    return view_refresh(&cli->runner, &cli->arena, session);
}

Error *cli_describe(Cli *cli, int64_t key, bool with_runs, const Value **description) {
    Session session;
    *description = NULL;
    TRY(cli_open_store(cli));
    TRY(cli->runner.store->ops->get(cli->runner.store, &cli->arena, key, &session));
    if (!session.key)
        return NULL;
    TRY(view_refresh(&cli->runner, &cli->arena, &session));
    TRY(view_describe(&cli->runner, &cli->arena, &session, with_runs, description));
    changes_add(cli, (Value **)description, 1);
    return NULL;
}

void cli_print_json(const Value *value) {
    SCOPED_ARENA(scratch);
    puts(isatty(STDOUT_FILENO) ? json_print_indented(&scratch, value)
                               : json_print(&scratch, value));
}
