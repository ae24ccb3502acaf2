// model.h: what actions know of a table, whatever its format.
#pragma once

#include "base/text.h"
#include "rewrite/task.h"

// Marks dredge's own commits, in a snapshot's summary or a commitInfo.
#define RUN_ID_KEY "dredge.run-id"
#define ENABLED_PROPERTY "dredge.enabled"

// Takes the value of ENABLED_PROPERTY, or NULL.
static inline bool property_opts_out(const char *enabled) {
    return enabled && !text_is_any_case(slice_of_text(enabled), "true");
}

typedef struct {
    const char *name;   // The partition field, as users spell it in --where.
    const Field *type;  // The type of the partition value: a date for day(ts), an int for a bucket.
    Scalar value;
    const char *column;  // That it is made of by `transform`. NULL if `name` is all that is known.
    Transform transform;
} PartitionValue;

// Files may be merged only within one of these. A table keeps one of each, until it is closed.
typedef struct {
    size_t index;       // 0, 1, 2, ... in the order in which they were first seen.
    const char *label;  // "day=2026-01-03/region=eu"; empty if the table is not partitioned.
    const PartitionValue *values;
    size_t value_count;
    // Known once `files` has returned:
    uint64_t delete_files, delete_bytes;  // Live delete files and deletion vectors.
    uint64_t dangling_delete_files;       // Those that apply to no live data file.
    const void *payload;                  // The format's own.
} Partition;

typedef struct {
    const char *path;  // A location that the store takes.
    uint64_t size_bytes;
    int64_t rows;           // Physical rows; -1 if the metadata does not say.
    uint64_t deleted_rows;  // By the vector or delete files that name this file alone.
    uint32_t delete_files;  // Delete files and vectors of any kind that apply to it.
    const Partition *partition;
    int64_t written_order;  // Higher is newer.
    bool in_table_order;    // The metadata says that its rows follow the table's current sort order.
    const char *refusal;    // Why it cannot be rewritten, or NULL.
    int64_t added_ms;  // When it was committed; 0 if that is no longer known. A FileSet does not keep it.
    Slice payload;     // The format's own: flat, unaligned bytes that may be copied or stored.
} DataFile;

// One figure about a table's metadata.
typedef enum { MEASURE_COUNT, MEASURE_BYTES, MEASURE_DURATION_MS } Measure;
typedef struct {
    const char *key;    // For JSON: snake_case, ending in its unit.
    const char *label;  // For people.
    Measure measure;
    int64_t value;
} Indicator;

typedef struct {
    const char *format;          // "iceberg" or "delta".
    const char *format_version;  // "v2", or "reader 1, writer 2".
    // A table's identity is its UUID and its location together.
    const char *uuid;  // Empty in some old tables.
    const char *location;
    const char *metadata_file;  // The Iceberg metadata JSON that was loaded; NULL for Delta.
    const char *version;     // The snapshot id or log version that is open; NULL if there is no snapshot yet.
    TextList other_folders;  // Where its properties send new files, besides `location`.
    TextList partition_fields;   // Of every partition layout that the table has had.
    uint64_t target_file_bytes;  // The table's own setting, or 0.
    bool has_sort_order;
    const char *sort_refusal;    // Why its files must not be put in an order of the user's choice, or NULL.
    bool opted_out;              // By ENABLED_PROPERTY.
    LIST(Indicator) indicators;  // Complete once `files` has returned.
} TableInfo;

// Something that keeps files from being deleted, and the bytes that it keeps beyond the open version's.
typedef struct {
    const char *name;  // "tag audit", "branch staging", "snapshot history".
    uint64_t pinned_bytes;
    uint64_t sole_bytes;  // Those that no other holder keeps: what releasing this one would free.
} Holder;
typedef LIST(Holder) HolderList;

typedef struct {
    const char *key, *value;
} Detail;

// Each includes those before it.
typedef enum {
    VERSION_LISTED,       // The history names it.
    VERSION_REBUILDABLE,  // The metadata still says which files it has.
    VERSION_READABLE,     // All of those exist.
} VersionState;

typedef struct {
    const char *version;
    VersionState state;
    const char *obstacle;  // What keeps it from being readable, naming a file; NULL if nothing does.
    const char *parent;    // The parent snapshot, or the version that a commit read. May be NULL.
    int64_t time_ms;
    const char *operation;                                           // May be NULL.
    const char *run_id;                                              // If dredge made it.
    int64_t added_files, removed_files, added_bytes, removed_bytes;  // Data files; -1 if unknown.
    TextList marks;        // What stands at this version: "main", "tag audit", "checkpoint".
    LIST(Detail) details;  // The format's own, with snake_case keys: "isolation_level", "sequence_number".
} Version;

typedef struct {
    LIST(Version) versions;  // Oldest first.
    // The oldest version whose state can still be rebuilt from the metadata, or NULL.
    const char *oldest_rebuildable;
} History;

// One action of a version. Valid during the visit.
typedef struct {
    const char *action;  // "add", "remove", "add_deletes", "metadata", "protocol", ...
    const char *path;    // The file, or a short description where the action has none.
    const char *partition;
    int64_t size_bytes, rows;  // -1 if unknown.
    bool data_change;
} Change;
