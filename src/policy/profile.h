// profile.h: what the configuration asks for one table, and what it grants all of them together. Plain data.
#pragma once

#include "spark/settings.h"

typedef enum {
    ACTION_COMPACT,
    ACTION_REWRITE_MANIFESTS,
    ACTION_CHECKPOINT,
    ACTION_EXPIRE,
    ACTION_CLEAN_METADATA,
    ACTION_ORPHANS_MARK,
    ACTION_ORPHANS_SWEEP,
    ACTION_COUNT,
} Action;

const char *action_name(Action action);  // As commands and the ledger spell it: "orphans mark".
bool action_find(const char *name, Action *out);
bool action_destroys(Action action);

typedef enum { MODE_OBSERVE, MODE_APPROVE, MODE_AUTO } Mode;

// A weekly stretch of time, in UTC. It may run past midnight, into the day after one of its own.
typedef struct {
    uint8_t days;  // Bit 0 is Monday.
    int from_minute, minutes;
} Window;
typedef LIST(Window) Windows;  // Empty: always.

typedef enum { WRITES_UNKNOWN, WRITES_STREAMING, WRITES_BATCH, WRITES_UPSERTS } WritePattern;

typedef enum { EXECUTOR_LOCAL, EXECUTOR_SPARK } Executor;

#define DEFAULT_TIER "p2"  // Of an entry that names none, and of a table without a configuration.
#define ORPHAN_GRACE_MIN_MS ((int64_t)24 * 3600 * 1000)

typedef struct Profile {
    const char *tier;
    const char *owner;  // May be NULL.
    int priority;       // 1 is the most urgent.
    bool is_canary;

    // Objectives.
    int64_t debt_within_ms;
    int64_t snapshot_retention_ms, min_snapshots;
    int64_t orphans_within_ms;
    double planning_time_factor;
    double attainment_target;  // The share of the time in which each must be met: 0.99.
    int64_t attainment_window_ms;

    // How the table is used.
    WritePattern write_pattern;
    double commits_per_hour;     // Expected; 0 if unknown.
    uint64_t target_file_bytes;  // 0: the table's property, else the default.
    uint64_t min_input_files;    // 0: the default.
    const char *hot_partitions;  // A filter as --where takes it, or NULL.
    int64_t active_within_ms, longest_job_ms, orphan_grace_ms, marker_retention_ms;
    int64_t audit_window_ms, rollback_window_ms;
    TextList branches;       // Compacted besides the main one.
    TextList shared_with;    // As --shared-with.
    TextList foreign_paths;  // Patterns, from the table's folder, of what is never an orphan.
    bool assumes_safe_writers;

    // How dredge may act.
    Mode modes[ACTION_COUNT];
    uint64_t auto_below_bytes;  // In MODE_APPROVE, a plan below both needs no approval. 0: every one does.
    double auto_below_share;    // Of the table's live bytes.
    Windows windows;

    // Triggers: one that is reached makes a table that has work due. 0 turns one off.
    uint64_t trigger_commits, trigger_new_files, trigger_new_bytes, trigger_delete_files, trigger_manifests;
    int64_t max_interval_ms;  // Between looks at a table that does not change.

    // Caps on one run.
    uint64_t run_bytes_max, run_partitions_max;
    int64_t run_time_max_ms;

    Executor executor;  // Of compactions.
    SparkSettings spark;
} Profile;

// For all tables together. Of the rates and the storage, 0 is no limit.
typedef struct {
    uint64_t threads, memory_bytes;
    uint64_t io_bytes_per_second, requests_per_second, commits_per_minute;
    uint64_t extra_storage_bytes;  // That compactions hold until expiry.
} Budgets;

// "p1", "p2" or "p3" as built in; NULL for another name.
const Profile *profile_built_in(const char *tier);
// The least, without a profile.
int64_t profile_orphan_grace_ms(const Profile *profile);
// When the windows next stand open, which is `now_ms` if they do, and when that stretch ends.
int64_t windows_open_at(const Windows *windows, int64_t now_ms);
int64_t windows_close_at(const Windows *windows, int64_t now_ms);  // INT64_MAX: never.
