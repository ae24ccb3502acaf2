#include "state/days.h"

// Three for each objective, in their order.
#define TIMES_OF(objective, each)                                                                            \
    each(objective##_met_ms) ", " each(objective##_breached_ms) ", " each(objective##_unknown_ms)
#define TIME_COLUMNS(each)                                                                                   \
    TIMES_OF(debt, each)                                                                                     \
    ", " TIMES_OF(history, each) ", " TIMES_OF(planning, each) ", " TIMES_OF(orphans, each)
#define NAMED(column) #column
#define INCREASED(column) #column " = " #column " + excluded." #column
#define SUMMED(column) "sum(" #column ")"
#define TIME_ARGS(spent) sql_int((spent).met_ms), sql_int((spent).breached_ms), sql_int((spent).unknown_ms)

bool query_sample(Query *query, Sample *out, Error *err) {
    return sample_unpack(query_blob(query), out) || sql_damaged(query->state, "a sample is cut short", err);
}

int64_t samples_period_start(int64_t since_ms) {
    return day_of(MAX(since_ms, 0)) * DAY_MS;
}

bool days_book(State *state, const LatestSample *latest, const Sample *later, int64_t until_ms, Error *err) {
    // clang-format off
    const char *sql =
        "INSERT INTO days (table_id, day, " TIME_COLUMNS(NAMED) ") "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (table_id, day) DO UPDATE SET " TIME_COLUMNS(INCREASED);
    // clang-format on
    Query upsert = query_start(state, sql, NULL);
    bool ok = true;
    int64_t from_ms = MAX(latest->booked_ms, samples_period_start(until_ms - SUMMARY_KEPT_DAYS * DAY_MS));
    for (int64_t to_ms; ok && from_ms < until_ms; from_ms = to_ms) {
        to_ms = MIN((day_of(from_ms) + 1) * DAY_MS, until_ms);
        TimeSpent spent[OBJECTIVE_COUNT];
        for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
            spent[objective] =
                objective_between(objective, &latest->sample, later, &latest->promises, from_ms, to_ms);
        ok = query_run(&upsert,
                       ARGS(sql_int(latest->table), sql_int(day_of(from_ms)), TIME_ARGS(spent[0]),
                            TIME_ARGS(spent[1]), TIME_ARGS(spent[2]), TIME_ARGS(spent[3])),
                       err);
    }
    return query_end(&upsert, ok, err);
}

bool days_add_sample(State *state, TableId table, const Sample *sample, Slice packed, Error *err) {
    return sql_run(state,
                   "INSERT INTO days (table_id, day, sample, samples, planning_us, least_due_bytes) "
                   "VALUES (?1, ?2, ?3, 1, ?4, ?5) ON CONFLICT (table_id, day) DO UPDATE SET sample = ?3,"
                   " samples = samples + 1, planning_us = planning_us + ?4,"
                   " least_due_bytes = min(ifnull(least_due_bytes, ?5), ?5)",
                   ARGS(sql_int(table), sql_int(day_of(sample->at_ms)), sql_blob(packed),
                        sql_int(sample->planning_us), sql_int(sample->due_bytes)),
                   err) &&
           sql_run(state, "DELETE FROM days WHERE day < ?",
                   ARGS(sql_int(day_of(sample->at_ms) - SUMMARY_KEPT_DAYS)), err);
}

static void add_unbooked(const LatestSample *latest, const Sample *fresh, int64_t from_ms, int64_t now_ms,
                         TimeSpent *spent) {
    if (latest->retired_ms) return;
    int64_t to_ms = fresh ? fresh->at_ms : MIN(now_ms, latest->sample.at_ms + latest->promises.window_ms);
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
        TimeSpent rest = objective_between(objective, &latest->sample, fresh, &latest->promises,
                                           MAX(from_ms, latest->booked_ms), to_ms);
        spent[objective].met_ms += rest.met_ms;
        spent[objective].breached_ms += rest.breached_ms;
        spent[objective].unknown_ms += rest.unknown_ms;
    }
}

static void query_spent(Query *query, TimeSpent *spent) {
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
        spent[objective].met_ms = query_int(query);
        spent[objective].breached_ms = query_int(query);
        spent[objective].unknown_ms = query_int(query);
    }
}

static bool sum_days(State *state, TableId table, int64_t from_ms, TimeSpent *spent, Error *err) {
    Query query =
        query_start(state, "SELECT " TIME_COLUMNS(SUMMED) " FROM days WHERE table_id = ? AND day >= ?",
                    ARGS(sql_int(table), sql_int(day_of(from_ms))));
    if (query_next(&query)) query_spent(&query, spent);
    return query_end(&query, true, err);
}

bool samples_attainment(State *state, TableId table, int64_t since_ms, const Sample *fresh,
                        Attainment out[OBJECTIVE_COUNT], Error *err) {
    int64_t from_ms = samples_period_start(since_ms), now_ms = env_now_ms(state->env);
    TimeSpent spent[OBJECTIVE_COUNT] = {0};
    LatestSample latest;
    // One transaction, or a sample that came between the two would have its time counted twice.
    if (!sql_script(state, "BEGIN", err)) return false;
    bool ok = samples_latest(state, table, &latest, err) && sum_days(state, table, from_ms, spent, err);
    if (!sql_finish(state, ok, err)) return false;
    if (latest.table) add_unbooked(&latest, fresh, from_ms, now_ms, spent);
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        out[objective] = attainment_of(spent[objective], &latest.promises, now_ms - from_ms);
    return true;
}

static TableAttainment attainment_in_window(const LatestSample *latest, TimeSpent *spent, int64_t now_ms) {
    TableAttainment found = {.table = latest->table, .promises = latest->promises};
    int64_t from_ms = samples_period_start(now_ms - latest->promises.window_ms);
    add_unbooked(latest, NULL, from_ms, now_ms, spent);
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        found.objectives[objective] = attainment_of(spent[objective], &latest->promises, now_ms - from_ms);
    return found;
}

bool samples_attainments(State *state, Arena *arena, TableAttainments *out, Error *err) {
    *out = (TableAttainments){0};
    int64_t now_ms = env_now_ms(state->env);
    // clang-format off
    const char *sql =
        "SELECT " LATEST_COLUMNS ", " TIME_COLUMNS(SUMMED) " FROM health"
        " LEFT JOIN days ON days.table_id = health.table_id AND day >= max(? - window_ms, 0) / ?"
        " GROUP BY health.table_id ORDER BY health.table_id";
    // clang-format on
    Query query = query_start(state, sql, ARGS(sql_int(now_ms), sql_int(DAY_MS)));
    bool ok = true;
    while (ok && query_next(&query)) {
        LatestSample latest = {0};
        TimeSpent spent[OBJECTIVE_COUNT];
        ok = query_latest(&query, &latest, err);
        query_spent(&query, spent);
        if (ok) LIST_PUSH(arena, out, attainment_in_window(&latest, spent, now_ms));
    }
    return query_end(&query, ok, err);
}
