// Events as people read them.
#pragma once

#include "base/value.h"

void events_print_details(Arena *arena, const Value *data); // each as " NAME=VALUE"
