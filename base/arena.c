#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_CHUNK = 1000, LARGEST_SHARED_CHUNK = 64 * 1024, EXIT_OUT_OF_MEMORY = 125 };

typedef struct Chunk {
    struct Chunk *previous;
    size_t size;
    alignas(max_align_t) char bytes[];
} Chunk;

void *memory_required(void *allocated) {
    if (!allocated) {
        fputs("plugrun: out of memory\n", stderr);
        _exit(EXIT_OUT_OF_MEMORY);
    }
    return allocated;
}

void *memory_zeroed(size_t size) {
    return memory_required(calloc(1, size));
}

void *memory_resize(void *memory, size_t size) {
    return memory_required(realloc(memory, size));
}

static void add_chunk(Arena *arena, size_t at_least) {
    size_t size = arena->chunk ? arena->chunk->size * 2 : FIRST_CHUNK;
    if (size > LARGEST_SHARED_CHUNK)
        size = LARGEST_SHARED_CHUNK;
    if (size < at_least)
        size = at_least;
    Chunk *chunk = memory_resize(NULL, sizeof *chunk + size);
    chunk->previous = arena->chunk;
    chunk->size = size;
    *arena = (Arena){.chunk = chunk};
}

static void *take(Arena *arena, size_t size) {
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->chunk || arena->chunk->size - arena->used < size)
        add_chunk(arena, size);
    arena->used += size;
    return arena->chunk->bytes + arena->used - size;
}

void *arena_zeroed(Arena *arena, size_t size) {
    return memset(take(arena, size), 0, size);
}

char *arena_copy(Arena *arena, const void *bytes, size_t size) {
    char *copy = take(arena, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *arena_string(Arena *arena, const char *text) {
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments) {
    char *text = NULL;
    int size = vasprintf(&text, format, arguments);
    char *copy = arena_copy(arena, memory_required(size < 0 ? NULL : text), (size_t)size);
    free(text);
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count + 1 < *capacity)
        return items;
    *capacity = count < 2 ? 4 : (count + 1) * 2;
    void *larger = arena_zeroed(arena, *capacity * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

void arena_reset(Arena *arena) {
    if (arena->chunk && (arena->chunk->previous || arena->chunk->size > LARGEST_SHARED_CHUNK))
        arena_free(arena);
    arena->used = 0;
}

void arena_free(Arena *arena) {
    while (arena->chunk) {
        Chunk *previous = arena->chunk->previous;
        free(arena->chunk);
        arena->chunk = previous;
    }
    arena->used = 0;
}
