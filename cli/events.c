#include "base/json.h"
#include "cli/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static Error *print_json(void *unused, const Event *event) {
    SCOPED_ARENA(scratch);
    puts(json_print(&scratch, event_to_value(&scratch, event)));
    return NULL;
}

// { pause = { reason = "idle" } } shows as reason=idle.
static void print_details(Arena *arena, const Value *data) {
    EACH_MEMBER (detail, data) {
        if (value_is(detail->value, VALUE_OBJECT))
            print_details(arena, detail->value);
        else
            printf(" %s%s",
                   styled(arena, STDOUT_FILENO, DIM, arena_printf(arena, "%s=", detail->key)),
                   harmless(arena, json_plain(arena, detail->value), false));
    }
}

static Error *print_row(void *unused, const Event *event) {
    SCOPED_ARENA(scratch);
    printf("%5" PRId64 "  %s  %3" PRId64 "  %-*s", event->seq,
           timestamp_text(&scratch, event->time), event->run, value_count(event->data) ? 16 : 0,
           event->type);
    print_details(&scratch, event->data);
    putchar('\n');
    return NULL;
}

static Error *events(Cli *cli) {
    Session session;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    if (!cli->json)
        puts(styled(&cli->arena, STDOUT_FILENO, BOLD,
                    "  SEQ  TIME                      RUN  TYPE             DETAILS"));
    return cli->runner.store->ops->events(cli->runner.store, session.key, 0,
                                          cli->json ? print_json : print_row, NULL);
}

const CliCommand events_command = {
    .name = "events",
    .usage = "ID",
    .summary = "Show a session's journal",
    .least_operands = 1,
    .most_operands = 1,
    .run = events,
};
