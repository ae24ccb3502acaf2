// path_set.h: a set of files, however their locations are spelled.
//
// Members are 128-bit hashes of location_path, so scheme and authority do not count. Past an eighth of the
// budget they spill as sorted runs. One thread uses a set at a time.
#pragma once

#include "base/env.h"
#include "base/slice.h"

// So wide that no two collide, and never zero.
typedef Uint128 PathKey;

PathKey path_key(const char *location);
// By the letter, for what must not be taken for another spelling.
PathKey path_key_exact(Slice bytes);
// Stands for a file under whatever name it is reached: see FileInfo.
PathKey path_key_of_identity(uint64_t identity);

typedef struct PathSet PathSet;

PathSet *path_set_new(Env *env);
void path_set_free(PathSet *set);  // Accepts NULL.
// `added` says whether it is new, and may be NULL.
MUST_USE bool path_set_add(PathSet *set, const char *location, bool *added, Error *err);
MUST_USE bool path_set_has(const PathSet *set, const char *location, bool *found, Error *err);
MUST_USE bool path_set_add_key(PathSet *set, PathKey key, bool *added, Error *err);
MUST_USE bool path_set_has_key(const PathSet *set, PathKey key, bool *found, Error *err);
// A hint that the key will be looked for soon. In a large set, most of a lookup is the wait for memory.
void path_set_foresee(const PathSet *set, PathKey key);
#define PATH_SET_FORESIGHT 8  // So many lookups ahead is soon enough.
uint64_t path_set_count(const PathSet *set);

// Gathers locations to add them with foresight. Start one as `PathBatch batch = {.set = set}`, and flush it
// before the set is looked at.
typedef struct {
    PathSet *set;
    PathKey keys[256];
    size_t count;
} PathBatch;

MUST_USE bool path_batch_add(PathBatch *batch, const char *location, Error *err);
MUST_USE bool path_batch_flush(PathBatch *batch, Error *err);
