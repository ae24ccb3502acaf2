#include "expect.h"
#include "iceberg/delete_index.h"
#include "iceberg/metrics.h"
#include "iceberg/snapshot_commit.h"

// `expected` is NULL if there is no such bound.
static void expect_bound(Type type, const char *value, int32_t length, bool is_upper, const char *expected) {
    Buffer bound = {0};
    buffer_append(&bound, slice_of_text(value));
    assert_int_equal(bound_truncate(type, length, is_upper, &bound), expected != NULL);
    if (expected) assert_true(slice_is(buffer_slice(&bound), expected));
    buffer_free(&bound);
}

TEST(a_truncated_bound_still_bounds) {
    expect_bound(TYPE_STRING, "añb", 2, false, "añ");
    expect_bound(TYPE_STRING, "añb", 2, true, "aò");
    expect_bound(TYPE_STRING, "añ", 2, true, "añ");
    expect_bound(TYPE_STRING, "", 2, true, "");
    expect_bound(TYPE_STRING, "a\x7F!", 2, true, "a\xC2\x80");
    expect_bound(TYPE_STRING, "\uD7FF!", 1, true, "\uE000");
    expect_bound(TYPE_STRING, "a\U0010FFFF!", 2, true, "b");
    expect_bound(TYPE_STRING, "\U0010FFFF!", 1, true, NULL);
    expect_bound(TYPE_STRING, "a\xFF", 2, false, NULL);
    expect_bound(TYPE_BINARY, "a\xFF!", 2, true, "b");
    expect_bound(TYPE_BINARY, "\xFF\xFF!", 2, true, NULL);
    expect_bound(TYPE_FIXED, "abc", 2, true, "abc");
}

TEST(a_decimal_bound_takes_the_fewest_bytes_that_keep_its_sign) {
    const struct {
        int value;
        Slice bytes;
    } cases[] = {{0, slice_of("\0", 1)},
                 {127, slice_of("\x7F", 1)},
                 {128, slice_of("\0\x80", 2)},
                 {-128, slice_of("\x80", 1)},
                 {-129, slice_of("\xFF\x7F", 2)}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer bound = {0};
        bound_encode(&(Field){.type = TYPE_DECIMAL},
                     (Scalar){.kind = SCALAR_INTEGER, .integer = cases[i].value}, &bound);
        assert_true(slice_equal(buffer_slice(&bound), cases[i].bytes));
        buffer_free(&bound);
    }
}

TEST(names_are_escaped_as_java_does_it) {
    Arena arena = {0};
    assert_string_equal(name_sanitise("a.b", false, &arena), "a_x2Eb");
    assert_string_equal(name_sanitise("9é\U0001F600", false, &arena), "_9_xE9_xD83D_xDE00");
    assert_string_equal(name_sanitise("é é", true, &arena), "é_x20é");
    arena_free(&arena);
}

// Over the partitions 0, 1 and 2.
static DeleteIndex index_of(DeleteFile *files, size_t count, Arena *arena) {
    Partitions partitions = {.by_key.arena = arena};
    for (int32_t spec = 0; spec < 3; spec++) partitions_number(&partitions, spec, (Slice){0});
    for (size_t i = 0; i < count; i++) files[i].path = arena_printf(arena, "deletes-%zu", i);
    const Census *census = &(Census){.count = count, .deletes = files};
    DeleteIndex index;
    delete_index_build(&(CensusList){&census, 1, 1}, &partitions, arena, &index);
    return index;
}

TEST(equality_deletes_spare_their_own_commit_and_position_deletes_do_not) {
    Arena arena = {0};
    DeleteFile files[] = {
        {.kind = DELETES_BY_EQUALITY, .sequence = 6, .fingerprint = 1},
        {.kind = DELETES_BY_EQUALITY, .sequence = 5, .fingerprint = 2, .foreign_format = "ORC"},
        {.kind = DELETES_BY_EQUALITY, .sequence = 6, .partition = 1, .is_global = true},
        {.kind = DELETES_BY_POSITION, .sequence = 5},
        {.kind = DELETES_BY_POSITION, .sequence = 4}};
    DeleteIndex index = index_of(files, COUNT_OF(files), &arena);
    const DataRecord same = {.sequence = 5}, older = {.sequence = 4},
                     elsewhere = {.sequence = 4, .partition = 2};

    FileDeletes found = delete_index_find(&index, "data", &same);
    assert_true(found.equality.count == 1 && found.global.count == 1 && found.positions.count == 1);
    assert_int_equal(delete_span_fingerprint(found.equality), 1);
    assert_null(file_deletes_refusal(&found, &same, &arena));
    found = delete_index_find(&index, "data", &older);
    assert_int_equal(delete_span_fingerprint(found.equality), 1 + 2);
    assert_non_null(strstr(file_deletes_refusal(&found, &older, &arena), "ORC"));
    found = delete_index_find(&index, "data", &elsewhere);
    assert_true(found.equality.count == 0 && found.global.count == 1 && found.positions.count == 0);
    arena_free(&arena);
}

TEST(deletes_that_readers_would_take_differently_refuse_their_file) {
    Arena arena = {0};
    DeleteFile files[] = {
        {.kind = DELETES_BY_VECTOR, .sequence = 5, .target = "two deletion vectors"},
        {.kind = DELETES_BY_VECTOR, .sequence = 6, .target = "two deletion vectors"},
        {.kind = DELETES_BY_VECTOR, .sequence = 4, .target = "older"},
        {.kind = DELETES_BY_POSITION, .sequence = 5, .target = "another partition", .partition = 2}};
    DeleteIndex index = index_of(files, COUNT_OF(files), &arena);
    const DataRecord record = {.sequence = 5};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        FileDeletes found = delete_index_find(&index, files[i].target, &record);
        assert_non_null(strstr(file_deletes_refusal(&found, &record, &arena), files[i].target));
    }
    arena_free(&arena);
}

// Gives the ids 0, 1, 2, ...
typedef struct {
    Random random;
    uint64_t next_id;
} CountingRandom;

static void fill_by_counting(Random *random, void *bytes, size_t size) {
    uint64_t bits = ((CountingRandom *)random)->next_id++ << 1;
    assert_int_equal(size, sizeof bits);
    memcpy(bytes, &bits, sizeof bits);
}

TEST(a_new_snapshot_takes_an_id_that_is_free_and_keeps_it) {
    Arena arena = {0};
    Snapshot taken = {.id = 1};
    Metadata metadata = {.snapshots = {&taken, 1, 1}, .snapshot_indices.arena = &arena};
    map_insert(&metadata.snapshot_indices, slice_of(&taken.id, sizeof taken.id), NULL);
    CountingRandom counting = {{fill_by_counting}, 0};
    Env env = {.random = &counting.random};
    IcebergTable table = {0};
    SnapshotCommit commit = {.files.reader.env = &env, .attempts.table = &table};

    for (int attempt = 0; attempt < 2; attempt++)
        assert_int_equal(snapshot_commit_draft(&commit, &metadata, NULL).id, 2);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_truncated_bound_still_bounds),
        cmocka_unit_test(a_decimal_bound_takes_the_fewest_bytes_that_keep_its_sign),
        cmocka_unit_test(names_are_escaped_as_java_does_it),
        cmocka_unit_test(equality_deletes_spare_their_own_commit_and_position_deletes_do_not),
        cmocka_unit_test(deletes_that_readers_would_take_differently_refuse_their_file),
        cmocka_unit_test(a_new_snapshot_takes_an_id_that_is_free_and_keeps_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
