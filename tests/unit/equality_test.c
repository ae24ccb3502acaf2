#include "rewrite/equality.h"

#include <unistd.h>

#include "equality_world.h"
#include "rewrite/equality_join.h"
#include "rewrite/equality_proof.h"
#include "rewrite/equality_table.h"

#define TINY_SHARE (24 * KIB)
#define AMPLE_SHARE (64 * MIB)
#define NO_FOLDER "/nonexistent/spill"

static Row *draw_rows(World *w, size_t count, uint32_t distinct) {
    Row *rows = ARENA_NEW(&w->scratch->arena, Row, count);
    for (Row *row = rows; row < rows + count; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            uint32_t end = column == FLAG ? 2 : column == REAL || column == REGION ? 4 : distinct;
            row->codes[column] = draw(w, 12) ? (int32_t)draw(w, end) : CODE_NULL;
        }
        if (!draw(w, 12)) row->codes[REAL] = row->codes[FLAG] = CODE_NULL_STRUCT;
    }
    return rows;
}

static int32_t code_seen(const File *file, const Row *row, int column) {
    if (file->stored >> column & 1) return MAX(row->codes[column], CODE_NULL);
    return column == REGION ? DEFAULT_REGION : CODE_NULL;
}

static bool file_deletes(const File *deletes, const File *data, const Row *row) {
    for (const Row *key = deletes->rows; key < deletes->rows + deletes->row_count; key++) {
        int column = 0;
        while (column < COLUMNS && (!(deletes->key >> column & 1) ||
                                    code_seen(deletes, key, column) == code_seen(data, row, column)))
            column++;
        if (column == COLUMNS) return true;
    }
    return false;
}

// The model: every row against every key.
static Positions *naive_deletions(const World *w, size_t index) {
    const Source *source = &w->sources[index];
    const File *data = &w->data[index];
    Positions *deleted = positions_new();
    for (size_t i = 0; i < source->equality_count; i++) {
        const File *deletes = &w->deletes[source->equality[i]];
        for (uint32_t row = 0; deletes->sequence > data->sequence && row < data->row_count; row++)
            if (file_deletes(deletes, data, &data->rows[row])) positions_add(deleted, row);
    }
    return deleted;
}

static bool start_job(World *w, uint64_t share_bytes, Job *job, Error *err) {
    bool ok = job_start(job, &w->run, &w->task, err) && deletions_decode(job, &job->engine_deletions, err) &&
              deletions_decode(job, &job->proof_deletions, err);
    job->share_bytes = share_bytes;
    return ok;
}

// Returns how many rows are deleted.
static uint64_t expect_both_sides_as_the_model(World *w, uint64_t share_bytes) {
    Job job;
    EXPECT_OK(start_job(w, share_bytes, &job, &err) && equality_resolve(&job, &err));
    for (size_t i = 0; i < w->task.source_count; i++) {
        Positions *wanted = naive_deletions(w, i);
        if (!positions_equal(wanted, deletions_of(&job.engine_deletions, i)) ||
            !positions_equal(wanted, deletions_of(&job.proof_deletions, i)))
            fail_msg("wrong rows in %s, with seed %" PRIu64, w->sources[i].path, w->random >> 32);
        positions_free(wanted);
    }
    uint64_t deleted = deletions_count(&job.engine_deletions);
    EXPECT_OK(job_end(&job, true, &err));
    return deleted;
}

// A source may leave out the oldest files, whether or not they would apply.
static void draw_listings(World *w) {
    for (Source *source = w->sources; source < w->sources + w->task.source_count; source++) {
        uint32_t *listed = ARENA_NEW(&w->scratch->arena, uint32_t, FILES_MAX), oldest = draw(w, 4);
        source->equality = listed;
        source->equality_count = 0;
        for (uint32_t i = 0; i < w->task.equality_file_count; i++)
            if (w->deletes[i].sequence >= oldest) listed[source->equality_count++] = i;
    }
}

static void draw_files(World *w) {
    uint32_t distinct = 2U << draw(w, 12);
    unsigned keys[] = {1 + draw(w, ALL_COLUMNS), 1U << draw(w, COLUMNS), 1 << ID, 1 << ID | 1 << NAME};
    for (uint32_t files = 1 + draw(w, 4); files > 0; files--) {
        size_t count = draw(w, 5) ? draw(w, 700) : 0;
        unsigned stored = draw(w, 2) ? ALL_COLUMNS : 1 + draw(w, ALL_COLUMNS);
        world_add_data(w, (File){draw_rows(w, count, distinct), count, stored, .sequence = draw(w, 5)});
    }
    for (uint32_t files = 1 + draw(w, 5), first = draw(w, 4); files > 0; files--) {
        size_t count = draw(w, 3) ? draw(w, 700) : draw(w, 3);
        unsigned key = keys[draw(w, 4) ? first : draw(w, 4)], stored = key | draw(w, ALL_COLUMNS);
        world_add_deletes(w, (File){draw_rows(w, count, distinct), count, stored, key, draw(w, 7)});
    }
    draw_listings(w);
}

TEST(both_sides_delete_what_a_naive_model_does_in_memory_and_on_disk) {
    uint64_t rows = 0, deleted = 0;
    for (uint64_t seed = 1; seed <= 120; seed++) {
        World *w = world_new(*state, seed, 1 + seed % 2);
        draw_files(w);
        for (size_t i = 0; i < w->task.source_count; i++) rows += w->data[i].row_count;
        deleted += expect_both_sides_as_the_model(w, TINY_SHARE);
        w->env.spill_dir = NO_FOLDER;
        expect_both_sides_as_the_model(w, AMPLE_SHARE);
        world_free(w);
    }
    assert_in_range(deleted, rows / 10, rows * 9 / 10);
}

// Every column counts from 0 by `step`.
static File counting_file(World *w, size_t count, int32_t step, unsigned columns, int64_t sequence) {
    Row *rows = ARENA_NEW(&w->scratch->arena, Row, count);
    for (size_t i = 0; i < count; i++)
        for (int column = 0; column < COLUMNS; column++) rows[i].codes[column] = (int32_t)i * step;
    return (File){rows, count, columns, columns, sequence};
}

static World *world_with_even_keys_deleted(Scratch *scratch, unsigned key) {
    World *w = world_new(scratch, 0, 1);
    world_add_data(w, counting_file(w, 10, 1, key, 2));
    world_add_data(w, counting_file(w, 3000, 1, key, 1));
    world_add_deletes(w, counting_file(w, 3000, 2, key, 2));
    return w;
}

TEST(partitions_that_are_still_too_large_are_joined_in_pieces) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID | 1 << NAME);
    assert_int_equal(expect_both_sides_as_the_model(w, TINY_SHARE), 1500);
    world_free(w);
}

TEST(one_key_may_fill_many_runs_and_blocks) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID);
    world_add_data(w, counting_file(w, 5000, 0, 1 << ID, 2));
    world_add_deletes(w, counting_file(w, 5000, 0, 1 << ID, 3));
    assert_int_equal(expect_both_sides_as_the_model(w, TINY_SHARE), 1 + 1500 + 5000);
    world_free(w);
}

typedef bool Side(Job *job, const Field *key, Error *err);

static bool run_side(World *w, Side *side, uint64_t share_bytes, Error *err) {
    Job job;
    return job_end(&job, start_job(w, share_bytes, &job, err) && side(&job, w->equality_files->key, err),
                   err);
}

static void expect_each_side_to_fail(World *w, Cause cause, const char *words, size_t blamed) {
    Side *sides[] = {equality_join, equality_prove};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        EXPECT_FAILURE(run_side(w, sides[i], TINY_SHARE, &err), cause, words);
        assert_int_equal(w->blamed, blamed);
    }
    world_free(w);
}

TEST(keys_beyond_the_share_go_to_the_spill_folder) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID);
    w->env.spill_dir = NO_FOLDER;
    expect_each_side_to_fail(w, CAUSE_STORAGE, NO_FOLDER, NO_SOURCE);
}

TEST(a_key_column_missing_from_a_delete_file_is_an_error_even_if_it_has_a_default) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID | 1 << REGION);
    File lacking = counting_file(w, 5, 1, 1 << ID | 1 << REGION, 3);
    lacking.stored = 1 << ID;
    world_add_deletes(w, lacking);
    expect_each_side_to_fail(w, CAUSE_CORRUPT, "deletes-3.parquet: the file lacks its key column region",
                             NO_SOURCE);
}

TEST(a_missing_delete_file_is_named_and_blames_no_source) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID);
    assert_int_equal(unlink(w->equality_files->path), 0);
    expect_each_side_to_fail(w, CAUSE_NOT_FOUND, w->equality_files->path, NO_SOURCE);
}

TEST(a_delete_file_must_have_the_rows_that_the_table_says) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID);
    w->equality_files->rows--;
    expect_each_side_to_fail(w, CAUSE_CORRUPT, "has 3000 rows where the table says 2999", NO_SOURCE);
}

TEST(an_unreadable_source_is_blamed_by_its_place_in_the_task) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID);
    assert_int_equal(unlink(w->sources[1].path), 0);
    expect_each_side_to_fail(w, CAUSE_NOT_FOUND, w->sources[1].path, 1);
}

TEST(a_signal_stops_both_sides) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID);
    atomic_bool cancelled = true;
    w->env.cancelled = &cancelled;
    expect_each_side_to_fail(w, CAUSE_CANCELLED, "stopped", NO_SOURCE);
}

TEST(a_row_that_one_side_alone_deletes_fails_the_proof) {
    World *w = world_with_even_keys_deleted(*state, 1 << ID);
    for (size_t source = 0; source < 2; source++) {
        Job job;
        EXPECT_OK(start_job(w, AMPLE_SHARE, &job, &err));
        positions_add(deletions_of(&job.engine_deletions, source), 1);
        EXPECT_FAILURE(job_end(&job, equality_resolve(&job, &err), &err), CAUSE_UNPROVEN,
                       w->sources[source].path);
    }
    world_free(w);
}

TEST(keys_with_equal_hashes_are_told_apart_by_their_bytes) {
    RowKey keys[] = {
        {7, slice_of_text("ab"), .file = 4}, {7, {0}, .file = 5}, {7, slice_of_text("ac"), .file = 6}};
    KeyTable table = {.limit_bytes = KIB, .expected_keys = 2};
    uint32_t files[3];
    assert_int_equal(key_table_add(&table, keys, 2), 2);
    key_table_find(&table, keys, 3, files);
    assert_memory_equal(files, ((uint32_t[]){4, 5, KEY_ABSENT}), sizeof files);
    key_table_clear(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(both_sides_delete_what_a_naive_model_does_in_memory_and_on_disk),
        SCRATCH_TEST(partitions_that_are_still_too_large_are_joined_in_pieces),
        SCRATCH_TEST(one_key_may_fill_many_runs_and_blocks),
        SCRATCH_TEST(keys_beyond_the_share_go_to_the_spill_folder),
        SCRATCH_TEST(a_key_column_missing_from_a_delete_file_is_an_error_even_if_it_has_a_default),
        SCRATCH_TEST(a_missing_delete_file_is_named_and_blames_no_source),
        SCRATCH_TEST(a_delete_file_must_have_the_rows_that_the_table_says),
        SCRATCH_TEST(an_unreadable_source_is_blamed_by_its_place_in_the_task),
        SCRATCH_TEST(a_signal_stops_both_sides),
        SCRATCH_TEST(a_row_that_one_side_alone_deletes_fails_the_proof),
        cmocka_unit_test(keys_with_equal_hashes_are_told_apart_by_their_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
