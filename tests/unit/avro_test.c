#include "avro/container.h"

#include <stdlib.h>

#include "base/hash.h"
#include "expect.h"

#define RECORDS 20000
#define SYNC "sixteen bytes.."
#define PAIR(first, second)                                                                                  \
    "{\"type\":\"array\",\"items\":{\"type\":\"record\",\"name\":\"p\",\"fields\":[" first "," second "]}}"
#define KEY "{\"name\":\"key\",\"type\":\"int\",\"field-id\":1}"
#define VALUE "{\"name\":\"value\",\"type\":[\"null\",\"string\"],\"field-id\":2}"

static const char SCHEMA[] = "{\"type\":\"record\",\"name\":\"r\",\"fields\":[" KEY "," VALUE "]}";

typedef struct {
    AvroValue values[2];
    int64_t count;
} Reading;

static Slice text_of(int64_t number) {
    return slice_of("some text", (size_t)number % 10);
}

static Buffer write_file(AvroSchemas *schemas, AvroCodec codec, int64_t records, size_t threads) {
    AvroHeader header = {.schema_text = SCHEMA,
                         .codec = codec,
                         .sync = SYNC,
                         .properties = &(AvroProperty){"color", "red"},
                         .property_count = 1};
    EXPECT_OK(avro_schemas_get(schemas, slice_of_text(SCHEMA), &header.schema, &err));
    AvroWriter writer;
    Pool *pool = pool_new(threads);
    avro_writer_start(&writer, &header, pool);
    for (int64_t i = 0; i < records; i++) {
        AvroValue values[] = {avro_integer(-i), i % 3 ? avro_bytes(text_of(i)) : (AvroValue){0}};
        assert_true(avro_writer_add(&writer, &(AvroFields){values, 1, 2, AVRO_NO_ID}));
        values[1] = avro_integer(1);
        assert_false(avro_writer_add(&writer, &(AvroFields){values, 1, 2, AVRO_NO_ID}));
    }
    Buffer file = {0};
    buffer_append(&file, avro_writer_finish(&writer));
    avro_writer_free(&writer);
    pool_free(pool);
    return file;
}

static bool check_record(void *context, Error *err) {
    Reading *reading = context;
    int64_t i = reading->count++;
    const AvroValue *text = &reading->values[1];
    bool is_right =
        reading->values[0].integer == -i &&
        (i % 3 ? avro_is_bytes(text) && slice_equal(text->bytes, text_of(i)) : text->kind == AVRO_NULL);
    return is_right || error_set(err, CAUSE_UNPROVEN, "record %" PRId64 " differs", i);
}

// The copy has no room after it, so that the sanitizer sees any read past the end.
static bool read_file(AvroSchemas *schemas, Slice bytes, Reading *reading, Error *err) {
    uint8_t *copy = memcpy(heap_alloc(MAX(bytes.size, 1)), bytes.data, bytes.size);
    AvroFile file;
    *reading = (Reading){0};
    bool ok =
        avro_file_open(slice_of(copy, bytes.size), schemas, &file, err) &&
        avro_file_each(&file, &(AvroFields){reading->values, 1, 2, AVRO_NO_ID}, check_record, reading, err);
    free(copy);
    return ok;
}

TEST(records_and_header_keys_come_back_in_every_codec) {
    AvroSchemas schemas;
    avro_schemas_init(&schemas, NULL);
    for (AvroCodec codec = 0; codec < AVRO_CODEC_COUNT; codec++) {
        Buffer bytes = write_file(&schemas, codec, RECORDS, 2);
        Reading reading;
        AvroFile file;
        EXPECT_OK(read_file(&schemas, buffer_slice(&bytes), &reading, &err));
        assert_int_equal(reading.count, RECORDS);
        EXPECT_OK(avro_file_open(buffer_slice(&bytes), &schemas, &file, &err));
        assert_true(slice_is(avro_file_property(&file, "color"), "red"));
        assert_int_equal(avro_file_property(&file, "size").size, 0);
        buffer_free(&bytes);
    }
    assert_int_equal(schemas.by_text.entries.count, 1);
    avro_schemas_free(&schemas);
}

TEST(a_file_of_many_blocks_is_the_same_however_many_threads_compress_them) {
    enum { MANY = 300000 };
    AvroSchemas schemas;
    avro_schemas_init(&schemas, NULL);
    Buffer alone = write_file(&schemas, AVRO_CODEC_DEFLATE, MANY, 1);
    Buffer shared = write_file(&schemas, AVRO_CODEC_DEFLATE, MANY, 3);
    assert_true(slice_equal(buffer_slice(&alone), buffer_slice(&shared)));
    size_t syncs = 0;
    for (size_t at = 0; at + AVRO_SYNC_BYTES <= shared.size; at++)
        syncs += memcmp(shared.data + at, SYNC, AVRO_SYNC_BYTES) == 0;
    assert_true(syncs > 1 + AVRO_WAITING_BLOCKS_MAX);
    Reading reading;
    EXPECT_OK(read_file(&schemas, buffer_slice(&shared), &reading, &err));
    assert_int_equal(reading.count, MANY);
    buffer_free(&alone);
    buffer_free(&shared);
    avro_schemas_free(&schemas);
}

static uint64_t next_random(uint64_t *seed) {
    return hash_mix(++*seed);
}

// Numbers of every length, now and then an impossible one, in two blocks and before other bytes.
static Buffer random_pairs(bool has_bounds, uint64_t *seed) {
    Buffer bytes = {0};
    for (int block = 0; block < 2; block++) {
        int64_t count = 1 + (int64_t)(next_random(seed) % 12);
        buffer_zigzag(&bytes, count);
        for (int64_t i = 0; i < 2 * count; i++) {
            uint64_t dice = next_random(seed);
            if (has_bounds && i % 2) {
                buffer_zigzag(&bytes, dice % 97 ? (int64_t)(dice % 70) : -1);
                memset(buffer_extend(&bytes, dice % 70), (int)(dice >> 56), dice % 70);
                continue;
            }
            size_t extra = dice % 4 ? 0 : (dice >> 8) % (dice % 3 ? 4 : 12);
            memset(buffer_extend(&bytes, extra), 0x81, extra);
            buffer_u8(&bytes, (uint8_t)(dice >> 57));
        }
    }
    buffer_zigzag(&bytes, 0);
    buffer_u64(&bytes, next_random(seed));
    return bytes;
}

TEST(column_metrics_are_skipped_just_as_they_would_be_read) {
    const char *const schemas[] = {PAIR(KEY, "{\"type\":\"long\"}"), PAIR(KEY, "{\"type\":\"bytes\"}")};
    Arena arena = {0};
    uint64_t seed = 0, outcomes[2] = {0};
    for (size_t kind = 0; kind < COUNT_OF(schemas); kind++) {
        const AvroType *type;
        EXPECT_OK(avro_schema_parse(slice_of_text(schemas[kind]), &arena, &type, &err));
        for (int round = 0; round < 5000; round++) {
            Buffer bytes = random_pairs(kind, &seed);
            size_t size = round % 4 ? bytes.size : next_random(&seed) % bytes.size;
            Cursor skipped = cursor_of(arena_copy(&arena, slice_of(bytes.data, size)));
            AvroItems read = {.bytes = skipped};
            (void)avro_value_read(&skipped, type);
            while (avro_items_next(&read)) (void)avro_value_read(&read.bytes, type->members[0].type);
            assert_int_equal(skipped.failed, read.bytes.failed);
            assert_true(skipped.failed || skipped.offset == read.bytes.offset);
            outcomes[skipped.failed]++;
            buffer_free(&bytes);
        }
    }
    assert_true(outcomes[0] > 1000 && outcomes[1] > 1000);
    arena_free(&arena);
}

TEST(a_cut_file_is_corrupt_and_a_changed_byte_never_crashes) {
    AvroSchemas schemas;
    avro_schemas_init(&schemas, NULL);
    for (AvroCodec codec = 0; codec < AVRO_CODEC_COUNT; codec++) {
        Buffer bytes = write_file(&schemas, codec, 20, 1), header = write_file(&schemas, codec, 0, 1);
        Reading reading;
        for (size_t size = 0; size < bytes.size; size++)
            if (size != header.size)
                EXPECT_FAILURE(read_file(&schemas, slice_of(bytes.data, size), &reading, &err), CAUSE_CORRUPT,
                               "Avro");
        for (size_t bit = 0; bit < bytes.size * 8; bit++) {
            Error err;
            bytes.data[bit / 8] ^= (uint8_t)(1U << bit % 8);
            if (read_file(&schemas, buffer_slice(&bytes), &reading, &err))
                assert_int_equal(reading.count, 20);
            bytes.data[bit / 8] ^= (uint8_t)(1U << bit % 8);
        }
        buffer_free(&bytes);
        buffer_free(&header);
    }
    avro_schemas_free(&schemas);
}

TEST(schemas_whose_values_could_take_unbounded_work_are_refused) {
    Arena arena = {0};
    const AvroType *type;
    const char *recursive =
        "{\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"name\":\"a\",\"type\":\"r\"}]}";
    EXPECT_FAILURE(avro_schema_parse(slice_of_text(recursive), &arena, &type, &err), CAUSE_CORRUPT,
                   "recursive");
    EXPECT_FAILURE(
        avro_schema_parse(slice_of_text("{\"type\":\"array\",\"items\":\"null\"}"), &arena, &type, &err),
        CAUSE_CORRUPT, "empty items");
    const char *doubling = "{\"type\":\"fixed\",\"name\":\"t0\",\"size\":0}";
    for (int level = 1; level < 20; level++)
        doubling = arena_printf(
            &arena, "{\"type\":\"record\",\"name\":\"t%d\",\"fields\":[{\"type\":%s},{\"type\":\"t%d\"}]}",
            level, doubling, level - 1);
    EXPECT_FAILURE(avro_schema_parse(slice_of_text(doubling), &arena, &type, &err), CAUSE_LIMIT,
                   "10000 types");
    arena_free(&arena);
}

TEST(an_array_is_converted_by_field_id_when_the_types_differ) {
    Arena arena = {0};
    const AvroType *from, *to;
    EXPECT_OK(avro_schema_parse(slice_of_text(PAIR(VALUE, KEY)), &arena, &from, &err));
    EXPECT_OK(avro_schema_parse(slice_of_text(PAIR(KEY, VALUE)), &arena, &to, &err));
    // One block with its size in bytes, and one without.
    const uint8_t stored[] = {1, 8, 2, 2, 'a', 10, 2, 0, 12, 0}, expected[] = {4, 10, 2, 2, 'a', 12, 0, 0};
    Cursor cursor = cursor_of(slice_of(stored, sizeof stored));
    AvroValue array = avro_value_read(&cursor, from);
    Buffer out = {0};
    assert_true(avro_value_write(&out, to, &array));
    assert_true(slice_equal(buffer_slice(&out), slice_of(expected, sizeof expected)));
    buffer_free(&out);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_and_header_keys_come_back_in_every_codec),
        cmocka_unit_test(a_file_of_many_blocks_is_the_same_however_many_threads_compress_them),
        cmocka_unit_test(column_metrics_are_skipped_just_as_they_would_be_read),
        cmocka_unit_test(a_cut_file_is_corrupt_and_a_changed_byte_never_crashes),
        cmocka_unit_test(schemas_whose_values_could_take_unbounded_work_are_refused),
        cmocka_unit_test(an_array_is_converted_by_field_id_when_the_types_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
