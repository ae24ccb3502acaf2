// claims.h: what a file says about a column chunk, on which readers skip data unseen: statistics, the page
// index, the bloom filter, and whether the dictionary holds every value.
#pragma once

#include "parquet/file.h"

typedef struct {
    bool has_bounds, has_null_count;
    Slice min, max;
    uint64_t null_count;
} StatedStatistics;

typedef struct {
    ByteRange bytes;
    uint64_t first_row;  // Within the row group.
    bool is_all_null;    // Known, like the statistics, only if the chunk has a column index.
    StatedStatistics statistics;
} PageClaims;

typedef struct {
    StatedStatistics statistics;
    PageClaims *pages;  // None without an offset index.
    size_t page_count;
    bool has_ordered_bounds;              // Readers would search the pages' bounds by halves.
    uint64_t indexed_pages, plain_pages;  // The data pages that use the dictionary, and the others.
    Slice bloom_bits;                     // Empty if there is no filter.
} ChunkClaims;

MUST_USE bool claims_read(const ParquetFile *file, const ParquetChunk *chunk, Arena *arena, ChunkClaims *out,
                          Error *err);
