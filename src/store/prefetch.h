// prefetch.h: fetches ranges of data files ahead of threads that each read at their own pace.
//
// It is told all the ranges at the start, in about their order, and keeps a window of them on their way. A
// wrong guess costs only time: what is not there is read from the store itself. For a walk that knows where
// it stands, over more files than could be listed at the start, see read_ahead.h.
#pragma once

#include "store/store.h"

typedef struct Prefetch Prefetch;

// It holds at most one and a half times `window_bytes`, and fetches a quarter of it with one request.
Prefetch *prefetch_new(Store *inner, uint64_t window_bytes);
void prefetch_free(Prefetch *prefetch);  // Accepts NULL.

// Only before the first read. `path` is borrowed, and reads must name the file by this very pointer.
void prefetch_expect(Prefetch *prefetch, const char *path, uint64_t offset, uint64_t size);
// It takes only reads, from any thread. Each byte is kept until it has been read once.
Store *prefetch_store(Prefetch *prefetch);
