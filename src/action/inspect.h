// inspect.h: a table's health, from its metadata alone. It holds sixteen bytes per file.
#pragma once

#include "action/census.h"
#include "action/debt.h"
#include "policy/heat.h"

enum { INSPECT_WORST_DEFAULT = 10, INSPECT_WORST_MAX = 1000, INSPECT_SAMPLE_FILES = 10 };

// Files of at least `from_bytes`, and below `to_bytes`.
typedef struct {
    uint64_t from_bytes, to_bytes;
    FileTotal amount;
} SizeBucket;

typedef struct {
    const Partition *partition;
    FileTotal data;
    Percentiles sizes;
    uint64_t small_files;
    uint64_t debt_files;  // About how many data and delete files a compaction would remove.
    FileTotal work;       // What it would rewrite for that.
    bool is_active;       // This and the next are known only if it is due.
    int64_t due_since_ms;
} PartitionHealth;

typedef struct {
    Census census;
    Thresholds thresholds;
    uint64_t partitions;         // Those that have data files.
    LIST(SizeBucket) histogram;  // From the smallest file's bucket to the largest's.
    uint64_t small_files;
    TextList file_sample;  // The paths of the first few data files.

    uint64_t debt_files, due_partitions;
    FileTotal work;
    LIST(PartitionHealth) worst;  // By debt, then by files.
    // The part of that in active partitions, and when the first of them became due.
    uint64_t active_debt_files, active_due_partitions, active_due_bytes;
    int64_t debt_since_ms;
    Activity activity;  // Zero if it could not be measured.

    uint64_t refused_files;
    const char *obstacle;  // Why compact would refuse the table, or NULL.

    TextList warnings;  // What could not be measured, and why files are refused.
} Inspection;

typedef struct {
    uint64_t target_bytes, min_input_files;  // Zero is the table's, or the default.
    uint64_t worst_partitions;               // How many to list. Zero is the default.
    Heat heat;
} InspectOptions;

// The result lives in `arena` and points into the table.
MUST_USE bool inspect_table(Table *table, const InspectOptions *options, Arena *arena, Inspection *out,
                            Error *err);
