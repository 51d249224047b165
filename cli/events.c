#include "cli/events.h"

#include "base/json.h"
#include "cli/follow.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void print_json(const Event *event) {
    SCOPED_ARENA(scratch);
    puts(json_print(&scratch, event_to_value(&scratch, event)));
}

// { pause = { reason = "idle" } } shows as reason=idle.
void events_print_details(Arena *arena, const Value *data) {
    EACH_MEMBER (detail, data) {
        if (value_is(detail->value, VALUE_OBJECT))
            events_print_details(arena, detail->value);
        else
            printf(" %s%s",
                   styled(arena, STDOUT_FILENO, DIM, arena_printf(arena, "%s=", detail->key)),
                   harmless(arena, json_plain(arena, detail->value), false));
    }
}

static void print_row(const Event *event) {
    SCOPED_ARENA(scratch);
    printf("%5" PRId64 "  %s  %3" PRId64 "  %-*s", event->seq,
           timestamp_text(&scratch, event->time), event->run, value_count(event->data) ? 16 : 0,
           event->type);
    events_print_details(&scratch, event->data);
    putchar('\n');
}

typedef struct {
    Cli *cli;
    int64_t key, seen;
} Reading;

static Error *print_event(void *context, const Event *event) {
    Reading *reading = context;
    reading->seen = event->seq;
    (reading->cli->json ? print_json : print_row)(event);
    return NULL;
}

static Error *print_news(void *context, const Session *session) {
    Reading *reading = context;
    Store *store = reading->cli->runner.store;
    return store->ops->events(store, reading->key, reading->seen, print_event, reading);
}

static Error *events(Cli *cli) {
    Session session;
    TRY(cli_find_session(cli, cli->operands.items[0], &session));
    if (!cli->json)
        puts(styled(&cli->arena, STDOUT_FILENO, BOLD,
                    "  SEQ  TIME                      RUN  TYPE             DETAILS"));
    Reading reading = {cli, session.key};
    if (!cli_flag(cli, "follow"))
        return print_news(&reading, &session);
    return follow_run(cli, &session, (Following){print_news, &reading, NEVER, NEVER});
}

const CliCommand events_command = {
    .name = "events",
    .usage = "ID",
    .summary = "Show a session's journal",
    .options = (const Option[]){FOLLOW_OPTION, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = events,
};
