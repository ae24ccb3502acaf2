// What compact chooses to rewrite, and that inspect says the same.
#include "action/compact.h"
#include "action/inspect.h"
#include "base/hash.h"
#include "fake_table.h"

#define TARGET (100 * MIB)

static CompactPlan plan_for(FakeTable *fake, CompactOptions options) {
    CompactPlan plan;
    if (!fake->table.info.target_file_bytes) fake->table.info.target_file_bytes = TARGET;
    EXPECT_OK(compact_plan(&fake->table, &options, fake->arena, &plan, &err));
    return plan;
}

static uint64_t planned_files(FakeTable *fake, CompactOptions options) {
    CompactPlan plan = plan_for(fake, options);
    uint64_t files = plan.work.files;
    compact_plan_free(&plan);
    return files;
}

static uint64_t due_files(FakeTable *fake) {
    return planned_files(fake, (CompactOptions){0});
}

static CompactOptions sorted_by(FakeTable *fake, const char *columns) {
    CompactOptions options = {0};
    EXPECT_OK(ordering_parse(columns, false, fake->arena, &options.ordering, &err));
    return options;
}

static void add_equality_delete(FakeTable *fake, size_t day) {
    Partition *partition = fake_partition(fake, day);
    partition->delete_files++;
    for (size_t i = 0; i < fake->files.count; i++)
        fake->files.items[i].delete_files += fake->files.items[i].partition == partition;
}

static void replace_group(FakeTable *fake, const CompactGroup *group, const char *stem,
                          uint64_t output_bytes) {
    Partition *partition = fake_partition(fake, group->files.partition->index);
    size_t kept = 0;
    uint64_t live_deletes = 0;
    for (size_t i = 0; i < fake->files.count; i++) {
        DataFile file = fake->files.items[i];
        bool is_source = false;
        for (size_t j = 0; j < group->files.count; j++)
            is_source |= group->files.entries[j]->written_order == file.written_order;
        if (is_source) continue;
        fake->files.items[kept++] = file;
        if (file.partition == partition) live_deletes = MAX(live_deletes, file.delete_files);
    }
    fake->files.count = kept;
    partition->delete_files = live_deletes;
    for (uint64_t left = group->size_bytes; left; left -= MIN(left, output_bytes))
        fake_add(fake, partition->index, 1, MIN(left, output_bytes))->path =
            arena_printf(fake->arena, "/lake/%s-%" PRIu64 ".parquet", stem, left);
}

// Carries a plan out as an engine would that ends each output at `output_bytes`. Returns the files replaced.
static uint64_t compact(FakeTable *fake, CompactOptions options, uint64_t output_bytes) {
    CompactPlan plan = plan_for(fake, options);
    const char *run_id = arena_printf(fake->arena, "%036" PRId64, fake->clock);
    for (size_t i = 0; i < plan.groups.count; i++) {
        const char *stem =
            origin_stem(plan.thresholds.target_bytes, plan.thresholds.order, run_id, i, fake->arena);
        replace_group(fake, &plan.groups.items[i], stem, output_bytes);
    }
    uint64_t files = plan.work.files;
    compact_plan_free(&plan);
    return files;
}

TEST(five_small_files_in_one_partition_are_enough) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 4, MIB);
    fake_add(fake, 1, 4, MIB);
    assert_int_equal(due_files(fake), 0);
    assert_int_equal(planned_files(fake, (CompactOptions){.min_input_files = 4}), 8);
    fake_add(fake, 1, 1, MIB);
    assert_int_equal(due_files(fake), 5);
}

TEST(small_ends_at_three_quarters_and_oversized_starts_past_nine_fifths) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 5, 75 * MIB);
    fake_add(fake, 0, 5, 180 * MIB);
    assert_int_equal(due_files(fake), 0);
    fake_add(fake, 1, 2, 75 * MIB - 1);
    assert_int_equal(due_files(fake), 2);
    fake_add(fake, 2, 1, 180 * MIB + 1);
    assert_int_equal(due_files(fake), 3);
    fake_add(fake, 3, 1, GIB)->rows = 1;
    assert_int_equal(due_files(fake), 3);
}

TEST(the_option_comes_before_the_tables_target_and_that_before_the_default) {
    TableInfo table = {0};
    assert_int_equal(thresholds_for(&table, 0, 0).target_bytes, 512 * MIB);
    table.target_file_bytes = 7;
    assert_int_equal(thresholds_for(&table, 0, 0).target_bytes, 7);
    assert_int_equal(thresholds_for(&table, 9, 0).target_bytes, 9);
}

TEST(vectors_on_healthy_files_are_paid_only_from_thirty_percent) {
    FakeTable *fake = fake_table_new(*state);
    DataFile *file = NULL;
    for (int i = 0; i < 10; i++) {
        file = fake_add(fake, 0, 1, TARGET);
        file->delete_files = 1;
        file->deleted_rows = 29;
        fake_partition(fake, 0)->delete_files++;
    }
    assert_int_equal(due_files(fake), 0);
    file->deleted_rows = 30;
    assert_int_equal(due_files(fake), 1);
}

TEST(a_partition_under_constant_upserts_stays_small_without_constant_rewriting) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 8, TARGET);
    int full_rewrites = 0;
    for (int second = 0; second < 120; second++) {
        add_equality_delete(fake, 0);
        fake_add(fake, 0, 1, KIB);
        assert_in_range(fake->files.count + fake_partition(fake, 0)->delete_files, 1, 39);
        full_rewrites += compact(fake, (CompactOptions){0}, TARGET) > 8;
    }
    assert_in_range(full_rewrites, 1, 8);
}

TEST(dangling_deletes_are_work_without_a_group_where_the_filter_looks) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 1, MIB);
    fake_partition(fake, 0)->delete_files = fake_partition(fake, 0)->dangling_delete_files = 9;
    CompactOptions options = {0};
    CompactPlan plan = plan_for(fake, options);
    assert_int_equal(plan.groups.count, 0);
    assert_int_equal(plan.dangling_delete_files, 9);
    compact_plan_free(&plan);
    EXPECT_OK(filter_parse("day > 0", fake->arena, &options.where, &err));
    plan = plan_for(fake, options);
    assert_int_equal(plan.dangling_delete_files, 0);
    compact_plan_free(&plan);
}

TEST(groups_come_largest_first_with_their_files_oldest_first) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 9, KIB);
    fake_add(fake, 1, 5, MIB)->written_order = -1;
    CompactPlan plan = plan_for(fake, (CompactOptions){0});
    FileRun first = plan.groups.items[0].files;
    assert_string_equal(first.partition->label, "day=1");
    assert_true(first.entries[0]->written_order == -1 && first.entries[4]->written_order == 12);
    compact_plan_free(&plan);
}

TEST(refused_files_are_named_and_the_rest_is_merged_once) {
    FakeTable *fake = fake_table_new(*state);
    for (int i = 0; i < 5; i++) fake_add(fake, 0, 1, MIB)->refusal = "it is ORC";
    fake_add(fake, 0, 2, MIB);
    assert_int_equal(compact(fake, (CompactOptions){0}, TARGET), 2);
    CompactPlan plan = plan_for(fake, (CompactOptions){0});
    assert_int_equal(plan.groups.count, 0);
    assert_int_equal(plan.skips.count, 5);
    assert_string_equal(plan.skips.items[0].message, "/lake/day=0/file-0.parquet: it is ORC");
    compact_plan_free(&plan);
}

TEST(max_bytes_goes_where_it_removes_most_files_and_repeated_runs_finish) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 1, 9 * MIB);
    fake_add(fake, 0, 10, 2 * MIB);
    fake_add(fake, 1, 50, 100 * KIB);
    CompactOptions options = {.max_bytes = 10 * MIB};
    CompactPlan plan = plan_for(fake, options);
    assert_in_range(plan.work.bytes, 1, 10 * MIB);
    assert_int_equal(plan.work.files, 52);
    assert_int_equal(plan.left.files, 9);
    compact_plan_free(&plan);
    for (int runs = 0; compact(fake, options, TARGET); runs++) assert_in_range(runs, 0, 5);
    assert_in_range(fake->files.count, 2, 5);
}

TEST(a_sort_takes_whole_partitions_or_none) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 3, TARGET);
    CompactOptions options = sorted_by(fake, "id");
    assert_int_equal(planned_files(fake, options), 3);
    options.max_bytes = 3 * TARGET - 1;
    assert_int_equal(planned_files(fake, options), 0);
}

TEST(a_sorted_partition_is_sorted_again_only_once_something_has_changed) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 3, TARGET);
    CompactOptions by_id = sorted_by(fake, "id");
    assert_int_equal(compact(fake, by_id, TARGET), 3);
    assert_int_equal(planned_files(fake, by_id), 0);
    assert_int_equal(planned_files(fake, sorted_by(fake, "ID asc")), 0);
    assert_int_equal(planned_files(fake, sorted_by(fake, "id desc")), 3);
    fake_add(fake, 0, 1, KIB);
    assert_int_equal(compact(fake, by_id, TARGET), 4);
    add_equality_delete(fake, 0);
    assert_int_equal(planned_files(fake, by_id), 4);
}

TEST(a_plain_run_leaves_a_sort_alone_unless_given_another_target) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 1, 10 * MIB);
    CompactOptions options = sorted_by(fake, "id");
    options.target_bytes = MIB;
    compact(fake, options, MIB);
    assert_int_equal(due_files(fake), 0);
    fake_add(fake, 0, 5, KIB);
    assert_int_equal(due_files(fake), 5);
    assert_int_equal(planned_files(fake, (CompactOptions){.target_bytes = TARGET}), 15);
}

TEST(an_order_is_checked_against_the_table) {
    FakeTable *fake = fake_table_new(*state);
    fake_add(fake, 0, 1, MIB);
    CompactPlan plan;
    CompactOptions options = sorted_by(fake, "id, day");
    EXPECT_FAILURE(compact_plan(&fake->table, &options, fake->arena, &plan, &err), CAUSE_INVALID,
                   "\"day\" is a partition field");
    compact_plan_free(&plan);
}

static uint64_t draw(uint64_t *seed, uint64_t limit) {
    return hash_mix(++*seed) % limit;
}

static FakeTable *random_table(Scratch *scratch, uint64_t *seed) {
    FakeTable *fake = fake_table_new(scratch);
    fake->table.info.target_file_bytes = TARGET;
    for (uint64_t steps = draw(seed, 25); steps > 0; steps--) {
        DataFile *file =
            fake_add(fake, draw(seed, 2), 1, 1 + draw(seed, draw(seed, 2) ? TARGET : 3 * TARGET));
        if (draw(seed, 12) == 0) file->refusal = "it is ORC";
        if (draw(seed, 6) == 0) add_equality_delete(fake, file->partition->index);
        if (file->delete_files) file->deleted_rows = draw(seed, 50);
    }
    return fake;
}

TEST(a_second_run_does_nothing_however_far_the_outputs_miss_the_target) {
    const uint64_t output_sizes[] = {TARGET, TARGET / 3, TARGET * 3};
    for (uint64_t round = 0, seed = 0; round < 3000; round++) {
        FakeTable *fake = random_table(*state, &seed);
        CompactOptions options = draw(&seed, 4) ? (CompactOptions){0} : sorted_by(fake, "id");
        options.min_input_files = draw(&seed, 6);
        compact(fake, options, output_sizes[round % 3]);
        if (planned_files(fake, options)) fail_msg("round %" PRIu64 " is not finished", round);
    }
}

TEST(inspect_announces_exactly_what_compact_plans) {
    for (uint64_t round = 0, seed = 0; round < 1000; round++) {
        FakeTable *fake = random_table(*state, &seed);
        Inspection inspection;
        EXPECT_OK(inspect_table(&fake->table, &(InspectOptions){0}, fake->arena, &inspection, &err));
        assert_int_equal(inspection.work.files, due_files(fake));
    }
}

TEST(inspect_gives_percentiles_buckets_and_the_worst_partitions_first) {
    FakeTable *fake = fake_table_new(*state);
    for (size_t i = 1; i <= 100; i++) fake_add(fake, i < 12 ? i : i < 40 ? 20 : 21, 1, i * KIB);
    Inspection found;
    EXPECT_OK(inspect_table(&fake->table, &(InspectOptions){0}, fake->arena, &found, &err));
    Percentiles sizes = {KIB, 10 * KIB, 50 * KIB, 90 * KIB, 99 * KIB, 100 * KIB};
    assert_memory_equal(&found.census.sizes, &sizes, sizeof sizes);
    const uint64_t buckets[] = {3, 12, 48, 37};
    assert_int_equal(found.histogram.count, COUNT_OF(buckets));
    for (size_t i = 0; i < COUNT_OF(buckets); i++)
        assert_int_equal(found.histogram.items[i].amount.files, buckets[i]);
    assert_int_equal(found.partitions, 13);
    assert_int_equal(found.debt_files, 60 + 27);
    assert_int_equal(found.worst.count, INSPECT_WORST_DEFAULT);
    assert_string_equal(found.worst.items[0].partition->label, "day=21");
    assert_string_equal(found.worst.items[1].partition->label, "day=20");
}

TEST(a_plan_larger_than_memory_spills_and_is_split) {
    FakeTable *fake = fake_table_new(*state);
    fake->budget.limit_bytes = 32 * MIB;
    fake_add(fake, 0, 100000, KIB);
    const uint8_t *payloads = ARENA_NEW(fake->arena, uint8_t, KIB);
    for (size_t i = 0; i < fake->files.count; i++) fake->files.items[i].payload = slice_of(payloads, i % KIB);
    CompactPlan plan = plan_for(fake, (CompactOptions){0});
    assert_in_range(fake->budget.charged_bytes, 1, 16 * MIB);
    assert_int_equal(plan.work.files, 100000);
    for (size_t i = 0; i < plan.groups.count; i++) {
        FileRun run = plan.groups.items[i].files;
        assert_in_range(run.count, 2, compact_files_max(&fake->budget));
        DataFile *last;
        EXPECT_OK(file_set_load(plan.files, file_run_part(run, run.count - 1, 1), fake->arena, &last, &err));
        assert_string_equal(last->path, fake->files.items[last->written_order].path);
        assert_int_equal(last->payload.size, (uint64_t)last->written_order % KIB);
    }
    compact_plan_free(&plan);
    assert_int_equal(fake->budget.charged_bytes, 0);
}

TEST(a_batch_is_full_by_bytes_time_or_memory_but_never_when_empty) {
    const Budget budget = {.limit_bytes = GIB};
    assert_false(compact_batch_is_full(&budget, 1023, (FileTotal){65535, 4 * GIB - 1}, 59999));
    assert_true(compact_batch_is_full(&budget, 1, (FileTotal){1, 4 * GIB}, 0));
    assert_true(compact_batch_is_full(&budget, 1, (FileTotal){1, 1}, 60000));
    assert_true(compact_batch_is_full(&budget, 1, (FileTotal){65536, 1}, 0));
    assert_true(compact_batch_is_full(&budget, 1024, (FileTotal){2048, 1}, 0));
    assert_false(compact_batch_is_full(&budget, 0, (FileTotal){0}, 60000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(five_small_files_in_one_partition_are_enough),
        SCRATCH_TEST(small_ends_at_three_quarters_and_oversized_starts_past_nine_fifths),
        SCRATCH_TEST(the_option_comes_before_the_tables_target_and_that_before_the_default),
        SCRATCH_TEST(vectors_on_healthy_files_are_paid_only_from_thirty_percent),
        SCRATCH_TEST(a_partition_under_constant_upserts_stays_small_without_constant_rewriting),
        SCRATCH_TEST(dangling_deletes_are_work_without_a_group_where_the_filter_looks),
        SCRATCH_TEST(groups_come_largest_first_with_their_files_oldest_first),
        SCRATCH_TEST(refused_files_are_named_and_the_rest_is_merged_once),
        SCRATCH_TEST(max_bytes_goes_where_it_removes_most_files_and_repeated_runs_finish),
        SCRATCH_TEST(a_sort_takes_whole_partitions_or_none),
        SCRATCH_TEST(a_sorted_partition_is_sorted_again_only_once_something_has_changed),
        SCRATCH_TEST(a_plain_run_leaves_a_sort_alone_unless_given_another_target),
        SCRATCH_TEST(an_order_is_checked_against_the_table),
        SCRATCH_TEST(a_second_run_does_nothing_however_far_the_outputs_miss_the_target),
        SCRATCH_TEST(inspect_announces_exactly_what_compact_plans),
        SCRATCH_TEST(inspect_gives_percentiles_buckets_and_the_worst_partitions_first),
        SCRATCH_TEST(a_plan_larger_than_memory_spills_and_is_split),
        SCRATCH_TEST(a_batch_is_full_by_bytes_time_or_memory_but_never_when_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
