// ledger.h: reading what journals have recorded.
#pragma once

#include "state/journal.h"

typedef struct {
    int64_t number;  // From 1.
    const char *id;
    // "landed", "rejected", "unknown" or, if the history no longer tells, "untraceable".
    const char *outcome;
    const char *version;  // May be NULL.
    int64_t sent_ms;
} LedgerCommit;

typedef struct {
    int64_t number;  // From 1.
    const char *approved_by;
    // It has no end, and nothing `deleted`, if its results were never recorded.
    int64_t started_ms, ended_ms;
    FileTotal planned, deleted;
} LedgerBatch;

// What is unknown is NULL or 0.
typedef struct {
    int64_t row;
    const char *id, *action;
    TableKey table;
    bool is_dry_run;
    const char *outcome;  // As its report had it, or "running" or "died".
    const char *error_cause, *error_message;
    const char *version_before, *version_after, *policy;
    const char *config;  // The fingerprint of the one that it ran under.
    int64_t config_change;
    bool is_canary;
    const char *working_folder;
    int64_t started_ms, ended_ms, cpu_ms, peak_memory_bytes;
    Figures figures;
    LIST(LedgerCommit) commits;
    const char *unknown_commit;  // The id of one that may or may not have landed.
    LIST(LedgerBatch) batches;
    FileTotal deleted;
} LedgerRun;

// In all visitors the records are valid during the call.
typedef bool LedgerRunVisitor(void *context, const LedgerRun *run, Error *err);
// Newest first, `limit` runs after the first `offset`. `total` is how many the selection has.
MUST_USE bool ledger_each(State *state, Selection selection, uint64_t offset, uint64_t limit,
                          LedgerRunVisitor *visit, void *context, uint64_t *total, Error *err);
// By its id, or a start of it that no other shares.
MUST_USE bool ledger_find(State *state, const char *prefix, Arena *arena, LedgerRun *out, Error *err);
// `out->id` is NULL if there is no such row.
MUST_USE bool ledger_load(State *state, int64_t row, Arena *arena, LedgerRun *out, Error *err);

// What a run did to a file.
typedef struct {
    const LedgerRun *run;
    ListedFile file;  // With an absolute path. Its note says why it was kept.
    // "wrote" or "replaced"; in a batch "deleted", "kept", or "unknown" if the batch has no results.
    const char *event;
    const LedgerCommit *commit;  // These may be NULL.
    const LedgerBatch *batch;
} FileEvent;
typedef bool FileEventVisitor(void *context, const FileEvent *event, Error *err);

// The files that the run wrote and replaced.
MUST_USE bool ledger_commit_files(State *state, const LedgerRun *run, FileEventVisitor *visit, void *context,
                                  Error *err);
MUST_USE bool ledger_batch_files(State *state, const LedgerRun *run, const LedgerBatch *batch,
                                 FileEventVisitor *visit, void *context, Error *err);
// Oldest first. `path` is a location in any spelling, a path from the working folder, or the last segments of
// one.
MUST_USE bool ledger_search(State *state, const char *path, Selection selection, FileEventVisitor *visit,
                            void *context, Error *err);
