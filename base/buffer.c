#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

Bytes bytes_of(const char *text) {
    return (Bytes){text, strlen(text)};
}

const char *buffer_text(const Buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

Bytes buffer_bytes(const Buffer *buffer) {
    return (Bytes){buffer_text(buffer), buffer->size};
}

char *buffer_keep(const Buffer *buffer, Arena *arena) {
    return arena_copy(arena, buffer->data, buffer->size);
}

char *buffer_reserve(Buffer *buffer, size_t room) {
    size_t needed = buffer->size + room + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t doubled = buffer->capacity * 2 + 120;
        buffer->capacity = needed > doubled ? needed : doubled;
        buffer->data = memory_resize(buffer->data, buffer->capacity);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void buffer_resize(Buffer *buffer, size_t size) {
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_add(Buffer *buffer, const void *bytes, size_t size) {
    if (size) {
        memcpy(buffer_reserve(buffer, size), bytes, size);
        buffer_resize(buffer, buffer->size + size);
    }
}

void buffer_add_text(Buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(Buffer *buffer, char character) {
    buffer_add(buffer, &character, 1);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    SCOPED_ARENA(scratch);
    va_list arguments;
    va_start(arguments, format);
    buffer_add_text(buffer, arena_vprintf(&scratch, format, arguments));
    va_end(arguments);
}

void buffer_keep_last(Buffer *buffer, size_t size) {
    if (buffer->size > size) {
        memmove(buffer->data, buffer->data + buffer->size - size, size);
        buffer_resize(buffer, size);
    }
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
