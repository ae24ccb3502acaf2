// table.h: an open Iceberg table, and the parts of FormatOps that the other files of this folder implement.
#pragma once

#include "iceberg/iceberg.h"
#include "iceberg/position_reader.h"
#include "iceberg/settings.h"
#include "table/path_set.h"

// What `needed` and `newly_needed` have named so far.
typedef struct {
    uint64_t version_hash;
    PathSet *lists;  // Both go by manifest_key, and are NULL before the first call.
    PathSet *manifests;
} Reported;

typedef struct {
    Table table;
    Arena arena;
    Catalog *catalog;
    const char *name;
    const char *branch;  // As it was asked for; NULL for the main one.
    bool is_time_travel;

    Metadata *metadata;
    const Snapshot *snapshot;  // NULL if there is none yet.
    const Schema *schema;      // That rows are read in.
    bool is_writable;
    Settings settings;  // If it is writable,
    Error unwritable;   // and otherwise why not.

    AvroSchemas avro_schemas;
    ManifestReader reader;
    PositionReader positions;
    Partitions partitions;

    // The open snapshot. The manifests and deletes are known from the first `files`, the rest once one has
    // ended.
    bool has_deletes, has_data;
    Censuses censuses;
    ManifestList manifests;
    CensusList delete_censuses, data_censuses;
    DeleteIndex deletes;
    PathSet *live_files;         // Data and delete files.
    const char *duplicate_path;  // A data file that is live twice, or NULL.

    Reported reported;
} IcebergTable;

static inline IcebergTable *iceberg_of(Table *table) {
    return (IcebergTable *)table;
}

static inline const char *iceberg_branch(const IcebergTable *table) {
    return table->branch ? table->branch : MAIN_BRANCH;
}

static inline DataRecord iceberg_record(const DataFile *file) {
    DataRecord record;
    assert(file->payload.size == sizeof record);
    memcpy(&record, file->payload.data, sizeof record);
    return record;
}

// Walks the open snapshot, unless `files` already has.
MUST_USE bool iceberg_survey(IcebergTable *table, Error *err);
// Fails if the table's own contents forbid a rewrite. Complete once the snapshot has been walked.
MUST_USE bool iceberg_check_rewrite(const IcebergTable *table, Error *err);
// The part of that which holds for any commit: no data file is live twice, or has row ids still to be given.
MUST_USE bool iceberg_check_files(const IcebergTable *table, Error *err);
// Fails if the metadata is from so far in the future that a clock must be wrong.
MUST_USE bool iceberg_check_clock(const Env *env, const Metadata *metadata, Error *err);

bool iceberg_files(Table *base, DataFileVisitor *visit, void *context, Error *err);
bool iceberg_history(Table *base, Arena *arena, History *out, Error *err);
bool iceberg_changes(Table *base, const char *version, ChangeVisitor *visit, void *context, Error *err);
bool iceberg_retained_files(Table *base, PathVisitor *visit, void *context, Error *err);
bool iceberg_task(Table *base, const DataFile *files, size_t count, TaskPurpose purpose, Arena *arena,
                  RewriteTask *out, Error *err);
CommitOutcome iceberg_commit(Table *base, CommitRequest *request, Arena *arena, CommitResult *out,
                             Error *err);
