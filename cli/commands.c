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

Error *commands_find(const char *name, const CliCommand **command) {
    SCOPED_ARENA(scratch);
    Strings shown = {0};
    for (const CliCommand *const *each = commands; (*command = *each); each++) {
        if (text_equal((*each)->name, name))
            return NULL;
        if (!(*each)->is_hidden)
            PUSH(&scratch, &shown, (*each)->name);
    }
    return error_new(E_USAGE, "there is no command \"%s\"%s", name,
                     text_suggest(&scratch, name, shown.items));
}

Options commands_options(const CliCommand *command, Arena *arena) {
    Options all = {0};
    for (const Option *option = command->options; option && option->name; option++)
        PUSH(arena, &all, *option);
    PUSH(arena, &all, (Option){"json", NULL, "speak JSON"});
    PUSH(arena, &all, (Option){"help", NULL, "show this"});
    return all;
}
