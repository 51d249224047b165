// The command line: finding the command, and parsing its options.
#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "host/real.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Error *check_operands(const Cli *cli, const CliCommand *command) {
    size_t count = cli->operands.count;
    if (count < command->least_operands)
        return error_new(E_USAGE, "usage: plugrun %s %s", command->name, command->usage);
    if (count > command->most_operands)
        return error_new(E_USAGE, "%s did not expect \"%s\"%s", command->name,
                         cli->operands.items[command->most_operands],
                         command->runs_agent ? "; the agent's command goes after --" : "");
    return NULL;
}

static Error *refuse_option(Cli *cli, const CliCommand *command, const Options *known,
                            const char *word) {
    Strings names = {0};
    if (cli->operands.count > command->most_operands) // it belongs to one of those
        return check_operands(cli, command);
    EACH (option, known) {
        if (word[1] == *option->name && !word[2])
            return error_new(E_USAGE, "%s has no option %s; did you mean \"--%s\"?", command->name,
                             word, option->name);
        PUSH(&cli->arena, &names, arena_printf(&cli->arena, "--%s", option->name));
    }
    word = arena_copy(&cli->arena, word, strcspn(word, "="));
    if (text_index(names.items, word) >= 0)
        return error_new(E_USAGE, "%s takes no value", word);
    return error_new(E_USAGE, "%s has no option %s%s", command->name, word,
                     text_suggest(&cli->arena, word, names.items));
}

static Error *parse_options(Cli *cli, const CliCommand *command, int argc, char **argv) {
    Options known = commands_options(command, &cli->arena);
    struct option *table = arena_zeroed(&cli->arena, (known.count + 1) * sizeof *table);
    for (size_t i = 0; i < known.count; i++)
        table[i] = (struct option){known.items[i].name, known.items[i].argument != NULL, NULL, 0};
    for (int index = 0, at = 1, found;
         (found = getopt_long(argc, argv, "-:h", table, &index)) != -1; at = optind) {
        if (found == '?')
            return refuse_option(cli, command, &known, argv[at]);
        if (found == ':')
            return error_new(E_USAGE, "%s needs a value", argv[at]);
        if (found == 1)
            PUSH(&cli->arena, &cli->operands, optarg);
        else
            PUSH(&cli->arena, &cli->options,
                 (GivenOption){found == 'h' ? "help" : table[index].name, optarg ? optarg : ""});
    }
    if (command->runs_agent && optind < argc)
        cli->command = (const char *const *)argv + optind;
    for (; !command->runs_agent && optind < argc; optind++)
        PUSH(&cli->arena, &cli->operands, argv[optind]);
    cli->json = cli_flag(cli, "json");
    return NULL;
}

static Error *dispatch(Cli *cli, int argc, char **argv, const CliCommand **command) {
    bool wants_help = text_index(PLUGRUN_LIST("--help", "-h", "help"), argv[1]) >= 0;
    if (argc < 2 || (wants_help && argc == 2)) {
        help_print_overview(wants_help ? stdout : stderr);
        cli->exit_status = wants_help ? EXIT_SUCCESS : EXIT_USAGE;
        return NULL;
    }
    if (text_equal(argv[1], "--version")) {
        puts("plugrun " PLUGRUN_VERSION);
        return NULL;
    }
    TRY(commands_find(argv[1 + wants_help], command));
    if (!wants_help)
        TRY(parse_options(cli, *command, argc - 1, argv + 1));
    if (wants_help || cli_flag(cli, "help")) {
        help_print(*command);
        return NULL;
    }
    TRY(check_operands(cli, *command));
    cli->name = (*command)->name;
    cli_open(cli);
    return (*command)->run(cli);
}

// Or the store could be opened as standard output, and have the agent's words written into it.
static void fill_standard_descriptors(void) {
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(EXIT_PLUGRUN);
}

int main(int argc, char **argv) {
    Cli cli = {0};
    const CliCommand *command = NULL;
    fill_standard_descriptors();
    Error *error = dispatch(&cli, argc, real_host_adopt_arguments(argc, argv), &command);
    if (fflush(stdout) != 0 && !error)
        error = error_system(errno, "write to standard output");
    if (error) {
        reporter_error(&cli.reporter, error);
        cli.exit_status = command && command->runs_agent ? exit_status_of(error)
                          : error_is(error, E_USAGE)     ? EXIT_USAGE
                                                         : EXIT_FAILURE;
    }
    error_free(error);
    bool by_ctrl_c = cli.exit_status == EXIT_SIGNAL + SIGINT &&
                     cli.runner.agent_routes[STREAM_OUT] == ROUTE_INHERIT;
    cli_close(&cli);
    if (by_ctrl_c && getsid(0) != getpid()) { // or the shell's loop would go on to its next turn
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    return cli.exit_status;
}
