#include "policy/sample.h"

// Far above any real figure, and low enough that a few can be added.
#define FIGURE_MAX (INT64_MAX / 8)

#define NUMBER(name)                                                                                         \
    { #name, offsetof(Sample, name), false }
#define FLAG(name)                                                                                           \
    { #name, offsetof(Sample, name), true }

// Packed samples have this order, so new fields go at the end.
static const struct {
    const char *key;
    size_t offset;
    bool is_flag;
} FIELDS[] = {
    NUMBER(at_ms),
    FLAG(is_delta),
    FLAG(is_opted_out),
    FLAG(is_paused),
    NUMBER(last_write_ms),
    NUMBER(new_commits),
    NUMBER(new_files),
    NUMBER(new_bytes),
    NUMBER(files_per_100_commits),
    NUMBER(data_files),
    NUMBER(data_bytes),
    NUMBER(delete_files),
    NUMBER(small_files),
    NUMBER(size_p10_bytes),
    NUMBER(size_p50_bytes),
    NUMBER(size_p90_bytes),
    NUMBER(debt_files),
    NUMBER(due_partitions),
    NUMBER(due_bytes),
    NUMBER(active_debt_files),
    NUMBER(active_due_bytes),
    NUMBER(debt_since_ms),
    NUMBER(manifests),
    NUMBER(manifest_bytes),
    NUMBER(surplus_manifests),
    NUMBER(metadata_files),
    NUMBER(snapshots),
    NUMBER(oldest_snapshot_ms),
    NUMBER(planning_us),
    NUMBER(log_files),
    NUMBER(log_bytes),
    NUMBER(commits_since_checkpoint),
    NUMBER(checkpoint_interval),
    NUMBER(checkpoint_bytes),
    NUMBER(expirable_versions),
    NUMBER(expirable_bytes),
    NUMBER(oldest_expirable_ms),
    NUMBER(expirable_metadata_files),
    NUMBER(expirable_metadata_bytes),
    NUMBER(undeleted_files),
    NUMBER(pinned_bytes),
    NUMBER(compaction_held_bytes),
    NUMBER(candidate_files),
    NUMBER(candidate_bytes),
    NUMBER(oldest_candidate_ms),
    NUMBER(candidates_due_ms),
    NUMBER(last_mark_ms),
    NUMBER(last_cleanup_ms),
    NUMBER(cleanup_failures),
    NUMBER(active_due_partitions),
    NUMBER(min_input_files),
    NUMBER(delete_files_per_1000),
    NUMBER(last_compaction_ms),
    NUMBER(history_versions),
    NUMBER(history_since_ms),
    FLAG(is_history_cut),
    NUMBER(history_cut_ms),
    NUMBER(planning_typical_us),
    NUMBER(planning_baseline_us),
    NUMBER(queries),
    NUMBER(query_planning_us),
    NUMBER(query_opened_files),
    NUMBER(query_scanned_files),
    NUMBER(query_scanned_bytes),
    NUMBER(earlier_queries),
    NUMBER(earlier_query_planning_us),
    NUMBER(earlier_query_scanned_bytes),
    NUMBER(compactions),
    NUMBER(capped_compactions),
    NUMBER(compacted_files),
    NUMBER(compaction_added_metadata_bytes),
    NUMBER(compaction_saved_metadata_bytes),
    NUMBER(earlier_due_bytes),
    NUMBER(day_commits),
    NUMBER(expected_day_commits),
};

Sample sample_as_of(const Sample *sample, int64_t now_ms) {
    Sample aged = *sample;
    aged.at_ms = MAX(sample->at_ms, now_ms);
    return aged;
}

static int64_t field_get(const Sample *sample, size_t index) {
    const void *member = (const char *)sample + FIELDS[index].offset;
    return FIELDS[index].is_flag ? *(const bool *)member : *(const int64_t *)member;
}

static void field_set(Sample *sample, size_t index, int64_t value) {
    void *member = (char *)sample + FIELDS[index].offset;
    if (FIELDS[index].is_flag)
        *(bool *)member = value != 0;
    else
        *(int64_t *)member = MAX(MIN(value, FIGURE_MAX), 0);
}

json_object *sample_encode(const Sample *sample) {
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        if (FIELDS[i].is_flag)
            json_set_flag(object, FIELDS[i].key, field_get(sample, i));
        else
            json_set_integer(object, FIELDS[i].key, field_get(sample, i));
    }
    return object;
}

bool sample_decode(json_object *object, Sample *out, Error *err) {
    *out = (Sample){0};
    if (!json_object_is_type(object, json_type_object))
        return error_set(err, CAUSE_CORRUPT, "the indicators are not a JSON object");
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        json_object *value = json_member(object, FIELDS[i].key);
        if (!value) continue;
        if (!json_object_is_type(value, FIELDS[i].is_flag ? json_type_boolean : json_type_int))
            return error_set(err, CAUSE_CORRUPT, "the indicator %s is not %s", FIELDS[i].key,
                             FIELDS[i].is_flag ? "true or false" : "a whole number");
        field_set(out, i, json_object_get_int64(value));
    }
    return true;
}

void sample_pack(const Sample *sample, Buffer *out) {
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) buffer_zigzag(out, field_get(sample, i));
}

bool sample_unpack(Slice bytes, Sample *out) {
    *out = (Sample){0};
    Cursor in = cursor_of(bytes);
    for (size_t i = 0; i < COUNT_OF(FIELDS) && !in.failed && cursor_left(&in); i++)
        field_set(out, i, cursor_zigzag(&in));
    return !in.failed;
}
