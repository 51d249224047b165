#include "plugs/catalog.h"

#include "base/path.h"
#include "base/text.h"
#include "host/real.h"

#include <string.h>

extern const plugrun_plug dir_plug;
extern const char embedded_shell_lua[];

static const struct {
    const char *name;
    const plugrun_plug *in_c;
    const char *in_lua;
} built_in[] = {
    {"dir", .in_c = &dir_plug},
    {"shell", .in_lua = embedded_shell_lua},
};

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
    return *plug ? NULL : engine_load_built_in(&catalog->engine, name, built_in[i].in_lua, plug);
}

static Error *load_library(const char *path, Bundle *bundle, const plugrun_plug **plug) {
    Bytes library;
    TRY(bundle_read(bundle, path, &library));
    TRY(error_context(real_host_load(library, "plugrun_export", (const void **)plug), "%s", path));
    return *plug ? NULL : error_new(E_BAD_PLUG, "%s does not define `plugrun_export`", path);
}

static Error *load(Loader *loader, const char *use, const char *project, Bundle *bundle,
                   const plugrun_plug **plug) {
    Catalog *catalog = (Catalog *)loader;
    const char *path = path_resolve(bundle->arena, project, use);
    if (text_ends(use, ".lua"))
        return engine_load_plug(&catalog->engine, path, project, bundle, plug);
    return text_ends(use, ".so") ? load_library(path, bundle, plug)
                                 : load_built_in(catalog, use, plug);
}

void catalog_open(Catalog *catalog, Host *host) {
    *catalog = (Catalog){.loader = {load}, .engine = {.host = host}};
}

void catalog_close(Catalog *catalog) {
    engine_close(&catalog->engine);
}
