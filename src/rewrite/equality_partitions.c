// All partitions share one file. Each block ends with the place of its partition's block before, so no index
// grows in memory.
#include "rewrite/equality_partitions.h"

#include <stdlib.h>

#include "base/spill.h"

#define BLOCK_BYTES_MIN (16 * KIB)
enum { PARTITIONS_MIN = 4, PARTITIONS_MAX = 1024 };

// The key's bytes follow it.
typedef struct __attribute__((packed)) {
    uint64_t hash;
    uint32_t file, position, size;
} Record;

typedef struct {
    Buffer block;
    ByteRange last_block;
    uint64_t keys;
} Partition;

struct KeyPartitions {
    const Env *env;
    Spill *spill;
    size_t block_bytes, count;
    Partition items[];
};

bool key_partitions_open(const Env *env, uint64_t memory_bytes, KeyPartitions **out, Error *err) {
    size_t count = MAX(MIN(memory_bytes / BLOCK_BYTES_MIN, (size_t)PARTITIONS_MAX), (size_t)PARTITIONS_MIN);
    KeyPartitions *p = *out = heap_alloc(sizeof *p + count * sizeof(Partition));
    p->env = env;
    p->count = count;
    p->block_bytes = memory_bytes / count;
    return spill_open(env->spill_dir, &p->spill, err);
}

void key_partitions_free(KeyPartitions *p) {
    if (!p) return;
    for (size_t i = 0; i < p->count; i++) buffer_free(&p->items[i].block);
    spill_close(p->spill);
    free(p);
}

static bool write_block(KeyPartitions *p, Partition *partition, Error *err) {
    Buffer *block = &partition->block;
    if (!block->size) return true;
    buffer_append(block, slice_of(&partition->last_block, sizeof(ByteRange)));
    partition->last_block.size = block->size;
    bool ok = spill_append(p->spill, buffer_slice(block), &partition->last_block.offset, err);
    buffer_free(block);
    return ok;
}

bool key_partitions_add(void *context, const RowKey *keys, size_t count, Error *err) {
    KeyPartitions *p = context;
    for (const RowKey *key = keys; key < keys + count; key++) {
        Partition *partition = &p->items[(key->hash >> 32) * p->count >> 32];
        Buffer *block = &partition->block;
        size_t needed = sizeof(Record) + key->bytes.size + sizeof(ByteRange);
        if (block->size + needed > p->block_bytes && !write_block(p, partition, err)) return false;
        if (!block->size) buffer_room(block, MAX(p->block_bytes, needed));
        Record record = {key->hash, key->file, key->position, (uint32_t)key->bytes.size};
        buffer_append(block, slice_of(&record, sizeof record));
        buffer_append(block, key->bytes);
        partition->keys++;
        // A key that is longer than a block is not held.
        if (needed > p->block_bytes && !write_block(p, partition, err)) return false;
    }
    return true;
}

bool key_partitions_seal(KeyPartitions *p, Error *err) {
    for (size_t i = 0; i < p->count; i++)
        if (!write_block(p, &p->items[i], err)) return false;
    return true;
}

size_t key_partitions_count(const KeyPartitions *p) {
    return p->count;
}

uint64_t key_partitions_keys(const KeyPartitions *p, size_t index) {
    return p->items[index].keys;
}

static bool visit_block(Slice records, KeyVisitor *visit, void *context, Error *err) {
    RowKey keys[KEY_BLOCK];
    for (Cursor c = cursor_of(records); cursor_left(&c);) {
        size_t count = 0;
        for (; count < KEY_BLOCK && cursor_left(&c); count++) {
            const Record *record = (const Record *)cursor_take(&c, sizeof *record).data;
            if (record)
                keys[count] =
                    (RowKey){record->hash, cursor_take(&c, record->size), record->file, record->position};
            if (c.failed) return error_set(err, CAUSE_STORAGE, "a spill file is damaged");
        }
        if (!visit(context, keys, count, err)) return false;
    }
    return true;
}

bool key_partitions_read(const KeyPartitions *p, size_t index, KeyVisitor *visit, void *context, Error *err) {
    Buffer block = {0};
    bool ok = true;
    for (ByteRange next = p->items[index].last_block; ok && next.size;) {
        Slice records = slice_of(buffer_reuse(&block, next.size), next.size - sizeof next);
        ok = env_check_cancelled(p->env, err) &&
             spill_read(p->spill, next.offset, block.data, next.size, err) &&
             visit_block(records, visit, context, err);
        if (ok) memcpy(&next, records.data + records.size, sizeof next);
    }
    buffer_free(&block);
    return ok;
}
