#include "service/job_result.h"

#include <signal.h>

#include "base/units.h"

static int64_t figure(json_object *object, const char *key) {
    int64_t value;
    return json_integer(object, key, &value) ? MAX(MIN(value, INT64_MAX / 4), 0) : 0;
}

static const char *count_text(json_object *report, const char *key, Arena *arena) {
    return arena_strdup(arena, count_format((uint64_t)figure(report, key)).text);
}

// A purge of deletes, or a split, leaves no fewer files and is a gain all the same.
static int64_t replacement_gain(int64_t removed, int64_t added) {
    return removed ? MAX(removed - added, 1) : 0;
}

// Returns it in words. The skim has made each list a number.
static const char *take_gain(Action action, json_object *report, JobEnding *ending, Arena *arena) {
    JobRecord *record = &ending->record;
    if (action == ACTION_COMPACT) {
        record->gain =
            replacement_gain(figure(report, "removed_files") + figure(report, "removed_delete_files"),
                             figure(report, "added_files"));
        record->rewritten_bytes = (uint64_t)figure(report, "removed_bytes");
        return arena_printf(
            arena, "rewrote %s files (%s) into %s", count_text(report, "removed_files", arena),
            size_format(record->rewritten_bytes).text, count_text(report, "added_files", arena));
    }
    if (action == ACTION_REWRITE_MANIFESTS) {
        record->gain =
            replacement_gain(figure(report, "removed_manifests"), figure(report, "added_manifests"));
        return arena_printf(arena, "rewrote %s manifests into %s",
                            count_text(report, "removed_manifests", arena),
                            count_text(report, "added_manifests", arena));
    }
    if (action == ACTION_CHECKPOINT) {
        record->gain = figure(report, "files") ? MAX(figure(report, "checkpoint_lag_commits"), 1) : 0;
        return arena_printf(arena, "commits covered: %" PRId64, record->gain);
    }
    if (action == ACTION_ORPHANS_MARK) {
        record->gain = figure(report, "new_marks");
        return arena_printf(arena, "files marked: %s", count_text(report, "new_marks", arena));
    }
    // A plan names versions too, but only a run that was applied counts its batches.
    int64_t versions = json_member(report, "batches") ? figure(report, "dropped_versions") : 0;
    record->gain = figure(report, "deleted_files") + figure(report, "gone_files") + versions;
    record->reclaimed_bytes = (uint64_t)figure(report, "deleted_bytes");
    const char *text =
        arena_printf(arena, "files deleted: %s (%s)", count_text(report, "deleted_files", arena),
                     size_format(record->reclaimed_bytes).text);
    return versions ? arena_printf(arena, "versions dropped: %" PRId64 "; %s", versions, text) : text;
}

static const char *describe_plan(json_object *report, Arena *arena) {
    if (!figure(report, "planned_files")) return NULL;
    return arena_printf(arena, "files in the plan: %s (%s)", count_text(report, "planned_files", arena),
                        size_format((uint64_t)figure(report, "planned_bytes")).text);
}

JobEnding job_ending_excused(const char *outcome, int status, const char *why) {
    return (JobEnding){.result = {END_FAILED, CAUSE_CANCELLED, .message = why},
                       .record = {.outcome = outcome, why, .status = status, CAUSE_CANCELLED}};
}

static JobEnding ending_without_report(const ChildEnd *end, Arena *arena) {
    const char *why = child_describe_end(end, arena);
    // Before it has its handler, the signal ends it. It has done nothing by then.
    if (end->was_stopped && end->status == -SIGTERM) return job_ending_excused("cancelled", 0, why);
    return (JobEnding){
        .result = {end->is_late ? END_TIMED_OUT : END_CRASHED, .message = why},
        .record = {.outcome = end->is_late ? "timed_out" : "crashed", why, .status = STATUS_FAILED}};
}

static void take_failure(const ChildEnd *end, JobEnding *ending, Arena *arena) {
    JobResult *result = &ending->result;
    JobRecord *record = &ending->record;
    json_object *error = json_member(end->report, "error");
    result->end = END_FAILED;
    result->cause =
        end->status == STATUS_UNKNOWN ? CAUSE_COMMIT_UNKNOWN : cause_of_name(json_text(error, "cause"));
    result->message = json_copy_text(error, "message", arena);
    ending->lacks_branch = json_flag(end->report, "branch_missing");
    // A commit that is in doubt or was found wrong needs attention, whatever else failed.
    ending->blames_state = json_flag(end->report, "state_failed") && result->cause != CAUSE_COMMIT_UNKNOWN &&
                           result->cause != CAUSE_UNPROVEN;
    record->cause = result->cause;
    record->status = end->status == STATUS_INVALID ? STATUS_FAILED : end->status;
    // The report of a sample or a probe has no outcome.
    if (!record->outcome) record->outcome = ending_of(result->cause).outcome;
    record->summary =
        record->summary ? arena_printf(arena, "%s; %s", record->summary, result->message) : result->message;
    if (result->cause == CAUSE_UNAPPROVED) {
        result->end = END_AWAITING_APPROVAL;
        result->plan_expires_ms = figure(end->report, "approval_expires_ms");
    } else if (result->cause == CAUSE_PAUSED) {
        result->end = END_PAUSED;
    } else if (json_flag(end->report, "lock_held")) {
        result->end = END_LOCKED;
        record->outcome = "locked";
    } else if (result->cause == CAUSE_CANCELLED && end->is_late) {
        result->end = END_TIMED_OUT;
        record->outcome = "timed_out";
        record->summary = result->message = child_describe_end(end, arena);
    }
    const char *hint = json_text(error, "hint");
    if (hint && result->end == END_FAILED)
        record->summary = arena_printf(arena, "%s (%s)", record->summary, hint);
    bool was_asked = result->cause == CAUSE_CANCELLED && end->was_stopped;
    if (was_asked || (result->end != END_FAILED && result->end != END_TIMED_OUT)) record->status = 0;
}

JobEnding job_ending_of(const ScheduledJob *job, const ChildEnd *end, Arena *arena) {
    json_object *report = end->report, *error = json_member(report, "error");
    JobEnding ending = {.record = {.outcome = json_copy_text(report, "outcome", arena),
                                   .run_id = json_copy_text(report, "run_id", arena),
                                   .approval_id = json_copy_text(report, "approval_id", arena)}};
    bool is_explained = cause_of_name(json_text(error, "cause")) && json_text(error, "message");
    json_object *indicators = json_member(report, "indicators");
    if (!report || end->status < 0 || end->status > STATUS_MAX || (end->status && !is_explained) ||
        (!end->status && job->kind == JOB_SAMPLE &&
         (!indicators || !sample_decode(indicators, &ending.sample, &(Error){0}))))
        return ending_without_report(end, arena);

    if (job->kind == JOB_ACTION) {
        const char *gained = take_gain(job->action, report, &ending, arena);
        ending.record.summary = ending.record.gain ? gained
                                : end->status      ? NULL
                                                   : describe_plan(report, arena);
    }
    ending.result = (JobResult){END_DONE, .gain = ending.record.gain, ending.record.rewritten_bytes};
    if (end->status) take_failure(end, &ending, arena);
    if (!ending.record.outcome) ending.record.outcome = "done";
    return ending;
}

static void add_debt(Sample *sample, const Sample *of_branch) {
    sample->debt_files += of_branch->debt_files;
    sample->due_partitions += of_branch->due_partitions;
    sample->due_bytes += of_branch->due_bytes;
    sample->active_debt_files += of_branch->active_debt_files;
    sample->active_due_partitions += of_branch->active_due_partitions;
    sample->active_due_bytes += of_branch->active_due_bytes;
    if (of_branch->debt_since_ms &&
        (!sample->debt_since_ms || of_branch->debt_since_ms < sample->debt_since_ms))
        sample->debt_since_ms = of_branch->debt_since_ms;
}

void job_ending_add_branch(JobEnding *ending, const JobEnding *of_branch, const char *branch, Arena *arena) {
    JobEnding before = *ending;
    add_debt(&before.sample, &of_branch->sample);
    bool was_idle = before.result.end == END_DONE && !before.record.gain && !before.record.summary;
    if (of_branch->result.end != END_DONE || was_idle) *ending = *of_branch;
    ending->sample = before.sample;
    JobRecord *record = &ending->record;
    ending->result.gain = record->gain = before.record.gain + of_branch->record.gain;
    ending->result.rewritten_bytes = record->rewritten_bytes =
        before.record.rewritten_bytes + of_branch->record.rewritten_bytes;
    const char *first = before.record.summary, *second = of_branch->record.summary;
    record->summary =
        second ? arena_printf(arena, "%s%son %s, %s", first ? first : "", first ? "; " : "", branch, second)
               : first;
}

void job_count_requests(json_object *report, uint64_t requests[REQUEST_KIND_COUNT]) {
    for (RequestKind kind = 0; kind < REQUEST_KIND_COUNT; kind++)
        requests[kind] += (uint64_t)figure(json_member(report, "requests"), request_kind_name(kind));
}
