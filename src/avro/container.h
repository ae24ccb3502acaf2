// container.h: Avro object container files, in memory.
#pragma once

#include "avro/compression.h"
#include "avro/value.h"
#include "base/pool.h"

#define AVRO_SYNC_BYTES 16
#define AVRO_WAITING_BLOCKS_MAX 16

// A file whose header has been read. It borrows the file's bytes.
typedef struct {
    const AvroType *schema;
    AvroCodec codec;
    Slice properties;  // Still encoded.
    Slice sync;
    Cursor blocks;
    size_t block_bytes_max;  // Lower under a small memory limit.
} AvroFile;

MUST_USE bool avro_file_open(Slice bytes, AvroSchemas *schemas, AvroFile *out, Error *err);
// The value of a header key; empty if there is none.
Slice avro_file_property(const AvroFile *file, const char *key);

// What was read into the fields is valid during the call only.
typedef bool AvroRecordVisitor(void *context, Error *err);
// Reads each record into `fields`, and then calls `visit`. A file that was cut exactly between two blocks
// looks whole, so callers that know how many records to expect must count them.
MUST_USE bool avro_file_each(const AvroFile *file, const AvroFields *fields, AvroRecordVisitor *visit,
                             void *context, Error *err);

typedef struct {
    const char *key, *value;
} AvroProperty;

typedef struct {
    const char *schema_text;
    const AvroType *schema;
    AvroCodec codec;
    uint8_t sync[AVRO_SYNC_BYTES];  // Random.
    const AvroProperty *properties;
    size_t property_count;
} AvroHeader;

typedef struct {
    Buffer plain, stored;
    int64_t records;
} AvroBlock;

// Blocks wait until there are enough to be compressed in parallel.
typedef struct {
    const AvroType *schema;
    AvroCodec codec;
    uint8_t sync[AVRO_SYNC_BYTES];
    Pool *pool;
    Buffer file;
    int64_t stored_records;                     // Those in `file`.
    AvroBlock blocks[AVRO_WAITING_BLOCKS_MAX];  // The full ones, and then the open one.
    size_t full_blocks;
    uint64_t waiting_bytes;  // About the most that they can add to the file.
} AvroWriter;

// The file's bytes do not depend on the pool.
void avro_writer_start(AvroWriter *writer, const AvroHeader *header, Pool *pool);
// False, with nothing added, if the schema cannot hold the values.
MUST_USE bool avro_writer_add(AvroWriter *writer, const AvroFields *fields);
// Adds the full blocks to `file`.
void avro_writer_catch_up(AvroWriter *writer);
// Ends the open block, and gives the whole file. It is valid until the writer is used again.
Slice avro_writer_finish(AvroWriter *writer);
void avro_writer_free(AvroWriter *writer);
