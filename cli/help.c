#include "cli/help.h"

#include "cli/commands.h"
#include "cli/table.h"

void help_print_overview(FILE *to) {
    SCOPED_ARENA(scratch);
    Table table = {.arena = &scratch, .indent = 2};
    for (size_t i = 0; commands[i]; i++)
        if (!commands[i]->is_hidden)
            table_add(&table, PLUGRUN_LIST(commands[i]->name, commands[i]->summary));
    fputs("plugrun gives a coding agent, or any command, a place of its own to work in.\n\n"
          "Usage: plugrun COMMAND [OPTIONS]\n\n",
          to);
    table_print(&table, to);
    fputs(
        "\n`plugrun COMMAND --help` shows a command's options; `plugrun --version`, the version.\n",
        to);
}

void help_print(const CliCommand *command) {
    SCOPED_ARENA(scratch);
    Table table = {.arena = &scratch, .indent = 2};
    Options options = commands_options(command, &scratch);
    EACH (option, &options)
        table_add(&table, PLUGRUN_LIST(arena_printf(&scratch, "--%s %s", option->name,
                                                    option->argument ? option->argument : ""),
                                       option->help));
    printf("Usage: plugrun %s %s\n\n%s.\n\n", command->name, command->usage, command->summary);
    table_print(&table, stdout);
}
