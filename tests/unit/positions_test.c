#include "base/positions.h"

#include "base/buffer.h"
#include "expect.h"

// Written out from the format's specification: the runs 10-12 and 20-21, then 65537 and 65541 as an array.
static const uint8_t sample_bytes[] = {
    0x3B, 0x30, 1,  0, 0x01,                  // The cookie, two containers, and the first holds runs.
    0,    0,    4,  0, 1,    0, 1,  0,        // Keys, and counts less one.
    2,    0,    10, 0, 2,    0, 20, 0, 1, 0,  // Two runs: starts, and lengths less one.
    1,    0,    5,  0,
};

static void append_position(void *buffer, uint32_t position) {
    buffer_u32(buffer, position);
}

static void expect_range(const Positions *positions, uint64_t first, uint64_t end, Slice wanted) {
    Buffer seen = {0};
    positions_each(positions, first, end, append_position, &seen);
    assert_true(slice_equal(buffer_slice(&seen), wanted));
    buffer_free(&seen);
}

#define VALUES(...) slice_of((uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

TEST(decoding_adds_to_the_set_and_moves_the_cursor) {
    Positions *positions = positions_new();
    assert_int_equal(positions_end(positions), 0);
    positions_add(positions, UINT32_MAX);
    Cursor c = cursor_of(slice_of(sample_bytes, sizeof sample_bytes));
    EXPECT_OK(positions_decode(positions, &c, &err));
    assert_int_equal(cursor_left(&c), 0);
    assert_int_equal(positions_count(positions), 8);
    assert_int_equal(positions_end(positions), (uint64_t)1 << 32);
    expect_range(positions, 0, UINT64_MAX, VALUES(10, 11, 12, 20, 21, 65537, 65541, UINT32_MAX));
    expect_range(positions, 12, 65541, VALUES(12, 20, 21, 65537));
    expect_range(positions, 13, 20, (Slice){0});
    expect_range(positions, (uint64_t)1 << 32, UINT64_MAX, (Slice){0});
    positions_free(positions);
}

static Slice encode_evens(uint32_t count, Positions *positions, Arena *arena) {
    for (uint32_t i = 0; i < count; i++) positions_add(positions, 2 * i);
    return positions_encode(positions, arena);
}

TEST(sets_survive_encoding_on_both_sides_of_the_array_limit) {
    static const uint32_t counts[] = {0, 1, 4096, 4097, 200000};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        Positions *original = positions_new();
        Positions *back = positions_new();
        Cursor c = cursor_of(encode_evens(counts[i], original, &arena));
        EXPECT_OK(positions_decode(back, &c, &err));
        assert_true(positions_equal(original, back) && positions_count(back) == counts[i]);
        positions_add(back, 1);
        assert_false(positions_equal(original, back));
        positions_free(original);
        positions_free(back);
    }
    arena_free(&arena);
}

static bool decodes(Slice bytes, bool wide, uint64_t *count, Error *err) {
    Positions *positions = positions_new();
    Cursor c = cursor_of(bytes);
    bool ok = wide ? positions_decode_wide(positions, &c, err) : positions_decode(positions, &c, err);
    Buffer seen = {0};
    positions_each(positions, 0, UINT64_MAX, append_position, &seen);
    *count = positions_count(positions);
    assert_int_equal(seen.size, *count * 4);
    for (size_t at = 4; at < seen.size; at += 4)
        assert_true(load_u32(seen.data + at - 4) < load_u32(seen.data + at));
    buffer_free(&seen);
    positions_free(positions);
    return ok;
}

TEST(any_damaged_byte_gives_an_error_or_a_sound_set) {
    uint64_t count;
    for (size_t at = 0; at < sizeof sample_bytes; at++) {
        EXPECT_FAILURE(decodes(slice_of(sample_bytes, at), false, &count, &err), CAUSE_CORRUPT, "ends early");
        for (int value = 0; value < 256; value++) {
            uint8_t damaged[sizeof sample_bytes];
            memcpy(damaged, sample_bytes, sizeof damaged);
            damaged[at] = (uint8_t)value;
            Error err;
            if (!decodes(slice_of(damaged, sizeof damaged), false, &count, &err))
                assert_int_equal(err.cause, CAUSE_CORRUPT);
        }
    }
}

TEST(a_bitset_must_hold_as_many_values_as_its_header_says) {
    Arena arena = {0};
    Positions *positions = positions_new();
    Slice bytes = encode_evens(5000, positions, &arena);
    ((uint8_t *)bytes.data)[bytes.size - 1] = 0xFF;
    uint64_t count;
    EXPECT_FAILURE(decodes(bytes, false, &count, &err), CAUSE_CORRUPT, "miscounted");
    positions_free(positions);
    arena_free(&arena);
}

TEST(the_wide_form_takes_only_positions_below_2_to_the_32) {
    Buffer bytes = {0};
    buffer_u64(&bytes, 1);
    buffer_u32(&bytes, 0);
    buffer_append(&bytes, slice_of(sample_bytes, sizeof sample_bytes));
    uint64_t count = 0;
    EXPECT_OK(decodes(buffer_slice(&bytes), true, &count, &err));
    assert_int_equal(count, 7);

    bytes.data[0] = 2;
    EXPECT_FAILURE(decodes(buffer_slice(&bytes), true, &count, &err), CAUSE_CORRUPT, "ends early");
    buffer_append(&bytes, VALUES(1, 12346, 0));  // An empty second bucket.
    EXPECT_OK(decodes(buffer_slice(&bytes), true, &count, &err));
    bytes.data[8] = 1;
    EXPECT_FAILURE(decodes(buffer_slice(&bytes), true, &count, &err), CAUSE_LIMIT, "2^32");
    buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoding_adds_to_the_set_and_moves_the_cursor),
        cmocka_unit_test(sets_survive_encoding_on_both_sides_of_the_array_limit),
        cmocka_unit_test(any_damaged_byte_gives_an_error_or_a_sound_set),
        cmocka_unit_test(a_bitset_must_hold_as_many_values_as_its_header_says),
        cmocka_unit_test(the_wide_form_takes_only_positions_below_2_to_the_32),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
