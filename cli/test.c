#include "base/text.h"
#include "cli/cli.h"
#include "testing/spec/specs.h"

#include <stdlib.h>
#include <unistd.h>

static Error *test(Cli *cli) {
    const char *format = cli->json ? "json" : cli_option(cli, "format");
    SpecRun run = {
        .filter = cli_option(cli, "filter"),
        .format = format ? format : "text",
        .colour = style_has_colour(STDOUT_FILENO),
    };
    bool passed = false;
    if (text_index(spec_formats, run.format) < 0)
        return error_new(E_USAGE, "--format: there is no format \"%s\"%s", run.format,
                         text_suggest(&cli->arena, run.format, spec_formats));
    if (!cli->operands.count)
        PUSH(&cli->arena, &cli->operands, ".");
    TRY(specs_find(&cli->arena, &cli->operands, &run.files));
    if (!run.files.count)
        return error_new(E_BAD_INPUT,
                         "there is no *_spec.lua file in %s; `plugrun new NAME` makes one",
                         text_join(&cli->arena, cli->operands.items, ", "));
    TRY(specs_run(&run, &passed));
    cli->exit_status = passed ? EXIT_SUCCESS : EXIT_FAILURE;
    return NULL;
}

const CliCommand test_command = {
    .name = "test",
    .usage = "[PATH...]",
    .summary = "Run plugs' tests: the *_spec.lua files in these folders",
    .options = (const Option[]){{"filter", "TEXT", "only tests whose full names have this in them"},
                                {"format", "FORMAT", "text, tap or junit"},
                                {0}},
    .most_operands = SIZE_MAX,
    .run = test,
};
