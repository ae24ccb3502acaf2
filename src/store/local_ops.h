// local_ops.h: the local store's calls, as StoreOps describes them, and what their files share.
#pragma once

#include "store/store.h"

typedef struct {
    Store base;
    Pool *pool;  // May be NULL.
} LocalStore;

// Gives NULL, with the error set, for a location that is not local or is too long.
const char *local_path_of(const char *location, Error *err);

// local_read.c
void local_read_submit(Store *store, ReadBatch *batch);
bool local_read_wait(Store *store, ReadBatch *batch, Error *err);

// local_look.c
bool local_stat(Store *store, const char *location, FileInfo *out, Error *err);
void local_stat_many(Store *store, StoreItem *items, size_t count, Arena *arena);
bool local_list(Store *store, const char *location, FileVisitor *visit, void *context, Error *err);

// local_write.c
bool local_create(Store *store, const char *location, StoreWriter **out, Error *err);
CommitOutcome local_put(Store *store, const char *location, Slice bytes, PutMode mode, Error *err);
CommitOutcome local_publish(Store *store, const char *draft, const char *location, Error *err);
bool local_remove(Store *store, const char *location, Error *err);
