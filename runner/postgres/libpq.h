// The functions of libpq that are used, once `libpq_load` has succeeded.
#pragma once

#include "host/library.h"

#include <libpq-fe.h>

// clang-format off
#define LIBPQ_FUNCTIONS(X) \
    X(PQ, connectdbParams) X(PQ, pingParams) X(PQ, status) X(PQ, errorMessage) X(PQ, finish) \
    X(PQ, conninfoParse) X(PQ, conninfoFree) X(PQ, freemem) X(PQ, parameterStatus) X(PQ, socket) \
    X(PQ, setNoticeProcessor) X(PQ, sendQuery) X(PQ, sendPrepare) X(PQ, sendQueryPrepared) \
    X(PQ, consumeInput) X(PQ, isBusy) X(PQ, getResult) X(PQ, notifies) X(PQ, resultStatus) \
    X(PQ, resultErrorField) X(PQ, ntuples) X(PQ, nfields) X(PQ, ftype) X(PQ, getvalue) \
    X(PQ, getlength) X(PQ, getisnull) X(PQ, clear)
// clang-format on

extern struct Libpq { LIBPQ_FUNCTIONS(LIBRARY_MEMBER) } pq;

MUST_CHECK Error *libpq_load(void);
