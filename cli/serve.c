#include "base/text.h"
#include "cli/config.h"
#include "host/files.h"
#include "host/real.h"
#include "runner/lifecycle.h"
#include "server/server.h"

#include <stdio.h>

static void complain(void *context, const char *subject, const Error *error) {
    Error *told = error_context(error_copy(error), "%s", subject);
    reporter_error(&((Cli *)context)->reporter, told);
    error_free(told);
}

static Error *read_pem(Cli *cli, const char *option, const char **text) {
    const char *path = cli_option(cli, option);
    Bytes contents = {0};
    TRY(path ? cli_absolute(cli, path, &path) : NULL);
    TRY(path ? files_read(cli->runner.host, &cli->arena, path, &contents) : NULL);
    *text = path ? arena_copy(&cli->arena, contents.data, contents.size) : NULL;
    return NULL;
}

// A token that was given is not printed, since this may well go into a log.
static void announce(Cli *cli, const Access *access) {
    bool tells_token = access->token && !access->token_is_given;
    const char *page = tells_token
                           ? arena_printf(&cli->arena, "%s/#token=%s", access->url, access->token)
                           : access->url;
    if (cli->json) {
        Value *place = value_object(&cli->arena);
        value_add_string(place, access->address ? "url" : "socket", access->url);
        value_add_string(place, "page", access->address ? page : NULL);
        value_add_string(place, "token", tells_token ? access->token : NULL);
        value_add_string(place, "workerToken",
                         tells_token && !access->worker_token_is_given ? access->worker_token
                                                                       : NULL);
        cli_print_json(place);
    } else if (access->address) {
        printf("Open %s\n", page);
        if (tells_token && !access->worker_token_is_given)
            printf("The workers' token is %s\n", access->worker_token);
    } else {
        printf("Listening at %s\nFor the web page, add --listen 127.0.0.1:7070\n", access->url);
    }
    fflush(stdout);
}

static Error *read_access(Cli *cli, Access *access) {
    *access =
        (Access){cli_option(cli, "listen"), cli_option(cli, "socket"), cli_options(cli, "host"),
                 cli_flag(cli, "tls-key"), cli_flag(cli, "behind-proxy")};
    if (access->has_tls != cli_flag(cli, "tls-cert") || (access->has_tls && !access->address))
        return error_new(E_USAGE, "--tls-cert and --tls-key go together, and with --listen");
    if (access->address && access->socket)
        return error_new(E_USAGE, "give --listen or --socket, and not both");
    return access->socket ? cli_absolute(cli, access->socket, &access->socket) : NULL;
}

static Error *serve(Cli *cli) {
    const char *certificate = NULL, *key = NULL;
    Access access;
    Draft draft;
    Plan plan;
    TRY(read_access(cli, &access));
    TRY(read_pem(cli, "tls-cert", &certificate));
    TRY(read_pem(cli, "tls-key", &key));
    real_host_arm_watchdog();
    TRY(config_load_draft(cli, &draft, &plan));
    TRY(cli_open_store(cli));
    TRY(lifecycle_check_store(&cli->runner, &plan));
    TRY(cli->runner.store->ops->keep_open(cli->runner.store));
    cli->runner.store->patience = 2 * SECOND; // every client waits while the server does
    TRY(access_open(&access, &cli->arena, &cli->runner, plan.project));
    real_host_catch_signals();
    Server server = {.runner = cli->runner,
                     .plan = &plan,
                     .access = &access,
                     .complain = complain,
                     .context = cli};
    Error *error = server_open(&server, plan_draft_to_value(&draft, &cli->arena), certificate, key);
    if (!error) {
        announce(cli, &access);
        server_run(&server);
    }
    server_close(&server);
    access_close(&access);
    return error;
}

const CliCommand serve_command = {
    .name = "serve",
    .usage = "",
    .summary = "Supervise this project's sessions, with an HTTP API and a web page",
    .options =
        (const Option[]){
            CONFIG_OPTIONS,
            {"listen", "HOST:PORT", "over TCP, with a token, in place of a Unix socket"},
            {"socket", "PATH", "where that Unix socket is"},
            {"host", "NAME", "another name under which it is reached; may be repeated"},
            {"tls-cert", "FILE", "a certificate, in PEM"},
            {"tls-key", "FILE", "its key"},
            {"behind-proxy", NULL, "a proxy provides TLS, so any address will do"},
            {0}},
    .run = serve,
};
