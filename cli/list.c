#include "base/json.h"
#include "base/text.h"
#include "cli/changes.h"
#include "cli/config.h"
#include "cli/table.h"
#include "runner/view.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BATCH = 256 }; // sessions that are in memory at once

static const char *age_text(Arena *arena, Millis age) {
    Millis unit = age >= DAY ? DAY : age >= HOUR ? HOUR : age >= MINUTE ? MINUTE : SECOND;
    return age < SECOND ? "just now"
                        : arena_printf(arena, "%s ago", duration_text(arena, age / unit * unit));
}

static const char *status_text(Cli *cli, Arena *arena, const Session *session, const Value *view) {
    const Value *run = NULL;
    const char *status = value_get_text(view, "status");
    if (text_equal(status, "unreachable"))
        return status;
    if (value_get(view, "ordered") && session->status != STATUS_QUEUED)
        return arena_printf(arena, "%s (%s ordered)", status, value_get_text(view, "ordered"));
    if (value_get(view, "asking") || (value_get(view, "held") && session->pid))
        return arena_printf(arena, "%s (%s)", status,
                            value_get(view, "asking") ? "asking" : "held");
    if (session->pid)
        return arena_printf(arena, "%s (pid %d)", status, (int)session->pid);
    if (session->status != STATUS_PAUSED ||
        error_dropped(view_last_run(&cli->runner, arena, session, &run)))
        return status;
    return arena_printf(arena, "%s (%s)", status, pause_text(arena, run));
}

static const char *ports_text(Cli *cli, Arena *arena, const Session *session, const Value *view) {
    Store *store = cli->runner.store;
    const Value *reserved = NULL;
    Strings ports = {0};
    if (session->status != STATUS_ENDED)
        error_free(store->ops->records(store, arena, session->key, RECORD_RESERVATION, &reserved));
    EACH_MEMBER (plug, value_get(view, "outputs"))
        EACH_MEMBER (output, plug->value)
            if (value_is_integer(output->value) &&
                value_get(reserved,
                          arena_printf(arena, "port %s", json_plain(arena, output->value))))
                PUSH(arena, &ports,
                     arena_printf(arena, "%s:%s", output->key, json_plain(arena, output->value)));
    return text_join(arena, ports.items, " ");
}

static void add_row(Cli *cli, Table *table, const Session *session, const Value *view, int depth,
                    bool with_project) {
    SCOPED_ARENA(scratch);
    const Value *workspace = view_workspace(view);
    const char *saved = session->status == STATUS_ENDED ? value_get_text(workspace, "saved") : NULL;
    Row *row = table_add(
        table,
        PLUGRUN_LIST(
            depth ? arena_printf(&scratch, "%*s└ %s", 2 * depth - 2, "", session->id) : session->id,
            status_text(cli, &scratch, session, view), text_or_empty(session->node),
            age_text(&scratch, host_now(cli->runner.host) - session->updated),
            text_or_empty(value_get_text(workspace, "branch")),
            text_or_empty(saved ? saved : value_get_text(view, "changes")),
            ports_text(cli, &scratch, session, view),
            value_get(view, "tokens") ? json_plain(&scratch, value_get(view, "tokens")) : "",
            text_or_empty(workspace ? NULL : value_get_text(view, "path")),
            with_project ? session->project : ""));
    row->styles[1] = style_of_status(value_get_text(view, "status"));
}

static Error *show_batch(Cli *cli, Table *table, const Sessions *sessions, const int *depths,
                         size_t first, bool with_project) {
    SCOPED_ARENA(scratch);
    Value *views[BATCH];
    size_t count = MIN(sessions->count - first, BATCH);
    for (size_t i = 0; i < count; i++) {
        TRY(view_refresh(&cli->runner, &cli->arena, &sessions->items[first + i]));
        TRY(view_describe(&cli->runner, &scratch, &sessions->items[first + i], false,
                          (const Value **)&views[i]));
    }
    changes_add(cli, views, count);
    for (size_t i = 0; i < count; i++) {
        if (cli->json)
            printf("%s%s", first + i ? ",\n " : "[", json_print(&scratch, views[i]));
        else
            add_row(cli, table, &sessions->items[first + i], views[i], depths[first + i],
                    with_project);
    }
    return NULL;
}

typedef struct {
    Sessions flat, ordered;
    const Session **by_parent; // then by their place in `flat`
    int *depths;
} Tree;

static int compare_parents(const void *a, const void *b) {
    const Session *left = *(const Session *const *)a, *right = *(const Session *const *)b;
    int64_t difference =
        left->parent != right->parent ? left->parent - right->parent : left - right;
    return (difference > 0) - (difference < 0);
}

static size_t first_child(const Tree *tree, int64_t parent) {
    size_t low = 0;
    for (size_t high = tree->flat.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (tree->by_parent[middle]->parent < parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_family(Tree *tree, Arena *arena, Session *session, int depth) {
    tree->depths[tree->ordered.count] = depth;
    PUSH(arena, &tree->ordered, *session);
    int64_t key = session->key;
    session->key = 0; // it has its place
    for (size_t i = first_child(tree, key);
         i < tree->flat.count && tree->by_parent[i]->parent == key; i++)
        if (tree->by_parent[i]->key)
            add_family(tree, arena, (Session *)tree->by_parent[i], depth + 1);
}

static void put_children_under_parents(Tree *tree, Arena *arena) {
    size_t count = tree->flat.count;
    tree->depths = arena_zeroed(arena, count * sizeof *tree->depths);
    tree->by_parent = arena_zeroed(arena, count * sizeof *tree->by_parent);
    for (size_t i = 0; i < count; i++)
        tree->by_parent[i] = &tree->flat.items[i];
    qsort(tree->by_parent, count, sizeof *tree->by_parent, compare_parents);
    for (int orphans_too = 0; orphans_too <= 1; orphans_too++)
        EACH (session, &tree->flat)
            if (session->key && (orphans_too || !session->parent))
                add_family(tree, arena, session, 0);
}

static Error *list(Cli *cli) {
    bool all = cli_flag(cli, "all");
    Sessions found = {0};
    Tree tree = {0};
    Table table = {.arena = &cli->arena};
    TRY(cli_open_store(cli));
    const char *project = all ? NULL : config_find_session_project(cli);
    TRY(cli->runner.store->ops->list(cli->runner.store, &cli->arena,
                                     all ? LIST_ENDED_TOO : LIST_LIVE, &found));
    EACH (session, &found)
        if (!project || text_equal(project, session->project))
            PUSH(&cli->arena, &tree.flat, *session);
    put_children_under_parents(&tree, &cli->arena);
    Sessions sessions = tree.ordered;
    table_add_header(&table, PLUGRUN_LIST("ID", "STATUS", "NODE", "SINCE", "BRANCH", "CHANGES",
                                          "PORTS", "TOKENS", "PATH", "PROJECT"));
    for (size_t first = 0; first < sessions.count; first += BATCH)
        TRY(show_batch(cli, &table, &sessions, tree.depths, first, !project));
    table_drop_empty_columns(&table);
    if (cli->json)
        puts(sessions.count ? "]" : "[]");
    else if (sessions.count)
        table_print(&table, stdout);
    else
        reporter_say(&cli->reporter, DIM, "no sessions%s",
                     all ? "" : " here; --all shows every project's, and ended ones");
    return NULL;
}

const CliCommand list_command = {
    .name = "list",
    .usage = "",
    .summary = "List this project's sessions",
    .options =
        (const Option[]){
            {"all", NULL, "those of every project, and ended ones with their saved work"}, {0}},
    .run = list,
};
