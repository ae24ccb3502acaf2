// equality_table.h: a hash table of exact keys, each with the lowest `file` that it came with.
#pragma once

#include "rewrite/equality_key.h"

#define KEY_ABSENT UINT32_MAX

typedef struct KeySlot KeySlot;

// Start one as `{.limit_bytes = limit, .expected_keys = count}`. It is sized once and never grows.
typedef struct {
    uint64_t limit_bytes, expected_keys;
    KeySlot *slots;
    size_t slot_count, key_count;
    Buffer bytes;
} KeyTable;

// Returns how many keys it took before it was full. An empty table takes one at least.
size_t key_table_add(KeyTable *table, const RowKey *keys, size_t count);
// Gives each key's file, or KEY_ABSENT.
void key_table_find(const KeyTable *table, const RowKey *keys, size_t count, uint32_t *files);
MUST_USE bool key_table_each(const KeyTable *table, KeyVisitor *visit, void *context, Error *err);
// Frees its memory, and leaves it ready for use.
void key_table_clear(KeyTable *table);
