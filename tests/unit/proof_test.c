// Each test links one bug into a real rewrite of four rows, and expects the proof to name it.
#include <math.h>

#include "expect.h"
#include "parquet/bloom.h"
#include "parquet/file_writer.h"
#include "parquet/row_writer.h"
#include "rewrite/pack.h"
#include "rewrite/project.h"
#include "rewrite/proof.h"
#include "rewrite/sink.h"
#include "rewrite/sort_check.h"
#include "scratch.h"

enum { ID, RANK, NAME, REAL, TAGS, COLUMNS };
enum { SOURCES = 2, GROUP_ROWS = 2, ROWS = SOURCES * GROUP_ROWS };

// Every row also has the tags ['a', null, 'b'].
static const struct {
    int64_t id, rank;
    const char *name;
    double real;
} TABLE[ROWS] = {{10, 2, "a", 1}, {11, 3, "a", NAN}, {12, 0, "b", 2}, {13, 1, NULL, 3}};

static Field element = {"element", FIELD_NO_ID, .type = TYPE_INT64};
static Field fields[] = {
    [ID] = {"id", FIELD_NO_ID, .type = TYPE_INT64},
    [RANK] = {"rank", FIELD_NO_ID, TYPE_INT64, .no_dictionary = true},
    [NAME] = {"name", FIELD_NO_ID, TYPE_STRING, .bloom_false_positive_rate = 0.01},
    [REAL] = {"real", FIELD_NO_ID, .type = TYPE_DOUBLE},
    [TAGS] = {"tags", FIELD_NO_ID, TYPE_LIST, .children = &element, .child_count = 1},
};
static Field row = {"row", FIELD_NO_ID, TYPE_STRUCT, .children = fields, .child_count = COLUMNS};
static const Field SCHEMA = {"root", FIELD_NO_ID, TYPE_STRUCT, true, .children = &row, .child_count = 1};

typedef enum {
    NO_BUG,
    // In what the table says of a source.
    SOURCE_SIZE,
    SOURCE_ROWS,
    DELETED_COUNT,
    DELETED_PAST_THE_END,
    // In what the engine reads.
    DELETES_ANOTHER_ROW,
    SKIPS_A_SOURCE,
    READS_A_SOURCE_TWICE,
    SWAPS_THE_SOURCES,
    READS_ANOTHER_COLUMN,
    // In a chunk.
    SWAPPED_VALUES,
    CUT_PAGE,
    CHUNK_ROWS,
    MISSING_PAGE,
    SURPLUS_PAGE,
    PAGE_OFFSET,
    PAGE_SIZE,
    PAGE_FIRST_ROW,
    PAGE_MIN,
    PAGE_NULLS,
    PAGE_ALL_NULL,
    PAGE_ORDER,
    UNCOUNTED_PLAIN_PAGE,
    UNCOUNTED_INDEXED_PAGE,
    FOOTER_MIN,
    FOOTER_MAX,
    FOOTER_BOUND_SIZE,
    FOOTER_NULLS,
    UNNOTICED_NAN,
    EMPTY_BLOOM_FILTER,
    CUT_BLOOM_FILTER,
    // In the description of the last output.
    OUTPUT_SCHEMA,
    OUTPUT_ROWS,
    OUTPUT_ROW_GROUPS,
    OUTPUT_OFFSET,
    SURPLUS_FINGERPRINT,
    TABLE_VALUES,
    TABLE_NULLS,
    TABLE_NANS,
    TABLE_MIN,
    TABLE_MAX,
    TABLE_BOUND_KIND,
    TABLE_LOOSE_MIN,
    TABLE_LOOSE_MAX,
} Bug;

typedef struct {
    Bug bug;
    // If set, what each chunk of the tags becomes. A letter is an entry, `n` a null one, and a capital starts
    // a row. `|` starts a page, and `*` makes it use the dictionary.
    const char *tags;
    Order order;  // If it has keys, the task asks for it and the engine sorts by id.
    bool has_file_per_row;
} Case;

static Case current;
static const SortKey ID_KEY = {.field = &fields[ID]};
static const Order BY_ID = {&ID_KEY, .key_count = 1};

static void put_levels(Slice entries, const ParquetNode *leaf, bool is_rep, Buffer *out) {
    buffer_u32(out, (uint32_t)(2 * entries.size));
    for (size_t i = 0; i < entries.size; i++) {
        buffer_u8(out, 1 << 1);  // A run of one.
        buffer_u8(out, is_rep ? entries.data[i] >= 'a' : leaf->max_def - (entries.data[i] == 'n'));
    }
}

static void add_tags_page(Chunk *chunk, Slice entries, bool is_indexed) {
    Buffer body = {0};
    Bounds bounds = {.order = chunk->bounds.order};
    FinishedPage page = {.is_indexed = is_indexed, .level_count = entries.size, .bounds = &bounds};
    put_levels(entries, chunk->leaf, true, &body);
    put_levels(entries, chunk->leaf, false, &body);
    if (is_indexed) buffer_u8(&body, 1);  // The width of an index.
    for (size_t i = 0; i < entries.size; i++) {
        uint64_t value = entries.data[i] | ('a' - 'A');
        page.row_count += entries.data[i] < 'a';
        if (value == 'n') continue;
        page.value_count++;
        bounds_add(&bounds, (Selection){&(Values){(uint8_t *)&value, 1, .value_size = 8}, .count = 1});
        buffer_append(&body,
                      is_indexed ? slice_of((uint8_t[]){1 << 1, value == 'b'}, 2) : slice_of(&value, 8));
    }
    page.stored = buffer_slice(&body);
    page.plain_size = body.size;
    size_t plain_pages = chunk->plain_pages;
    chunk->plain_pages = 0;  // Or the chunk would refuse an indexed page.
    chunk_add_page(chunk, &page);
    chunk->plain_pages += plain_pages;
    bounds_free(&bounds);
    buffer_free(&body);
}

static void replace_tags(Chunk *chunk, const char *tags) {
    static const int64_t DICTIONARY[] = {'a', 'b'};
    const ParquetNode *leaf = chunk->leaf;
    chunk_free(chunk);
    chunk_start(chunk, leaf, CODEC_NONE);
    if (strchr(tags, '*'))
        chunk_set_dictionary(chunk, slice_of(DICTIONARY, sizeof DICTIONARY), sizeof DICTIONARY, 2);
    while (*tags) {
        bool is_indexed = *tags == '*';
        Slice entries = slice_of(tags + is_indexed, strcspn(tags + is_indexed, "|"));
        add_tags_page(chunk, entries, is_indexed);
        tags += is_indexed + entries.size;
        tags += *tags == '|';
    }
}

static void spoil_tags(Chunk *chunk) {
    if (current.tags) replace_tags(chunk, current.tags);
    PageLocation *first = (PageLocation *)chunk->locations.data;
    switch (current.bug) {
    case CUT_PAGE: chunk->data_pages.size--; break;
    case CHUNK_ROWS: chunk->row_count++; break;
    case MISSING_PAGE:
        chunk->omit_statistics = true;
        chunk->plain_pages--;
        break;
    case SURPLUS_PAGE:
        chunk->omit_statistics = true;
        chunk->plain_pages++;
        *(PageLocation *)buffer_extend(&chunk->locations, sizeof *first) = (PageLocation){0};
        break;
    case PAGE_OFFSET: first->offset++; break;
    case PAGE_SIZE: first->size++; break;
    case PAGE_FIRST_ROW: first[1].first_row++; break;
    case PAGE_MIN: chunk->page_mins.data[1]++; break;  // After its length.
    case PAGE_NULLS: first->null_count--; break;
    case PAGE_ALL_NULL: first->is_all_null = true; break;
    case FOOTER_MIN: chunk->bounds.min.data[0]++; break;
    case FOOTER_MAX: chunk->bounds.max.data[0]--; break;
    case FOOTER_BOUND_SIZE: buffer_u8(&chunk->bounds.max, 0); break;
    case FOOTER_NULLS: chunk->null_count--; break;
    default: break;
    }
}

static void spoil_chunk(Chunk *chunk) {
    size_t column = chunk->leaf->leaf;
    Slice bits;
    if (column == TAGS) spoil_tags(chunk);
    if (column == REAL && current.bug == UNNOTICED_NAN) chunk->bounds.nan_count = 0;
    if (column == NAME && current.bug == CUT_BLOOM_FILTER) chunk->bloom_filter.size--;
    if (current.bug == EMPTY_BLOOM_FILTER && bloom_decode(buffer_slice(&chunk->bloom_filter), &bits))
        memset((uint8_t *)bits.data, 0, bits.size);
    if (column == RANK && current.bug == SWAPPED_VALUES) {
        uint8_t *end = chunk->data_pages.data + chunk->data_pages.size;
        end[-16]++;
        end[-8]--;
    }
}

static void spoil_output(Job *job, Output *output) {
    ColumnStats *columns = (ColumnStats *)output->columns, *id = &columns[ID];
    switch (current.bug) {
    case OUTPUT_SCHEMA: ((ParquetNode *)job->layout.schema.leaves[ID])->name = "di"; break;
    case OUTPUT_ROWS:
        output->rows++;
        job->source_rows++;
        break;
    case OUTPUT_ROW_GROUPS: output->row_group_count--; break;
    case OUTPUT_OFFSET: ((uint64_t *)output->row_group_offsets)[1]++; break;
    case TABLE_VALUES: id->value_count++; break;
    case TABLE_NULLS: columns[NAME].null_count--; break;
    case TABLE_NANS: columns[REAL].nan_count--; break;
    case TABLE_MIN: id->min.integer += GROUP_ROWS; break;  // True of one row group.
    case TABLE_MAX: id->max.integer -= GROUP_ROWS; break;
    case TABLE_BOUND_KIND: id->max = (Scalar){SCALAR_REAL, .real = (double)id->max.integer}; break;
    case TABLE_LOOSE_MIN: id->min.integer--; break;
    case TABLE_LOOSE_MAX: id->max.integer++; break;
    default: break;
    }
}

// The linker's --wrap gives these names their meaning.
__typeof__(pack_run) __real_pack_run, __wrap_pack_run;
__typeof__(sink_choose_codec) __real_sink_choose_codec, __wrap_sink_choose_codec;
__typeof__(projector_start) __real_projector_start, __wrap_projector_start;
__typeof__(file_writer_add) __real_file_writer_add, __wrap_file_writer_add;
__typeof__(chunk_encode_metadata) __real_chunk_encode_metadata, __wrap_chunk_encode_metadata;
__typeof__(chunk_encode_column_index) __real_chunk_encode_column_index, __wrap_chunk_encode_column_index;
__typeof__(proof_check) __real_proof_check, __wrap_proof_check;
__typeof__(sort_check) __real_sort_check, __wrap_sort_check;

bool __wrap_pack_run(Job *job, Arena *arena, RewriteResult *result, Error *err) {
    if (current.bug == DELETES_ANOTHER_ROW) {
        positions_add(deletions_of(&job->engine_deletions, 0), 0);
        positions_add(deletions_of(&job->proof_deletions, 0), 1);
    }
    return __real_pack_run(job, arena, result, err);
}

// The engine calls it before it plans a batch.
bool __wrap_sink_choose_codec(Sink *sink, const Batch *batch, Error *err) {
    Input *inputs = batch->inputs.items, first = inputs[0];
    if (current.bug == SKIPS_A_SOURCE) ((Batch *)batch)->inputs.count--;
    if (current.bug == SWAPS_THE_SOURCES) inputs[0] = inputs[1];
    if (current.bug == SWAPS_THE_SOURCES || current.bug == READS_A_SOURCE_TWICE) inputs[1] = first;
    return __real_sink_choose_codec(sink, batch, err);
}

bool __wrap_projector_start(Projector *projector, const Input *input, const ParquetNode **leaf, Error *err) {
    if (!__real_projector_start(projector, input, leaf, err)) return false;
    if (current.bug == READS_ANOTHER_COLUMN && (*leaf)->leaf == ID) *leaf = input->file->schema.leaves[RANK];
    return true;
}

bool __wrap_file_writer_add(FileWriter *writer, const Chunk *chunk, Error *err) {
    spoil_chunk((Chunk *)chunk);
    return __real_file_writer_add(writer, chunk, err);
}

void __wrap_chunk_encode_metadata(const Chunk *chunk, uint64_t offset, Buffer *out) {
    Chunk told = *chunk;
    if (chunk->leaf->leaf == TAGS) {
        told.plain_pages -= current.bug == UNCOUNTED_PLAIN_PAGE;
        told.indexed_pages -= current.bug == UNCOUNTED_INDEXED_PAGE;
    }
    __real_chunk_encode_metadata(&told, offset, out);
}

void __wrap_chunk_encode_column_index(const Chunk *chunk, Buffer *out) {
    // After the order come the null counts of two pages, with their headers, and the end of the index.
    enum { ORDER_FROM_END = 6, DESCENDING = 2 << 1 };
    __real_chunk_encode_column_index(chunk, out);
    if (chunk->leaf->leaf == TAGS && current.bug == PAGE_ORDER)
        out->data[out->size - ORDER_FROM_END] = DESCENDING;
}

bool __wrap_proof_check(Job *job, const RewriteResult *result, const Fingerprint *expected,
                        size_t expected_count, Error *err) {
    spoil_output(job, (Output *)&result->outputs[result->output_count - 1]);
    return __real_proof_check(job, result, expected, expected_count + (current.bug == SURPLUS_FINGERPRINT),
                              err);
}

bool __wrap_sort_check(Job *job, OrderKeyList keys, const RewriteResult *result, Error *err) {
    return keys_bind(&current.order, &job->layout, &job->arena, &keys, err) &&
           __real_sort_check(job, keys, result, err);
}

static void write_row(RowWriter *writer, const ParquetSchema *schema, size_t i) {
    row_writer_begin_row(writer, schema->root->children);
    row_writer_value(writer, schema->leaves[ID], 0, slice_of(&TABLE[i].id, 8));
    row_writer_value(writer, schema->leaves[RANK], 0, slice_of(&TABLE[i].rank, 8));
    if (TABLE[i].name)
        row_writer_value(writer, schema->leaves[NAME], 0, slice_of_text(TABLE[i].name));
    else
        row_writer_null(writer, schema->leaves[NAME], 0);
    row_writer_value(writer, schema->leaves[REAL], 0, slice_of(&TABLE[i].real, 8));
    row_writer_value(writer, schema->leaves[TAGS], 0, slice_of(&(int64_t){'a'}, 8));
    row_writer_null(writer, schema->leaves[TAGS], 1);
    row_writer_value(writer, schema->leaves[TAGS], 1, slice_of(&(int64_t){'b'}, 8));
    EXPECT_OK(row_writer_end_row(writer, &err));
}

static Source write_source(const RewriteRun *run, const char *path, size_t first_row, Arena *arena) {
    Layout layout;
    StoreWriter *stored = NULL;
    FileInfo info = {0};
    EXPECT_OK(layout_of_fields(&SCHEMA, arena, &layout, &err));
    EXPECT_OK(store_create(run->store, path, run->created, &stored, &err));
    RowWriter *writer = row_writer_new(run->env, stored, &layout.schema, CODEC_NONE);
    for (size_t i = 0; i < GROUP_ROWS; i++) write_row(writer, &layout.schema, first_row + i);
    EXPECT_OK(row_writer_finish(writer, &err) && store_stat(run->store, path, &info, &err));
    row_writer_free(writer);
    return (Source){path, info.size_bytes, .rows = GROUP_ROWS};
}

static void spoil_source(Source *source, Arena *arena) {
    source->size_bytes -= current.bug == SOURCE_SIZE;
    source->rows += current.bug == SOURCE_ROWS;
    if (current.bug != DELETED_COUNT && current.bug != DELETED_PAST_THE_END) return;
    Positions *deleted = positions_new();
    positions_add(deleted, current.bug == DELETED_COUNT ? 0 : GROUP_ROWS);
    source->deleted = positions_encode(deleted, arena);
    source->deleted_count = current.bug == DELETED_COUNT ? 2 : 1;
    positions_free(deleted);
}

static bool rewrite(Scratch *scratch, Case asked, Error *err) {
    static size_t runs;
    Arena *arena = &scratch->arena;
    Budget budget = {.limit_bytes = GIB};
    Env env = {.budget = &budget, .pool = pool_new(1), .spill_dir = scratch->folder};
    RewriteRun run = {.env = &env, .store = store_local_new(), .created = &(CreatedFiles){.arena = arena}};
    Source sources[SOURCES];
    current = (Case){0};
    runs++;
    for (size_t i = 0; i < SOURCES; i++)
        sources[i] = write_source(&run, arena_printf(arena, "%s/source-%zu-%zu", scratch->folder, runs, i),
                                  i * GROUP_ROWS, arena);
    current = asked;
    spoil_source(sources, arena);
    RewriteTask task = {.schema = &SCHEMA,
                        .sources = sources,
                        .source_count = SOURCES,
                        .order = asked.order.key_count ? BY_ID : (Order){0},
                        .writer = {.target_bytes = asked.has_file_per_row ? 1 : MIB,
                                   .row_group_bytes = MIB,
                                   .row_group_rows = GROUP_ROWS},
                        .output_folder = scratch->folder,
                        .output_stem = arena_printf(arena, "output-%zu", runs)};
    RewriteResult result;
    bool ok = rewrite_run(&run, &task, arena, &result, err);
    store_close(run.store);
    pool_free(env.pool);
    return ok;
}

#define EXPECT_PROVEN(...) EXPECT_OK(rewrite(*state, (Case){__VA_ARGS__}, &err))
#define EXPECT_UNPROVEN(words, ...)                                                                          \
    EXPECT_FAILURE(rewrite(*state, (Case){__VA_ARGS__}, &err), CAUSE_UNPROVEN, words)
#define EXPECT_CORRUPT(words, ...)                                                                           \
    EXPECT_FAILURE(rewrite(*state, (Case){__VA_ARGS__}, &err), CAUSE_CORRUPT, words)

TEST(a_faithful_rewrite_is_proven_however_it_is_paged) {
    EXPECT_PROVEN(.bug = NO_BUG);
    EXPECT_PROVEN(.has_file_per_row = true);
    EXPECT_PROVEN(.tags = "Anb|Anb");
    EXPECT_PROVEN(.tags = "*Anb|Anb");
    EXPECT_PROVEN(.tags = "Anb|Anb", .order = BY_ID);
}

TEST(a_source_must_be_what_the_table_says) {
    EXPECT_CORRUPT("bytes instead of", .bug = SOURCE_SIZE);
    EXPECT_CORRUPT("2 rows where the table says 3", .bug = SOURCE_ROWS);
    EXPECT_CORRUPT("1 rows are deleted where the metadata says 2", .bug = DELETED_COUNT);
    EXPECT_CORRUPT("row 2 is marked deleted", .bug = DELETED_PAST_THE_END);
}

TEST(the_engine_must_read_each_live_row_once) {
    EXPECT_UNPROVEN("2 rows were written for the 4", .bug = SKIPS_A_SOURCE);
    EXPECT_UNPROVEN("planned twice", .bug = READS_A_SOURCE_TWICE);
    EXPECT_UNPROVEN("out of order", .bug = SWAPS_THE_SOURCES);
    EXPECT_UNPROVEN("values differ", .bug = DELETES_ANOTHER_ROW);
    EXPECT_UNPROVEN("disagree on where a column is", .bug = READS_ANOTHER_COLUMN);
    EXPECT_UNPROVEN("rows were written", .bug = SURPLUS_FINGERPRINT);
}

TEST(values_nulls_and_list_ends_must_stay_in_place) {
    EXPECT_UNPROVEN("values differ", .bug = SWAPPED_VALUES);
    EXPECT_UNPROVEN("values differ", .tags = "AbnAnb");
    EXPECT_UNPROVEN("values differ", .tags = "AnBanb");
}

TEST(a_sort_must_keep_each_row_whole) {
    EXPECT_UNPROVEN("rows written differ", .bug = SWAPPED_VALUES, .order = BY_ID);
    EXPECT_UNPROVEN("rows written differ", .tags = "AbnAnb", .order = BY_ID);
    EXPECT_UNPROVEN("rows written differ", .tags = "AnBanb", .order = BY_ID);
}

TEST(a_sort_must_follow_every_key_also_across_row_groups) {
    SortKey keys[] = {{&fields[NAME], .nulls_last = true}, ID_KEY}, rank = {.field = &fields[RANK]};
    EXPECT_PROVEN(.order = {keys, .key_count = 2});
    keys[1].descending = true;
    EXPECT_UNPROVEN("row 1 is out of order", .order = {keys, .key_count = 2});
    EXPECT_UNPROVEN("row 2 is out of order", .order = {&rank, .key_count = 1});
}

TEST(an_output_must_have_the_shape_that_was_written) {
    EXPECT_UNPROVEN("are not as written", .bug = OUTPUT_SCHEMA);
    EXPECT_UNPROVEN("are not as written", .bug = OUTPUT_ROWS);
    EXPECT_UNPROVEN("are not as written", .bug = OUTPUT_ROW_GROUPS, .order = BY_ID);
    EXPECT_UNPROVEN("are not as written", .bug = OUTPUT_OFFSET);
    EXPECT_UNPROVEN("another number of rows", .bug = CHUNK_ROWS);
    EXPECT_UNPROVEN("runs past the end", .bug = CUT_PAGE);
}

TEST(no_dictionary_page_may_follow_a_plain_one) {
    EXPECT_UNPROVEN("follows a PLAIN one", .tags = "Anb|*Anb");
}

TEST(the_footer_must_tell_which_pages_use_the_dictionary) {
    EXPECT_UNPROVEN("miscounts the pages", UNCOUNTED_PLAIN_PAGE, .tags = "*Anb|Anb");
    EXPECT_UNPROVEN("miscounts the pages", UNCOUNTED_INDEXED_PAGE, .tags = "*Anb|*Anb");
}

TEST(the_page_index_must_place_every_page) {
    EXPECT_UNPROVEN("lacks a page", MISSING_PAGE, .tags = "Anb|Anb");
    EXPECT_UNPROVEN("a page that is not there", SURPLUS_PAGE, .tags = "Anb|Anb");
    EXPECT_UNPROVEN("misplaces a page", PAGE_OFFSET, .tags = "Anb|Anb");
    EXPECT_UNPROVEN("misplaces a page", PAGE_SIZE, .tags = "Anb|Anb");
    EXPECT_UNPROVEN("misplaces a page", PAGE_FIRST_ROW, .tags = "Anb|Anb");
    EXPECT_UNPROVEN("misplaces a page", .tags = "An|bAnb");
}

TEST(the_statistics_in_a_file_must_hold) {
    EXPECT_UNPROVEN("page's statistics", .bug = PAGE_MIN);
    EXPECT_UNPROVEN("page's statistics", .bug = PAGE_NULLS);
    EXPECT_UNPROVEN("page's statistics", .bug = PAGE_ALL_NULL);
    EXPECT_UNPROVEN("page's statistics", .bug = UNNOTICED_NAN);
    EXPECT_UNPROVEN("claims an order", PAGE_ORDER, .tags = "Anb|Anb");
    EXPECT_UNPROVEN("footer's statistics", .bug = FOOTER_MIN);
    EXPECT_UNPROVEN("footer's statistics", .bug = FOOTER_MAX);
    EXPECT_UNPROVEN("footer's statistics", .bug = FOOTER_BOUND_SIZE);
    EXPECT_UNPROVEN("footer's statistics", .bug = FOOTER_NULLS);
}

TEST(a_bloom_filter_must_hold_every_value) {
    EXPECT_UNPROVEN("bloom filter lacks a value", .bug = EMPTY_BLOOM_FILTER);
    EXPECT_UNPROVEN("bloom filter is damaged", .bug = CUT_BLOOM_FILTER);
}

TEST(the_statistics_for_the_table_must_hold) {
    EXPECT_UNPROVEN("statistics for the table", .bug = TABLE_VALUES);
    EXPECT_UNPROVEN("statistics for the table", .bug = TABLE_NULLS);
    EXPECT_UNPROVEN("statistics for the table", .bug = TABLE_NANS);
    EXPECT_UNPROVEN("statistics for the table", .bug = TABLE_LOOSE_MIN);
    EXPECT_UNPROVEN("statistics for the table", .bug = TABLE_LOOSE_MAX);
    EXPECT_UNPROVEN("bounds for the table", .bug = TABLE_MIN);
    EXPECT_UNPROVEN("bounds for the table", .bug = TABLE_MAX);
    EXPECT_UNPROVEN("bounds for the table", .bug = TABLE_BOUND_KIND);
}

TEST(every_output_is_checked) {
    EXPECT_UNPROVEN("00003.parquet: column", TABLE_VALUES, .has_file_per_row = true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_faithful_rewrite_is_proven_however_it_is_paged),
        SCRATCH_TEST(a_source_must_be_what_the_table_says),
        SCRATCH_TEST(the_engine_must_read_each_live_row_once),
        SCRATCH_TEST(values_nulls_and_list_ends_must_stay_in_place),
        SCRATCH_TEST(a_sort_must_keep_each_row_whole),
        SCRATCH_TEST(a_sort_must_follow_every_key_also_across_row_groups),
        SCRATCH_TEST(an_output_must_have_the_shape_that_was_written),
        SCRATCH_TEST(no_dictionary_page_may_follow_a_plain_one),
        SCRATCH_TEST(the_footer_must_tell_which_pages_use_the_dictionary),
        SCRATCH_TEST(the_page_index_must_place_every_page),
        SCRATCH_TEST(the_statistics_in_a_file_must_hold),
        SCRATCH_TEST(a_bloom_filter_must_hold_every_value),
        SCRATCH_TEST(the_statistics_for_the_table_must_hold),
        SCRATCH_TEST(every_output_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
