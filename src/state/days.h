// days.h: the daily summaries of a table's samples. Only src/state includes it.
#pragma once

#include "state/samples.h"
#include "state/sql.h"

static inline int64_t day_of(int64_t time_ms) {
    return time_ms / DAY_MS;
}

// Both work inside the caller's transaction.
// Books the time from `latest->booked_ms` to `until_ms`. `later` may be NULL.
MUST_USE bool days_book(State *state, const LatestSample *latest, const Sample *later, int64_t until_ms,
                        Error *err);
// Makes it its day's last, and deletes the summaries of all tables that are past their time.
MUST_USE bool days_add_sample(State *state, TableId table, const Sample *sample, Slice packed, Error *err);

// Takes a column that holds a packed sample.
MUST_USE bool query_sample(Query *query, Sample *out, Error *err);

// The columns of `health` that query_latest takes.
#define LATEST_COLUMNS                                                                                       \
    "health.table_id, booked_ms, healthy_since_ms, retired_ms, debt_within_ms, history_ms,"                  \
    " history_versions, orphans_within_ms, planning_factor_ppm, target_ppm, window_ms, speaks_for_ms,"       \
    " health.sample, baseline_us"
MUST_USE bool query_latest(Query *query, LatestSample *out, Error *err);
