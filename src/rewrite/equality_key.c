// A stretch of rows is read a column at a time into cells, and a key is its row's cells end to end. A cell of
// fixed size is a byte that is 0 for null, and the value or zeroes. Any other is its own size in four bytes,
// such a byte, and the value.
#include "rewrite/equality_key.h"

#include <math.h>

#include "base/hash.h"
#include "rewrite/project.h"

// Short cells are copied this many bytes at a time, so buffers have as much to spare.
#define SLACK_BYTES 16
#define SIZE_BYTES sizeof(uint32_t)

typedef struct {
    const ParquetNode *leaf;
    size_t cell_size;  // 0 if it varies.
    Buffer cells;
    size_t taken_bytes;
} KeyColumn;

typedef struct {
    Job *job;
    KeyColumn *columns, *filling;
    size_t column_bytes_max;
    Input stretch;
    uint64_t rows_max;  // Of the next stretch.
    uint64_t next_row;  // Of the column that is being filled.
    Buffer bytes;
    RowKey keys[KEY_BLOCK];
} KeyReader;

static ALWAYS_INLINE void add_fixed_cells(KeyColumn *column, const Page *page, size_t rows, size_t size) {
    uint8_t *cell = buffer_extend(&column->cells, rows * (1 + size)), max_def = column->leaf->max_def;
    const uint8_t *def = page->def, *values = page->values.values->data;
    const uint32_t *indices = page->values.indices;
    for (size_t row = 0, next = indices ? 0 : page->values.first; row < rows; row++, cell += 1 + size) {
        if (def && def[row] != max_def) {
            memset(cell, 0, 1 + size);
            continue;
        }
        cell[0] = 1;
        memcpy(cell + 1, values + (indices ? indices[next] : next) * size, size);
        next++;
    }
}

// Both adders return how many of the page's rows they took: those that fit, and one that does not.
static size_t add_fixed(KeyColumn *column, const Page *page, size_t room_bytes) {
    size_t rows = MIN(page->row_count, room_bytes / column->cell_size + 1);
    switch (column->cell_size - 1) {
    case 4: add_fixed_cells(column, page, rows, 4); break;
    case 8: add_fixed_cells(column, page, rows, 8); break;
    default: add_fixed_cells(column, page, rows, column->cell_size - 1);
    }
    return rows;
}

static size_t add_varying(KeyColumn *column, const Page *page, size_t room_bytes) {
    size_t row = 0, next = 0, end = column->cells.size + room_bytes;
    for (; row < page->row_count && column->cells.size <= end; row++) {
        bool has_value = !page->def || page->def[row] == column->leaf->max_def;
        Slice value = has_value ? selection_at(page->values, next++) : (Slice){0};
        buffer_u32(&column->cells, (uint32_t)(SIZE_BYTES + 1 + value.size));
        buffer_u8(&column->cells, has_value);
        buffer_append(&column->cells, value);
    }
    return row;
}

// A column that runs out of room ends the stretch early.
static bool add_page(void *context, const Page *page, Error *err) {
    (void)err;
    KeyReader *r = context;
    KeyColumn *column = r->filling;
    if (r->next_row == r->stretch.end_row) return true;
    size_t room_bytes = r->column_bytes_max - column->cells.size;
    r->next_row += (column->cell_size ? add_fixed : add_varying)(column, page, room_bytes);
    if (column->cells.size > r->column_bytes_max) r->stretch.end_row = r->next_row;
    return true;
}

static void unify_nans(KeyColumn *column) {
    size_t size = column->cell_size - 1;
    for (size_t at = 1; at < column->cells.size; at += column->cell_size) {
        uint8_t *stored = column->cells.data + at;
        Scalar value;
        if (scalar_of_stored(column->leaf, slice_of(stored, size), &value) && isnan(value.real))
            memset(stored, 0xFF, size);
    }
}

// Each projector goes before the next starts, so that one column's pages are held at a time.
static bool fill_column(KeyReader *r, size_t index, Error *err) {
    KeyColumn *column = r->filling = &r->columns[index];
    column->cells.size = column->taken_bytes = 0;
    r->next_row = r->stretch.first_row;
    Projector *projector = projector_new(r->job, index);
    bool ok = projector_scan(projector, &r->stretch, add_page, r, err);
    projector_free(projector);
    assert(!ok || r->next_row == r->stretch.end_row);
    if (column->leaf->physical == PHYSICAL_FLOAT || column->leaf->physical == PHYSICAL_DOUBLE)
        unify_nans(column);
    buffer_room(&column->cells, SLACK_BYTES);
    return ok;
}

static bool fill_stretch(KeyReader *r, Error *err) {
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < r->job->layout.column_count; i++) {
        if (!fill_column(r, i, err)) return false;
        size_bytes += r->columns[i].cells.size;
        if (size_bytes <= MIN(job_page_memory(r->job), GIB)) continue;
        error_set(err, CAUSE_LIMIT, "%s: a key is too long to hold in memory", r->stretch.file->path);
        error_hint(err, "raise --memory or lower --threads");
        return job_blame(r->job, r->stretch.source, err);
    }
    // Cells of earlier columns that lie past an early end were read in vain.
    r->rows_max = MAX(2 * (r->stretch.end_row - r->stretch.first_row), (uint64_t)KEY_BLOCK);
    return true;
}

static void make_short_keys(KeyReader *r, size_t count) {
    KeyColumn *column = r->columns;
    uint64_t mask = UINT64_MAX >> (64 - 8 * (column->cell_size - 1));
    const uint8_t *cell = column->cells.data + column->taken_bytes;
    for (size_t i = 0; i < count; i++, cell += column->cell_size) {
        r->keys[i].hash = hash_mix(load_u64(cell + 1) & mask);
        r->keys[i].bytes = slice_of(cell, cell[0] == 0);
    }
    column->taken_bytes += count * column->cell_size;
}

static void move_cell(KeyColumn *column, Buffer *into) {
    const uint8_t *cell = column->cells.data + column->taken_bytes;
    size_t size = column->cell_size ? column->cell_size : load_u32(cell);
    uint8_t *room = buffer_room(into, size + SLACK_BYTES);
    if (size <= SLACK_BYTES)
        memcpy(room, cell, SLACK_BYTES);
    else
        memcpy(room, cell, size);
    into->size += size;
    column->taken_bytes += size;
}

static void make_long_keys(KeyReader *r, size_t count) {
    r->bytes.size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = r->bytes.size;
        for (size_t c = 0; c < r->job->layout.column_count; c++) move_cell(&r->columns[c], &r->bytes);
        r->keys[i].bytes.size = r->bytes.size - start;
    }
    const uint8_t *next = r->bytes.data;
    for (RowKey *key = r->keys; key < r->keys + count; next += key++->bytes.size) {
        key->bytes.data = next;
        key->hash = hash_bytes(key->bytes);
    }
}

static bool visit_stretch(KeyReader *r, KeyVisitor *visit, void *context, Error *err) {
    size_t cell_size = r->columns->cell_size;
    bool is_short = r->job->layout.column_count == 1 && cell_size && cell_size <= 1 + sizeof(uint64_t);
    for (uint64_t row = r->stretch.first_row; row < r->stretch.end_row; row += KEY_BLOCK) {
        size_t count = MIN(r->stretch.end_row - row, (size_t)KEY_BLOCK);
        (is_short ? make_short_keys : make_long_keys)(r, count);
        for (size_t i = 0; i < count; i++) {
            r->keys[i].file = (uint32_t)r->stretch.source;
            r->keys[i].position = (uint32_t)(row + i);
        }
        if (!visit(context, r->keys, count, err)) return false;
    }
    return true;
}

static bool read_input(KeyReader *r, const Input *input, KeyVisitor *visit, void *context, Error *err) {
    r->rows_max = UINT64_MAX;
    for (r->stretch = *input; r->stretch.first_row < input->end_row;
         r->stretch.first_row = r->stretch.end_row) {
        r->stretch.end_row = r->stretch.first_row + MIN(input->end_row - r->stretch.first_row, r->rows_max);
        if (!fill_stretch(r, err) || !visit_stretch(r, visit, context, err)) return false;
    }
    return true;
}

bool keys_read(Job *key_job, const Batch *batch, KeyVisitor *visit, void *context, Error *err) {
    size_t column_count = key_job->layout.column_count;
    KeyReader r = {.job = key_job,
                   .columns = ARENA_NEW(batch->arena, KeyColumn, column_count),
                   .column_bytes_max = MIN(key_job->share_bytes / 16, GIB / 2) / column_count};
    for (size_t i = 0; i < column_count; i++) {
        const ParquetNode *leaf = key_job->layout.columns[i].leaf;
        size_t value_size = parquet_value_size(leaf);
        r.columns[i] = (KeyColumn){.leaf = leaf, .cell_size = value_size ? 1 + value_size : 0};
    }
    bool ok = true;
    for (size_t i = 0; ok && i < batch->inputs.count; i++)
        ok = read_input(&r, &batch->inputs.items[i], visit, context, err);
    for (size_t i = 0; i < column_count; i++) buffer_free(&r.columns[i].cells);
    buffer_free(&r.bytes);
    return ok;
}
