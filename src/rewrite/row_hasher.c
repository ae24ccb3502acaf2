#include "rewrite/row_hasher.h"

#include <stdlib.h>

#include "base/hash.h"

void row_hasher_start(RowHasher *hasher, size_t rows_max) {
    *hasher =
        (RowHasher){.hashes = heap_alloc((rows_max + 1) * sizeof *hasher->hashes), .capacity = rows_max};
}

void row_hasher_next_column(RowHasher *hasher, uint8_t max_def) {
    hasher->rows = 0;
    hasher->max_def = max_def;
}

static inline uint64_t chain(uint64_t hash, uint64_t rep, uint64_t def, uint64_t word) {
    return hash_mix((hash + ((rep << 8 | def) + 1) * 0x9E3779B97F4A7C15U) ^ word);
}

void row_hasher_add(RowHasher *hasher, const Page *page) {
    assert(hasher->rows + page->row_count <= hasher->capacity);
    const uint64_t *word = value_words(&hasher->cache, page);
    uint64_t *restrict hashes = hasher->hashes;
    size_t rows = hasher->rows, count = page->level_count;
    if (!page->rep && !page->def) {
        for (size_t i = 0; i < count; i++)
            hashes[rows + i] = chain(hashes[rows + i], 0, hasher->max_def, word[i]);
        hasher->rows += count;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t rep = page->rep ? page->rep[i] : 0, def = page->def ? page->def[i] : hasher->max_def;
        rows += rep == 0;
        hashes[rows - 1] = chain(hashes[rows - 1], rep, def, def == hasher->max_def ? *word++ : 0);
    }
    hasher->rows = rows;
}

RowDigest row_hasher_finish(RowHasher *hasher) {
    RowDigest digest = {.rows = hasher->rows};
    for (size_t i = 0; i < hasher->rows; i++) {
        digest.sum[0] += hasher->hashes[i];
        digest.sum[1] += hash_mix(~hasher->hashes[i]);
    }
    word_cache_free(&hasher->cache);
    free(hasher->hashes);
    return digest;
}
