#include "rewrite/sort_key.h"

#include <math.h>

#include "expect.h"
#include "rewrite/transform.h"

static Arena arena;

static const Field INT = {.type = TYPE_INT32}, LONG = {.type = TYPE_INT64}, DATE = {.type = TYPE_DATE},
                   TIME = {.type = TYPE_TIME}, MICROS = {.type = TYPE_TIMESTAMP},
                   NANOS = {.type = TYPE_TIMESTAMP, .is_nanos = true},
                   MONEY = {.type = TYPE_DECIMAL, .precision = 9, .scale = 2},
                   HUGE_DECIMAL = {.type = TYPE_DECIMAL, .precision = 38}, STRING = {.type = TYPE_STRING},
                   BINARY = {.type = TYPE_BINARY}, UUID = {.type = TYPE_UUID}, DOUBLE = {.type = TYPE_DOUBLE};

static Scalar parsed(const Field *field, const char *text) {
    Scalar value = {0};
    EXPECT_OK(scalar_parse(field, slice_of_text(text), &arena, &value, &err));
    return value;
}

static Scalar bytes(const char *data, size_t size) {
    return (Scalar){.kind = SCALAR_BYTES, .bytes = slice_of(data, size)};
}

static Scalar applied(const Field *field, Transform transform, int32_t parameter, const char *text) {
    SortKey key = {.field = field, .transform = transform, .parameter = parameter};
    EXPECT_OK(transform_check(&key, &err));
    return transform_apply(&key, parsed(field, text));
}

// The test values of the Iceberg specification, Appendix B.
TEST(hashes_are_those_of_the_specification) {
    const struct {
        const Field *field;
        const char *text;
        int32_t hash;
    } cases[] = {
        {&INT, "34", 2017239379},
        {&LONG, "34", 2017239379},
        {&MONEY, "14.20", -500754589},
        {&DATE, "2017-11-16", -653330422},
        {&TIME, "22:31:08", -662762989},
        {&MICROS, "2017-11-16T22:31:08", -2047944441},
        {&NANOS, "2017-11-16T22:31:08.000000999", -2047944441},
        {&STRING, "iceberg", 1210000089},
        {&UUID, "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(transform_hash(cases[i].field, parsed(cases[i].field, cases[i].text)),
                         cases[i].hash);
    assert_int_equal(transform_hash(&BINARY, bytes("\0\1\2\3", 4)), -188683207);
    assert_int_equal(applied(&DATE, TRANSFORM_BUCKET, 1000, "2017-11-16").integer,
                     (-653330422 & INT32_MAX) % 1000);
}

TEST(a_decimal_is_hashed_in_the_fewest_bytes_that_keep_its_sign) {
    assert_int_equal(transform_hash(&MONEY, parsed(&MONEY, "1.28")),
                     transform_hash(&BINARY, bytes("\0\x80", 2)));
    assert_int_equal(transform_hash(&MONEY, parsed(&MONEY, "-1.28")),
                     transform_hash(&BINARY, bytes("\x80", 1)));
    assert_int_equal(transform_hash(&MONEY, parsed(&MONEY, "0")), transform_hash(&BINARY, bytes("\0", 1)));
}

TEST(truncation_floors_and_counts_code_points) {
    assert_int_equal(applied(&INT, TRANSFORM_TRUNCATE, 10, "1").integer, 0);
    assert_int_equal(applied(&LONG, TRANSFORM_TRUNCATE, 10, "-1").integer, -10);
    assert_int_equal(applied(&MONEY, TRANSFORM_TRUNCATE, 50, "10.65").integer, 1050);
    assert_int_equal(applied(&INT, TRANSFORM_TRUNCATE, 10, "-2147483648").integer, 2147483646);
    assert_true(slice_is(applied(&STRING, TRANSFORM_TRUNCATE, 2, "été").bytes, "ét"));
    assert_true(slice_is(applied(&BINARY, TRANSFORM_TRUNCATE, 2, "été").bytes, "é"));
    assert_true(slice_is(applied(&BINARY, TRANSFORM_TRUNCATE, 9, "ice").bytes, "ice"));
}

TEST(time_transforms_floor_before_1970) {
    for (Transform transform = TRANSFORM_YEAR; transform <= TRANSFORM_HOUR; transform++) {
        assert_int_equal(applied(&NANOS, transform, 0, "1969-12-31T23:59:59.999999999").integer, -1);
        assert_int_equal(applied(&MICROS, transform, 0, "1970-01-01T00:00:00").integer, 0);
    }
    assert_int_equal(applied(&DATE, TRANSFORM_YEAR, 0, "2017-11-16").integer, 47);
    assert_int_equal(applied(&DATE, TRANSFORM_MONTH, 0, "1968-12-31").integer, -13);
    assert_int_equal(applied(&MICROS, TRANSFORM_DAY, 0, "2017-11-16T22:31:08").integer, 17486);
    assert_int_equal(applied(&MICROS, TRANSFORM_HOUR, 0, "2017-11-16T22:31:08").integer, 17486 * 24 + 22);
    assert_int_equal(applied(&DATE, TRANSFORM_VOID, 0, "2017-11-16").kind, SCALAR_NULL);
}

TEST(a_transform_that_its_type_lacks_is_refused) {
    const SortKey keys[] = {{&DOUBLE, TRANSFORM_BUCKET, .parameter = 4},
                            {&INT, TRANSFORM_BUCKET, .parameter = 0},
                            {&UUID, TRANSFORM_TRUNCATE, .parameter = 4},
                            {&DATE, .transform = TRANSFORM_HOUR},
                            {&STRING, .transform = TRANSFORM_YEAR}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        Field named = *keys[i].field;
        named.name = "when";
        SortKey key = keys[i];
        key.field = &named;
        EXPECT_FAILURE(transform_check(&key, &err), CAUSE_UNSUPPORTED, "\"when\"");
    }
}

static OrderKey bound_key(const Field *type, bool descending, bool nulls_last) {
    Field *field = field_copy(type, &arena), *root = ARENA_NEW(&arena, Field, 1);
    field->name = "key";
    *root = (Field){.type = TYPE_STRUCT, .children = field, .child_count = 1};
    SortKey spec = {.field = field, .descending = descending, .nulls_last = nulls_last};
    Layout layout;
    OrderKeyList keys = {0};
    EXPECT_OK(layout_of_fields(root, &arena, &layout, &err) &&
              keys_bind(&(Order){.keys = &spec, .key_count = 1}, &layout, &arena, &keys, &err));
    return keys.count ? keys.items[0] : (OrderKey){0};
}

static Scalar value_of(const OrderKey *key, Scalar value) {
    ValueBuffer stored = {.value_size = parquet_value_size(key->leaf)};
    assert_true(scalar_store(key->leaf, value, &stored));
    Values view = value_buffer_view(&stored);
    key_value(key, arena_copy(&arena, values_at(&view, 0)), &value);
    value_buffer_free(&stored);
    return value;
}

static int sign(int64_t value) {
    return (value > 0) - (value < 0);
}

static void expect_order(const OrderKey *key, Scalar a, Scalar b, int expected) {
    assert_int_equal(sign(key_compare(key, &a, &b)), expected);
    uint64_t x, y;
    size_t index = 0;
    do {
        x = key_word(key, &a, index);
        y = key_word(key, &b, index);
    } while (x == y && key_continues(key, x, index++));
    assert_int_equal((x > y) - (x < y), expected);
}

// Every pair, and a null, in every direction, by comparison and by words.
static void expect_ascending(const Field *type, const Scalar *values, size_t count) {
    for (int variant = 0; variant < 4; variant++) {
        OrderKey key = bound_key(type, variant & 1, variant & 2);
        expect_order(&key, (Scalar){0}, (Scalar){0}, 0);
        for (size_t i = 0; i < count; i++) {
            expect_order(&key, (Scalar){0}, value_of(&key, values[i]), key.spec.nulls_last ? 1 : -1);
            for (size_t j = 0; j < count; j++)
                expect_order(&key, value_of(&key, values[i]), value_of(&key, values[j]),
                             sign((int64_t)(key.spec.descending ? j - i : i - j)));
        }
    }
}

#define EXPECT_ASCENDING(type, ...)                                                                          \
    do {                                                                                                     \
        const char *texts[] = {__VA_ARGS__};                                                                 \
        Scalar values[COUNT_OF(texts)];                                                                      \
        for (size_t i = 0; i < COUNT_OF(texts); i++) values[i] = parsed(type, texts[i]);                     \
        expect_ascending(type, values, COUNT_OF(texts));                                                     \
    } while (0)

TEST(numbers_keep_their_order) {
    EXPECT_ASCENDING(&(Field){.type = TYPE_BOOLEAN}, "false", "true");
    EXPECT_ASCENDING(&INT, "-2147483648", "-1", "0", "1", "2147483647");
    EXPECT_ASCENDING(&LONG, "-9223372036854775808", "-1", "0", "256", "9223372036854775807");
    EXPECT_ASCENDING(&HUGE_DECIMAL, "-99999999999999999999999999999999999999", "-18446744073709551616", "-1",
                     "0", "9223372036854775807", "9223372036854775808", "18446744073709551616");
}

TEST(floats_run_as_in_java_with_every_nan_last) {
    EXPECT_ASCENDING(&DOUBLE, "-Infinity", "-1.5", "-0.0", "0.0", "1E-300", "Infinity", "NaN");
    EXPECT_ASCENDING(&(Field){.type = TYPE_FLOAT}, "-Infinity", "-1.5", "-0.0", "0.0", "2", "Infinity",
                     "NaN");
    OrderKey key = bound_key(&DOUBLE, false, false);
    expect_order(&key, value_of(&key, (Scalar){SCALAR_REAL, .real = -NAN}), parsed(&DOUBLE, "NaN"), 0);
}

TEST(bytes_are_unsigned_and_a_prefix_comes_first) {
    const Scalar values[] = {bytes("", 0),
                             bytes("\0", 1),
                             bytes("\0\0", 2),
                             bytes("abcdef", 6),
                             bytes("abcdef\0", 7),
                             bytes("abcdefg", 7),
                             bytes("abcdefg\0", 8),
                             bytes("abcdefgh", 8),
                             bytes("abcdefghijklmn", 14),
                             bytes("abcdefghijklmn\0", 15),
                             bytes("\x80", 1),
                             bytes("\xff", 1)};
    expect_ascending(&BINARY, values, COUNT_OF(values));
}

TEST(a_uuid_is_two_signed_longs) {
    EXPECT_ASCENDING(&UUID, "80000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-0000-000000000000",
                     "00000000-0000-0000-8000-000000000000", "00000000-0000-0000-ffff-ffffffffffff",
                     "00000000-0000-0000-0000-000000000000", "7fffffff-0000-0000-0000-000000000000");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_are_those_of_the_specification),
        cmocka_unit_test(a_decimal_is_hashed_in_the_fewest_bytes_that_keep_its_sign),
        cmocka_unit_test(truncation_floors_and_counts_code_points),
        cmocka_unit_test(time_transforms_floor_before_1970),
        cmocka_unit_test(a_transform_that_its_type_lacks_is_refused),
        cmocka_unit_test(numbers_keep_their_order),
        cmocka_unit_test(floats_run_as_in_java_with_every_nan_last),
        cmocka_unit_test(bytes_are_unsigned_and_a_prefix_comes_first),
        cmocka_unit_test(a_uuid_is_two_signed_longs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
