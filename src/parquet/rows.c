#include "parquet/rows.h"

#include <stdlib.h>

#include "base/units.h"
#include "parquet/page_reader.h"

// Of one list or map. Indices into a dictionary can spell a row of any size in a few bytes.
#define ROW_BYTES_MAX (16 * MIB)

struct RowReader {
    const ParquetFile *file;
    const ParquetNode *leaf;
    PageReader *pages;
    size_t next_row_group;
    const Page *page;  // NULL between row groups.
    size_t level, value;
    ParquetEntry only;  // Of a column outside lists and maps.
    Buffer entries;
    Arena kept;  // The current row's values from pages that are gone.
};

RowReader *row_reader_new(const ParquetFile *file, const ParquetNode *leaf, uint64_t memory_bytes) {
    RowReader *reader = heap_alloc(sizeof *reader);
    *reader = (RowReader){.file = file, .leaf = leaf, .pages = page_reader_new(memory_bytes)};
    return reader;
}

void row_reader_free(RowReader *reader) {
    if (!reader) return;
    page_reader_free(reader->pages);
    buffer_free(&reader->entries);
    arena_free(&reader->kept);
    free(reader);
}

static bool next_page(RowReader *r, Error *err) {
    r->level = r->value = 0;
    return page_reader_next(r->pages, &r->page, err);
}

static bool find_next_page(RowReader *r, Error *err) {
    if (r->page && !next_page(r, err)) return false;
    while (!r->page) {
        if (r->next_row_group == r->file->row_group_count)
            return error_set(err, CAUSE_CORRUPT, "%s: column %s has too few rows", r->file->path,
                             parquet_column_name(r->leaf).text);
        page_reader_start(r->pages, r->file, r->next_row_group++, r->leaf, 0);
        if (!next_page(r, err)) return false;
    }
    return true;
}

static bool find_row_start(RowReader *r, Error *err) {
    return (r->page && r->level < r->page->level_count) || find_next_page(r, err);
}

static inline void take_entry(RowReader *r, ParquetEntry *entry) {
    const Page *page = r->page;
    *entry = (ParquetEntry){.rep = page->rep ? page->rep[r->level] : 0,
                            .def = page->def ? page->def[r->level] : r->leaf->max_def};
    entry->is_null = entry->def < r->leaf->max_def;
    if (!entry->is_null) entry->value = selection_at(page->values, r->value++);
    r->level++;
}

// A row may go on in the next page, which takes the place of this one.
static bool take_rest_of_row(RowReader *r, Error *err) {
    for (size_t kept = 0, value_bytes = 0;;) {
        if (r->level == r->page->level_count) {
            ParquetEntry *entries = (ParquetEntry *)r->entries.data;
            for (; kept < r->entries.size / sizeof *entries; kept++)
                entries[kept].value = arena_copy(&r->kept, entries[kept].value);
            if (!next_page(r, err)) return false;
        }
        if (!r->page || !r->page->rep || r->page->rep[r->level] == 0) return true;
        ParquetEntry *entry = buffer_extend(&r->entries, sizeof *entry);
        take_entry(r, entry);
        value_bytes += entry->value.size;
        if (r->entries.size + value_bytes > ROW_BYTES_MAX)
            return error_set(err, CAUSE_LIMIT, "%s: a row of column %s is larger than the limit of %s",
                             r->file->path, parquet_column_name(r->leaf).text,
                             size_format(ROW_BYTES_MAX).text);
    }
}

bool row_reader_next(RowReader *reader, ParquetRow *out, Error *err) {
    if (!find_row_start(reader, err)) return false;
    if (!reader->leaf->max_rep) {
        take_entry(reader, &reader->only);
        *out = (ParquetRow){&reader->only, 1};
        return true;
    }
    take_entry(reader, buffer_reuse(&reader->entries, sizeof(ParquetEntry)));
    if (reader->kept.blocks) arena_free(&reader->kept);
    if (!take_rest_of_row(reader, err)) return false;
    *out =
        (ParquetRow){(const ParquetEntry *)reader->entries.data, reader->entries.size / sizeof(ParquetEntry)};
    return true;
}

// How many of the first levels are below `bound`.
static size_t count_leading_below(const uint8_t *levels, size_t count, uint8_t bound) {
    enum { STRIDE = 64 };
    size_t length = 0;
    if (!count || levels[0] >= bound) return 0;
    for (; count - length >= STRIDE; length += STRIDE) {
        uint8_t highest = 0;
        for (size_t i = 0; i < STRIDE; i++) highest = MAX(highest, levels[length + i]);
        if (highest >= bound) break;
    }
    while (length < count && levels[length] < bound) length++;
    return length;
}

bool row_reader_skip_absent(RowReader *reader, uint8_t def, uint64_t rows_max, uint64_t *skipped,
                            Error *err) {
    assert(def <= reader->leaf->max_def);
    *skipped = 0;
    if (!find_row_start(reader, err)) return false;
    const Page *page = reader->page;
    if (!page->def) return true;
    // A page's last row may go on in the next.
    size_t whole_levels = page->level_count - reader->level - (reader->leaf->max_rep > 0);
    size_t count = count_leading_below(page->def + reader->level, MIN(whole_levels, rows_max), def);
    if (page->rep) count = count_leading_below(page->rep + reader->level + 1, count, 1);
    reader->level += count;
    *skipped = count;
    return true;
}

Selection row_reader_take_values(RowReader *reader, size_t rows_max, size_t bytes_max) {
    assert(!reader->leaf->max_rep);
    const Page *page = reader->page;
    if (!page) return (Selection){0};
    size_t most = MIN(rows_max, page->level_count - reader->level), count = 0;
    const uint8_t *def = page->def ? page->def + reader->level : NULL, max_def = reader->leaf->max_def;
    Selection values = selection_part(page->values, reader->value, 0);
    for (size_t size = 0; count < most && size < bytes_max && (!def || def[count] == max_def); count++)
        size += selection_at(values, count).size;
    reader->level += count;
    reader->value += count;
    values.count = count;
    return values;
}

typedef struct {
    size_t levels, values;
} RowSize;

static RowSize last_row_size(const RowReader *reader) {
    const ParquetEntry *entries = (const ParquetEntry *)reader->entries.data;
    RowSize size = {.levels = reader->entries.size / sizeof *entries};
    for (size_t i = 0; i < size.levels; i++) size.values += !entries[i].is_null;
    return size;
}

// How many of the bytes from `start` on equal the one that lies `period` before.
static size_t count_periodic(const uint8_t *start, size_t period, size_t size) {
    const uint8_t *before = start - period;
    size_t length = 0;
    while (size - length >= sizeof(uint64_t) && load_u64(start + length) == load_u64(before + length))
        length += sizeof(uint64_t);
    while (length < size && start[length] == before[length]) length++;
    return length;
}

size_t row_reader_count_repeats(const RowReader *reader, size_t rows_max) {
    const Page *page = reader->page;
    RowSize row = last_row_size(reader);
    // The last row must lie wholly in this page, and so must the start of the row after the repeats.
    if (!page || !row.levels || reader->level < row.levels || reader->level == page->level_count) return 0;
    size_t count = MIN(rows_max, (page->level_count - reader->level - 1) / row.levels);
    if (row.values) {
        if (!page->values.indices) return 0;
        size_t period = row.values * sizeof *page->values.indices;
        count = MIN(count, (page->values.count - reader->value) / row.values);
        count =
            count_periodic((const uint8_t *)(page->values.indices + reader->value), period, count * period) /
            period;
    }
    if (page->def)
        count = count_periodic(page->def + reader->level, row.levels, count * row.levels) / row.levels;
    if (!page->rep || !count) return count;
    return (count_periodic(page->rep + reader->level, row.levels, count * row.levels + 1) - 1) / row.levels;
}

void row_reader_skip_repeats(RowReader *reader, size_t count) {
    RowSize row = last_row_size(reader);
    reader->level += count * row.levels;
    reader->value += count * row.values;
}
