// read_ahead.h: fetches the files of a walk from an object store before they are asked for.
//
// The walk reads as it would on a disk, through a store that answers from memory where it can. What is too
// large, was foreseen wrongly or could not be fetched is read in the ordinary way, and fails in that way. Use
// it only for files that never change. For the ranges of data files, see prefetch.h.
#pragma once

#include "store/store.h"

// The path, offset and size of the walk's `index`-th read. A NULL path stands for none.
typedef StoreRead Foresight(const void *context, size_t index, Arena *arena);

typedef struct ReadWaves ReadWaves;
typedef struct {
    Store *inner;
    ReadWaves *waves;  // NULL on a disk.
} ReadAhead;

// Does nothing unless `location`, which is typical of the walk, is on an object store.
ReadAhead read_ahead_start(const Env *env, Store *store, const char *location, size_t count,
                           Foresight *foresee, const void *context);
// Forgets the reads before `first`, waits for the `count` from there, and starts later ones. The store that
// it gives can only be read or asked for a size, by any threads, until the next call.
Store *read_ahead_advance(ReadAhead *ahead, size_t first, size_t count);
void read_ahead_end(ReadAhead *ahead);

// For a Foresight: all of a file. If its size is negative, as much as a small file has.
StoreRead read_ahead_file(const char *path, int64_t size_bytes);
