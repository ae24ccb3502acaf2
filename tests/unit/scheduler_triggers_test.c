#include "scheduler_world.h"

// The table "t" just after a compaction, with `sample` about to be seen.
static World world_compacted(Sample sample) {
    World w = world_in_debt();
    expect_action(&w, ACTION_COMPACT, MINUTE);
    succeed(&w);
    w.sample = sample;
    return w;
}

TEST(each_trigger_fires_at_its_figure_and_at_half_of_it_on_a_hot_table) {
    const Sample figures[] = {
        {.new_commits = 50}, {.new_files = 200}, {.new_bytes = 10 * GIB}, {.delete_files = 20}};
    for (size_t i = 0; i < COUNT_OF(figures) * 4; i++) {
        const Sample *at = &figures[i / 4];
        int below = i & 1, part = i & 2 ? 2 : 1;
        Sample sample = debt_of(10, GIB, MONDAY);
        sample.new_commits = MAX(at->new_commits / part - below, 1);
        sample.new_files = MAX(at->new_files / part - below, 0);
        sample.new_bytes = MAX(at->new_bytes / part - below, 0);
        sample.delete_files = MAX(at->delete_files / part - below, 0);
        World w = world_compacted(sample);
        if (part == 2) scheduler_note_query(w.scheduler, "t", w.now_ms);
        assert_int_equal(next_work(&w, HOUR), !below);
        if (below) expect_stage(&w, ACTION_COMPACT, STAGE_IDLE, "no trigger is reached");
        scheduler_free(w.scheduler);
    }
}

TEST(debt_below_the_minimum_benefit_waits_until_its_objective_is_at_risk) {
    Sample sample = debt_of(3, MIB, MONDAY);
    sample.new_commits = 1000;
    World w = world_compacted(sample);
    assert_false(next_work(&w, HOUR));
    expect_stage(&w, ACTION_COMPACT, STAGE_IDLE, "minimum benefit");
    assert_int_equal(status_of(&w, "t").actions[ACTION_COMPACT].next_ms, MONDAY + 3 * HOUR);
    expect_action(&w, ACTION_COMPACT, DAY);
    assert_int_equal(w.now_ms, MONDAY + 3 * HOUR);
    scheduler_free(w.scheduler);
}

static World world_written_by(WritePattern pattern, ScheduleKind kind) {
    World w = world_of(kind, (Budgets){1, GIB, .io_bytes_per_second = 3 * MIB});
    w.profile.write_pattern = pattern;
    w.sample = debt_of(1000, 100 * GIB, MONDAY);
    w.sample.new_commits = 1000;
    put(&w, "t", "1");
    writer_commits(&w, "t");
    return w;
}

TEST(a_batch_load_is_compacted_once_it_ends_or_the_objective_is_at_risk) {
    for (int64_t load_ms = HOUR; load_ms <= 5 * HOUR; load_ms += 4 * HOUR) {
        World w = world_written_by(WRITES_BATCH, SCHEDULE_FOR_GOOD);
        while (!next_work(&w, w.now_ms < MONDAY + load_ms ? 4 * MINUTE : DAY)) {
            expect_stage(&w, ACTION_COMPACT, STAGE_WAITING, "batch load");
            writer_commits(&w, "t");
        }
        assert_int_equal(w.job.action, ACTION_COMPACT);
        assert_int_equal(w.now_ms - MONDAY, MIN(load_ms + 5 * MINUTE, 3 * HOUR));
        scheduler_free(w.scheduler);
    }
}

TEST(a_single_pass_compacts_a_batch_table_only_if_its_load_has_ended) {
    for (int64_t minutes = 4; minutes <= 5; minutes++) {
        World w = world_written_by(WRITES_BATCH, SCHEDULE_ONE_PASS);
        w.sample.last_write_ms = MONDAY - minutes * MINUTE;
        assert_int_equal(next_work(&w, MINUTE / 2), minutes == 5);
        scheduler_free(w.scheduler);
    }
}

TEST(runs_on_a_table_of_upserts_are_a_quarter_of_the_size) {
    for (uint64_t part = 1; part <= 4; part += 3) {
        World w = world_written_by(part == 4 ? WRITES_UPSERTS : WRITES_STREAMING, SCHEDULE_FOR_GOOD);
        expect_action(&w, ACTION_COMPACT, MINUTE);
        assert_int_equal(w.job.bytes_max, 600 * MIB / part);
        assert_int_equal(w.job.partitions_max, 500 / part);
        scheduler_free(w.scheduler);
    }
}

TEST(an_unchanged_table_is_sampled_once_in_its_maximum_interval) {
    World w = world_of(SCHEDULE_FOR_GOOD, PLENTY);
    put(&w, "t", "1");
    while (w.now_ms < MONDAY + 6 * HOUR - MINUTE) {
        scheduler_note_pointer(w.scheduler, "t", "same", w.now_ms);
        assert_false(next_work(&w, MINUTE));
    }
    assert_int_equal(w.samples, 1);
    assert_true(scheduler_wake_at(w.scheduler) >= MONDAY + 6 * HOUR);
    assert_false(next_work(&w, HOUR));
    assert_int_equal(w.samples, 2);
    scheduler_free(w.scheduler);
}

TEST(a_busy_table_is_not_sampled_at_each_commit) {
    World w = world_of(SCHEDULE_FOR_GOOD, PLENTY);
    put(&w, "t", "1");
    for (int i = 0; i < 60; i++) {
        writer_commits(&w, "t");
        assert_false(next_work(&w, 5 * MINUTE));
    }
    assert_in_range(w.samples, 5, 6);
    scheduler_free(w.scheduler);
}

TEST(a_version_that_comes_of_age_is_foreseen) {
    World w = world_of(SCHEDULE_FOR_GOOD, PLENTY);
    w.profile.max_interval_ms = 30 * DAY;
    w.sample = (Sample){.snapshots = 21, .oldest_snapshot_ms = MONDAY - 5 * DAY};
    put(&w, "t", "1");
    assert_false(next_work(&w, DAY));
    w.sample.expirable_versions = 1;
    expect_action(&w, ACTION_EXPIRE, 2 * DAY);
    assert_int_equal(w.now_ms / MINUTE, (MONDAY + 2 * DAY) / MINUTE);
    scheduler_free(w.scheduler);
}

TEST(metadata_work_is_due_at_its_figure) {
    const struct {
        Sample sample;
        Action action;  // ACTION_COUNT: none.
    } cases[] = {
        {{.surplus_manifests = 10}, ACTION_REWRITE_MANIFESTS},
        {{.surplus_manifests = 9}, ACTION_COUNT},
        {{.is_delta = true, .commits_since_checkpoint = 10, .checkpoint_interval = 10}, ACTION_CHECKPOINT},
        {{.is_delta = true, .commits_since_checkpoint = 9, .checkpoint_interval = 10}, ACTION_COUNT},
        {{.undeleted_files = 1}, ACTION_EXPIRE},
        {{.expirable_metadata_files = 1}, ACTION_CLEAN_METADATA},
        {{.is_opted_out = true, .expirable_versions = 1000}, ACTION_COUNT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        World w = world_of(SCHEDULE_FOR_GOOD, PLENTY);
        w.sample = cases[i].sample;
        put(&w, "t", "1");
        if (cases[i].action == ACTION_COUNT)
            assert_false(next_work(&w, DAY));
        else
            expect_action(&w, cases[i].action, MINUTE);
        scheduler_free(w.scheduler);
    }
}

TEST(only_a_writers_commit_makes_manifests_due_again) {
    World w = world_of(SCHEDULE_FOR_GOOD, PLENTY);
    w.sample.surplus_manifests = 50;
    put(&w, "t", "1");
    expect_action(&w, ACTION_REWRITE_MANIFESTS, MINUTE);
    succeed(&w);
    scheduler_note_pointer(w.scheduler, "t", "its own commit", w.now_ms);
    assert_false(next_work(&w, DAY));
    writer_commits(&w, "t");
    expect_action(&w, ACTION_REWRITE_MANIFESTS, HOUR);
    scheduler_free(w.scheduler);
}

TEST(orphans_are_marked_and_then_swept_when_their_grace_ends) {
    World w = world_of(SCHEDULE_FOR_GOOD, PLENTY);
    w.profile.orphans_within_ms = 72 * HOUR;
    put(&w, "t", "1");
    expect_action(&w, ACTION_ORPHANS_MARK, DAY);
    succeed(&w);
    w.sample = (Sample){.candidate_files = 3, .candidates_due_ms = w.now_ms + DAY};
    assert_false(next_work(&w, DAY - 1));
    expect_stage(&w, ACTION_ORPHANS_SWEEP, STAGE_IDLE, "grace");
    expect_action(&w, ACTION_ORPHANS_SWEEP, MINUTE);
    scheduler_free(w.scheduler);
}

TEST(runs_that_gain_nothing_grow_rarer) {
    World w = world_in_debt();
    expect_action(&w, ACTION_COMPACT, MINUTE);
    for (int64_t gap_ms = 0, round = 0; round < 5; round++) {
        int64_t last_ms = w.now_ms;
        finish(&w, (JobResult){.end = END_DONE});
        do writer_commits(&w, "t");
        while (!next_work(&w, 10 * MINUTE));
        assert_true(w.now_ms - last_ms > gap_ms * 3 / 2);
        gap_ms = w.now_ms - last_ms;
    }
    scheduler_free(w.scheduler);
}

TEST(a_dry_run_is_repeated_only_for_another_plan) {
    World w = world_in_debt();
    w.profile.modes[ACTION_COMPACT] = MODE_OBSERVE;
    put(&w, "t", "2");
    expect_action(&w, ACTION_COMPACT, MINUTE);

    finish(&w, (JobResult){.end = END_DONE});
    assert_false(next_work(&w, 7 * DAY));
    w.sample.active_debt_files++;
    expect_action(&w, ACTION_COMPACT, DAY);
    scheduler_free(w.scheduler);
}

TEST(a_plan_waits_for_a_decision_or_its_expiry) {
    World w = world_of(SCHEDULE_FOR_GOOD, PLENTY);
    w.sample.expirable_versions = 5;
    put(&w, "t", "1");
    expect_action(&w, ACTION_EXPIRE, MINUTE);
    finish(&w, (JobResult){END_AWAITING_APPROVAL, .plan_expires_ms = w.now_ms + 3 * DAY});
    assert_false(next_work(&w, 3 * DAY - 1));
    expect_stage(&w, ACTION_EXPIRE, STAGE_AWAITING_APPROVAL, "approval");
    expect_action(&w, ACTION_EXPIRE, MINUTE);
    finish(&w, (JobResult){END_AWAITING_APPROVAL, .plan_expires_ms = w.now_ms + 3 * DAY});
    scheduler_note_decision(w.scheduler, "t", ACTION_EXPIRE, true, w.now_ms);
    expect_action(&w, ACTION_EXPIRE, MINUTE);
    finish(&w, (JobResult){END_AWAITING_APPROVAL, .plan_expires_ms = w.now_ms + 3 * DAY});
    scheduler_note_decision(w.scheduler, "t", ACTION_EXPIRE, false, w.now_ms);
    assert_false(next_work(&w, DAY - 1));
    expect_action(&w, ACTION_EXPIRE, MINUTE);
    scheduler_free(w.scheduler);
}

TEST(an_approved_compaction_gets_the_room_and_the_partitions_that_its_plan_had) {
    World w = world_of(SCHEDULE_FOR_GOOD, (Budgets){4, 4 * GIB, .extra_storage_bytes = 100 * GIB});
    w.sample = (Sample){.debt_files = 1000, .due_bytes = 10 * GIB};
    put(&w, "t", "1");
    expect_action(&w, ACTION_COMPACT, MINUTE);
    finish(&w, (JobResult){END_AWAITING_APPROVAL, .plan_expires_ms = w.now_ms + DAY});
    scheduler_note_decision(w.scheduler, "t", ACTION_COMPACT, true, w.now_ms);
    expect_action(&w, ACTION_COMPACT, MINUTE);
    assert_true(w.job.bytes_max >= 10 * GIB);
    assert_false(w.job.is_active_only);
    scheduler_free(w.scheduler);
}

TEST(a_run_starts_in_a_window_and_is_cut_to_its_end) {
    World w = world_of(SCHEDULE_FOR_GOOD, (Budgets){1, GIB, .io_bytes_per_second = 3 * MIB});
    Window night = {0x7F, 120, 4};
    w.profile.windows = (Windows){&night, 1, 1};
    w.sample = debt_of(1000, 100 * GIB, MONDAY);
    put(&w, "t", "1");
    for (int64_t day = 0; day < 4; day++) {
        expect_action(&w, ACTION_COMPACT, DAY);
        assert_int_equal(w.now_ms, MONDAY + day * DAY + 2 * HOUR);
        assert_int_equal(w.job.time_max_ms, 4 * MINUTE);
        assert_int_equal(w.job.bytes_max, 180 * MIB);  // Three minutes of a third of the IO.
        w.now_ms += w.job.time_max_ms;
        finish(&w, (JobResult){.end = END_TIMED_OUT});
    }
    assert_false(status_of(&w, "t").is_degraded);
    scheduler_free(w.scheduler);
}

TEST(a_single_pass_does_all_that_is_due_once) {
    World w = world_of(SCHEDULE_ONE_PASS, (Budgets){2, GIB, .commits_per_minute = 1});
    w.profile.orphans_within_ms = DAY;
    w.sample = debt_of(100, GIB, MONDAY - DAY);
    w.sample.expirable_versions = 5;
    put(&w, "t", "1");
    put(&w, "u", "1");
    int runs[ACTION_COUNT] = {0};
    while (!scheduler_is_done(w.scheduler)) {
        if (!next_work(&w, 1000)) continue;
        runs[w.job.action]++;
        succeed(&w);
    }
    int wanted[ACTION_COUNT] = {[ACTION_COMPACT] = 2, [ACTION_EXPIRE] = 2, [ACTION_ORPHANS_MARK] = 2};
    assert_memory_equal(runs, wanted, sizeof runs);
    assert_in_range(w.now_ms - MONDAY, 3 * MINUTE, 4 * MINUTE);
    scheduler_free(w.scheduler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_trigger_fires_at_its_figure_and_at_half_of_it_on_a_hot_table),
        cmocka_unit_test(debt_below_the_minimum_benefit_waits_until_its_objective_is_at_risk),
        cmocka_unit_test(a_batch_load_is_compacted_once_it_ends_or_the_objective_is_at_risk),
        cmocka_unit_test(a_single_pass_compacts_a_batch_table_only_if_its_load_has_ended),
        cmocka_unit_test(runs_on_a_table_of_upserts_are_a_quarter_of_the_size),
        cmocka_unit_test(an_unchanged_table_is_sampled_once_in_its_maximum_interval),
        cmocka_unit_test(a_busy_table_is_not_sampled_at_each_commit),
        cmocka_unit_test(a_version_that_comes_of_age_is_foreseen),
        cmocka_unit_test(metadata_work_is_due_at_its_figure),
        cmocka_unit_test(only_a_writers_commit_makes_manifests_due_again),
        cmocka_unit_test(orphans_are_marked_and_then_swept_when_their_grace_ends),
        cmocka_unit_test(runs_that_gain_nothing_grow_rarer),
        cmocka_unit_test(a_dry_run_is_repeated_only_for_another_plan),
        cmocka_unit_test(a_plan_waits_for_a_decision_or_its_expiry),
        cmocka_unit_test(an_approved_compaction_gets_the_room_and_the_partitions_that_its_plan_had),
        cmocka_unit_test(a_run_starts_in_a_window_and_is_cut_to_its_end),
        cmocka_unit_test(a_single_pass_does_all_that_is_due_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
