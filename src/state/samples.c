#include "state/samples.h"

#include <math.h>

#include "base/percentiles.h"
#include "policy/diagnosis.h"
#include "state/days.h"

#define HOURLY_KEPT_MS (8 * DAY_MS)
#define BASELINE_MS (7 * DAY_MS)
#define BASELINE_SAMPLES_MIN 2
#define MILLION 1e6

bool query_latest(Query *query, LatestSample *out, Error *err) {
    out->table = query_int(query);
    out->booked_ms = query_int(query);
    out->healthy_since_ms = query_int(query);
    out->retired_ms = query_int(query);
    out->promises.debt_within_ms = query_int(query);
    out->promises.history_ms = query_int(query);
    out->promises.history_versions = query_int(query);
    out->promises.orphans_within_ms = query_int(query);
    out->promises.planning_factor = (double)query_int(query) / MILLION;
    out->promises.target = (double)query_int(query) / MILLION;
    out->promises.window_ms = query_int(query);
    out->promises.speaks_for_ms = query_int(query);
    bool ok = query_sample(query, &out->sample, err);
    out->sample.planning_baseline_us = query_int(query);
    return ok;
}

bool samples_latest(State *state, TableId table, LatestSample *out, Error *err) {
    *out = (LatestSample){0};
    Query query =
        query_start(state, "SELECT " LATEST_COLUMNS " FROM health WHERE table_id = ?", ARGS(sql_int(table)));
    return query_end(&query, !query_next(&query) || query_latest(&query, out, err), err);
}

static bool store_latest(State *state, const LatestSample *latest, Slice packed, Error *err) {
    const Promises *promises = &latest->promises;
    return sql_run(
        state,
        "INSERT OR REPLACE INTO health (table_id, booked_ms, healthy_since_ms, debt_within_ms, history_ms,"
        " history_versions, orphans_within_ms, planning_factor_ppm, target_ppm, window_ms, speaks_for_ms,"
        " sample, baseline_us) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ARGS(sql_int(latest->table), sql_int(latest->booked_ms), sql_int(latest->healthy_since_ms),
             sql_int(promises->debt_within_ms), sql_int(promises->history_ms),
             sql_int(promises->history_versions), sql_int(promises->orphans_within_ms),
             sql_int(llround(promises->planning_factor * MILLION)),
             sql_int(llround(promises->target * MILLION)), sql_int(promises->window_ms),
             sql_int(promises->speaks_for_ms), sql_blob(packed),
             sql_int(latest->sample.planning_baseline_us)),
        err);
}

// One sample an hour has a voice, so that a busy hour cannot outvote the week.
static bool learn_baseline(State *state, LatestSample *latest, Error *err) {
    Sample *sample = &latest->sample;
    if (sample->planning_baseline_us || !latest->healthy_since_ms ||
        sample->at_ms - latest->healthy_since_ms < BASELINE_MS)
        return true;
    uint64_t times_us[SAMPLES_MAX] = {(uint64_t)sample->planning_us};
    size_t count = 1;
    Query query = query_start(
        state,
        "SELECT planning_us, max(at_ms) FROM samples WHERE table_id = ? AND at_ms >= ? GROUP BY at_ms / ?",
        ARGS(sql_int(latest->table), sql_int(latest->healthy_since_ms), sql_int(HOUR_MS)));
    while (count < SAMPLES_MAX && query_next(&query)) times_us[count++] = (uint64_t)query_int(&query);
    int64_t median_us = (int64_t)percentiles_of(times_us, count).p50;
    if (count >= BASELINE_SAMPLES_MIN) sample->planning_baseline_us = MAX(median_us, 1);
    return query_end(&query, true, err);
}

// It also drops those from the future, which a clock that was set back leaves.
static bool add_and_thin(State *state, TableId table, const Sample *sample, Slice packed, Error *err) {
    SqlValue id = sql_int(table), now = sql_int(sample->at_ms);
    return sql_run(state, "DELETE FROM samples WHERE table_id = ?1 AND at_ms >= ?2 - ?2 % ?3",
                   ARGS(id, now, sql_int(MINUTE_MS)), err) &&
           sql_run(state, "INSERT INTO samples (table_id, at_ms, planning_us, sample) VALUES (?, ?, ?, ?)",
                   ARGS(id, now, sql_int(sample->planning_us), sql_blob(packed)), err) &&
           sql_run(state,
                   "DELETE FROM samples WHERE table_id = ?1 AND at_ms < ?2 - ?3 AND at_ms NOT IN"
                   " (SELECT max(at_ms) FROM samples WHERE table_id = ?1 GROUP BY at_ms / ?3)",
                   ARGS(id, now, sql_int(HOUR_MS)), err) &&
           sql_run(state, "DELETE FROM samples WHERE table_id = ? AND at_ms < ? - ?",
                   ARGS(id, now, sql_int(HOURLY_KEPT_MS)), err);
}

static bool retire(State *state, TableId table, Error *err) {
    LatestSample latest;
    int64_t now_ms = env_now_ms(state->env);
    if (!samples_latest(state, table, &latest, err)) return false;
    return !latest.table || latest.retired_ms ||
           (days_book(state, &latest, NULL, MIN(now_ms, latest.sample.at_ms + latest.promises.window_ms),
                      err) &&
            sql_run(state,
                    "UPDATE health SET retired_ms = ?1, booked_ms = max(booked_ms, ?1), healthy_since_ms = 0 "
                    "WHERE table_id = ?2",
                    ARGS(sql_int(now_ms), sql_int(table)), err));
}

bool samples_retire(State *state, TableId table, Error *err) {
    return sql_finish(state, sql_begin(state, WRITE_LAZY, err) && retire(state, table, err), err);
}

static bool retire_predecessor(State *state, TableId table, Error *err) {
    int64_t predecessor;
    return sql_number(
               state,
               "SELECT old.id FROM tables AS new JOIN tables AS old USING (location, name)"
               " JOIN health ON table_id = old.id WHERE new.id = ?1 AND old.id != ?1 AND retired_ms IS NULL",
               ARGS(sql_int(table)), &predecessor, err) &&
           (!predecessor || retire(state, predecessor, err));
}

static bool record(State *state, TableId table, Sample *sample, const Promises *promises, Buffer *packed,
                   Error *err) {
    LatestSample before;
    if (!samples_latest(state, table, &before, err) ||
        !(before.table ? before.retired_ms || days_book(state, &before, sample, sample->at_ms, err)
                       : retire_predecessor(state, table, err)))
        return false;
    LatestSample latest = {table, *sample, *promises, .booked_ms = MAX(before.booked_ms, sample->at_ms)};
    latest.sample.planning_baseline_us = before.sample.planning_baseline_us;
    if (sample_is_healthy(sample, promises))
        latest.healthy_since_ms = before.healthy_since_ms ? before.healthy_since_ms : sample->at_ms;
    if (!learn_baseline(state, &latest, err)) return false;
    *sample = latest.sample;
    sample_pack(sample, packed);
    return store_latest(state, &latest, buffer_slice(packed), err) &&
           add_and_thin(state, table, sample, buffer_slice(packed), err) &&
           days_add_sample(state, table, sample, buffer_slice(packed), err);
}

bool samples_record(State *state, TableId table, Sample *sample, const Promises *promises, Error *err) {
    Buffer packed = {0};
    bool ok = sql_begin(state, WRITE_LAZY, err) && record(state, table, sample, promises, &packed, err);
    buffer_free(&packed);
    return sql_finish(state, ok, err);
}

bool samples_reset_baseline(State *state, TableId table, Error *err) {
    bool ok = sql_begin(state, WRITE_LAZY, err) &&
              sql_run(state, "UPDATE health SET baseline_us = 0, healthy_since_ms = 0 WHERE table_id = ?",
                      ARGS(sql_int(table)), err);
    return sql_finish(state, ok, err);
}

bool samples_tables(State *state, Selection selection, Arena *arena, KnownTables *out, Error *err) {
    *out = (KnownTables){0};
    // clang-format off
    const char *sql =
        "SELECT id, " TABLE_COLUMNS " FROM tables WHERE " TABLE_MATCHES("?1")
        " AND (?2 IS NULL OR ifnull(tier, ?4) = ?2) AND (?3 IS NULL OR owner = ?3) ORDER BY name, id";
    // clang-format on
    Query query = query_start(state, sql,
                              ARGS(sql_text(selection.match), sql_text(selection.tier),
                                   sql_text(selection.owner), sql_text(DEFAULT_TIER)));
    while (query_next(&query)) {
        KnownTable table = {.id = query_int(&query)};
        table.key = query_table(&query, arena);
        if (!table.key.tier) table.key.tier = DEFAULT_TIER;
        LIST_PUSH(arena, out, table);
    }
    return query_end(&query, true, err);
}

bool samples_series(State *state, TableId table, int64_t since_ms, Arena *arena, Series *out, Error *err) {
    *out = (Series){0};
    Query query = query_start(
        state,
        "SELECT sample, day * ?3 AS at_ms FROM days WHERE table_id = ?1 AND sample IS NOT NULL"
        " AND day >= ?2 / ?3 AND day < (SELECT min(at_ms) / ?3 FROM samples WHERE table_id = ?1) "
        "UNION ALL SELECT sample, at_ms FROM samples WHERE table_id = ?1 AND at_ms >= ?2 ORDER BY at_ms",
        ARGS(sql_int(table), sql_int(since_ms), sql_int(DAY_MS)));
    bool ok = true;
    for (Sample sample; ok && query_next(&query);) {
        ok = query_sample(&query, &sample, err);
        LIST_PUSH(arena, out, sample);
    }
    return query_end(&query, ok, err);
}
