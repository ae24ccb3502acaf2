// metadata.h: what a table's protocol and metaData actions mean together.
#pragma once

#include "base/map.h"
#include "delta/protocol.h"
#include "delta/schema.h"
#include "rewrite/task.h"

#define COORDINATOR_PROPERTY "delta.coordinatedCommits.commitCoordinator-preview"
#define PROTECTION_PROPERTY "delta.requireCheckpointProtectionBeforeVersion"
#define ROW_ID_COLUMN_PROPERTY "delta.rowTracking.materializedRowIdColumnName"
#define ROW_VERSION_COLUMN_PROPERTY "delta.rowTracking.materializedRowCommitVersionColumnName"

typedef struct {
    Protocol protocol;
    const char *id;
    Map properties;
    ColumnMapping mapping;
    Schema schema;
    LIST(const Field *) partition_columns;  // Children of the schema's root.

    bool assigns_row_ids;    // New files get fresh row ids.
    bool preserves_row_ids;  // Rewritten rows keep theirs, in two hidden columns.
    bool has_commit_timestamps;
    bool is_iceberg_compatible;
} Metadata;

// Fails if the table cannot even be inspected. The result lives in `arena`.
MUST_USE bool metadata_decode(Slice protocol, Slice metadata, Arena *arena, Metadata *out, Error *err);
// Fails, naming the reason, if a feature, a property or the schema rules compaction out.
MUST_USE bool metadata_check_compaction(const Metadata *metadata, Error *err);

// By its address in the schema.
bool metadata_is_partition_column(const Metadata *metadata, const Field *field);

// NULL if it is not set.
const char *metadata_property(const Metadata *metadata, const char *key);
// Whether it is there and not empty.
bool metadata_is_set(const Metadata *metadata, const char *key);
// Whether it is set to "true", in any letter case.
bool metadata_flag(const Metadata *metadata, const char *key);

// These leave `out` alone if the property is not set. A value that does not parse fails: falling back to the
// default could turn a long retention into a short one.
MUST_USE bool metadata_integer(const Metadata *metadata, const char *key, int64_t least, int64_t *out,
                               Error *err);
MUST_USE bool metadata_duration(const Metadata *metadata, const char *key, int64_t *out_ms, Error *err);
MUST_USE bool metadata_codec(const Metadata *metadata, WriterOptions *out, Error *err);
MUST_USE bool metadata_writer_options(const Metadata *metadata, WriterOptions *out, Error *err);

// How long removed files, and the log, are kept: the table's own setting, or else the format's default.
MUST_USE bool metadata_file_retention(const Metadata *metadata, int64_t *out_ms, Error *err);
MUST_USE bool metadata_log_retention(const Metadata *metadata, int64_t *out_ms, Error *err);
