#include "state/queries.h"
#include "state/review.h"
#include "state_world.h"

static Sample recall(World *w, Sample sample) {
    sample.at_ms = w->now_ms;
    EXPECT_OK(samples_recall(w->state, w->table, DAY_MS, &sample, &err));
    return sample;
}

static Sample record(World *w, Sample sample, int64_t then_wait_ms) {
    Promises promises = promises_of(profile_built_in("p2"));
    sample.at_ms = w->now_ms;
    EXPECT_OK(samples_record(w->state, w->table, &sample, &promises, &err));
    w->now_ms += then_wait_ms;
    return sample;
}

static TimeSpent debt_time(World *w, TableId table, int64_t period_ms) {
    Attainment all[OBJECTIVE_COUNT];
    EXPECT_OK(samples_attainment(w->state, table, w->now_ms - period_ms, NULL, all, &err));
    return all[OBJECTIVE_DEBT].spent;
}

static void samples_are_thinned_and_days_kept_400(void **state) {
    World *w = *state;
    for (int day = 0; day < 450; day++) record(w, (Sample){0}, DAY_MS);
    for (int i = 0; i < 10 * 48; i++) record(w, (Sample){0}, 30 * MINUTE_MS);
    for (int i = 0; i < 400; i++) record(w, (Sample){.data_files = i}, 20000);
    assert_in_range(world_count(w, "samples"), 8 * 24 + 50, SAMPLES_MAX);
    assert_int_equal(world_count(w, "days"), SUMMARY_KEPT_DAYS + 1);
    assert_int_equal(debt_time(w, w->table, 30 * DAY_MS).met_ms, 30 * DAY_MS + w->now_ms % DAY_MS);

    Series series;
    LatestSample latest;
    EXPECT_OK(samples_series(w->state, w->table, 0, w->arena, &series, &err) &&
              samples_latest(w->state, w->table, &latest, &err));
    assert_int_equal(series.count, world_count(w, "samples") + SUMMARY_KEPT_DAYS - 8);
    for (size_t i = 1; i < series.count; i++) assert_true(series.items[i - 1].at_ms < series.items[i].at_ms);
    assert_true(series.items[series.count - 1].data_files == 399 && latest.sample.data_files == 399);
}

static void the_baseline_is_the_median_of_the_first_healthy_week(void **state) {
    World *w = *state;
    for (int day = 0; day < 5; day++) record(w, (Sample){.planning_us = 9}, DAY_MS);
    record(w, (Sample){.planning_us = 9, .debt_since_ms = w->now_ms - DAY_MS}, DAY_MS);
    const int64_t week[] = {400, 100, 200, 90000, 500, 600, 700};
    for (size_t day = 0; day < COUNT_OF(week); day++)
        assert_int_equal(record(w, (Sample){.planning_us = week[day]}, DAY_MS).planning_baseline_us, 0);
    assert_int_equal(record(w, (Sample){.planning_us = 400}, DAY_MS).planning_baseline_us, 400);
    assert_int_equal(recall(w, (Sample){.planning_us = 80000}).planning_typical_us, 600);
    for (int day = 0; day < 20; day++) record(w, (Sample){.planning_us = 5000}, DAY_MS);
    assert_int_equal(recall(w, (Sample){0}).planning_baseline_us, 400);
    EXPECT_OK(samples_reset_baseline(w->state, w->table, &err));
    assert_int_equal(recall(w, (Sample){0}).planning_baseline_us, 0);
}

static void no_time_counts_twice_or_after_a_table_was_replaced(void **state) {
    World *w = *state;
    record(w, (Sample){0}, 10 * HOUR_MS);
    record(w, (Sample){0}, -5 * HOUR_MS);
    record(w, (Sample){0}, 7 * HOUR_MS);
    record(w, (Sample){0}, HOUR_MS);
    TableId replaced = w->table;
    TableKey key = EVENTS;
    key.uuid = "uuid-2";
    EXPECT_OK(state_table(w->state, &key, &w->table, &err));
    record(w, (Sample){0}, 100 * HOUR_MS);
    TimeSpent old = debt_time(w, replaced, 30 * DAY_MS), new = debt_time(w, w->table, 30 * DAY_MS);
    assert_true(old.met_ms == 13 * HOUR_MS && old.unknown_ms == 0);
    assert_true(new.met_ms == 36 * HOUR_MS &&new.unknown_ms == 64 * HOUR_MS);
    EXPECT_OK(samples_retire(w->state, w->table, &err));
    w->now_ms += DAY_MS;
    assert_int_equal(debt_time(w, w->table, 30 * DAY_MS).unknown_ms, 64 * HOUR_MS);
}

static void one_pass_gives_each_table_the_attainment_of_its_window(void **state) {
    World *w = *state;
    TableId first = w->table;
    for (int day = 0; day < 40; day++)
        record(w, (Sample){.debt_since_ms = day % 3 ? 0 : w->now_ms - DAY_MS}, 25 * HOUR_MS);
    EXPECT_OK(
        state_table(w->state, &(TableKey){"uuid-2", "/other", "delta", .name = "other"}, &w->table, &err));
    record(w, (Sample){0}, 50 * HOUR_MS);
    TableAttainments all;
    EXPECT_OK(samples_attainments(w->state, w->arena, &all, &err));
    assert_true(all.count == 2 && all.items[0].table == first && all.items[1].table == w->table);
    assert_true(all.items[0].objectives[OBJECTIVE_DEBT].spent.breached_ms > 0);
    for (size_t i = 0; i < all.count; i++) {
        Attainment one[OBJECTIVE_COUNT];
        EXPECT_OK(samples_attainment(w->state, all.items[i].table, w->now_ms - 30 * DAY_MS, NULL, one, &err));
        assert_memory_equal(all.items[i].objectives, one, sizeof one);
    }
}

static void run(World *w, const char *action, Cause cause, int64_t history_age_ms) {
    w->now_ms += HOUR_MS;
    Journal *journal = world_run(w, arena_printf(w->arena, "run-%" PRId64, w->now_ms), action);
    if (history_age_ms) journal_figure(journal, "history_age_ms", -1, history_age_ms);
    EXPECT_OK(journal_end(journal, "done", cause ? &(Error){.cause = cause} : NULL, &err));
}

static void the_ledger_tells_of_failures_and_of_who_cut_the_history(void **state) {
    World *w = *state;
    run(w, "expire", CAUSE_STORAGE, 0);
    run(w, "expire", 0, DAY_MS);
    int64_t expired_ms = w->now_ms;
    run(w, "expire", CAUSE_STORAGE, 0);
    run(w, "expire", CAUSE_UNAPPROVED, 0);
    run(w, "expire", CAUSE_PAUSED, 0);
    run(w, "expire", CAUSE_CANCELLED, 0);
    run(w, "expire", CAUSE_PERMISSION, 0);
    run(w, "clean-metadata", 0, 0);
    Sample own = recall(w, (Sample){.is_history_cut = true, .history_since_ms = expired_ms - DAY_MS});
    assert_true(own.cleanup_failures == 2 && own.last_cleanup_ms == w->now_ms &&
                own.history_cut_ms == expired_ms);
    assert_int_equal(
        recall(w, (Sample){.is_history_cut = true, .history_since_ms = expired_ms - HOUR_MS}).history_cut_ms,
        0);

    Review review;
    EXPECT_OK(review_gather(w->state, (Selection){0}, REVIEW_BY_TABLE, 0, w->arena, &review, &err));
    assert_true(review.total.figures[REVIEW_RUNS] == 8 && review.total.figures[REVIEW_FAILED_RUNS] == 3);
}

static void queries_are_averaged_and_their_marks_bounded(void **state) {
    World *w = *state;
    for (int64_t day = 0; day < 420; day++, w->now_ms += DAY_MS) {
        QueryReport report = {.planning_us = day, .opened_files = -1, .scanned_bytes = INT64_MAX / 4};
        for (int i = 0; day >= 400 && i < 200; i++)
            LIST_PUSH(w->arena, &report.marks,
                      (QueryMark){arena_printf(w->arena, "p=%" PRId64 "-%d", day, i), i < 10});
        EXPECT_OK(queries_record(w->state, w->table, &report, &err));
    }
    w->now_ms -= DAY_MS;
    assert_int_equal(world_count(w, "query_days"), QUERY_DAYS_KEPT + 1);
    assert_int_equal(world_count(w, "query_marks"), QUERY_LABELS_KEPT + QUERY_FILTERS_KEPT);
    Sample sample = recall(w, (Sample){0});
    assert_true(sample.queries == 7 && sample.query_planning_us == 416 && sample.query_opened_files == 0);
    assert_true(sample.earlier_queries == 28 && sample.earlier_query_planning_us == 398);
    assert_true(sample.query_scanned_bytes >= INT64_MAX / 4);

    Heat heat;
    EXPECT_OK(heat_start(profile_built_in("p2"), w->now_ms, w->arena, &heat, &err) &&
              queries_add_heat(w->state, w->table, &heat, &err));
    assert_non_null(map_find(&heat.labels, slice_of_text("p=412-50")));
    assert_null(map_find(&heat.labels, slice_of_text("p=411-50")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WORLD_TEST(samples_are_thinned_and_days_kept_400),
        WORLD_TEST(the_baseline_is_the_median_of_the_first_healthy_week),
        WORLD_TEST(no_time_counts_twice_or_after_a_table_was_replaced),
        WORLD_TEST(one_pass_gives_each_table_the_attainment_of_its_window),
        WORLD_TEST(the_ledger_tells_of_failures_and_of_who_cut_the_history),
        WORLD_TEST(queries_are_averaged_and_their_marks_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
