#include "rewrite/sort_check.h"

#include <stdlib.h>

#include "parquet/page_reader.h"

typedef struct {
    Job *job;
    OrderKeyList keys;
    ParquetFile file;
} OrderCheck;

// A row group and the first row of the next, read a key at a time.
typedef struct {
    const OrderKey *key;
    size_t row, rows;
    bool *is_settled;  // An earlier key put the row after the one before it.
    Scalar previous;   // The last value of the page before.
    Buffer bytes;
} Scan;

// Stops at a row that is out of order.
static bool scan_page(Scan *s, const Page *page) {
    Scalar values[2] = {s->previous}, *before = &values[0], *current = &values[1];
    for (size_t i = 0, value = 0; i < page->level_count && s->row < s->rows; i++, s->row++) {
        current->kind = SCALAR_NULL;
        if (!page->def || page->def[i] == s->key->leaf->max_def)
            key_value(s->key, selection_at(page->values, value++), current);
        if (!s->is_settled[s->row]) {
            int order = key_compare(s->key, before, current);
            if (order > 0) return false;
            s->is_settled[s->row] = order < 0;
        }
        Scalar *spare = before;
        before = current;
        current = spare;
    }
    s->previous = *before;
    if (before->kind != SCALAR_BYTES) return true;
    s->bytes.size = 0;
    buffer_append(&s->bytes, before->bytes);
    s->previous.bytes = buffer_slice(&s->bytes);
    return true;
}

static bool scan_key(const OrderCheck *c, size_t row_group, PageReader *reader, Scan *s, Error *err) {
    const ParquetFile *file = &c->file;
    const Page *page = NULL;
    for (size_t next = row_group; s->row < s->rows;) {
        if (!page) page_reader_start(reader, file, next++, file->schema.leaves[s->key->leaf->leaf], 0);
        if (!env_check_cancelled(c->job->run->env, err) || !page_reader_next(reader, &page, err))
            return false;
        if (page && !scan_page(s, page))
            return error_set(err, CAUSE_UNPROVEN,
                             "the read-back proof failed: %s: row %" PRIu64 " is out of order", file->path,
                             file->row_groups[row_group].first_row + s->row);
    }
    return true;
}

static bool check_row_group(void *context, size_t index, Error *err) {
    const OrderCheck *c = context;
    const ParquetRowGroup *group = &c->file.row_groups[index];
    Scan s = {.rows = MIN(group->rows + 1, c->file.rows - group->first_row)};
    s.is_settled = heap_alloc(s.rows * sizeof *s.is_settled);
    s.is_settled[0] = true;
    PageReader *reader = page_reader_new(c->job->share_bytes);
    bool ok = true;
    for (size_t i = 0; ok && i < c->keys.count; i++) {
        s.key = &c->keys.items[i];
        s.row = 0;
        ok = scan_key(c, index, reader, &s, err);
    }
    page_reader_free(reader);
    buffer_free(&s.bytes);
    free(s.is_settled);
    return ok;
}

bool sort_check(Job *job, OrderKeyList keys, const RewriteResult *result, Error *err) {
    Arena arena = {.budget = job->run->env->budget};
    OrderCheck c = {.job = job, .keys = keys};
    bool ok = true;
    for (size_t i = 0; ok && i < result->output_count; i++) {
        const Output *output = &result->outputs[i];
        ok = parquet_open(job->run->store, output->path, output->size_bytes, &arena, &c.file, err) &&
             pool_for(job->run->env->pool, c.file.row_group_count, check_row_group, &c, err);
        arena_reset(&arena);
    }
    arena_free(&arena);
    return ok;
}
