// sample.h: a table's indicators at one time. Plain numbers; a time or figure that does not apply is 0.
#pragma once

#include "base/buffer.h"
#include "base/json.h"

typedef struct {
    int64_t at_ms;
    bool is_delta, is_opted_out, is_paused;

    // What other writers do. dredge's own commits count in none of these.
    int64_t last_write_ms;
    // Since dredge last compacted, as far back as the history goes.
    int64_t new_commits, new_files, new_bytes;
    int64_t files_per_100_commits;  // Added, over the last few commits.

    // Small files.
    int64_t data_files, data_bytes, delete_files, small_files;
    int64_t size_p10_bytes, size_p50_bytes, size_p90_bytes;
    int64_t debt_files;                 // Data and delete files that a compaction would remove.
    int64_t due_partitions, due_bytes;  // What it would rewrite for that.
    // The part of that in active partitions: those written or queried lately, or named as hot.
    int64_t active_debt_files, active_due_bytes;
    int64_t debt_since_ms;  // When the active partition that has been due longest became so.

    // Metadata.
    int64_t manifests, manifest_bytes;
    int64_t surplus_manifests;  // About how many fewer rewrite-manifests would leave.
    int64_t metadata_files, snapshots, oldest_snapshot_ms;
    int64_t planning_us;  // To load the table and list its files.
    int64_t log_files, log_bytes, commits_since_checkpoint, checkpoint_interval, checkpoint_bytes;

    // Cleanup.
    int64_t expirable_versions, expirable_bytes, oldest_expirable_ms;
    int64_t expirable_metadata_files, expirable_metadata_bytes;
    int64_t undeleted_files;        // Expired, and still there.
    int64_t pinned_bytes;           // Held beyond the current version.
    int64_t compaction_held_bytes;  // Of those, what dredge's compactions replaced.
    int64_t candidate_files, candidate_bytes, oldest_candidate_ms;  // Orphan candidates, by when marked.
    int64_t candidates_due_ms;  // When the first candidate's safety window ends.
    int64_t last_mark_ms, last_cleanup_ms, cleanup_failures;  // The last successes, and failures in a row.

    // More on small files.
    int64_t active_due_partitions, min_input_files;
    int64_t delete_files_per_1000;  // Data files.
    int64_t last_compaction_ms;

    // The versions of the main line that can still be read: how many, and from when. 0 if that is unknown.
    int64_t history_versions, history_since_ms;
    bool is_history_cut;     // There were earlier ones.
    int64_t history_cut_ms;  // When dredge dropped them. 0 if its ledger has no run that did.

    // The median of the last few samples' `planning_us`, and that of the first healthy week.
    int64_t planning_typical_us, planning_baseline_us;

    // Means over the queries that engines reported in the last 7 days, and in the 28 days before those.
    int64_t queries, query_planning_us, query_opened_files, query_scanned_files, query_scanned_bytes;
    int64_t earlier_queries, earlier_query_planning_us, earlier_query_scanned_bytes;

    // The compactions of the last 7 days that committed.
    int64_t compactions, capped_compactions;
    int64_t compacted_files;  // How many fewer they left.
    int64_t compaction_added_metadata_bytes, compaction_saved_metadata_bytes;
    int64_t earlier_due_bytes;  // The least that was due on the first day of those that has a sample.

    // Other writers' commits in the last 24 hours, and how many the profile expects in that time.
    int64_t day_commits, expected_day_commits;
} Sample;

// To judge objectives by, since an age passes its limit between samples.
Sample sample_as_of(const Sample *sample, int64_t now_ms);

// As the "indicators" of `inspect --json`. A key that is missing is 0.
json_object *sample_encode(const Sample *sample);
MUST_USE bool sample_decode(json_object *object, Sample *out, Error *err);

// A short form for the state file. It stays readable when fields are added.
void sample_pack(const Sample *sample, Buffer *out);
MUST_USE bool sample_unpack(Slice bytes, Sample *out);
