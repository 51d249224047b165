#include "plugs/catalog.h"

#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "host/real.h"
#include "plugs/git_source.h"

#include <string.h>

extern const plugrun_plug dir_plug, ports_plug;

static const struct {
    const char *name;
    const plugrun_plug *in_c; // or else it is NAME.lua
} built_in[] = {
    {"dir", &dir_plug}, {"shell"},   {"worktree"}, {"ports", &ports_plug}, {"env"}, {"service"},
    {"postgres"},       {"sandbox"}, {"budget"},
};

static const char *const protocols[] = {"acp", "claude", "codex", "native", "pi", NULL};

// clang-format off
#define LUA_FILES(X) \
    X("", shell) X("", service) X("", postgres) X("", sandbox) X("", env) X("env/", dotenv) \
    X("", worktree) X("worktree/", git) X("worktree/", source) X("worktree/", plan) \
    X("worktree/", checkout) X("worktree/", spares) X("worktree/", submodules) \
    X("worktree/", copies) X("worktree/", saved) X("worktree/", snapshot) X("worktree/", nested) \
    X("worktree/", facts) X("", budget) X("adapters/", common) X("adapters/", rpc) \
    X("adapters/", acp) X("adapters/", claude) X("adapters/", codex) X("adapters/", native) \
    X("adapters/", pi)
// clang-format on

#define DECLARE(folder, name) extern const char embedded_##name##_lua[];
#define BUNDLE(folder, name)   \
    PUSH(arena, &bundle.files, \
         (BundledFile){BUILT_IN_FOLDER "/" folder #name ".lua", bytes_of(embedded_##name##_lua)});

LUA_FILES(DECLARE)

static Bundle built_in_files(Arena *arena) {
    Bundle bundle = {.arena = arena};
    LUA_FILES(BUNDLE)
    return bundle;
}

Strings catalog_built_in_names(Arena *arena) {
    Strings names = {0};
    for (size_t i = 0; i < COUNT(built_in); i++)
        PUSH(arena, &names, built_in[i].name);
    return names;
}

static Error *load_built_in(Catalog *catalog, const char *name, const plugrun_plug **plug) {
    SCOPED_ARENA(scratch);
    Strings names = catalog_built_in_names(&scratch);
    int i = text_index(names.items, name);
    if (i < 0 && strchr(name, '/'))
        return error_new(E_BAD_CONFIG, "\"%s\" is not a plug; a plug's file ends in .lua or .so",
                         name);
    if (i < 0)
        return error_new(E_BAD_CONFIG, "there is no built-in plug \"%s\"%s", name,
                         text_suggest(&scratch, name, names.items));
    *plug = built_in[i].in_c;
    if (*plug)
        return NULL;
    Bundle files = built_in_files(&scratch);
    const char *path = arena_printf(&scratch, BUILT_IN_FOLDER "/%s.lua", name);
    return engine_load_plug(&catalog->engine, path, BUILT_IN_FOLDER, &files, plug);
}

static Error *load_library(const char *path, Bundle *bundle, const plugrun_plug **plug) {
    Bytes library;
    TRY(bundle_read(bundle, path, &library));
    TRY(error_context(real_host_load(library, "plugrun_export", (const void **)plug), "%s", path));
    return *plug ? NULL : error_new(E_BAD_PLUG, "%s does not define `plugrun_export`", path);
}

// The session may have been started with another home, on another machine.
static const char *as_frozen(const Bundle *bundle, const char *home, const char *path) {
    EACH (file, &bundle->files)
        if (text_ends(file->path, path + strlen(home)))
            return file->path;
    return path;
}

static Error *load_installed(Catalog *catalog, const char *use, const char *project, Bundle *bundle,
                             const plugrun_plug **plug) {
    GitSource source = git_source_parse(bundle->arena, use);
    if (!git_source_is_pinned(&source) || !catalog->home)
        return error_new(E_BAD_CONFIG,
                         "a plug from git must be pinned to a commit; `plugrun add %s` prints how",
                         use);
    const char *folder = git_source_folder(bundle->arena, catalog->home, &source);
    if (bundle->disk && !files_is_folder(bundle->disk, folder))
        return error_new(E_BAD_CONFIG, "it is not on this machine yet; run `plugrun add '%s'`",
                         use);
    const char *path = path_resolve(bundle->arena, folder, source.file);
    return engine_load_plug(&catalog->engine, as_frozen(bundle, catalog->home, path), project,
                            bundle, plug);
}

Error *catalog_load_plug(Catalog *catalog, const char *use, const char *project, Bundle *bundle,
                         const plugrun_plug **plug) {
    const char *path = path_resolve(bundle->arena, project, use);
    if (git_source_is_one(use))
        return load_installed(catalog, use, project, bundle, plug);
    if (text_ends(use, ".lua"))
        return engine_load_plug(&catalog->engine, path, project, bundle, plug);
    return text_ends(use, ".so") ? load_library(path, bundle, plug)
                                 : load_built_in(catalog, use, plug);
}

Error *catalog_load_adapter(Catalog *catalog, const char *protocol, const char *project,
                            Bundle *bundle, const Adapter **adapter) {
    SCOPED_ARENA(scratch);
    Engine *engine = &catalog->engine;
    if (text_ends(protocol, ".lua"))
        return engine_load_adapter(engine, path_resolve(bundle->arena, project, protocol), project,
                                   bundle, adapter);
    if (text_index(protocols, protocol) < 0)
        return error_new(E_BAD_CONFIG, "\"%s\" is no built-in protocol or .lua file%s", protocol,
                         text_suggest(&scratch, protocol, protocols));
    Bundle files = built_in_files(&scratch);
    const char *path = arena_printf(&scratch, BUILT_IN_FOLDER "/adapters/%s.lua", protocol);
    return engine_load_adapter(engine, path, BUILT_IN_FOLDER, &files, adapter);
}

static Error *load(Loader *loader, const char *use, const char *project, Bundle *bundle,
                   const plugrun_plug **plug) {
    return catalog_load_plug((Catalog *)loader, use, project, bundle, plug);
}

static Error *load_adapter(Loader *loader, const char *protocol, const char *project,
                           Bundle *bundle, const Adapter **adapter) {
    return catalog_load_adapter((Catalog *)loader, protocol, project, bundle, adapter);
}

void catalog_open(Catalog *catalog, Host *host) {
    *catalog = (Catalog){.loader = {load, load_adapter}, .engine = {.host = host}};
}

void catalog_close(Catalog *catalog) {
    engine_close(&catalog->engine);
}
