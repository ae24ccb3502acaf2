#include "policy/diagnosis.h"

#include "base/units.h"

// Fewer than these are anecdotes.
#define QUERIES_MIN 10
#define COMPACTIONS_MIN 3
#define COMMITS_MIN 10

#define SLOW_PLANNING_US 5000000
#define SCAN_NOISE_BYTES ((int64_t)(64 * MIB))
#define RECOMMENDED_FILES_MAX 1000

static UnitText size_of(int64_t size_bytes) {
    return size_format((uint64_t)size_bytes);
}

static void add_alerts(const Sample *sample, Arena *arena, Diagnoses *out) {
    if (sample->log_bytes >= LOG_ALERT_BYTES)
        LIST_PUSH(
            arena, out,
            (Diagnosis){"large_log",
                        arena_printf(arena,
                                     "The log has grown to %s. Write a checkpoint and run clean-metadata.",
                                     size_of(sample->log_bytes).text)});
    if (sample->checkpoint_bytes >= CHECKPOINT_ALERT_BYTES)
        LIST_PUSH(
            arena, out,
            (Diagnosis){
                "large_checkpoint",
                arena_printf(
                    arena, "Every reader loads a checkpoint of %s. It lists each file, so compact the table.",
                    size_of(sample->checkpoint_bytes).text)});
    if (sample->cleanup_failures >= CLEANUP_ALERT_FAILURES)
        LIST_PUSH(arena, out,
                  (Diagnosis){"failing_cleanup", arena_printf(arena,
                                                              "A cleanup has failed %" PRId64
                                                              " times in a row. The ledger says why.",
                                                              sample->cleanup_failures)});
}

static bool is_late(Objective objective, const Sample *sample, const Promises *promises) {
    return objective_verdict(objective, sample, promises) == VERDICT_BREACHED;
}

static bool has_grown(int64_t now, int64_t earlier, int64_t noise, const Promises *promises) {
    return earlier && now - earlier > noise && (double)now > (double)earlier * promises->planning_factor;
}

// How queries suffer, or NULL if they do not.
static const char *query_complaint(const Sample *sample, const Promises *promises, Arena *arena) {
    bool has_past = sample->earlier_queries >= QUERIES_MIN;
    UnitText planning = duration_format(sample->query_planning_us / 1000);
    if (has_past &&
        has_grown(sample->query_planning_us, sample->earlier_query_planning_us, PLANNING_NOISE_US, promises))
        return arena_printf(arena, "take %s to plan, up from %s", planning.text,
                            duration_format(sample->earlier_query_planning_us / 1000).text);
    if (has_past && has_grown(sample->query_scanned_bytes, sample->earlier_query_scanned_bytes,
                              SCAN_NOISE_BYTES, promises))
        return arena_printf(arena, "scan %s each, up from %s", size_of(sample->query_scanned_bytes).text,
                            size_of(sample->earlier_query_scanned_bytes).text);
    return sample->query_planning_us > SLOW_PLANNING_US
               ? arena_printf(arena, "take %s to plan", planning.text)
               : NULL;
}

static void weigh_queries(const Sample *sample, const Promises *promises, Arena *arena, Diagnoses *out) {
    if (sample->queries < QUERIES_MIN) return;
    const char *complaint = query_complaint(sample, promises, arena);
    if (!complaint && is_late(OBJECTIVE_DEBT, sample, promises))
        LIST_PUSH(arena, out,
                  (Diagnosis){
                      "strict_thresholds",
                      arena_printf(
                          arena,
                          "Queries are fine, though a debt of %s files is overdue: the thresholds may be too "
                          "strict. Consider a higher min-input-files or a slower tier.",
                          count_format((uint64_t)sample->active_debt_files).text)});
    if (complaint && sample_is_healthy(sample, promises) && !is_late(OBJECTIVE_PLANNING, sample, promises))
        LIST_PUSH(arena, out,
                  (Diagnosis){
                      "slow_queries",
                      arena_printf(
                          arena,
                          "Maintenance is fine, but queries %s. Look at partitioning, sorting or the engine.",
                          complaint)});
}

// Debt that grows while nothing runs says nothing of capacity.
static void weigh_capacity(const Sample *sample, Arena *arena, Diagnoses *out) {
    if (sample->capped_compactions < COMPACTIONS_MIN || !sample->earlier_due_bytes ||
        sample->due_bytes <= sample->earlier_due_bytes)
        return;
    LIST_PUSH(
        arena, out,
        (Diagnosis){"capacity",
                    arena_printf(arena,
                                 "Debt arrives faster than the budgets pay it: %" PRId64
                                 " compactions met their caps this week, and what is due grew from %s to %s. "
                                 "Raise the budgets, or have the writers make larger files.",
                                 sample->capped_compactions, size_of(sample->earlier_due_bytes).text,
                                 size_of(sample->due_bytes).text)});
}

int64_t recommend_min_input_files(const Sample *sample) {
    int64_t added_bytes = sample->compaction_added_metadata_bytes,
            saved_bytes = sample->compaction_saved_metadata_bytes;
    if (sample->compactions < COMPACTIONS_MIN || saved_bytes <= 0 || added_bytes <= saved_bytes) return 0;
    double files_per_run = (double)sample->compacted_files / (double)sample->compactions;
    // One more for the file that is written, and one to pass the point of breaking even.
    double inputs = files_per_run * (double)added_bytes / (double)saved_bytes + 2;
    int64_t recommended = (int64_t)MIN(inputs, RECOMMENDED_FILES_MAX);
    return recommended > sample->min_input_files ? recommended : 0;
}

static void weigh_compactions(const Sample *sample, Arena *arena, Diagnoses *out) {
    int64_t recommended = recommend_min_input_files(sample);
    if (!recommended) return;
    LIST_PUSH(arena, out,
              (Diagnosis){
                  "small_compactions",
                  arena_printf(arena,
                               "This week's %" PRId64 " compactions added about %s of metadata and saved %s. "
                               "Raise min-input-files to %" PRId64 ".",
                               sample->compactions, size_of(sample->compaction_added_metadata_bytes).text,
                               size_of(sample->compaction_saved_metadata_bytes).text, recommended)});
}

static void weigh_commits(const Sample *sample, Arena *arena, Diagnoses *out) {
    if (!sample->expected_day_commits || sample->day_commits < COMMITS_MIN ||
        sample->day_commits <= 2 * sample->expected_day_commits)
        return;
    const char *text = arena_printf(arena,
                                    "Writers committed %s times in the last 24 hours, where the profile "
                                    "expects %s, and each commit leaves small files. "
                                    "Have them commit less often, or raise commits-per-hour.",
                                    count_format((uint64_t)sample->day_commits).text,
                                    count_format((uint64_t)sample->expected_day_commits).text);
    LIST_PUSH(arena, out, (Diagnosis){"frequent_commits", text});
}

bool sample_is_healthy(const Sample *sample, const Promises *promises) {
    return !is_late(OBJECTIVE_DEBT, sample, promises) && sample->log_bytes < LOG_ALERT_BYTES &&
           sample->checkpoint_bytes < CHECKPOINT_ALERT_BYTES &&
           sample->cleanup_failures < CLEANUP_ALERT_FAILURES;
}

Diagnoses diagnose(const Sample *sample, const Promises *promises, Arena *arena) {
    Diagnoses found = {0};
    add_alerts(sample, arena, &found);
    weigh_queries(sample, promises, arena, &found);
    weigh_capacity(sample, arena, &found);
    weigh_compactions(sample, arena, &found);
    weigh_commits(sample, arena, &found);
    return found;
}

json_object *diagnoses_encode(Diagnoses diagnoses) {
    json_object *all = json_object_new_array();
    for (size_t i = 0; i < diagnoses.count; i++) {
        json_object *object = json_push_object(all);
        json_set_text(object, "kind", diagnoses.items[i].kind);
        json_set_text(object, "text", diagnoses.items[i].text);
    }
    return all;
}
