// rewrite.h: turn a task's sources into few large Parquet files, and prove them.
//
// - Success means that every output was read back from the store, that its rows equal the sources' live rows
//   value by value, and that its statistics hold for them.
// - A source that cannot be reproduced exactly fails the task, and is named in `blamed_source`.
// - Nothing is overwritten or deleted. Every file started is in `created`, also after a failure.
// - Each thread at work on the task holds at most one share of the memory budget.
//
// Tasks may run in parallel, from a pool job or outside one; each spreads over the threads that are idle.
#pragma once

#include "base/env.h"
#include "rewrite/task.h"

#define NO_SOURCE SIZE_MAX

typedef struct {
    Env *env;
    Store *store;
    CreatedFiles *created;
    uint64_t share_bytes;  // The memory for each thread; 0 for the environment's share.
    // May be NULL. Called from any thread; the amounts add up to about the sources' size.
    void (*progress)(void *context, uint64_t done_bytes);
    void *progress_context;
    // May be NULL. After a failure: the index of the source at fault, so that the caller can go on without
    // it, or NO_SOURCE.
    size_t *blamed_source;
    // May be NULL. Set only if the task failed because a row group outgrew the memory, as one can when its
    // sources were encoded more tightly than it can be: the `row_group_bytes` to try again with.
    uint64_t *smaller_row_group_bytes;
} RewriteRun;

// The result lives in `arena`, and points into the task's schema.
MUST_USE bool rewrite_run(const RewriteRun *run, const RewriteTask *task, Arena *arena, RewriteResult *out,
                          Error *err);

// Checks from its footer alone that rewrite_run can take one of the task's sources: that the file is there
// and whole, and that its columns can become the schema's.
MUST_USE bool rewrite_check_source(const RewriteRun *run, const RewriteTask *task, size_t source, Error *err);

// Is told why rewrite_run could not take a source, perhaps more than once. Returns whether to go on.
typedef bool SourceFault(void *context, size_t source, const Error *why);

// Reads every source as rewrite_run would, writes nothing, and reports all that fail.
MUST_USE bool rewrite_check_values(const RewriteRun *run, const RewriteTask *task, SourceFault *report,
                                   void *context, Error *err);

// A multiset of rows. It depends on the schema's column order and the values, and on no file layout.
typedef struct {
    uint64_t rows;
    uint64_t sum[2];
} RowDigest;

// Reads every live row of the task's sources as its schema sees them, and adds it to `digest`. Writes
// nothing.
MUST_USE bool rewrite_digest(const RewriteRun *run, const RewriteTask *task, RowDigest *digest, Error *err);
void row_digest_add(RowDigest *total, const RowDigest *part);
