// snapshot.h: one version of a Delta table in memory, and the parts of FormatOps that work on it.
#pragma once

#include "delta/partition.h"
#include "delta/replay.h"
#include "table/format.h"

#define ROW_TRACKING_DOMAIN "delta.rowTracking"
#define CLUSTERING_DOMAIN "delta.clustering"

// File actions, one after another as file_action_pack leaves them. Their bytes are charged to the budget.
typedef struct {
    Buffer bytes;
    uint64_t count;
} PackedFiles;

// What snapshots of one and the same segment share. One thread uses them all at a time.
typedef struct {
    PackedFiles live, tombstones;
    uint64_t live_bytes;
    bool are_distinct;  // Once that has been checked.
    size_t users;
} SnapshotFiles;

typedef struct Tail Tail;

typedef struct {
    Table table;
    Arena arena;
    Log log;
    int64_t version;
    Segment segment;
    LogState state;
    Metadata metadata;
    SnapshotFiles *files;
    PartitionIndex partitions;
    Tail *tail;  // The commits after `version`, once `commit` has looked at them.
} Snapshot;

static inline Snapshot *snapshot_of(Table *table) {
    return (Snapshot *)table;
}

// Fills a zeroed snapshot whose table has its environment, store and location. Release it even on failure.
// If the log still lists the very files that `earlier` was made of, they are not read again. It may be NULL.
MUST_USE bool snapshot_load(Snapshot *snapshot, const char *at, const Snapshot *earlier, Error *err);
void snapshot_release(Snapshot *snapshot);
// Fails if the log gives any reason to doubt that the loaded state is the one that other engines see.
MUST_USE bool snapshot_check_sound(const Snapshot *snapshot, Error *err);
// The configuration of a domain, or NULL.
const char *snapshot_domain(const Snapshot *snapshot, const char *name);

// `scratch` is emptied between files.
typedef bool FileActionVisitor(void *context, const FileAction *file, Slice packed, Arena *scratch,
                               Error *err);
MUST_USE bool packed_files_each(const PackedFiles *files, FileActionVisitor *visit, void *context,
                                Error *err);
// What `files` put in the payload.
FileAction data_file_action(const DataFile *file);
