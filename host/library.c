#include "host/library.h"

#include <dlfcn.h>

Error *library_load(const char *file, const char *package, const char *const *symbols,
                    void *functions) {
    void **table = functions;
    if (*table)
        return NULL;
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; symbols[i]; i++) {
        if (!library || !(table[i] = dlsym(library, symbols[i]))) {
            *table = NULL;
            return error_new("ENOENT", "%s; install %s", dlerror(), package);
        }
    }
    return NULL;
}
