#include "cli/config.h"

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "lua/config_lines.h"
#include "runner/view.h"

#include <string.h>
#include <unistd.h>

#define CONFIG_NAME "plugrun.lua"

static const char *find_project(Cli *cli) {
    const char *folder = NULL;
    if (error_dropped(cli_absolute(cli, ".", &folder)))
        return NULL;
    for (;; folder = path_parent(&cli->arena, folder)) {
        if (files_exist(cli->runner.host, path_resolve(&cli->arena, folder, CONFIG_NAME)))
            return folder;
        if (text_equal(folder, "/"))
            return NULL;
    }
}

const char *config_find_session_project(Cli *cli) {
    const char *project = find_project(cli), *here = NULL;
    Sessions live = {0};
    if (error_dropped(cli_absolute(cli, ".", &here)) ||
        error_dropped(
            cli->runner.store->ops->list(cli->runner.store, &cli->arena, LIST_ONLY_HERE, &live)))
        return project;
    EACH (session, &live)
        if (text_equal(session->project, project))
            return project;
    EACH (session, &live) {
        const Value *view = NULL;
        if (!strstr(here, session->id) ||
            error_dropped(view_describe(&cli->runner, &cli->arena, session, false, &view)))
            continue;
        const char *folder =
            value_get_text(view_workspace(view) ? view_workspace(view) : view, "path");
        if (folder && path_within(here, folder))
            return session->project;
    }
    return project;
}

bool config_is_newer(Cli *cli, const Session *session) {
    Host *host = cli->runner.host;
    const char *path = path_resolve(&cli->arena, session->project, CONFIG_NAME);
    FileInfo info;
    return host->ops->stat(host, path, true, &info) == 0 && info.modified > session->created;
}

// A config is code, and anybody may have left one in a shared folder such as /tmp.
static Error *check_owner(Host *host, const char *path) {
    for (int follow = 0; follow <= 1; follow++) {
        FileInfo info;
        TRY(error_system(host->ops->stat(host, path, follow, &info), "read %s", path));
        if (info.owner != geteuid())
            return error_new(E_BAD_CONFIG,
                             "%s belongs to another user; if you trust it, name it with --config",
                             path);
    }
    return NULL;
}

static Error *find_config(Cli *cli, const char **path) {
    const char *given = cli_option(cli, "config"), *project = given ? NULL : find_project(cli);
    if (given) {
        TRY(cli_absolute(cli, given, path));
        *path = files_locate(cli->runner.host, &cli->arena, *path);
        return NULL;
    }
    if (!project)
        return error_new(E_BAD_CONFIG, "there is no " CONFIG_NAME
                                       " in this folder or above it; `plugrun init` writes one");
    *path = path_resolve(&cli->arena, project, CONFIG_NAME);
    return check_owner(cli->runner.host, *path);
}

static Error *add_inputs_file(Cli *cli, const char *file, Draft *draft) {
    const char *path = NULL;
    const Value *inputs = NULL;
    Bytes text;
    TRY(cli_absolute(cli, file, &path));
    TRY(files_read(cli->runner.host, &cli->arena, path, &text));
    TRY(error_context(text_of_file(&text), "%s", file));
    TRY(error_context(json_parse(&cli->arena, text, &inputs), "%s", file));
    TRY(error_context(value_check(inputs), "%s", file));
    return plan_add_inputs(draft, &cli->arena, file, inputs);
}

static Error *add_setting(Cli *cli, const char *setting, Draft *draft) {
    size_t dot = strcspn(setting, ".="), equals = strcspn(setting, "=");
    if (!dot || dot + 1 >= equals || !setting[equals])
        return error_new(E_USAGE, "--set %.*s: expected ID.INPUT=VALUE", (int)equals, setting);
    if (!text_is_valid(bytes_of(setting)))
        return error_new(E_USAGE, "--set %.*s: the text is not valid UTF-8", (int)equals, setting);
    PUSH(&cli->arena, &draft->overrides,
         (Override){"--set", arena_copy(&cli->arena, setting, dot),
                    arena_copy(&cli->arena, setting + dot + 1, equals - dot - 1),
                    setting + equals + 1});
    return NULL;
}

static Error *add_command_line(Cli *cli, Draft *draft) {
    Strings files = cli_options(cli, "inputs"), settings = cli_options(cli, "set");
    EACH (file, &files)
        TRY(add_inputs_file(cli, *file, draft));
    EACH (setting, &settings)
        TRY(add_setting(cli, *setting, draft));
    draft->command = cli->command;
    if ((draft->on = cli_option(cli, "on")) && text_index(plan_places, draft->on) < 0)
        return error_new(E_USAGE, "--on: there is no place \"%s\"%s", draft->on,
                         text_suggest(&cli->arena, draft->on, plan_places));
    return error_context(value_check(value_of_strings(&cli->arena, cli->command)),
                         "the agent's command");
}

static Error *check_draft(Cli *cli, Draft *draft, Plan *plan, Problems *problems) {
    Arena *arena = &cli->arena;
    Bundle files = {.arena = arena, .disk = cli->runner.host};
    const char *path = NULL, *here = "/";
    TRY(find_config(cli, &path));
    *draft = (Draft){.project = path_parent(arena, path)};
    TRY(error_context(value_check(value_string(arena, path)), "the config's path"));
    TRY(add_command_line(cli, draft));
    TRY(engine_load_config(&cli->catalog.engine, path, &files, &draft->config));
    *problems = plan_check(plan, arena, cli->runner.host, cli->runner.loader, draft);
    if (problems->count)
        error_free(cli_absolute(cli, ".", &here));
    EACH (problem, problems) {
        int line = config_line_of(files.files.items[0].contents.data, problem->path);
        const char *shown = path_shortened(path, here);
        if (!problem->source)
            problem->source = line ? arena_printf(arena, "%s:%d", shown, line) : shown;
    }
    return NULL;
}

Error *config_check(Cli *cli, Plan *plan, Problems *problems) {
    return check_draft(cli, &(Draft){0}, plan, problems);
}

Error *config_problems_error(const Problems *problems) {
    SCOPED_BUFFER(message);
    if (problems->count > 1)
        buffer_printf(&message, "the config has %zu mistakes:", problems->count);
    EACH (problem, problems)
        buffer_printf(&message, "%s%s: %s%s%s", problems->count > 1 ? "\n  " : "", problem->source,
                      problem->path, *problem->path ? ": " : "", problem->message);
    return problems->count ? error_new(E_BAD_CONFIG, "%s", message.data) : NULL;
}

Error *config_load_draft(Cli *cli, Draft *draft, Plan *plan) {
    Problems problems = {0};
    TRY(check_draft(cli, draft, plan, &problems));
    return config_problems_error(&problems);
}

Error *config_load(Cli *cli, Plan *plan) {
    return config_load_draft(cli, &(Draft){0}, plan);
}
