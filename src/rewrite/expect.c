#include "rewrite/expect.h"

#include <stdlib.h>

#include "base/calendar.h"

struct Expecter {
    Job *job;
    size_t index;
    const Column *column;
    Slice mapped_schema;
    Mapping mapping;
    bool same_levels, same_values;
    Int128 ticks_in, ticks_out;  // Per whole unit of the stored and the expected value.
    Input input;
    bool implies_lineage;

    Page page;
    Buffer deleted, rep, def, picks;
    ValueBuffer values;
    Values view;

    PageVisitor *visit;
    void *context;
};

Expecter *expecter_new(Job *job, size_t column) {
    Expecter *e = heap_alloc(sizeof *e);
    e->job = job;
    e->index = column;
    e->column = &job->layout.columns[column];
    e->values.value_size = parquet_value_size(e->column->leaf);
    return e;
}

void expecter_free(Expecter *e) {
    if (!e) return;
    buffer_free(&e->deleted);
    buffer_free(&e->rep);
    buffer_free(&e->def);
    buffer_free(&e->picks);
    value_buffer_free(&e->values);
    free(e);
}

static bool blame(Expecter *e, Error *err) {
    error_wrap(err, "%s: column %s", e->input.file->path, parquet_column_name(e->column->leaf).text);
    return job_blame(e->job, e->input.source, err);
}

// How many stored integers make a day, for what tells time; else how many make 1. Zero for an absurd scale.
static Int128 ticks_of(const ParquetNode *leaf) {
    const Annotation *a = &leaf->annotation;
    bool is_clock =
        a->kind == LOGICAL_TIME || a->kind == LOGICAL_TIMESTAMP || leaf->physical == PHYSICAL_INT96;
    int32_t digits = leaf->physical == PHYSICAL_INT96 ? 9 : is_clock ? 3 * (int32_t)a->unit : a->scale;
    if (digits < 0 || digits > DECIMAL_PRECISION_MAX) return 0;
    Int128 ticks = is_clock ? SECONDS_PER_DAY : 1;
    for (int32_t i = 0; i < digits; i++) ticks *= 10;
    return ticks;
}

void expecter_use_mapping(Expecter *e, Slice encoded_schema, const Mapping *mapping) {
    e->mapping = *mapping;
    const ParquetNode *in = e->mapping.leaf, *out = e->column->leaf;
    e->same_levels = e->same_values = false;
    if (e->mapping.is_stored) {
        e->ticks_in = ticks_of(in);
        e->ticks_out = ticks_of(out);
        // A bare integer counts in the field's own unit.
        if (in->annotation.kind == LOGICAL_NONE && in->physical != PHYSICAL_INT96 && out->annotation.unit)
            e->ticks_in = e->ticks_out;
        e->same_values = in->physical == out->physical && parquet_value_size(in) == parquet_value_size(out) &&
                         e->ticks_in == e->ticks_out;
        e->same_levels = in->max_def == out->max_def;
        for (uint8_t i = 0; i < out->max_def; i++) e->same_levels &= e->mapping.reached_at[i] == i + 1;
    }
    e->mapped_schema = encoded_schema;
}

static bool map_column(Expecter *e, const ParquetSchema *schema, Error *err) {
    Mapping mapping;
    if (!mapping_find(&e->job->layout, e->index, e->job->task->match, schema, &mapping, err)) return false;
    expecter_use_mapping(e, schema->encoded, &mapping);
    return true;
}

bool expecter_start(Expecter *e, const Input *input, const ParquetNode **leaf, Error *err) {
    e->input = *input;
    if (!slice_equal(input->file->schema.encoded, e->mapped_schema) &&
        !map_column(e, &input->file->schema, err))
        return blame(e, err);
    const Field *field = e->column->field;
    e->implies_lineage = field && (field->fill == FILL_ROW_ID || field->fill == FILL_ROW_VERSION) &&
                         e->job->task->sources[input->source].has_lineage;
    *leaf = e->mapping.leaf;
    return true;
}

// Readers round down what is finer than the field's unit.
static bool convert(Expecter *e, Slice stored) {
    Scalar value;
    if (!scalar_of_stored(e->mapping.leaf, stored, &value) || !e->ticks_in) return false;
    if (value.kind == SCALAR_INTEGER && e->ticks_in > e->ticks_out) {
        Int128 divisor = e->ticks_in / e->ticks_out;
        value.integer = value.integer / divisor - (value.integer % divisor < 0);
    } else if (value.kind == SCALAR_INTEGER && e->ticks_in < e->ticks_out) {
        if (__builtin_mul_overflow(value.integer, e->ticks_out / e->ticks_in, &value.integer)) return false;
    }
    if (value.kind == SCALAR_INTEGER && e->column->leaf->physical == PHYSICAL_DOUBLE)
        value = (Scalar){.kind = SCALAR_REAL, .real = (double)value.integer};
    return scalar_store(e->column->leaf, value, &e->values);
}

// `stored` is the value's number within the page, or SIZE_MAX if the file has none for this entry.
static bool make_value(Expecter *e, const Page *in, size_t stored, uint64_t row) {
    const Field *field = e->column->field;
    const Source *source = &e->job->task->sources[e->input.source];
    if (stored != SIZE_MAX) return convert(e, selection_at(in->values, stored));
    if (!e->implies_lineage)
        return !e->mapping.is_stored && scalar_store(e->column->leaf, field->fill_value, &e->values);
    Scalar implied = {.kind = SCALAR_INTEGER, .integer = source->row_version};
    if (field->fill == FILL_ROW_ID) implied.integer = (Int128)source->first_row_id + row;
    return scalar_store(e->column->leaf, implied, &e->values);
}

static void note_deleted(void *context, uint32_t position) {
    buffer_u64(context, position);
}

// The deleted rows that the page touches, ascending, and then UINT64_MAX.
static const uint64_t *list_deleted(Expecter *e, const Page *in) {
    const Positions *deleted = deletions_find(&e->job->proof_deletions, e->input.source);
    e->deleted.size = 0;
    if (deleted)
        positions_each(deleted, in->first_row ? in->first_row - 1 : 0, in->first_row + in->row_count,
                       note_deleted, &e->deleted);
    buffer_u64(&e->deleted, UINT64_MAX);
    return (const uint64_t *)e->deleted.data;
}

static void table_of_levels(const Expecter *e, uint8_t max_in, uint8_t *levels) {
    for (unsigned def = 0; def <= max_in; def++) {
        levels[def] = e->implies_lineage ? e->column->leaf->max_def : 0;
        while (levels[def] < e->column->leaf->max_def && e->mapping.reached_at[levels[def]] <= def)
            levels[def]++;
    }
}

static bool walk_entries(Expecter *e, const Page *in, const uint64_t *deleted, Error *err) {
    const Mapping *m = &e->mapping;
    uint8_t max_in = m->leaf ? m->leaf->max_def : 0, max_out = e->column->leaf->max_def,
            levels[PARQUET_DEPTH_MAX + 1];
    table_of_levels(e, max_in, levels);
    uint8_t *reps = buffer_reuse(&e->rep, in->level_count), *defs = buffer_reuse(&e->def, in->level_count);
    uint32_t *picks = buffer_reuse(&e->picks, in->level_count * sizeof *picks);
    bool picks_values = e->same_values && !e->implies_lineage;
    value_buffer_truncate(&e->values, 0);
    size_t entries = 0, values = 0, next_stored = 0;
    uint64_t row = in->first_row - 1, first_row = e->input.first_row, end_row = e->input.end_row;
    for (size_t i = 0; i < in->level_count; i++) {
        uint8_t rep = in->rep ? in->rep[i] : 0, def = in->def ? in->def[i] : max_in;
        size_t stored = def == max_in && m->is_stored ? next_stored++ : SIZE_MAX;
        row += rep == 0;
        while (*deleted < row) deleted++;
        if (*deleted == row || row < first_row || row >= end_row || rep > m->max_rep) continue;
        reps[entries] = rep;
        defs[entries++] = levels[def];
        if (levels[def] < max_out) continue;
        if (picks_values && stored != SIZE_MAX)
            picks[values] = in->values.indices ? in->values.indices[stored] : (uint32_t)stored;
        else if (!make_value(e, in, stored, row))
            return error_set(err, CAUSE_UNSUPPORTED,
                             "it holds a value or a null that the table's type does not allow");
        values++;
    }
    e->view = value_buffer_view(&e->values);
    e->page = (Page){
        .level_count = entries,
        .rep = reps,
        .def = defs,
        .row_count = levels_count(reps, entries, 0),
        .values = {picks_values ? in->values.values : &e->view, picks_values ? picks : NULL, 0, values},
        .dictionary = picks_values ? in->dictionary : NULL};
    return true;
}

bool expecter_apply(Expecter *e, const Page *page, const Page **out, Error *err) {
    const uint64_t *deleted = list_deleted(e, page);
    bool starts_inside = page->first_row - (page->rep && page->rep[0]) >= e->input.first_row;
    bool is_whole =
        starts_inside && page->first_row + page->row_count <= e->input.end_row && *deleted == UINT64_MAX;
    bool is_plain = is_whole && e->same_levels && e->same_values && !e->implies_lineage;
    *out = is_plain ? page : &e->page;
    return is_plain || walk_entries(e, page, deleted, err) || blame(e, err);
}

static bool visit_expected(void *context, const Page *page, Error *err) {
    Expecter *e = context;
    return expecter_apply(e, page, &page, err) && (page->level_count == 0 || e->visit(e->context, page, err));
}

bool expecter_scan(Expecter *expecter, PageReader *reader, const Input *input, PageVisitor *visit,
                   void *context, Error *err) {
    expecter->visit = visit;
    expecter->context = context;
    const ParquetNode *leaf = NULL;
    return expecter_start(expecter, input, &leaf, err) &&
           input_read(expecter->job, reader, input, leaf, visit_expected, expecter, err);
}
