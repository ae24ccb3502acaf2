// hashed_map.h: a number for each of millions of keys, of which only 128-bit hashes are kept.
#pragma once

#include "base/budget.h"
#include "base/buffer.h"

#define HASHED_KEY_BYTES_MAX 56  // What a key costs just after the map has doubled.

// Not a PathKey, whose alignment would make each entry a third larger.
typedef struct {
    uint64_t low, high;
} KeyHash;

// Start one as `HashedMap map = {.budget = budget}`.
typedef struct {
    Budget *budget;
    Buffer entries;
    uint64_t *slots;
    size_t slot_count;
    uint64_t *filter;  // A Bloom filter, once it is sealed.
} HashedMap;

KeyHash key_hash(Slice key);
// Makes room for that many keys in all.
void hashed_map_reserve(HashedMap *map, size_t count);
// A hint that the key will be looked for soon. In a large map, most of a lookup is the wait for memory.
void hashed_map_foresee(const HashedMap *map, KeyHash key);
// Makes the search for keys that are not there cheap. No key may be inserted afterwards.
void hashed_map_seal(HashedMap *map);
// NULL if the key is not there. A number stays where it is until the next insertion.
const uint64_t *hashed_map_find(const HashedMap *map, KeyHash key);
// The number of a new key is 0.
uint64_t *hashed_map_insert(HashedMap *map, KeyHash key, bool *is_new);
void hashed_map_free(HashedMap *map);
