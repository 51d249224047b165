// `plugrun simulate`, between its options and its printing.
#pragma once

#include "testing/stage/stage.h"

// `asked` is rehearsal.lua's testing.Rehearsal, and `plan` the config as it was checked.
MUST_CHECK Error *rehearse(Arena *arena, const Value *asked, const Origin *origin, const Plan *plan,
                           const Value **result);
