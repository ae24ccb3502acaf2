// equality_key.h: the engine's exact keys, read through project.h.
#pragma once

#include "rewrite/batch.h"

// Keys travel in blocks of at most this many, so that their cache misses overlap.
#define KEY_BLOCK 256

// Two keys are equal if their hashes and their bytes are. A key of one column of at most eight bytes is all
// in its hash, and has no bytes unless it is null.
typedef struct {
    uint64_t hash;
    Slice bytes;
    uint32_t file, position;  // Where it was read.
} RowKey;

typedef bool KeyVisitor(void *context, const RowKey *keys, size_t count, Error *err);

// Visits the key of every row of the batch, in order. Holds an eighth of a share, besides the page being
// decoded.
MUST_USE bool keys_read(Job *key_job, const Batch *batch, KeyVisitor *visit, void *context, Error *err);
