// arena.h: memory that is released all at once. One thread uses an arena at a time.
#pragma once

#include "base/budget.h"
#include "base/slice.h"

typedef struct ArenaBlock ArenaBlock;

// Start one as `Arena arena = {.budget = budget}`; the budget may be NULL.
typedef struct {
    Budget *budget;
    ArenaBlock *blocks;
} Arena;

// Zeroed, aligned for any type, and never NULL.
void *arena_alloc(Arena *arena, size_t count, size_t item_size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

Slice arena_copy(Arena *arena, Slice bytes);
char *arena_text(Arena *arena, Slice text);  // Adds the terminating NUL.
char *arena_strdup(Arena *arena, const char *text);
char *arena_strdup_or_null(Arena *arena, const char *text);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

// The memory that it holds.
uint64_t arena_size(const Arena *arena);

// Forgets every allocation but keeps a block for reuse.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

// A growing array in an arena; zero is an empty one. Pushing may move the items.
#define LIST(Type)                                                                                           \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

#define LIST_PUSH(arena, list, ...)                                                                          \
    do {                                                                                                     \
        if ((list)->count == (list)->capacity)                                                               \
            (list)->items = arena_grow(arena, (list)->items, &(list)->capacity, sizeof(*(list)->items));     \
        (list)->items[(list)->count] = (__VA_ARGS__);                                                        \
        (list)->count++;                                                                                     \
    } while (0)

// Returns a copy of `items` with more room, and updates `capacity`.
void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

typedef LIST(const char *) TextList;
