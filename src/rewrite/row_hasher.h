// row_hasher.h: a hash for each of a stretch of rows, into which its entries are chained a column at a time.
#pragma once

#include "rewrite/rewrite.h"
#include "rewrite/value_words.h"

typedef struct {
    uint64_t *hashes;
    size_t capacity, rows;
    uint8_t max_def;
    WordCache cache;
} RowHasher;

// No column may bring more than `rows_max` rows.
void row_hasher_start(RowHasher *hasher, size_t rows_max);
void row_hasher_next_column(RowHasher *hasher, uint8_t max_def);
void row_hasher_add(RowHasher *hasher, const Page *page);
// Frees the hasher's memory.
RowDigest row_hasher_finish(RowHasher *hasher);
