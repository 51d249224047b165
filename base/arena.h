// An arena owns many allocations and frees them together. A zeroed Arena is ready for use.
// Running out of memory ends the process, which the journal makes as safe as any other crash.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct Arena {
    struct Chunk *chunk;
    size_t used;
} Arena;

// Freed on leaving the block. Not for a function that a Lua error can jump out of.
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_free))) Arena name = {0}

void *memory_zeroed(size_t size);
void *memory_resize(void *memory, size_t size);
void *memory_required(void *allocated);

void *arena_zeroed(Arena *arena, size_t size);
char *arena_copy(Arena *arena, const void *bytes, size_t size); // adds a NUL
char *arena_string(Arena *arena, const char *text);             // NULL stays NULL
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(Arena *arena, const char *format, va_list arguments);
void arena_reset(Arena *arena); // forgets every allocation, but keeps a little room
void arena_free(Arena *arena);

#define NEW(arena, type) ((type *)arena_zeroed(arena, sizeof(type)))

// A growing array in an arena. One zeroed item always follows the last, so that a list of
// strings is also an argv.
#define LIST(type)              \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define PUSH(arena, list, ...)                                                          \
    ((list)->items = arena_grow(arena, (list)->items, (list)->count, &(list)->capacity, \
                                sizeof(__typeof__(*(list)->items))),                    \
     (list)->items[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

#define EACH(item, list)                                     \
    for (__typeof__((list)->items + 0) item = (list)->items; \
         item && item < (list)->items + (list)->count; item++)

typedef LIST(const char *) Strings;

void *arena_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size);
