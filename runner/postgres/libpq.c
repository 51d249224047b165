#include "runner/postgres/libpq.h"

struct Libpq pq;

Error *libpq_load(void) {
    return LIBRARY_LOAD("libpq.so.5", "libpq5", LIBPQ_FUNCTIONS, &pq);
}
