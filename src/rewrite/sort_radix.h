// sort_radix.h: puts a slab's rows in order, on all threads. Rows with equal keys stay as they were.
#pragma once

#include "rewrite/zorder.h"

typedef struct {
    OrderKeyList keys;
    ZOrder *zorder;  // If set, rows go by their places on it instead.
} RowOrder;

typedef struct {
    const Slab *slab;
    const RowOrder *order;
    const uint64_t *places;  // Of the slab's rows, for a z-order.
    const uint32_t *rows;
    size_t count;
} SortedRows;

typedef bool SortedVisitor(void *context, const SortedRows *sorted, Error *err);

// Seals the slab, shows all its rows to `visit`, and clears it.
MUST_USE bool slab_sort(Slab *slab, const RowOrder *order, SortedVisitor *visit, void *context, Error *err);
// Appends bytes that compare as the row at `position` does, also with those of rows in other slabs.
void sorted_encode_key(const SortedRows *sorted, size_t position, Buffer *out);
