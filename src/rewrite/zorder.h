// zorder.h: a row's place on a Z curve through the ranks of its keys.
//
// A value's rank is its place in a sample of its column. Ranks are spread evenly whatever the values are, so
// skew, long shared prefixes and nulls do not take a column's share of the curve away.
#pragma once

#include "rewrite/sort_key.h"
#include "rewrite/sort_slab.h"

#define ZORDER_KEYS_MAX 32

typedef struct ZOrder ZOrder;

// Reads the columns of two keys or more from all the job's sources. Free `out` also after a failure.
MUST_USE bool zorder_sample(Job *job, OrderKeyList keys, ZOrder **out, Error *err);
void zorder_free(ZOrder *zorder);  // Accepts NULL.

// Adds each row's place to `places`, which start as zeroes.
MUST_USE bool zorder_place(const ZOrder *zorder, const Slab *slab, uint64_t *places, Error *err);
