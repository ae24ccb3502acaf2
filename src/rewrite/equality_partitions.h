// equality_partitions.h: keys spilled to disk, divided by hash so that equal keys stay together.
#pragma once

#include "base/env.h"
#include "rewrite/equality_key.h"

typedef struct KeyPartitions KeyPartitions;

// It buffers `memory_bytes` until it is sealed. Two with the same amount divide keys alike.
MUST_USE bool key_partitions_open(const Env *env, uint64_t memory_bytes, KeyPartitions **out, Error *err);
void key_partitions_free(KeyPartitions *partitions);  // Accepts NULL.

// A KeyVisitor whose context is the KeyPartitions.
MUST_USE bool key_partitions_add(void *context, const RowKey *keys, size_t count, Error *err);
// Ends the adding and allows reading.
MUST_USE bool key_partitions_seal(KeyPartitions *partitions, Error *err);

size_t key_partitions_count(const KeyPartitions *partitions);
uint64_t key_partitions_keys(const KeyPartitions *partitions, size_t index);
// Visits one partition's keys, in no order.
MUST_USE bool key_partitions_read(const KeyPartitions *partitions, size_t index, KeyVisitor *visit,
                                  void *context, Error *err);
