// file.h: an open Parquet file: its footer, and the way to its bytes. Read-only once open, so threads share
// it.
#pragma once

#include "parquet/codec.h"
#include "parquet/schema.h"
#include "store/store.h"

#define PARQUET_FOOTER_BYTES_MAX (256 * MIB)
#define PARQUET_TAIL_BYTES (64 * KIB)  // What parquet_open reads first.
#define PARQUET_SIZE_UNKNOWN UINT64_MAX

typedef struct {
    uint64_t offset, size;
} ByteRange;

typedef struct {
    ByteRange bytes;
    uint64_t uncompressed_bytes;
    uint64_t level_count;
    Codec codec;
    Slice encoded;  // The footer's whole entry, for the statistics and indexes that only the proof reads.
} ParquetChunk;

typedef struct {
    uint64_t first_row, rows;
    ParquetChunk *chunks;  // One per leaf.
} ParquetRowGroup;

typedef struct {
    Slice key, value;
} KeyValue;

typedef struct {
    Store *store;
    const char *path;
    uint64_t size_bytes;
    Slice resident;  // The whole file if it is in memory, else empty.
    ParquetSchema schema;
    uint64_t rows;         // The sum over the row groups.
    uint64_t stated_rows;  // The footer's own total, by which some readers count. Only the proof reads it.
    ParquetRowGroup *row_groups;
    size_t row_group_count;
    KeyValue *properties;
    size_t property_count;
    uint64_t footer_bytes;  // As stored.
} ParquetFile;

// Reads the footer, or all of a small file, into the arena. A `size_bytes` other than PARQUET_SIZE_UNKNOWN
// must be the file's real size. Errors name the path.
MUST_USE bool parquet_open(Store *store, const char *path, uint64_t size_bytes, Arena *arena,
                           ParquetFile *out, Error *err);
// The same, but on an object store a file of up to `whole_bytes_max` costs one read, however it is used.
MUST_USE bool parquet_open_whole(Store *store, const char *path, uint64_t size_bytes,
                                 uint64_t whole_bytes_max, Arena *arena, ParquetFile *out, Error *err);
// Opens a file that is already in memory, and borrows its bytes. If it has the schema `likely`, which may be
// NULL, it borrows that too instead of decoding its own.
MUST_USE bool parquet_open_resident(const char *path, Slice bytes, const ParquetSchema *likely, Arena *arena,
                                    ParquetFile *out, Error *err);

// About what the open file holds in its arena, beside resident bytes.
uint64_t parquet_footer_memory(const ParquetFile *file);

// The range's bytes: borrowed from a resident file, else read into `scratch`.
MUST_USE bool parquet_read_range(const ParquetFile *file, ByteRange range, Buffer *scratch, Slice *out,
                                 Error *err);
// Appends them to `buffer` instead. Not for a resident file.
MUST_USE bool parquet_append_range(const ParquetFile *file, ByteRange range, Buffer *buffer, Error *err);
// A key-value pair of the footer, or NULL.
const KeyValue *parquet_property(const ParquetFile *file, const char *key);
// Fails unless a finished read got all it asked for, from a file of `size_bytes`.
MUST_USE bool parquet_check_read(const StoreRead *read, uint64_t size_bytes, Error *err);
