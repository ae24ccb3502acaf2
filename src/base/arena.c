#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// Under AddressSanitizer only live allocations are addressable, and a gap parts each from the one before.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define GAP_BYTES 16
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#define GAP_BYTES 0
#endif

#define BLOCK_MIN_BYTES (4 * KIB)
#define BLOCK_MAX_BYTES MIB
#define LARGE_BYTES (BLOCK_MAX_BYTES / 8)  // Anything larger gets a block of its own.

// Small allocations come from the first block of the chain.
struct ArenaBlock {
    ArenaBlock *next;
    size_t size, used;
    bool is_large;
    alignas(max_align_t) uint8_t bytes[];
};

static void *take_large(Arena *arena, size_t size, bool zeroed) {
    size_t total = size > SIZE_MAX - sizeof(ArenaBlock) ? SIZE_MAX : sizeof(ArenaBlock) + size;
    ArenaBlock *block = zeroed ? heap_alloc(total) : heap_resize(NULL, total);
    budget_charge(arena->budget, total);
    ArenaBlock **link = arena->blocks ? &arena->blocks->next : &arena->blocks;
    *block = (ArenaBlock){.next = *link, .size = size, .used = size, .is_large = true};
    *link = block;
    return block->bytes;
}

static ArenaBlock *add_block(Arena *arena, size_t needed) {
    const ArenaBlock *last = arena->blocks;
    size_t total = last && !last->is_large ? 2 * (sizeof(ArenaBlock) + last->size) : BLOCK_MIN_BYTES;
    while (total < sizeof(ArenaBlock) + needed) total *= 2;
    total = MIN(total, BLOCK_MAX_BYTES);
    ArenaBlock *block = heap_resize(NULL, total);
    budget_charge(arena->budget, total);
    *block = (ArenaBlock){.next = arena->blocks, .size = total - sizeof(ArenaBlock)};
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
    arena->blocks = block;
    return block;
}

static void *take(Arena *arena, size_t size, size_t alignment, bool zeroed) {
    if (size > LARGE_BYTES) return take_large(arena, size, zeroed);
    ArenaBlock *block = arena->blocks;
    size_t start = block ? (block->used + GAP_BYTES + alignment - 1) & ~(alignment - 1) : 0;
    if (!block || start + size > block->size) {
        block = add_block(arena, size);
        start = 0;
    }
    block->used = start + size;
    ASAN_UNPOISON_MEMORY_REGION(block->bytes + start, size);
    return zeroed ? memset(block->bytes + start, 0, size) : block->bytes + start;
}

void *arena_alloc(Arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size)) size = SIZE_MAX;  // Which no system has.
    return take(arena, size, alignof(max_align_t), true);
}

Slice arena_copy(Arena *arena, Slice bytes) {
    void *copy = take(arena, bytes.size, alignof(max_align_t), false);
    if (bytes.size) memcpy(copy, bytes.data, bytes.size);
    return slice_of(copy, bytes.size);
}

char *arena_text(Arena *arena, Slice text) {
    char *copy = take(arena, text.size + 1, 1, false);
    if (text.size) memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_text(arena, slice_of_text(text));
}

char *arena_strdup_or_null(Arena *arena, const char *text) {
    return text ? arena_strdup(arena, text) : NULL;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    assert(length >= 0);
    size_t size = (size_t)length;
    if (size < sizeof small) return arena_text(arena, slice_of(small, size));

    char *text = take(arena, size + 1, 1, false);
    va_start(arguments, format);
    (void)vsnprintf(text, size + 1, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t item_size) {
    size_t old_capacity = *capacity;
    *capacity = MAX(4, 2 * old_capacity);
    void *grown = arena_alloc(arena, *capacity, item_size);
    if (old_capacity) memcpy(grown, items, old_capacity * item_size);
    return grown;
}

static void free_chain(Budget *budget, ArenaBlock **chain) {
    while (*chain) {
        ArenaBlock *block = *chain;
        *chain = block->next;
        budget_refund(budget, sizeof(ArenaBlock) + block->size);
        free(block);
    }
}

uint64_t arena_size(const Arena *arena) {
    uint64_t size_bytes = 0;
    for (const ArenaBlock *block = arena->blocks; block; block = block->next)
        size_bytes += sizeof *block + block->size;
    return size_bytes;
}

void arena_reset(Arena *arena) {
    ArenaBlock *kept = arena->blocks;
    if (!kept || kept->is_large) {
        arena_free(arena);
        return;
    }
    free_chain(arena->budget, &kept->next);
    kept->used = 0;
    ASAN_POISON_MEMORY_REGION(kept->bytes, kept->size);
}

void arena_free(Arena *arena) {
    free_chain(arena->budget, &arena->blocks);
}
