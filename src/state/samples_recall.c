// samples_recall.c: the indicators that come from dredge's own records.
#include "base/percentiles.h"
#include "state/days.h"
#include "state/queries.h"

#define WEEK_MS (7 * DAY_MS)
#define TYPICAL_SAMPLES 5
// Between the clocks by which a format may date one commit.
#define CLOCKS_APART_MS MINUTE_MS

#define ENDED_RUNS "FROM runs WHERE table_id = ?1 AND NOT is_dry_run AND ended_ms IS NOT NULL "
#define DESTROYS "action IN ('expire', 'clean-metadata', 'orphans sweep')"
// Of a row of `runs`; NULL if it has no such figure.
#define FIGURE(key, value) "(SELECT " value " FROM figures WHERE run = runs.id AND key = '" key "')"

static bool recall_files(State *state, TableId table, int64_t grace_ms, Sample *sample, Error *err) {
    Query query =
        query_start(state,
                    "SELECT count(*), total(max(size_bytes, 0)), min(marked_ms),"
                    " (SELECT count(*) FROM backlog WHERE table_id = ?1) FROM marks WHERE table_id = ?1",
                    ARGS(sql_int(table)));
    if (query_next(&query)) {
        sample->candidate_files = query_int(&query);
        sample->candidate_bytes = query_int(&query);
        sample->oldest_candidate_ms = query_int(&query);
        sample->undeleted_files = query_int(&query);
        sample->candidates_due_ms = sample->candidate_files ? sample->oldest_candidate_ms + grace_ms : 0;
    }
    return query_end(&query, true, err);
}

// Each action has its own run of failures, or a sound one would hide one that always fails.
static bool recall_cleanups(State *state, TableId table, Sample *sample, Error *err) {
    // clang-format off
    const char *sql =
        "WITH successes AS MATERIALIZED (SELECT action, max(iif(error_cause IS NULL, ended_ms, 0)) AS last_ms"
        " " ENDED_RUNS "AND (" DESTROYS " OR action = 'orphans mark') GROUP BY action) "
        "SELECT action = 'orphans mark', last_ms,"
        " (SELECT count(*) " ENDED_RUNS "AND action = successes.action AND ended_ms > last_ms AND " RUN_FAILED
        ") FROM successes";
    // clang-format on
    Query query = query_start(state, sql, ARGS(sql_int(table)));
    while (query_next(&query)) {
        int64_t *last_ms = query_int(&query) ? &sample->last_mark_ms : &sample->last_cleanup_ms;
        int64_t success_ms = query_int(&query), failures = query_int(&query);
        *last_ms = MAX(*last_ms, success_ms);
        sample->cleanup_failures = MAX(sample->cleanup_failures, failures);
    }
    return query_end(&query, true, err);
}

#define REWRITTEN_BYTES FIGURE("rewritten_bytes", "value_after")

// The history is dredge's doing if one of its runs left no more than there is.
static bool recall_history(State *state, TableId table, Sample *sample, Error *err) {
    int64_t held_bytes = 0;
    bool ok = sql_number(state,
                         "SELECT total(" REWRITTEN_BYTES ") " ENDED_RUNS
                         "AND action = 'compact' AND started_ms > ?2",
                         ARGS(sql_int(table), sql_int(sample->history_since_ms)), &held_bytes, err) &&
              (!sample->is_history_cut ||
               sql_number(state,
                          "SELECT max(ended_ms) " ENDED_RUNS "AND " DESTROYS
                          " AND ended_ms - " FIGURE("history_age_ms", "value_after") " >= ?2",
                          ARGS(sql_int(table), sql_int(sample->history_since_ms - CLOCKS_APART_MS)),
                          &sample->history_cut_ms, err));
    sample->compaction_held_bytes = MIN(held_bytes, sample->pinned_bytes);
    return ok;
}

#define CAPPED FIGURE("left_bytes", "value_after > 0")
#define SAVED_FILES FIGURE("saved_files", "value_after")
#define ADDED_BYTES FIGURE("added_metadata_bytes", "value_after")
#define SAVED_BYTES FIGURE("saved_metadata_bytes", "value_after")
#define REWROTE FIGURE("rewritten_bytes", "value_after > 0")

static bool recall_compactions(State *state, TableId table, Sample *sample, Error *err) {
    Query query = query_start(
        state,
        "SELECT count(*), total(" CAPPED "), total(" SAVED_FILES "), total(" ADDED_BYTES "),"
        " total(" SAVED_BYTES "), (SELECT least_due_bytes FROM days WHERE table_id = ?1 AND day >= ?3"
        " AND day < ?4 AND samples ORDER BY day) " ENDED_RUNS
        "AND started_ms >= ?2 AND action = 'compact' AND " REWROTE,
        ARGS(sql_int(table), sql_int(sample->at_ms - WEEK_MS), sql_int(day_of(sample->at_ms - WEEK_MS)),
             sql_int(day_of(sample->at_ms))));
    if (query_next(&query)) {
        sample->compactions = query_int(&query);
        sample->capped_compactions = query_int(&query);
        sample->compacted_files = query_int(&query);
        sample->compaction_added_metadata_bytes = query_int(&query);
        sample->compaction_saved_metadata_bytes = query_int(&query);
        sample->earlier_due_bytes = query_int(&query);
    }
    return query_end(&query, true, err);
}

static bool recall_planning(State *state, TableId table, Sample *sample, Error *err) {
    uint64_t times_us[TYPICAL_SAMPLES] = {(uint64_t)sample->planning_us};
    size_t count = 1;
    Query query = query_start(state, "SELECT planning_us FROM samples WHERE table_id = ? ORDER BY at_ms DESC",
                              ARGS(sql_int(table)));
    while (count < TYPICAL_SAMPLES && query_next(&query)) times_us[count++] = (uint64_t)query_int(&query);
    sample->planning_typical_us = (int64_t)percentiles_of(times_us, count).p50;
    return query_end(&query, true, err) &&
           sql_number(state, "SELECT baseline_us FROM health WHERE table_id = ?", ARGS(sql_int(table)),
                      &sample->planning_baseline_us, err);
}

bool samples_recall(State *state, TableId table, int64_t grace_ms, Sample *sample, Error *err) {
    return recall_files(state, table, grace_ms, sample, err) && recall_cleanups(state, table, sample, err) &&
           recall_history(state, table, sample, err) && recall_compactions(state, table, sample, err) &&
           recall_planning(state, table, sample, err) && queries_recall(state, table, sample, err);
}
