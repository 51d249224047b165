// SHA-256, for naming things after their contents.
#pragma once

#include "base/buffer.h"

const char *hex_text(Arena *arena, Bytes bytes);
const char *hash_text(Arena *arena, Bytes bytes); // 64 hex digits
int64_t hash_number(Bytes bytes);                 // 60 bits of it
