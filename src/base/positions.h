// positions.h: a set of row positions in one file, on CRoaring. Positions stop at 2^32.
#pragma once

#include "base/arena.h"

typedef struct Positions Positions;

Positions *positions_new(void);
void positions_free(Positions *positions);  // Accepts NULL.
void positions_add(Positions *positions, uint32_t position);
uint64_t positions_count(const Positions *positions);
// One past the highest position; 0 for an empty set.
uint64_t positions_end(const Positions *positions);
bool positions_equal(const Positions *a, const Positions *b);
// Calls `visit` in ascending order for the positions in [first, end).
void positions_each(const Positions *positions, uint64_t first, uint64_t end,
                    void (*visit)(void *context, uint32_t position), void *context);

// Adds one 32-bit Roaring bitmap in the portable format and moves the cursor past it. The bytes are
// untrusted.
MUST_USE bool positions_decode(Positions *positions, Cursor *bytes, Error *err);
// The same for the 64-bit form: a count of buckets, each a high key and a bitmap. A position of 2^32 or more
// fails with CAUSE_LIMIT.
MUST_USE bool positions_decode_wide(Positions *positions, Cursor *bytes, Error *err);
// The portable 32-bit format.
Slice positions_encode(const Positions *positions, Arena *arena);
