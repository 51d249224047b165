// Runs of bytes: Bytes borrows them, Buffer owns them and grows. A zeroed Buffer is empty.
#pragma once

#include "base/arena.h"

typedef struct {
    const char *data;
    size_t size;
} Bytes;

typedef struct {
    char *data; // followed by a NUL once anything was added
    size_t size, capacity;
} Buffer;

#define SCOPED_BUFFER(name) __attribute__((cleanup(buffer_free))) Buffer name = {0}

Bytes bytes_of(const char *text);
Bytes buffer_bytes(const Buffer *buffer);
const char *buffer_text(const Buffer *buffer); // never NULL
char *buffer_keep(const Buffer *buffer, Arena *arena);

void buffer_add(Buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(Buffer *buffer, const char *text);
void buffer_add_char(Buffer *buffer, char character);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
char *buffer_reserve(Buffer *buffer, size_t room); // fill it, then call buffer_resize
void buffer_resize(Buffer *buffer, size_t size);
void buffer_keep_last(Buffer *buffer, size_t size);
void buffer_free(Buffer *buffer);
