// compact_group.h: rewrite one group of a compaction, going on without the files that the engine cannot take.
#pragma once

#include "action/compact.h"
#include "base/turns.h"
#include "rewrite/attempt.h"

// What the groups of a run share.
typedef struct {
    Table *table;
    const CompactPlan *plan;
    const char *run_id;
    Progress progress;
    size_t next_group;  // Of the plan: the first that has not been started.
    atomic_uint_fast64_t attempts;
    Turns *turns;  // If set, each group runs on its own thread alone, and computes only in its turn.
} GroupContext;

typedef struct {
    Arena arena;
    Arena attempt;  // Holds the replacement and its task.
    FileRun files;  // The group, less the files that were skipped.
    bool is_proven, is_given_up;
    Replacement replacement;  // Once it is proven.
    RewriteTask task;
    uint64_t row_group_bytes;  // If not 0: smaller than the table's, since those did not fit.
    CreatedFiles created;      // By all attempts.
    SkipList skips;
    ProgressPart progress;
} GroupJob;

// Whether the deadline keeps the next group from starting.
bool group_is_out_of_time(const GroupContext *context);
GroupJob *group_job_start(GroupContext *context);  // For the next group.
void group_job_free(GroupJob *job);
uint64_t group_job_memory(const GroupJob *job);

// These three fail only if the whole run must stop. What costs no more than this group is in `skips`.
// Does all of it on this machine.
MUST_USE bool group_job_run(GroupJob *job, GroupContext *context, Error *err);
// Builds the task for another attempt. If none is due, the job is finished.
MUST_USE bool group_job_prepare(GroupJob *job, GroupContext *context, bool *is_due, Error *err);
// Takes what came of that task.
MUST_USE bool group_job_take(GroupJob *job, const Attempt *attempt, Error *err);

// Whether the next attempt, should it refuse a source, looks for others by their values.
static inline bool group_job_checks_values(const GroupJob *job) {
    return job->skips.count > 0;
}

// Records the loss of all files that are still in the group.
void group_job_give_up(GroupJob *job, const Error *why);
