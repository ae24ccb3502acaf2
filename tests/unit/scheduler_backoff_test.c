#include "scheduler_world.h"

// Fails every compaction for a day in which a writer commits each minute. The store passes its probes.
static int attempts_in_a_day(World *w, JobResult result) {
    int attempts = 0;
    for (int64_t until_ms = w->now_ms + DAY; w->now_ms < until_ms;) {
        writer_commits(w, "t");
        if (!next_work(w, MINUTE)) continue;
        attempts += w->job.kind == JOB_ACTION;
        finish(w, w->job.kind == JOB_ACTION ? result : (JobResult){.end = END_DONE});
    }
    return attempts;
}

TEST(no_failure_is_hammered_and_each_degrades_the_table_until_a_resume) {
    const struct {
        JobResult result;
        int least, most;
    } cases[] = {
        {{END_FAILED, .cause = CAUSE_PERMISSION}, 1, 1},
        {{END_FAILED, .cause = CAUSE_UNPROVEN}, 1, 1},
        {{END_FAILED, .cause = CAUSE_CORRUPT}, 4, 5},
        {{END_FAILED, .cause = CAUSE_UNSUPPORTED}, 4, 5},
        {{END_FAILED, .cause = CAUSE_REFUSED}, 4, 5},
        {{END_FAILED, .cause = CAUSE_STORAGE}, 8, 9},
        {{END_FAILED, .cause = CAUSE_CONFLICT}, 24, 39},
        {{.end = END_CRASHED}, 8, 9},
        {{.end = END_TIMED_OUT}, 8, 9},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        World w = world_in_debt();
        int attempts = attempts_in_a_day(&w, cases[i].result);
        assert_in_range(attempts, cases[i].least, cases[i].most);
        assert_true(status_of(&w, "t").is_degraded);
        assert_int_equal(scheduler_load(w.scheduler, w.now_ms).degraded_tables, 1);
        scheduler_resume(w.scheduler, "t", w.now_ms);
        expect_action(&w, ACTION_COMPACT, MINUTE);
        assert_int_equal(scheduler_load(w.scheduler, w.now_ms).degraded_tables, 0);
        scheduler_free(w.scheduler);
    }
}

TEST(a_held_lock_is_retried_without_penalty) {
    World w = world_in_debt();
    int attempts = attempts_in_a_day(&w, (JobResult){.end = END_LOCKED});
    assert_in_range(attempts, 190, 288);
    assert_false(status_of(&w, "t").is_degraded);
    scheduler_free(w.scheduler);
}

TEST(a_block_ends_with_a_new_revision_and_not_with_time) {
    World w = world_in_debt();
    expect_action(&w, ACTION_COMPACT, MINUTE);
    fail_with(&w, CAUSE_CORRUPT);
    put(&w, "t", "1");
    assert_false(next_work(&w, 30 * DAY));
    expect_stage(&w, ACTION_COMPACT, STAGE_BLOCKED, "corrupt: it went wrong");
    put(&w, "t", "2");
    expect_action(&w, ACTION_COMPACT, MINUTE);
    scheduler_free(w.scheduler);
}

TEST(the_third_crash_degrades_and_a_success_mends) {
    World w = world_in_debt();
    for (int crashes = 1; crashes <= 3; crashes++) {
        expect_action(&w, ACTION_COMPACT, DAY);
        finish(&w, (JobResult){.end = END_CRASHED});
        assert_int_equal(status_of(&w, "t").is_degraded, crashes == 3);
    }
    expect_action(&w, ACTION_COMPACT, DAY);
    succeed(&w);
    assert_false(status_of(&w, "t").is_degraded);
    scheduler_free(w.scheduler);
}

TEST(conflicts_halve_the_run_and_the_third_moves_it_to_another_window) {
    World w = world_in_debt();
    Window morning = {0x7F, 0, 600};
    w.profile.windows = (Windows){&morning, 1, 1};
    put(&w, "t", "2");
    expect_action(&w, ACTION_COMPACT, MINUTE);
    for (int conflicts = 1; conflicts <= 3; conflicts++) {
        fail_with(&w, CAUSE_CONFLICT);
        assert_false(next_work(&w, 4 * MINUTE));
        expect_action(&w, ACTION_COMPACT, DAY);
        assert_int_equal(w.job.bytes_max, GIB >> conflicts);
        assert_int_equal(w.job.partitions_max, 500 >> conflicts);
        assert_int_equal(w.now_ms >= MONDAY + DAY, conflicts == 3);
    }
    scheduler_free(w.scheduler);
}

static void expect_settling(World *w) {
    assert_true(next_job(w, MINUTE) && w->job.kind == JOB_SAMPLE);
    assert_string_equal(w->job.reason.text, "a commit's outcome may be unknown");
}

TEST(an_unknown_commit_is_settled_before_any_other_action) {
    World w = world_in_debt();
    w.sample.expirable_versions = 1;
    expect_action(&w, ACTION_COMPACT, MINUTE);
    fail_with(&w, CAUSE_COMMIT_UNKNOWN);
    assert_true(next_job(&w, MINUTE) && w.job.kind == JOB_PROBE_STORE);
    succeed(&w);
    expect_settling(&w);
    finish(&w, (JobResult){END_DONE, .sample = &w.sample});
    expect_action(&w, ACTION_EXPIRE, MINUTE);
    scheduler_free(w.scheduler);
}

TEST(an_outage_costs_one_run_and_ends_without_a_stampede) {
    World w = world_in_debt();
    for (char name[] = "a0"; name[1] <= '9'; name[1]++) put(&w, name, "1");
    assert_true(next_job(&w, MINUTE));
    const char *first = w.job.table;
    fail_with(&w, CAUSE_STORAGE);
    int probes = 0;
    for (; next_job(&w, HOUR) && w.now_ms < MONDAY + 2 * HOUR; probes++) {
        assert_int_equal(w.job.kind, JOB_PROBE_STORE);
        assert_string_not_equal(w.job.table, first);
        fail_with(&w, CAUSE_STORAGE);
    }
    assert_in_range(probes, 24, 32);
    assert_false(scheduler_wants_poll(w.scheduler, "a5", w.now_ms));
    assert_int_equal(scheduler_load(w.scheduler, w.now_ms).outages, 1);
    succeed(&w);
    assert_true(scheduler_wants_poll(w.scheduler, "a5", w.now_ms));
    assert_int_equal(status_of(&w, first).sampling.failures, 0);
    w.sample = (Sample){0};
    assert_false(next_work(&w, MINUTE));
    assert_in_range(w.samples, 0, 5);
    assert_false(next_work(&w, 5 * MINUTE));
    assert_int_equal(w.samples, 11);
    scheduler_free(w.scheduler);
}

TEST(a_single_pass_gives_up_on_a_store_that_is_down) {
    World w = world_of(SCHEDULE_ONE_PASS, PLENTY);
    put(&w, "t", "1");
    put(&w, "u", "1");
    int jobs = 0;
    for (; next_job(&w, 0); jobs++) fail_with(&w, CAUSE_STORAGE);
    assert_int_equal(jobs, 2);
    assert_true(scheduler_is_done(w.scheduler));
    scheduler_free(w.scheduler);
}

TEST(a_table_that_cannot_be_polled_is_tried_hourly_until_it_can) {
    World w = world_in_debt();
    scheduler_note_poll_failure(w.scheduler, "t", &(Error){CAUSE_PERMISSION, .message = "denied"}, w.now_ms);
    assert_true(status_of(&w, "t").is_degraded);
    expect_stage(&w, ACTION_COMPACT, STAGE_BLOCKED, "permission: denied");
    assert_false(next_job(&w, HOUR));
    assert_false(scheduler_wants_poll(w.scheduler, "t", w.now_ms - 1));
    assert_true(scheduler_wants_poll(w.scheduler, "t", w.now_ms));
    writer_commits(&w, "t");
    expect_action(&w, ACTION_COMPACT, MINUTE);
    scheduler_free(w.scheduler);
}

TEST(a_resume_on_another_host_is_noticed_within_three_beats) {
    World w = world_in_debt();
    w.sample.is_paused = true;
    assert_false(next_work(&w, HOUR));
    assert_in_range(w.samples, 4, 6);
    w.sample.is_paused = false;
    expect_action(&w, ACTION_COMPACT, 16 * MINUTE);
    scheduler_free(w.scheduler);
}

TEST(a_paused_table_is_sampled_and_not_acted_on) {
    World w = world_in_debt();
    scheduler_pause(w.scheduler, "t", w.now_ms);
    assert_false(next_work(&w, DAY));
    assert_true(w.samples > 1);
    expect_stage(&w, ACTION_COMPACT, STAGE_PAUSED, "paused");
    scheduler_resume(w.scheduler, "t", w.now_ms);
    expect_action(&w, ACTION_COMPACT, MINUTE);
    scheduler_free(w.scheduler);
}

static void restart(World *w, const char *revision) {
    json_object *standing = scheduler_standing(w->scheduler, "t"), *parsed = NULL;
    EXPECT_OK(json_parse(slice_of_text(json_object_to_json_string(standing)), &parsed, &err));
    scheduler_free(w->scheduler);
    w->scheduler = scheduler_new(SCHEDULE_FOR_GOOD, &PLENTY, w->now_ms);
    put(w, "t", revision);
    EXPECT_OK(scheduler_restore(w->scheduler, "t", parsed, w->now_ms, &err));
    json_object_put(standing);
    json_object_put(parsed);
}

TEST(a_restart_keeps_the_standing) {
    World w = world_in_debt();
    expect_action(&w, ACTION_COMPACT, MINUTE);
    restart(&w, "1");
    expect_settling(&w);
    finish(&w, (JobResult){END_DONE, .sample = &w.sample});
    expect_action(&w, ACTION_COMPACT, MINUTE);
    fail_with(&w, CAUSE_PERMISSION);
    restart(&w, "1");
    assert_false(next_job(&w, HOUR));
    expect_stage(&w, ACTION_COMPACT, STAGE_BLOCKED, "permission: it went wrong");
    assert_int_equal(scheduler_load(w.scheduler, w.now_ms).backlog_bytes, GIB);
    restart(&w, "2");
    expect_action(&w, ACTION_COMPACT, MINUTE);
    scheduler_free(w.scheduler);
}

TEST(a_damaged_standing_is_refused_whole) {
    World w = world_in_debt();
    json_object *standing = scheduler_standing(w.scheduler, "t");
    json_set_integer(standing, "is_paused", 1);
    json_set_integer(json_member(standing, "compact"), "hold", 99);
    EXPECT_FAILURE(scheduler_restore(w.scheduler, "t", standing, w.now_ms, &err), CAUSE_CORRUPT, "hold");
    expect_action(&w, ACTION_COMPACT, MINUTE);
    json_object_put(standing);
    scheduler_free(w.scheduler);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_failure_is_hammered_and_each_degrades_the_table_until_a_resume),
        cmocka_unit_test(a_held_lock_is_retried_without_penalty),
        cmocka_unit_test(a_block_ends_with_a_new_revision_and_not_with_time),
        cmocka_unit_test(the_third_crash_degrades_and_a_success_mends),
        cmocka_unit_test(conflicts_halve_the_run_and_the_third_moves_it_to_another_window),
        cmocka_unit_test(an_unknown_commit_is_settled_before_any_other_action),
        cmocka_unit_test(an_outage_costs_one_run_and_ends_without_a_stampede),
        cmocka_unit_test(a_single_pass_gives_up_on_a_store_that_is_down),
        cmocka_unit_test(a_table_that_cannot_be_polled_is_tried_hourly_until_it_can),
        cmocka_unit_test(a_resume_on_another_host_is_noticed_within_three_beats),
        cmocka_unit_test(a_paused_table_is_sampled_and_not_acted_on),
        cmocka_unit_test(a_restart_keeps_the_standing),
        cmocka_unit_test(a_damaged_standing_is_refused_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
