#include "cli/commands.h"

#include "base/text.h"

// clang-format off
#define COMMANDS(X) \
    X(init) X(start) X(resume) X(stop) X(teardown) X(gc) X(wait) X(attach) X(steer) X(message) \
    X(interrupt) X(release) X(approve) X(deny) X(signal) X(list) X(show) X(diff) X(exec) X(path) \
    X(events) X(logs) X(check) X(plugs) X(add) X(new) X(test) X(simulate) X(serve) X(store) \
    X(abandon) X(mcp) X(runner) X(standby) X(job) X(manual) X(complete)
// clang-format on

#define DECLARE(name) extern const CliCommand name##_command;
#define ADDRESS(name) &name##_command,

COMMANDS(DECLARE)

const CliCommand *const commands[] = {COMMANDS(ADDRESS) NULL};

// What other tools call it.
static const char *const synonyms[][2] = {
    {"ls", "plugrun list"},
    {"ps", "plugrun list"},
    {"status", "plugrun list"},
    {"run", "plugrun start"},
    {"kill", "plugrun stop"},
    {"rm", "plugrun teardown"},
    {"delete", "plugrun teardown"},
    {"clean", "plugrun gc --idle 0s"},
    {"merge", "git merge plugrun/ID"},
};

Error *commands_find(const char *name, const CliCommand **command) {
    SCOPED_ARENA(scratch);
    Strings shown = {0};
    for (const CliCommand *const *each = commands; (*command = *each); each++) {
        if (text_equal((*each)->name, name))
            return NULL;
        if (!(*each)->is_hidden)
            PUSH(&scratch, &shown, (*each)->name);
    }
    const char *advice = text_closest(name, shown.items) ? text_suggest(&scratch, name, shown.items)
                                                         : "; `plugrun --help` lists them";
    for (size_t i = 0; i < COUNT(synonyms); i++)
        if (text_equal(synonyms[i][0], name))
            advice = arena_printf(&scratch, "; try `%s`", synonyms[i][1]);
    return error_new(E_USAGE, "there is no command \"%s\"%s", name, advice);
}

Options commands_options(const CliCommand *command, Arena *arena) {
    Options all = {0};
    for (const Option *option = command->options; option && option->name; option++)
        PUSH(arena, &all, *option);
    PUSH(arena, &all, (Option){"json", NULL, "speak JSON"});
    PUSH(arena, &all, (Option){"help", NULL, "show this"});
    return all;
}
