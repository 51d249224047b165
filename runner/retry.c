#include "runner/retry.h"

#include <sys/param.h>

enum { USUAL_ATTEMPTS = 3, USUAL_BACKOFF = 2000, MOST_DOUBLINGS = 8 };

const Schema retry_fields[] = {
    {"attempts", PLUGRUN_INTEGER, .optional = true, .min = PLUGRUN_BOUND(1)},
    {"backoff", PLUGRUN_DURATION, .optional = true, .min = PLUGRUN_BOUND(1)},
    {0},
};

Retry retry_of(const Value *setting) {
    return (Retry){value_integer(value_get(setting, "attempts")),
                   value_integer(value_get(setting, "backoff"))};
}

Millis retry_delay(Retry retry, int64_t failures, const Error *error) {
    if (error_kind(error) != KIND_INFRASTRUCTURE ||
        failures >= (retry.attempts > 0 ? retry.attempts : USUAL_ATTEMPTS))
        return NEVER;
    Millis backoff = retry.backoff > 0 ? MIN(retry.backoff, LONGEST_DURATION) : USUAL_BACKOFF;
    return backoff << MIN(failures - 1, MOST_DOUBLINGS);
}
