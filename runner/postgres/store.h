// The store in a PostgreSQL database, which several machines share. Every write is on the disk when
// it returns, since the database can crash while a run goes on.
#pragma once

#include "runner/store.h"

// `home` must exist. With `is_patient`, a server that does not answer at all is waited for too.
MUST_CHECK Error *postgres_store_open(const char *url, const char *home, bool is_patient,
                                      OutageListener waiting, Store **store);
