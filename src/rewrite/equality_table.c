// Linear probing. It goes by the low half of a hash, since spilled keys are partitioned by the high half.
#include "rewrite/equality_table.h"

#include <stdlib.h>

// Slots and bytes are addressed with 32 bits.
#define TABLE_BYTES_MAX (2 * GIB)

struct KeySlot {
    uint64_t hash;
    uint32_t file_after;  // One past the file; 0 in an empty slot.
    uint32_t start;       // Of the key's bytes, which follow their size; 0 if it has none.
};

static size_t stored_size(const RowKey *key) {
    return key->bytes.size ? sizeof(uint32_t) + key->bytes.size : 0;
}

static uint64_t bytes_max(const KeyTable *table) {
    return MIN(table->limit_bytes, TABLE_BYTES_MAX);
}

// The first keys show how to divide the memory between slots and bytes.
static void make_slots(KeyTable *table, const RowKey *keys, size_t count) {
    uint64_t key_bytes = 0;
    for (size_t i = 0; i < count; i++) key_bytes += stored_size(&keys[i]);
    uint64_t affordable = bytes_max(table) / (sizeof(KeySlot) + key_bytes / count * 3 / 4 + 1);
    table->slot_count = MAX(2 * MIN(table->expected_keys, affordable / 2), (size_t)4);
    table->slots = heap_alloc(table->slot_count * sizeof(KeySlot));
}

static Slice slot_bytes(const KeyTable *table, const KeySlot *slot) {
    if (!slot->start) return (Slice){0};
    const uint8_t *start = table->bytes.data + slot->start;
    return slice_of(start, load_u32(start - sizeof(uint32_t)));
}

static size_t home_of(const KeyTable *table, const RowKey *key) {
    return (uint32_t)key->hash * table->slot_count >> 32;
}

// The key's slot, or the empty one where it belongs.
static ALWAYS_INLINE KeySlot *slot_of(const KeyTable *table, const RowKey *key) {
    for (size_t i = home_of(table, key);; i = i + 1 == table->slot_count ? 0 : i + 1) {
        KeySlot *slot = &table->slots[i];
        if (!slot->file_after) return slot;
        if (slot->hash == key->hash && slice_equal(slot_bytes(table, slot), key->bytes)) return slot;
    }
}

static void prefetch(const KeyTable *table, const RowKey *keys, size_t count) {
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&table->slots[home_of(table, &keys[i])]);
    for (size_t i = 0; i < count && table->bytes.size; i++)
        __builtin_prefetch(table->bytes.data + table->slots[home_of(table, &keys[i])].start);
}

static bool has_room(const KeyTable *table, const RowKey *key) {
    uint64_t size_bytes = table->slot_count * sizeof(KeySlot) + table->bytes.size + stored_size(key);
    return table->key_count == 0 ||
           (table->key_count < table->slot_count * 3 / 4 && size_bytes <= bytes_max(table));
}

size_t key_table_add(KeyTable *table, const RowKey *keys, size_t count) {
    if (count == 0) return 0;
    if (!table->slots) make_slots(table, keys, count);
    prefetch(table, keys, count);
    for (size_t i = 0; i < count; i++) {
        const RowKey *key = &keys[i];
        KeySlot *slot = slot_of(table, key);
        if (slot->file_after) {
            slot->file_after = MIN(slot->file_after, key->file + 1);
            continue;
        }
        if (!has_room(table, key)) return i;
        *slot = (KeySlot){.hash = key->hash, .file_after = key->file + 1};
        table->key_count++;
        if (!key->bytes.size) continue;
        buffer_u32(&table->bytes, (uint32_t)key->bytes.size);
        slot->start = (uint32_t)table->bytes.size;
        buffer_append(&table->bytes, key->bytes);
    }
    return count;
}

void key_table_find(const KeyTable *table, const RowKey *keys, size_t count, uint32_t *files) {
    if (table->slots) prefetch(table, keys, count);
    for (size_t i = 0; i < count; i++)
        files[i] = table->slots ? slot_of(table, &keys[i])->file_after - 1 : KEY_ABSENT;
}

bool key_table_each(const KeyTable *table, KeyVisitor *visit, void *context, Error *err) {
    RowKey keys[KEY_BLOCK];
    for (size_t first = 0; first < table->slot_count; first += KEY_BLOCK) {
        const KeySlot *end = table->slots + MIN(first + KEY_BLOCK, table->slot_count);
        for (const KeySlot *slot = table->slots + first; slot < end; slot++)
            if (slot->start) __builtin_prefetch(table->bytes.data + slot->start);
        size_t count = 0;
        for (const KeySlot *slot = table->slots + first; slot < end; slot++)
            if (slot->file_after)
                keys[count++] = (RowKey){slot->hash, slot_bytes(table, slot), .file = slot->file_after - 1};
        if (!visit(context, keys, count, err)) return false;
    }
    return true;
}

void key_table_clear(KeyTable *table) {
    free(table->slots);
    buffer_free(&table->bytes);
    *table = (KeyTable){.limit_bytes = table->limit_bytes, .expected_keys = table->expected_keys};
}
