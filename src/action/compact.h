// compact.h: merge small files, apply deletes and sort, without changing a row.
//
// C1. Only outputs that the engine has proved are committed, and each commit is then read back and checked.
// C2. A conflict, a damaged file or an unsupported one costs only its group. A failed proof, a failing store
//     or a signal stops the run; what was committed stays.
// C3. Files written but certainly not committed are deleted again, and no others. After a commit whose
//     outcome is unknown, nothing is deleted.
// C4. With nothing else changed, a second run finds nothing to do.
// Calls on different tables may run in parallel.
#pragma once

#include "action/census.h"
#include "action/debt.h"
#include "action/progress.h"
#include "policy/heat.h"
#include "spark/settings.h"
#include "state/journal.h"
#include "table/filter.h"
#include "table/ordering.h"
#include "table/path_set.h"

// How a run reaches a Spark cluster, and how the cluster reaches the table's files.
typedef struct {
    SparkSettings settings;
    Store *router;                 // The one behind the table's store,
    const Properties *properties;  // and what it was made with.
} SparkRun;

// Zero means the default throughout.
typedef struct {
    uint64_t target_bytes, min_input_files;
    // Caps. What does not fit is left for the next run: cold partitions first, and hot ones last.
    uint64_t max_bytes;  // Of sources.
    uint64_t max_partitions;
    int64_t deadline_ms;  // No group starts from then on, but for the first.
    bool is_active_only;
    Heat heat;
    Filter where;
    Ordering ordering;
    bool has_codec;
    Codec codec;
    PathSet *only_files;    // If not NULL, the plan knows of no others.
    const SparkRun *spark;  // If not NULL, a plan that is large enough is rewritten there.
} CompactOptions;

// Work that was due and was not done.
typedef struct {
    const char *partition;
    const char *path;  // The one file that was left out, or NULL if a whole group was.
    FileTotal sources;
    Cause cause;
    const char *message;
    const char *hint;
} Skip;
typedef LIST(Skip) SkipList;

typedef struct {
    FileRun files;  // Oldest first.
    uint64_t size_bytes;
    Warmth warmth;  // Known only under a cap.
} CompactGroup;

typedef struct {
    CompactOptions options;
    Thresholds thresholds;
    Census before;
    FileSet *files;
    LIST(CompactGroup) groups;       // Largest first; with a deadline, the most urgent.
    FileTotal work;                  // The groups together.
    FileTotal left;                  // Due, but past a cap.
    uint64_t dangling_delete_files;  // In the partitions that the filter picks.
    SkipList skips;
} CompactPlan;

typedef struct {
    const char *version, *previous_version;
    uint64_t groups;
    uint32_t attempts;
} CompactCommit;

typedef struct {
    LIST(CompactCommit) commits;
    const char *after_version;  // The last commit that passed its check, or else the planned version.
    Census after;
    FileTotal removed, added;
    FileTotal left;  // The plan's, and what the deadline left.
    uint64_t removed_delete_files;
    uint64_t written_rows, deleted_rows;
    Routes routes;
    SkipList skips;              // The plan's too.
    const char *unknown_commit;  // The id of a commit that may or may not have landed.
    uint64_t leftover_files;     // Uncommitted, but kept or impossible to delete.
    bool is_suspect;             // The last commit landed, and its check did not pass.
    const char *suspect_base;    // Then the version before it.
    const char *unrecorded;      // Why the journal lacks the files of a commit, or NULL.
    struct {
        const char *application_id, *master;  // NULL if none was started.
        uint64_t tasks, ignored_replies;
    } spark;
} CompactReport;

static inline bool compact_is_capped(const CompactOptions *options) {
    return options->max_bytes || options->max_partitions || options->deadline_ms || options->is_active_only;
}

static inline bool compact_uses_spark(const CompactPlan *plan) {
    const SparkRun *spark = plan->options.spark;
    return spark && plan->groups.count && plan->work.bytes >= spark->settings.min_bytes;
}

// The most files of one group, and of one commit, that the memory budget has room for.
size_t compact_files_max(const Budget *budget);
// Whether a batch with these groups, started that long ago, should be committed before more work is begun.
bool compact_batch_is_full(const Budget *budget, size_t groups, FileTotal sources, int64_t age_ms);

// Fails, naming the reason, if the table has opted out or its format forbids compaction.
MUST_USE bool compact_check_table(Table *table, Error *err);
// Writes nothing. The plan lives in `arena` and points into the table; release it with compact_plan_free,
// also after a failure.
MUST_USE bool compact_plan(Table *table, const CompactOptions *options, Arena *arena, CompactPlan *out,
                           Error *err);
void compact_plan_free(CompactPlan *plan);

// Fails if the run was stopped. The report is complete either way, and lives in `arena`. The journal may be
// NULL.
MUST_USE bool compact_apply(Table *table, const CompactPlan *plan, const char *run_id, Journal *journal,
                            Progress progress, Arena *arena, CompactReport *out, Error *err);
