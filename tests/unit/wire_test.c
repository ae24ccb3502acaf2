// Structs are filled in by position here, and the members at their ends may stay zero.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#include <math.h>

#include "rewrite/attempt_wire.h"
#include "rewrite/task_wire.h"
#include "spark/message.h"

#include "expect.h"

#define TEXT(literal)                                                                                        \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }
#define INTEGER(value)                                                                                       \
    { SCALAR_INTEGER, .integer = (value) }
#define SAME(member) assert_true(a->member == b->member)

// Every member is set somewhere, and neighbours differ, so that none can be dropped or swapped unseen.
static const char *mapped_names[] = {"old", ""};
static Field element = {"element", 7, TYPE_DOUBLE, .fill_value = {SCALAR_REAL, .real = -0.0}};
static Field entry[] = {{"key", 9, TYPE_FIXED, true, .fixed_size = 3}, {"value", 10, TYPE_UUID}};
static Field inner = {
    "at", 5, TYPE_TIMESTAMP, .is_utc = true, .fill = FILL_ROW_VERSION, .no_statistics = true};
static Field columns[] = {
    {"col-1", 1, TYPE_DECIMAL, true, 38, 4, .display_name = "price", .mapped_names = {mapped_names, 2},
     .fill = FILL_CONSTANT, .fill_value = INTEGER(-((Int128)1 << 100) - 5), .no_dictionary = true},
    {"name", FIELD_NO_ID, TYPE_STRING, .fill = FILL_PARTITION,
     .fill_value = {SCALAR_BYTES, .bytes = TEXT("a\0b")}, .no_annotation = true,
     .bloom_false_positive_rate = 0.01},
    {"scores", 6, TYPE_LIST, .children = &element, .child_count = 1, .fill = FILL_REFUSE},
    {"tags", 8, TYPE_MAP, .children = entry, .child_count = 2},
    {"event", 4, TYPE_STRUCT, .is_nanos = true, .children = &inner, .child_count = 1},
};
static const Field SCHEMA = {.type = TYPE_STRUCT, .children = columns, .child_count = COUNT_OF(columns)};
static const Field KEYS[] = {{.type = TYPE_STRUCT, .children = columns, .child_count = 1},
                             {.type = TYPE_STRUCT, .children = columns + 4, .child_count = 1}};
static const EqualityFile EQUALITY_FILES[] = {
    {"e0", 11, 12, 13, KEYS + 1}, {"e1", 14, 15, -16, KEYS}, {"e2", 17, 18, 19, KEYS + 1}};
static const uint32_t EQUALITY[] = {2, 0};
static const Source SOURCES[] = {
    {"s3://lake/a", 5 * GIB, 100, TEXT("bit\0map"), 3, 21, EQUALITY, 2, true, INT64_MAX, 23},
    {"/lake/b", 24, -1, .sequence = INT64_MIN},
};
static const SortKey SORT_KEYS[] = {{&inner, TRANSFORM_HOUR, 0, true, false},
                                    {columns + 1, TRANSFORM_BUCKET, 16, false, true}};
static const KeyValue PROPERTIES[] = {{TEXT("key"), TEXT("val\0ue")}, {TEXT("bare"), {0}}};
static const RewriteTask TASK = {
    &SCHEMA,
    MATCH_ID_OR_MAPPING,
    SOURCES,
    2,
    EQUALITY_FILES,
    3,
    {SORT_KEYS, 2, true},
    {31, true, CODEC_ZSTD, -32, 33, 34, 35, 36, 37, 38, PROPERTIES, 2},
    "s3://lake/data",
    "dredge-run-1",
};

static const uint64_t OFFSETS[] = {4, 5 * GIB};
static const ColumnStats STATISTICS[] = {
    {columns, false, 41, 50, 42, 0, INTEGER(-((Int128)1 << 90)), INTEGER((Int128)1 << 64)},
    {columns + 1,
     false,
     43,
     50,
     1,
     0,
     {SCALAR_BYTES, .bytes = TEXT("")},
     {SCALAR_BYTES, .bytes = TEXT("z\0")}},
    {&element, true, 44, 70, 2, 45, {SCALAR_REAL, .real = -0.0}, {SCALAR_REAL, .real = INFINITY}},
    {entry, true, 46, 51, .null_count = 51},
    {entry + 1, true, 47, 51, .null_count = 51},
    {&inner, false, 48, 50, 3, 0, INTEGER(INT64_MIN), INTEGER(INT64_MAX)},
};
static const Output OUTPUTS[] = {
    {"s3://lake/data/dredge-run-1-0a-00000.parquet", 6 * GIB, 50, OFFSETS, 2, STATISTICS, 6},
    {"s3://lake/data/dredge-run-1-0a-00001.parquet", 49, 50, OFFSETS, 1, STATISTICS, 6},
};
static const Attempt PROVEN = {true, .result = {OUTPUTS, 2, 110, 10, {51, 52, 53, 54}}};
static SourceRefusal refusals[] = {{1, {CAUSE_UNSUPPORTED, "encrypted", "decrypt it"}},
                                   {0, {CAUSE_LIMIT, "huge", NULL}}};
static const Attempt FAILED = {.refusals = {refusals, 2},
                               .failure = {CAUSE_UNPROVEN, "differs", "report it"},
                               .smaller_row_group_bytes = 55};

static Arena arena;

static void assert_same_text(const char *a, const char *b) {
    assert_true(a && b ? strcmp(a, b) == 0 : a == b);
}

static void assert_same_scalar(Scalar a, Scalar b) {
    assert_true(a.kind == b.kind && scalar_compare(a, b) == 0);
}

static void assert_same_field(const Field *a, const Field *b) {
    assert_same_text(a->name, b->name);
    assert_same_text(a->display_name, b->display_name);
    SAME(id), SAME(type), SAME(required), SAME(precision), SAME(scale), SAME(fixed_size), SAME(is_utc);
    SAME(is_nanos), SAME(child_count), SAME(mapped_names.count), SAME(fill), SAME(no_dictionary);
    SAME(no_statistics), SAME(no_annotation), SAME(bloom_false_positive_rate);
    assert_same_scalar(a->fill_value, b->fill_value);
    for (size_t i = 0; i < a->mapped_names.count; i++)
        assert_same_text(a->mapped_names.items[i], b->mapped_names.items[i]);
    for (size_t i = 0; i < a->child_count; i++) assert_same_field(&a->children[i], &b->children[i]);
}

static void assert_same_source(const Source *a, const Source *b) {
    assert_same_text(a->path, b->path);
    assert_true(slice_equal(a->deleted, b->deleted));
    SAME(size_bytes), SAME(rows), SAME(deleted_count), SAME(sequence), SAME(equality_count);
    SAME(has_lineage), SAME(first_row_id), SAME(row_version);
    for (size_t i = 0; i < a->equality_count; i++) SAME(equality[i]);
}

static void assert_same_writer(const WriterOptions *a, const WriterOptions *b) {
    SAME(target_bytes), SAME(has_codec), SAME(codec), SAME(codec_level), SAME(row_group_bytes);
    SAME(row_group_rows), SAME(page_bytes), SAME(page_rows), SAME(dictionary_bytes), SAME(bloom_bytes_max);
    SAME(property_count);
    for (size_t i = 0; i < a->property_count; i++)
        assert_true(slice_equal(a->properties[i].key, b->properties[i].key) &&
                    slice_equal(a->properties[i].value, b->properties[i].value));
}

static void assert_same_output(const Output *a, const Output *b) {
    assert_same_text(a->path, b->path);
    SAME(size_bytes), SAME(rows), SAME(row_group_count), SAME(column_count);
    for (size_t i = 0; i < a->row_group_count; i++) SAME(row_group_offsets[i]);
    for (size_t i = 0; i < a->column_count; i++) {
        SAME(columns[i].field), SAME(columns[i].is_repeated), SAME(columns[i].size_bytes);
        SAME(columns[i].value_count), SAME(columns[i].null_count), SAME(columns[i].nan_count);
        assert_same_scalar(a->columns[i].min, b->columns[i].min);
        assert_same_scalar(a->columns[i].max, b->columns[i].max);
    }
}

static void assert_same_fault(Fault a, Fault b) {
    assert_int_equal(a.cause, b.cause);
    assert_same_text(a.message, b.message);
    assert_same_text(a.hint, b.hint);
}

static Slice kept(Buffer *buffer) {
    Slice bytes = arena_copy(&arena, buffer_slice(buffer));
    buffer_free(buffer);
    return bytes;
}

static Slice bytes_of_task(const RewriteTask *task) {
    Buffer bytes = {0};
    task_encode(task, &bytes);
    return kept(&bytes);
}

static Slice bytes_of_attempt(const Attempt *attempt) {
    Buffer bytes = {0};
    attempt_encode(&TASK, attempt, &bytes);
    return kept(&bytes);
}

TEST(an_order_and_its_task_come_back_whole) {
    Buffer bytes = {0};
    work_order_encode(&(WorkOrder){TASK, true, 61}, &bytes);
    WorkOrder order;
    EXPECT_OK(work_order_decode(buffer_slice(&bytes), &arena, &order, &err));
    buffer_free(&bytes);  // Nothing is borrowed.
    assert_true(order.checks_values && order.deadline_ms == 61);
    const RewriteTask *a = &TASK, *b = &order.task;
    assert_same_field(a->schema, b->schema);
    SAME(match), SAME(source_count), SAME(equality_file_count), SAME(order.key_count), SAME(order.is_zorder);
    for (size_t i = 0; i < a->source_count; i++) assert_same_source(&a->sources[i], &b->sources[i]);
    for (size_t i = 0; i < a->equality_file_count; i++) {
        assert_same_text(a->equality_files[i].path, b->equality_files[i].path);
        SAME(equality_files[i].size_bytes), SAME(equality_files[i].rows), SAME(equality_files[i].sequence);
        assert_same_field(a->equality_files[i].key, b->equality_files[i].key);
    }
    assert_ptr_equal(b->equality_files[0].key, b->equality_files[2].key);
    for (size_t i = 0; i < a->order.key_count; i++) {
        SAME(order.keys[i].transform), SAME(order.keys[i].parameter);
        SAME(order.keys[i].descending), SAME(order.keys[i].nulls_last);
    }
    assert_ptr_equal(b->order.keys[0].field, b->schema->children[4].children);
    assert_ptr_equal(b->order.keys[1].field, &b->schema->children[1]);
    assert_same_writer(&a->writer, &b->writer);
    assert_same_text(a->output_folder, b->output_folder);
    assert_same_text(a->output_stem, b->output_stem);
}

TEST(a_task_may_lack_a_schema) {
    RewriteTask task = {.sources = SOURCES + 1, 1, .writer.target_bytes = 1, .output_folder = "f", "s"};
    EXPECT_OK(task_decode(bytes_of_task(&task), &arena, &task, &err));
    assert_null(task.schema);
}

TEST(a_reply_and_its_result_come_back_whole) {
    const WorkReply *a = &(WorkReply){"node-1", false, PROVEN, 71, 72, 73, {1, 2, 3, 4, 5, 6, 7, 8}};
    WorkReply *b = &(WorkReply){0};
    Buffer bytes = {0};
    work_reply_encode(&TASK, a, &bytes);
    EXPECT_OK(work_reply_decode(kept(&bytes), &TASK, &arena, b, &err));
    assert_same_text(a->host, b->host);
    SAME(is_late), SAME(leftover_files), SAME(read_bytes), SAME(written_bytes), SAME(attempt.is_proven);
    assert_memory_equal(a->requests, b->requests, sizeof a->requests);
    SAME(attempt.result.output_count), SAME(attempt.result.source_rows), SAME(attempt.result.deleted_rows);
    assert_memory_equal(&PROVEN.result.routes, &b->attempt.result.routes, sizeof(Routes));
    for (size_t i = 0; i < COUNT_OF(OUTPUTS); i++)
        assert_same_output(&OUTPUTS[i], &b->attempt.result.outputs[i]);

    work_reply_encode(&TASK, &(WorkReply){"node-2", .is_late = true}, &bytes);
    EXPECT_OK(work_reply_decode(kept(&bytes), &TASK, &arena, b, &err));
    assert_true(b->is_late && !b->attempt.is_proven);
}

TEST(a_failure_and_its_refusals_come_back_whole) {
    const Attempt *a = &FAILED;
    Attempt *b = &(Attempt){0};
    EXPECT_OK(attempt_decode(bytes_of_attempt(a), &TASK, &arena, b, &err));
    SAME(is_proven), SAME(smaller_row_group_bytes), SAME(refusals.count);
    assert_same_fault(a->failure, b->failure);
    for (size_t i = 0; i < a->refusals.count; i++) {
        SAME(refusals.items[i].source);
        assert_same_fault(a->refusals.items[i].why, b->refusals.items[i].why);
    }
}

TEST(accesses_come_back_whole_and_a_seal_shows_any_change) {
    Property properties[] = {{"s3.region", "eu"}, {"s3.acl", ""}};
    SharedAccess items[] = {{NULL, {properties, 2}}, {"s3://lake/t", {properties, 1}}};
    Buffer bytes = {0};
    accesses_encode(&(SharedAccesses){items, 2}, &bytes);
    Slice content = kept(&bytes);
    message_seal(content, &bytes);
    for (size_t i = 0; i < bytes.size; i++) {
        bytes.data[i] ^= 1;
        EXPECT_FAILURE(message_unseal(&(Cursor){buffer_slice(&bytes)}, &content, &err), CAUSE_CORRUPT,
                       "message");
        bytes.data[i] ^= 1;
    }
    SharedAccesses back = {0};
    EXPECT_OK(message_unseal(&(Cursor){kept(&bytes)}, &content, &err) &&
              accesses_decode(content, &arena, &back, &err));
    assert_int_equal(back.count, 2);
    for (size_t i = 0; i < MIN(back.count, 2); i++) {
        const Properties *a = &items[i].properties, *b = &back.items[i].properties;
        assert_same_text(items[i].prefix, back.items[i].prefix);
        SAME(count);
        for (size_t j = 0; j < a->count; j++) {
            assert_same_text(a->items[j].key, b->items[j].key);
            assert_same_text(a->items[j].value, b->items[j].value);
        }
    }
}

static bool decode(Slice bytes, bool is_task, Error *err) {
    Arena own = {0};
    bool ok = is_task ? task_decode(bytes, &own, &(RewriteTask){0}, err)
                      : attempt_decode(bytes, &TASK, &own, &(Attempt){0}, err);
    assert_true(arena_size(&own) < 64 * KIB);
    arena_free(&own);
    return ok;
}

TEST(no_cut_passes_and_no_changed_byte_does_harm) {
    const Slice messages[] = {bytes_of_task(&TASK), bytes_of_attempt(&PROVEN), bytes_of_attempt(&FAILED)};
    for (size_t m = 0; m < COUNT_OF(messages); m++) {
        Buffer bytes = {0};
        buffer_append(&bytes, messages[m]);
        for (size_t i = 0; i < bytes.size; i++) {
            EXPECT_FAILURE(decode(slice_of(bytes.data, i), !m, &err), CAUSE_CORRUPT, "at byte");
            for (unsigned bit = 0; bit < 8; bit++) {
                bytes.data[i] ^= 1U << bit;
                (void)decode(buffer_slice(&bytes), !m, &(Error){0});
                bytes.data[i] ^= 1U << bit;
            }
        }
        buffer_u8(&bytes, 0);
        EXPECT_FAILURE(decode(buffer_slice(&bytes), !m, &err), CAUSE_CORRUPT, "past its end");
        bytes.data[4]++;
        EXPECT_FAILURE(decode(buffer_slice(&bytes), !m, &err), CAUSE_UNSUPPORTED, "of version");
        buffer_free(&bytes);
    }
}

static void expect_bad_task(RewriteTask task, const char *words) {
    EXPECT_FAILURE(decode(bytes_of_task(&task), true, &err), CAUSE_CORRUPT, words);
}

TEST(a_task_that_the_engine_could_not_take_is_refused) {
    RewriteTask task = TASK;
    task.equality_file_count = 2;
    expect_bad_task(task, "an item that it lacks");
    task = TASK, task.source_count = 0;
    expect_bad_task(task, "no sources");
    task = TASK, task.output_stem = "../up";
    expect_bad_task(task, "no proper name");
    task = TASK, task.order = (Order){&(SortKey){&element}, 1};
    expect_bad_task(task, "an item that it lacks");
    task = TASK, task.order = (Order){&(SortKey){&inner, TRANSFORM_BUCKET}, 1};
    expect_bad_task(task, "without its parameter");
    task = TASK, task.order.key_count = 0;
    task.schema = &(Field){.type = TYPE_STRUCT, .children = &(Field){"map", 1, TYPE_MAP}, .child_count = 1};
    expect_bad_task(task, "does not fit its type");
}

static void expect_bad_output(Output first, const char *words) {
    Attempt attempt = PROVEN;
    attempt.result.outputs = (Output[]){first, OUTPUTS[1]};
    EXPECT_FAILURE(decode(bytes_of_attempt(&attempt), false, &err), CAUSE_CORRUPT, words);
}

TEST(a_result_must_name_its_own_task_and_files) {
    RewriteTask other = TASK;
    other.output_stem = "dredge-run-11";
    Attempt attempt;
    EXPECT_FAILURE(attempt_decode(bytes_of_attempt(&PROVEN), &other, &arena, &attempt, &err), CAUSE_CORRUPT,
                   "another task");
    const char *const foreign[] = {"part-0.parquet", "dredge-run-11-0a-00000.parquet",
                                   "dredge-run-1-0a.json"};
    Output output = OUTPUTS[0];
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        output.path = foreign[i];
        expect_bad_output(output, "not the task's");
    }
    expect_bad_output(OUTPUTS[1], "twice");
}

TEST(an_outputs_statistics_must_fit_its_rows_and_the_tasks_columns) {
    Output output = OUTPUTS[0];
    output.column_count = 5;
    expect_bad_output(output, "other columns");
    output = OUTPUTS[0], output.rows = 49;
    expect_bad_output(output, "do not fit its rows");
    ColumnStats statistics[COUNT_OF(STATISTICS)];
    memcpy(statistics, STATISTICS, sizeof statistics);
    statistics[5].max.integer++;
    output = OUTPUTS[0], output.columns = statistics;
    expect_bad_output(output, "another type");
}

// The outputs hold 100 rows, and the sources have 3 that are deleted by position.
static bool accounts_for_rows(int64_t first_rows, int64_t second_rows, bool has_equality_deletes,
                              uint64_t source_rows, uint64_t deleted_rows) {
    RewriteTask task = TASK;
    task.sources = (Source[]){{.rows = first_rows, .deleted_count = 3}, {.rows = second_rows}};
    if (!has_equality_deletes) task.equality_file_count = 0;
    Attempt attempt = PROVEN;
    attempt.result.source_rows = source_rows;
    attempt.result.deleted_rows = deleted_rows;
    Error err;
    bool ok = attempt_decode(bytes_of_attempt(&attempt), &task, &arena, &attempt, &err);
    assert_true(ok || strstr(err.message, "does not account"));
    return ok;
}

TEST(a_result_must_account_for_the_tasks_rows) {
    assert_true(accounts_for_rows(100, 3, false, 103, 3));
    assert_false(accounts_for_rows(100, 4, false, 103, 3));  // A row was not read.
    assert_false(accounts_for_rows(100, 2, false, 103, 3));  // One was read twice.
    assert_false(accounts_for_rows(100, 4, false, 104, 3));  // One was not written.
    assert_false(accounts_for_rows(100, 4, false, 104, 4));  // A live one was dropped.
    assert_false(accounts_for_rows(100, 2, false, 102, 2));  // A deleted one is back.

    // What only the worker can count has just a floor.
    assert_true(accounts_for_rows(100, 4, true, 104, 4));
    assert_false(accounts_for_rows(100, 2, true, 102, 2));
    assert_true(accounts_for_rows(100, -1, false, 103, 3));
    assert_false(accounts_for_rows(104, -1, false, 103, 3));
}

TEST(a_result_without_a_proof_needs_a_cause_that_a_task_can_have) {
    Attempt attempt = FAILED;
    attempt.failure.cause = CAUSE_COMMIT_UNKNOWN;
    EXPECT_FAILURE(decode(bytes_of_attempt(&attempt), false, &err), CAUSE_CORRUPT, "out of range");
    attempt = FAILED, attempt.refusals.items = (SourceRefusal[]){refusals[0], refusals[0]};
    EXPECT_FAILURE(decode(bytes_of_attempt(&attempt), false, &err), CAUSE_CORRUPT, "a source twice");
    EXPECT_FAILURE(decode(bytes_of_attempt(&(Attempt){0}), false, &err), CAUSE_CORRUPT, "neither");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_order_and_its_task_come_back_whole),
        cmocka_unit_test(a_task_may_lack_a_schema),
        cmocka_unit_test(a_reply_and_its_result_come_back_whole),
        cmocka_unit_test(a_failure_and_its_refusals_come_back_whole),
        cmocka_unit_test(accesses_come_back_whole_and_a_seal_shows_any_change),
        cmocka_unit_test(no_cut_passes_and_no_changed_byte_does_harm),
        cmocka_unit_test(a_task_that_the_engine_could_not_take_is_refused),
        cmocka_unit_test(a_result_must_name_its_own_task_and_files),
        cmocka_unit_test(an_outputs_statistics_must_fit_its_rows_and_the_tasks_columns),
        cmocka_unit_test(a_result_must_account_for_the_tasks_rows),
        cmocka_unit_test(a_result_without_a_proof_needs_a_cause_that_a_task_can_have),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
