#include "state/queries.h"

#include "state/days.h"

#define RECENT_DAYS 7
#define EARLIER_DAYS 28

// Each figure has a sum, which as a real number cannot overflow, and a count of the reports that gave it.
#define ADDED(sum, count) #sum " = " #sum " + excluded." #sum ", " #count " = " #count " + excluded." #count
#define GIVEN(figure) sql_int(MAX(figure, 0)), sql_int((figure) >= 0)

static bool add_figures(State *state, TableId table, const QueryReport *report, int64_t now_ms, Error *err) {
    // clang-format off
    const char *sql =
        "INSERT INTO query_days (table_id, day, last_ms, queries, planning_us, plannings, opened_files,"
        " openings, scanned_files, file_scans, scanned_bytes, byte_scans) "
        "VALUES (?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (table_id, day) DO UPDATE SET last_ms = excluded.last_ms, queries = queries + 1, "
        ADDED(planning_us, plannings) ", " ADDED(opened_files, openings) ", "
        ADDED(scanned_files, file_scans) ", " ADDED(scanned_bytes, byte_scans);
    // clang-format on
    return sql_run(state, sql,
                   ARGS(sql_int(table), sql_int(day_of(now_ms)), sql_int(now_ms), GIVEN(report->planning_us),
                        GIVEN(report->opened_files), GIVEN(report->scanned_files),
                        GIVEN(report->scanned_bytes)),
                   err) &&
           sql_run(state, "DELETE FROM query_days WHERE table_id = ? AND day < ?",
                   ARGS(sql_int(table), sql_int(day_of(now_ms) - QUERY_DAYS_KEPT)), err);
}

static bool drop_oldest_marks(State *state, TableId table, bool is_filter, int64_t kept, Error *err) {
    return sql_run(state,
                   "DELETE FROM query_marks WHERE table_id = ?1 AND is_filter = ?2 AND mark IN"
                   " (SELECT mark FROM query_marks WHERE table_id = ?1 AND is_filter = ?2"
                   " ORDER BY seen_ms DESC LIMIT -1 OFFSET ?3)",
                   ARGS(sql_int(table), sql_int(is_filter), sql_int(kept)), err);
}

static bool add_marks(State *state, TableId table, const QueryMarks *marks, int64_t now_ms, Error *err) {
    if (!marks->count) return true;
    Query upsert = query_start(
        state, "INSERT OR REPLACE INTO query_marks (table_id, is_filter, mark, seen_ms) VALUES (?, ?, ?, ?)",
        NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < marks->count; i++)
        ok = query_run(&upsert,
                       ARGS(sql_int(table), sql_int(marks->items[i].is_filter),
                            sql_text(marks->items[i].text), sql_int(now_ms)),
                       err);
    return query_end(&upsert, ok, err) && drop_oldest_marks(state, table, false, QUERY_LABELS_KEPT, err) &&
           drop_oldest_marks(state, table, true, QUERY_FILTERS_KEPT, err);
}

bool queries_record(State *state, TableId table, const QueryReport *report, Error *err) {
    int64_t now_ms = env_now_ms(state->env);
    bool ok = sql_begin(state, WRITE_LAZY, err) && add_figures(state, table, report, now_ms, err) &&
              add_marks(state, table, &report->marks, now_ms, err);
    return sql_finish(state, ok, err);
}

bool queries_recall(State *state, TableId table, Sample *sample, Error *err) {
    int64_t recent_day = day_of(sample->at_ms) - RECENT_DAYS + 1;
    Query query =
        query_start(state,
                    "SELECT day >= ?2 AS is_recent, sum(queries), sum(planning_us) / sum(plannings),"
                    " sum(scanned_bytes) / sum(byte_scans), sum(opened_files) / sum(openings),"
                    " sum(scanned_files) / sum(file_scans) FROM query_days WHERE table_id = ?1 AND day >= ?3 "
                    "GROUP BY is_recent",
                    ARGS(sql_int(table), sql_int(recent_day), sql_int(recent_day - EARLIER_DAYS)));
    while (query_next(&query)) {
        if (!query_int(&query)) {
            sample->earlier_queries = query_int(&query);
            sample->earlier_query_planning_us = query_int(&query);
            sample->earlier_query_scanned_bytes = query_int(&query);
            continue;
        }
        sample->queries = query_int(&query);
        sample->query_planning_us = query_int(&query);
        sample->query_scanned_bytes = query_int(&query);
        sample->query_opened_files = query_int(&query);
        sample->query_scanned_files = query_int(&query);
    }
    return query_end(&query, true, err);
}

bool queries_add_heat(State *state, TableId table, Heat *heat, Error *err) {
    int64_t is_queried;
    if (!sql_number(state, "SELECT 1 FROM query_days WHERE table_id = ? AND last_ms >= ?",
                    ARGS(sql_int(table), sql_int(heat->since_ms)), &is_queried, err))
        return false;
    heat->is_queried = is_queried;
    Query query =
        query_start(state, "SELECT is_filter, mark FROM query_marks WHERE table_id = ? AND seen_ms >= ?",
                    ARGS(sql_int(table), sql_int(heat->since_ms)));
    while (query_next(&query)) {
        QueryMark mark = {.is_filter = query_int(&query)};
        mark.text = query_text(&query);
        heat_add_mark(heat, mark);
    }
    return query_end(&query, true, err);
}
