#include "base/json.h"
#include "base/text.h"
#include "cli/config.h"
#include "cli/events.h"
#include "host/real.h"
#include "testing/simulator/rehearse.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RESUMES = 1000 };

// NAME=TEXT. `*text` is NULL if there is no "=".
static const char *split(Arena *arena, const char *given, const char **text) {
    size_t size = strcspn(given, "=");
    *text = given[size] ? given + size + 1 : NULL;
    return arena_copy(arena, given, size);
}

static Error *parse_json(Arena *arena, const char *option, const char *name, const char *text,
                         const Value **value) {
    *value = NULL;
    Error *error = text ? json_parse(arena, bytes_of(text), value) : NULL;
    error =
        error_advise(error_recode(error, E_USAGE), "a string needs quotes, as in NAME='\"text\"'");
    return error_context(error, "--%s %s", option, name);
}

// A name that is given again makes a sequence, with the failures first.
static Error *add_mocks(Cli *cli, const char *option, const char *field, Value *mocks) {
    Arena *arena = &cli->arena;
    Strings given = cli_options(cli, option);
    bool fails = text_equal(field, "fails");
    EACH (each, &given) {
        const char *text = NULL, *name = split(arena, *each, &text);
        const Value *value = NULL;
        if (!*name || !text || !*text)
            return error_new(E_USAGE, "--%s %s: expected NAME=%s", option, *each,
                             fails ? "CODE" : "JSON");
        TRY(fails ? NULL : parse_json(arena, option, name, text, &value));
        Value *answer = value_object(arena), *failure = value_object(arena);
        value_add_string(failure, "code", text);
        value_add(failure, "retryable", value_boolean(true));
        value_add(answer, field, fails ? failure : value);
        if (!value_get(mocks, name))
            value_add(mocks, name, value_array(arena));
        value_push((Value *)value_get(mocks, name), answer);
    }
    return NULL;
}

static Error *add_signals(Cli *cli, Value *signals) {
    Strings given = cli_options(cli, "signal");
    EACH (each, &given) {
        const char *text = NULL, *name = split(&cli->arena, *each, &text);
        const Value *payload = NULL;
        Value *signal = value_object(&cli->arena);
        TRY(parse_json(&cli->arena, "signal", name, text, &payload));
        value_add_string(signal, "name", name);
        value_add(signal, "payload", payload);
        value_push(signals, signal);
    }
    return NULL;
}

static Error *add_count(Cli *cli, const char *option, int64_t usual, int64_t most, Value *asked) {
    const char *text = cli_option(cli, option);
    char *end = NULL;
    int64_t count = text ? strtoll(text, &end, 10) : usual;
    if (text && (!*text || *end || count < 0 || count > most))
        return error_new(E_USAGE, "--%s: expected a whole number from 0 to %" PRId64, option, most);
    value_add_number(asked, option, (double)count);
    return NULL;
}

static Error *read_options(Cli *cli, Value *asked) {
    Value *mocks = value_object(&cli->arena), *signals = value_array(&cli->arena);
    const char *prompt = NULL;
    TRY(add_mocks(cli, "fail", "fails", mocks));
    TRY(add_mocks(cli, "result", "returns", mocks));
    TRY(add_signals(cli, signals));
    TRY(add_count(cli, "resumes", 1, MOST_RESUMES, asked));
    TRY(add_count(cli, "seed", 0, INT32_MAX, asked));
    TRY(cli_text(cli, cli_option(cli, "prompt"), &prompt));
    value_add(asked, "mocks", mocks);
    value_add(asked, "signals", signals);
    value_add_string(asked, "prompt", prompt);
    value_add(asked, "crash", value_boolean(cli_flag(cli, "crash")));
    return NULL;
}

static void print_session(const Value *session) {
    SCOPED_ARENA(scratch);
    const char *shown_time = NULL;
    puts(styled(&scratch, STDOUT_FILENO, BOLD,
                arena_printf(&scratch, "session %s", value_get_text(session, "id"))));
    EACH_MEMBER (event, value_get(session, "history")) {
        const char *time = value_get_text(event->value, "time"),
                   *type = value_get_text(event->value, "type");
        Value *data = value_shallow_copy(&scratch, event->value);
        for (const char *const *field = PLUGRUN_LIST("seq", "time", "run", "type"); *field; field++)
            value_set(data, *field, NULL);
        if (!text_equal(time, shown_time))
            printf("  %s\n", styled(&scratch, STDOUT_FILENO, DIM, shown_time = time));
        int indent = text_starts(type, "run.") || text_starts(type, "session.") ? 4 : 6;
        printf("%*s%-*s", indent, "", value_count(data) ? 22 - indent : 0, type);
        events_print_details(&scratch, data);
        putchar('\n');
    }
}

static void print_timeline(Cli *cli, const Value *result) {
    const Value *root = value_get(result, "root"), *error = value_get(root, "error");
    print_session(root);
    EACH_MEMBER (child, value_get(result, "children"))
        print_session(child->value);
    printf("It is %s, after %s of simulated time.\n", value_get_text(root, "status"),
           duration_text(&cli->arena, value_integer(value_get(result, "time"))));
    fflush(stdout);
    if (error && !text_equal(value_get_text(error, "code"), E_CRASHED)) // the simulator's own doing
        reporter_say(&cli->reporter, RED, "it failed: %s", value_get_text(error, "message"));
    EACH_MEMBER (problem, value_get(result, "problems"))
        reporter_say(&cli->reporter, RED, "%s", value_text(problem->value));
}

static Error *simulate(Cli *cli) {
    Value *asked = value_object(&cli->arena);
    Origin origin = {.home = cli->catalog.home};
    const Value *result = NULL;
    Plan plan;
    TRY(read_options(cli, asked));
    real_host_arm_watchdog();
    TRY(config_load_draft(cli, &origin.draft, &plan));
    if (cli_flag(cli, "crash") && origin.draft.overrides.count)
        return error_new(E_USAGE, "--crash takes the plugs' inputs from the config alone");
    value_add(asked, "config", origin.draft.config);
    TRY(rehearse(&cli->arena, asked, &origin, &plan, &result));
    if (value_count(value_get(result, "problems")) || value_get(value_get(result, "root"), "error"))
        cli->exit_status = EXIT_FAILURE;
    if (cli->json)
        cli_print_json(result);
    else if (cli_flag(cli, "crash"))
        printf("The chain passed %" PRId64 " crash trials.\n",
               value_integer(value_get(result, "trials")));
    else
        print_timeline(cli, result);
    return NULL;
}

const CliCommand simulate_command = {
    .name = "simulate",
    .usage = "",
    .summary = "Take the config through a whole session in memory, and touch nothing real",
    .options =
        (const Option[]){
            CONFIG_OPTIONS,
            {"result", "NAME=JSON", "what a step or a task returns; may be repeated"},
            {"fail", "NAME=CODE", "fail its attempts, until a --result if it has one"},
            {"signal", "NAME=JSON", "send this once something waits for it; may be repeated"},
            {"prompt", "TEXT", "the agent's first turn"},
            {"resumes", "COUNT", "resume this often before the teardown; 1 by default"},
            {"seed", "NUMBER", "for all that is random"},
            {"crash", NULL, "run the crash test over the whole chain"},
            {0}},
    .run = simulate,
};
