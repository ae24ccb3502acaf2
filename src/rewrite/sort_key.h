// sort_key.h: the order of one key's values, given twice: as a comparison, which the proof uses, and as a
// string of words, which the sort does.
//
// It is the order of Iceberg's Java library: -0.0 before 0.0, every NaN last, bytes as unsigned, and a UUID
// as two signed longs.
#pragma once

#include "rewrite/layout.h"
#include "rewrite/task.h"

// A task's SortKey, bound to its column.
typedef struct {
    SortKey spec;
    const ParquetNode *leaf;  // Of the layout.
    bool is_bytes, is_wide;   // What the transform gives: bytes, or an integer of more than 64 bits.
    bool is_plain_integer;    // The stored INT32 or INT64 is the value.
} OrderKey;

typedef LIST(OrderKey) OrderKeyList;

// Leaves out keys with the void transform, which order nothing.
MUST_USE bool keys_bind(const Order *order, const Layout *layout, Arena *arena, OrderKeyList *out,
                        Error *err);

// What the key orders a stored value by. Bytes stay borrowed.
void key_value(const OrderKey *key, Slice stored, Scalar *out);
// Takes nulls too.
int key_compare(const OrderKey *key, const Scalar *a, const Scalar *b);

// Values compare as their words do in turn. Word 0 tells a null from a value.
uint64_t key_word(const OrderKey *key, const Scalar *value, size_t index);
// Whether a value with this word at `index` has another after it.
bool key_continues(const OrderKey *key, uint64_t word, size_t index);
