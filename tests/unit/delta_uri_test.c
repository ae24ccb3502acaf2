// How the Delta log's names for data files and deletion vectors become locations.
#include "delta/uri.h"
#include "delta/vector.h"
#include "expect.h"
#include "scratch.h"

TEST(a_uri_is_decoded_exactly_once) {
    Scratch *scratch = *state;
    static const char *const CASES[][2] = {
        {"t=10%253A00/a+b%20c", "/lake%20/t=10%3A00/a+b c"},
        {"t=10:00/100%", "/lake%20/t=10:00/100%"},
        {"a%3A/b", "/lake%20/a:/b"},
        {"day=1/part-00000.parquet", "/lake%20/day=1/part-00000.parquet"},
        {"day=1/part-00000.parquet%2b", "/lake%20/day=1/part-00000.parquet+"},
        {"/other/part-00000.parquet", "/other/part-00000.parquet"},
        {"s3://bucket/part-00000.parquet", "s3://bucket/part-00000.parquet"},
        {"/other/a%2b", "/other/a+"},
        {"file:/other/a", "/other/a"},
        {"file:///other/a", "/other/a"},
        {"s3a://bucket/a%20b", "s3a://bucket/a b"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(uri_resolve("/lake%20", slice_of_text(CASES[i][0]), &scratch->arena),
                            CASES[i][1]);
}

TEST(a_path_without_a_scheme_lies_in_the_tables_own_store) {
    Scratch *scratch = *state;
    static const char *const CASES[][2] = {
        {"/t/a%20b", "s3a://bucket/t/a b"},       {"/t2/a", "s3a://bucket/t2/a"},
        {"//bucket/t/a", "s3a://bucket/t/a"},     {"//other/t/a", "s3a://other/t/a"},
        {"s3n://bucket/t/a", "s3a://bucket/t/a"}, {"file:/t/a", "/t/a"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(uri_resolve("s3a://bucket/t", slice_of_text(CASES[i][0]), &scratch->arena),
                            CASES[i][1]);
    assert_string_equal(uri_resolve("s3://bucket", slice_of_text("/a"), &scratch->arena), "s3://bucket/a");
}

TEST(an_odd_byte_is_seen_wherever_it_is) {
    static const char ODD[] = {'\0', '%', (char)0x80, (char)0xFF};
    char uri[50];
    for (size_t size = 16; size <= sizeof uri; size++) {
        assert_true(uri_is_plain(slice_of(memset(uri, 'a', size), size)));
        for (size_t i = 0; i < size * sizeof ODD; i++) {
            memset(uri, 'a', size);
            uri[i % size] = ODD[i / size];
            assert_false(uri_is_plain(slice_of(uri, size)));
        }
    }
}

static bool locate(const char *storage_type, const char *text, Arena *arena, const char **location,
                   Error *err) {
    VectorDescriptor vector = {.storage_type = slice_of_text(storage_type),
                               .path_or_bytes = slice_of_text(text)};
    return vector_location("/t", &vector, arena, location, err);
}

TEST(a_vector_is_found_by_its_storage_type) {
    Arena *arena = &((Scratch *)*state)->arena;
    const char *location = NULL;
    EXPECT_OK(locate("u", "ab^-aqEH.-t@S}K{vb[*k^", arena, &location, &err));  // The protocol's example.
    assert_string_equal(location, "/t/ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin");
    EXPECT_OK(locate("p", "file:/v/a%20b.bin", arena, &location, &err));
    assert_string_equal(location, "/v/a b.bin");
    EXPECT_OK(locate("i", "00000", arena, &location, &err));
    assert_null(location);
    EXPECT_FAILURE(locate("u", "short", arena, &location, &err), CAUSE_CORRUPT, "short");
    EXPECT_FAILURE(locate("u", "####################", arena, &location, &err), CAUSE_CORRUPT,
                   "does not name");
    EXPECT_FAILURE(locate("r", "a.bin", arena, &location, &err), CAUSE_UNSUPPORTED, "\"r\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_uri_is_decoded_exactly_once),
        SCRATCH_TEST(a_path_without_a_scheme_lies_in_the_tables_own_store),
        cmocka_unit_test(an_odd_byte_is_seen_wherever_it_is),
        SCRATCH_TEST(a_vector_is_found_by_its_storage_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
