#include "rewrite/proof.h"

#include "parquet/bloom.h"
#include "parquet/bounds.h"
#include "parquet/claims.h"
#include "parquet/page_reader.h"
#include "rewrite/digest.h"
#include "rewrite/row_hasher.h"
#include "store/prefetch.h"

#define READ_AHEAD_BYTES_MAX (64 * MIB)

typedef struct {
    Job *job;
    const Output *output;
    ParquetFile file;
    Prefetch *prefetch;
    const Fingerprint *expected;  // From this file's first chunk on, or NULL.
    struct ChunkFacts *facts;
    RowDigest *row_groups;  // If nothing is expected: the rows of each.
} FileCheck;

// What reading a chunk showed.
typedef struct ChunkFacts {
    uint64_t levels, nulls, nans;
    bool reaches_min, reaches_max;  // Of the bounds that the table will record.
} ChunkFacts;

typedef struct {
    const ParquetNode *leaf;
    const ColumnStats *recorded;
    ChunkClaims claims;
    size_t pages, plain_pages;
    uint64_t rows;
    Bounds page_bounds, bounds;
    ChunkFacts facts;
} ChunkCheck;

static bool differs(Error *err, const char *what) {
    return error_set(err, CAUSE_UNPROVEN, "%s", what);
}

static bool statistics_hold(const StatedStatistics *stated, const Bounds *bounds, uint64_t nulls,
                            size_t value_size) {
    if (stated->has_null_count && stated->null_count != nulls) return false;
    if (!stated->has_bounds) return true;
    if (!bounds_are_safe(bounds) ||
        (value_size && (stated->min.size != value_size || stated->max.size != value_size)))
        return false;
    return value_compare(bounds->order, stated->min, buffer_slice(&bounds->min)) <= 0 &&
           value_compare(bounds->order, stated->max, buffer_slice(&bounds->max)) >= 0;
}

static bool check_page(ChunkCheck *c, const Page *page, ByteRange place, Error *err) {
    if (page->dictionary && c->plain_pages)
        return differs(err, "a dictionary-encoded page follows a PLAIN one");
    c->plain_pages += !page->dictionary;
    if (c->pages == c->claims.page_count) return differs(err, "the page index lacks a page");
    const PageClaims *claims = &c->claims.pages[c->pages++];
    if (claims->bytes.offset != place.offset || claims->bytes.size != place.size ||
        claims->first_row != c->rows || (page->rep && page->rep[0]))
        return differs(err, "the page index misplaces a page");

    uint64_t nulls = page->level_count - page->values.count;
    bounds_clear(&c->page_bounds);
    bounds_add(&c->page_bounds, page->values);
    if (!statistics_hold(&claims->statistics, &c->page_bounds, nulls, parquet_value_size(c->leaf)) ||
        (claims->is_all_null && page->values.count))
        return differs(err, "a page's statistics do not hold for its values");
    for (size_t i = 0; c->claims.bloom_bits.size && i < page->values.count; i++)
        if (!bloom_may_contain(c->claims.bloom_bits, selection_at(page->values, i)))
            return differs(err, "the bloom filter lacks a value");
    bounds_merge(&c->bounds, &c->page_bounds);
    c->rows += page->row_count;
    c->facts.levels += page->level_count;
    c->facts.nulls += nulls;
    return true;
}

// `sign` is 1 for a lower bound and -1 for an upper one.
static bool recorded_bound_holds(const ChunkCheck *c, Scalar recorded, const Buffer *extreme, int sign,
                                 bool *is_reached) {
    Scalar value;
    if (!c->bounds.present || recorded.kind == SCALAR_NULL) return true;
    if (!scalar_of_stored(c->leaf, buffer_slice(extreme), &value) || value.kind != recorded.kind)
        return false;
    int order = scalar_compare(recorded, value);
    *is_reached = order == 0 || extreme->size > EXACT_BOUND_BYTES_MAX;
    return order * sign <= 0;
}

static bool check_chunk_end(ChunkCheck *c, Error *err) {
    c->facts.nans = c->bounds.nan_count;
    if (c->pages != c->claims.page_count)
        return differs(err, "the page index names a page that is not there");
    if (c->claims.plain_pages != c->plain_pages || c->claims.indexed_pages != c->pages - c->plain_pages)
        return differs(err, "the footer miscounts the pages that use the dictionary");
    if (c->claims.has_ordered_bounds)
        return differs(err, "the page index claims an order, which dredge never does");
    if (!statistics_hold(&c->claims.statistics, &c->bounds, c->facts.nulls, parquet_value_size(c->leaf)))
        return differs(err, "the footer's statistics do not hold for the values");
    return (recorded_bound_holds(c, c->recorded->min, &c->bounds.min, 1, &c->facts.reaches_min) &&
            recorded_bound_holds(c, c->recorded->max, &c->bounds.max, -1, &c->facts.reaches_max)) ||
           differs(err, "the bounds for the table do not hold for the values");
}

static bool read_chunk(const FileCheck *f, size_t row_group, ChunkCheck *c, Fingerprinter *fingerprinter,
                       RowHasher *hasher, Error *err) {
    // Reading back may take more memory than reading a source did, since nothing else is held now.
    PageReader *reader = page_reader_new(f->job->share_bytes);
    page_reader_start(reader, &f->file, row_group, c->leaf, 0);
    const Page *page = NULL;
    bool ok = env_check_cancelled(f->job->run->env, err);
    while (ok && (ok = page_reader_next(reader, &page, err)) && page) {
        if (hasher)
            row_hasher_add(hasher, page);
        else
            fingerprinter_add(fingerprinter, page);
        ok = check_page(c, page, page_reader_range(reader), err);
    }
    page_reader_free(reader);
    return ok;
}

static bool check_chunk(FileCheck *f, size_t index, RowHasher *hasher, Error *err) {
    size_t row_group = index / f->file.schema.leaf_count, column = index % f->file.schema.leaf_count;
    const ParquetChunk *chunk = &f->file.row_groups[row_group].chunks[column];
    ChunkCheck c = {.leaf = f->file.schema.leaves[column], .recorded = &f->output->columns[column]};
    c.bounds.order = c.page_bounds.order = value_order(c.leaf);
    Arena arena = {0};
    Fingerprinter *fingerprinter = fingerprinter_new(c.leaf->max_rep, c.leaf->max_def);
    bool ok = claims_read(&f->file, chunk, &arena, &c.claims, err) &&
              read_chunk(f, row_group, &c, fingerprinter, hasher, err);
    Fingerprint found = fingerprinter_finish(fingerprinter);
    if (ok && f->expected && memcmp(&found, &f->expected[index], sizeof found) != 0)
        ok = differs(err, "the values differ from those of the sources");
    ok = ok && check_chunk_end(&c, err);
    if (!ok && err->cause == CAUSE_UNPROVEN)
        error_wrap(err, "%s: column %s", f->file.path, parquet_column_name(c.leaf).text);
    f->facts[index] = c.facts;
    bounds_free(&c.bounds);
    bounds_free(&c.page_bounds);
    arena_free(&arena);
    if (ok) job_progress(f->job, chunk->bytes.size / 4);
    return ok;
}

static bool check_chunk_in_order(void *context, size_t index, Error *err) {
    return check_chunk(context, index, NULL, err);
}

// A row's hash takes in all its columns, so one thread reads them in turn.
static bool check_and_hash_row_group(void *context, size_t row_group, Error *err) {
    FileCheck *f = context;
    const ParquetSchema *schema = &f->file.schema;
    RowHasher hasher;
    row_hasher_start(&hasher, f->file.row_groups[row_group].rows);
    bool ok = true;
    for (size_t column = 0; ok && column < schema->leaf_count; column++) {
        row_hasher_next_column(&hasher, schema->leaves[column]->max_def);
        ok = check_chunk(f, row_group * schema->leaf_count + column, &hasher, err);
    }
    f->row_groups[row_group] = row_hasher_finish(&hasher);
    return ok;
}

static bool column_totals_hold(const FileCheck *f, size_t column) {
    const ColumnStats *recorded = &f->output->columns[column];
    ChunkFacts total = {0};
    for (size_t g = 0; g < f->file.row_group_count; g++) {
        const ChunkFacts *facts = &f->facts[g * f->file.schema.leaf_count + column];
        total.levels += facts->levels;
        total.nulls += facts->nulls;
        total.nans += facts->nans;
        total.reaches_min |= facts->reaches_min;
        total.reaches_max |= facts->reaches_max;
    }
    return total.levels == recorded->value_count && total.nulls == recorded->null_count &&
           total.nans == recorded->nan_count && total.reaches_min == (recorded->min.kind != SCALAR_NULL) &&
           total.reaches_max == (recorded->max.kind != SCALAR_NULL);
}

static bool has_shape(const FileCheck *f) {
    Buffer schema = {0};
    parquet_schema_encode(&f->job->layout.schema, &schema);
    bool same = slice_equal(buffer_slice(&schema), f->file.schema.encoded) &&
                f->file.rows == f->output->rows && f->file.stated_rows == f->file.rows &&
                f->file.row_group_count == f->output->row_group_count;
    buffer_free(&schema);
    for (size_t g = 0; same && g < f->file.row_group_count; g++)
        same = f->file.row_groups[g].chunks->bytes.offset == f->output->row_group_offsets[g];
    return same;
}

// On an object store a small file takes one request, and a large one is fetched ahead of the check.
static bool open_output(FileCheck *f, Arena *arena, Error *err) {
    Store *store = f->job->run->store;
    const char *path = f->output->path;
    uint64_t size = f->output->size_bytes, window = MIN(f->job->share_bytes / 4, READ_AHEAD_BYTES_MAX);
    if (!parquet_open_whole(store, path, size, window / 4, arena, &f->file, err)) return false;
    if (!path_is_remote(path) || f->file.resident.size || !f->file.row_group_count ||
        !f->file.schema.leaf_count)
        return true;
    ByteRange last =
        f->file.row_groups[f->file.row_group_count - 1].chunks[f->file.schema.leaf_count - 1].bytes;
    uint64_t indexes_offset = MIN(last.offset + last.size, size);
    f->prefetch = prefetch_new(store, window);
    prefetch_expect(f->prefetch, path, indexes_offset, size - indexes_offset);  // Each chunk needs its own.
    prefetch_expect(f->prefetch, path, 0, indexes_offset);
    f->file.store = prefetch_store(f->prefetch);
    return true;
}

static bool check_file(FileCheck *f, Arena *arena, RowDigest *written, Error *err) {
    const Output *output = f->output;
    if (!open_output(f, arena, err)) return false;
    if (!has_shape(f))
        return error_set(err, CAUSE_UNPROVEN, "%s: its schema or row groups are not as written",
                         output->path);
    size_t chunk_count = output->row_group_count * output->column_count;
    f->facts = ARENA_NEW(arena, ChunkFacts, chunk_count);
    f->row_groups = ARENA_NEW(arena, RowDigest, output->row_group_count);
    Pool *pool = f->job->run->env->pool;
    if (!(f->expected ? pool_for(pool, chunk_count, check_chunk_in_order, f, err)
                      : pool_for(pool, output->row_group_count, check_and_hash_row_group, f, err)))
        return false;
    for (size_t g = 0; g < output->row_group_count; g++) row_digest_add(written, &f->row_groups[g]);
    for (size_t column = 0; column < output->column_count; column++)
        if (!column_totals_hold(f, column))
            return error_set(err, CAUSE_UNPROVEN,
                             "%s: column %s: the statistics for the table do not hold for the values",
                             output->path, parquet_column_name(f->file.schema.leaves[column]).text);
    return true;
}

static bool check_outputs(Job *job, const RewriteResult *result, const Fingerprint *expected,
                          size_t expected_count, RowDigest *written, Error *err) {
    uint64_t rows = 0, live_rows = job->source_rows - deletions_count(&job->proof_deletions);
    size_t chunks = 0;
    for (size_t i = 0; i < result->output_count; i++) {
        rows += result->outputs[i].rows;
        chunks += result->outputs[i].row_group_count * job->layout.column_count;
    }
    if (rows != live_rows || (expected && chunks != expected_count))
        return error_set(err, CAUSE_UNPROVEN,
                         "%s: %" PRIu64 " rows were written for the %" PRIu64 " live rows of the sources",
                         job->task->output_folder, rows, live_rows);
    Arena arena = {.budget = job->run->env->budget};
    bool ok = true;
    for (size_t i = 0; ok && i < result->output_count; i++) {
        FileCheck f = {.job = job, .output = &result->outputs[i], .expected = expected};
        ok = check_file(&f, &arena, written, err);
        prefetch_free(f.prefetch);
        if (expected) expected += result->outputs[i].row_group_count * job->layout.column_count;
        arena_reset(&arena);
    }
    arena_free(&arena);
    return ok;
}

// An output that does not decode is a failed proof, not a damaged table.
static bool unproven(Error *err) {
    if (err->cause != CAUSE_UNPROVEN && err->cause != CAUSE_CORRUPT && err->cause != CAUSE_UNSUPPORTED)
        return false;
    err->cause = CAUSE_UNPROVEN;
    error_wrap(err, "the read-back proof failed");
    return error_hint(err,
                      "nothing of this was committed; check the storage, and report it if it happens again");
}

bool proof_check(Job *job, const RewriteResult *result, const Fingerprint *expected, size_t expected_count,
                 Error *err) {
    RowDigest written = {0}, live = {0};
    if (!check_outputs(job, result, expected, expected_count, &written, err)) return unproven(err);
    if (expected) return true;

    if (!digest_sources(job, &live, err)) return false;
    if (memcmp(&written, &live, sizeof live) == 0) return true;
    error_set(err, CAUSE_UNPROVEN, "%s: the rows written differ from those of the sources",
              job->task->output_folder);
    return unproven(err);
}
