// The man page: manual.man, with the table of commands in the place that it marks.
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

#define PLACE ".\\\" COMMANDS\n"

extern const char embedded_manual_man[];

static void print_line(const char *macro, const char *text) {
    fputs(macro, stdout);
    for (bool in_code = false; *text; text++) {
        if (*text == '`')
            fputs((in_code = !in_code) ? "\\fB" : "\\fR", stdout);
        else
            printf(*text == '-' ? "\\%c" : "%c", *text);
    }
    putchar('\n');
}

static void print_command(Arena *arena, const CliCommand *command) {
    print_line(".SS ", arena_printf(arena, "%s %s", command->name, command->usage));
    print_line("", arena_printf(arena, "%s.", command->summary));
    for (const Option *option = command->options; option && option->name; option++) {
        print_line(".TP\n", arena_printf(arena, "`--%s` %s", option->name,
                                         option->argument ? option->argument : ""));
        print_line("", option->help);
    }
}

static Error *manual(Cli *cli) {
    const char *place = strstr(embedded_manual_man, PLACE);
    printf(".TH PLUGRUN 1 \"\" \"plugrun %s\"\n%.*s", PLUGRUN_VERSION,
           (int)(place - embedded_manual_man), embedded_manual_man);
    for (const CliCommand *const *command = commands; *command; command++)
        if (!(*command)->is_hidden)
            print_command(&cli->arena, *command);
    fputs(place + strlen(PLACE), stdout);
    return NULL;
}

const CliCommand manual_command = {
    .name = "manual",
    .usage = "",
    .summary = "Print the man page; the build runs this",
    .is_hidden = true,
    .run = manual,
};
