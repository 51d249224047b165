#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "host/files.h"

#include <string.h>

#define PLACEHOLDER "template" // in the templates, and in their files' names

extern const char embedded_template_lua[], embedded_template_c[], embedded_template_spec_lua[],
    embedded_template_mk[], embedded_luarc_json[], embedded_plugrun_lua[], embedded_testing_lua[],
    embedded_plugrun_h[];

static const struct {
    const char *language; // NULL for both
    const char *name, *contents;
    bool is_template;
} files[] = {
    {"lua", PLACEHOLDER ".lua", embedded_template_lua, true},
    {"c", PLACEHOLDER ".c", embedded_template_c, true},
    {NULL, PLACEHOLDER "_spec.lua", embedded_template_spec_lua, true},
    {"c", "Makefile", embedded_template_mk, true},
    {"c", "plugrun.h", embedded_plugrun_h},
    {NULL, ".luarc.json", embedded_luarc_json},
    {NULL, ".types/plugrun.lua", embedded_plugrun_lua},
    {NULL, ".types/plugrun/testing.lua", embedded_testing_lua},
};

static const char *replaced(Arena *arena, const char *text, const char *old,
                            const char *replacement) {
    SCOPED_BUFFER(result);
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        buffer_printf(&result, "%.*s%s", (int)(found - text), text, replacement);
    buffer_add_text(&result, text);
    return buffer_keep(&result, arena);
}

static Error *write_files(Cli *cli, const char *folder, const char *language, Value *written) {
    Arena *arena = &cli->arena;
    const char *name = path_name(folder);
    for (size_t i = 0; i < COUNT(files); i++) {
        if (files[i].language && !text_equal(files[i].language, language))
            continue;
        const char *path =
            path_resolve(arena, folder, replaced(arena, files[i].name, PLACEHOLDER, name));
        const char *contents = files[i].contents;
        if (files[i].is_template && text_equal(language, "c"))
            contents = replaced(arena, contents, "require(\"" PLACEHOLDER "\")",
                                "testing.loadPlug(\"./" PLACEHOLDER ".c\")");
        if (files[i].is_template)
            contents = replaced(arena, contents, PLACEHOLDER, name);
        TRY(files_make_folders(cli->runner.host, path_parent(arena, path), 0777));
        TRY(files_write(cli->runner.host, path, bytes_of(contents),
                        (WriteOptions){.exclusive = true}));
        value_push(written, value_string(arena, path));
    }
    return NULL;
}

// Its spec must be able to `require` it by that name, and get nothing else.
static Error *check_name(const char *name) {
    const char *const *taken =
        PLUGRUN_LIST("plugrun", "session", "agent", "coroutine", "debug", "io", "math", "os",
                     "package", "string", "table", "utf8", "_G");
    if (!text_is_name(name))
        return error_new(
            E_USAGE,
            "\"%s\" cannot be a plug's name: use up to 64 letters, digits, \"-\" and \"_\"", name);
    if (text_index(taken, name) >= 0)
        return error_new(E_USAGE, "the name \"%s\" is taken, by Lua or by plugrun", name);
    return NULL;
}

static Error *new_plug(Cli *cli) {
    const char *given = cli->operands.items[0], *language = cli_flag(cli, "c") ? "c" : "lua",
               *folder = NULL;
    Value *written = value_array(&cli->arena);
    TRY(cli_absolute(cli, given, &folder));
    TRY(check_name(path_name(folder)));
    if (files_exist(cli->runner.host, folder))
        return error_new("EEXIST", "%s is already there", given);
    Error *error = write_files(cli, folder, language, written);
    if (error) {
        EACH_MEMBER (file, written)
            error_free(files_remove(cli->runner.host, file->value->string, false, true));
        return error;
    }
    if (cli->json)
        cli_print_json(written);
    bool in_c = text_equal(language, "c");
    reporter_say(&cli->reporter, DIM,
                 "made %s\n  test it:  plugrun test %s\n  use it:   %s{ use = \"%s%s/%s.%s\", with "
                 "= { root = \"data\" } }",
                 given, given, in_c ? "run make there, then " : "",
                 *given == '/' || *given == '.' ? "" : "./", given, path_name(folder),
                 in_c ? "so" : "lua");
    return NULL;
}

const CliCommand new_command = {
    .name = "new",
    .usage = "NAME",
    .summary = "Make a folder with a new plug and its passing test",
    .options = (const Option[]){{"c", NULL, "write it in C, not Lua"}, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = new_plug,
};
