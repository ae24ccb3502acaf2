// validate.h: whether rewritten files may still replace their sources in a newer snapshot.
//
// It compares the two snapshots' states, and trusts no writer's account of what it did. A group may be
// committed if:
// - the snapshot that was compacted is still an ancestor of the branch's tip;
// - each source is live exactly once, with the sequence number, partition and row ids that it had;
// - the position deletes and vectors that name a source, and the equality deletes that were applied to it,
//   are the same;
// - newer equality deletes use only columns that the outputs store. They go on applying, because the outputs
//   take the compacted snapshot's sequence number and keep the sources' partition.
#pragma once

#include "iceberg/table.h"

// A branch's newest snapshot.
typedef struct {
    const Metadata *metadata;
    const Snapshot *snapshot;  // NULL if the branch is gone.
    CensusList data, delete_manifests;
    DeleteIndex deletes;
} Tip;

typedef struct {
    const DataFile *file;
    DataRecord record;
    Replacement *group;
    // During one validation:
    size_t times_live;
    // The fingerprints of the position deletes that named it, less those that now do.
    uint64_t shared_deletes;
} PendingSource;

typedef struct {
    LIST(PendingSource) all;
    Map by_hash;
} PendingSources;

void pending_sources_init(PendingSources *sources, const CommitRequest *request, Arena *arena);
// The source with this path hash, if its group is free of conflicts; otherwise NULL.
PendingSource *pending_source(const PendingSources *sources, uint64_t hash);

// Sets `conflict`, in `arena`, for each group that breaks a rule.
MUST_USE bool validate_groups(IcebergTable *table, const Tip *tip, PendingSources *sources, Arena *arena,
                              Error *err);
