// job_result.h: what the end of a job's child means, to the scheduler and to people. Pure.
#pragma once

#include "service/child.h"
#include "service/service.h"

typedef struct {
    JobResult result;  // Without its sample.
    Sample sample;
    JobRecord record;  // Without its table, action, reason and time.
    bool lacks_branch;
    bool blames_state;  // The state file failed, and nothing is wrong with the table.
} JobEnding;

// The report must have been skimmed. The texts live in `arena`.
JobEnding job_ending_of(const ScheduledJob *job, const ChildEnd *end, Arena *arena);
// One that is not the table's fault, and carries no penalty.
JobEnding job_ending_excused(const char *outcome, int status, const char *why);
// Adds the work or the debt of a branch to that of the main one. The worse end counts.
void job_ending_add_branch(JobEnding *ending, const JobEnding *of_branch, const char *branch, Arena *arena);
void job_count_requests(json_object *report, uint64_t requests[REQUEST_KIND_COUNT]);
