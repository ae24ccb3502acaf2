#include "rewrite/sort.h"

#include "rewrite/project.h"
#include "rewrite/proof.h"
#include "rewrite/sort_check.h"
#include "rewrite/sort_merge.h"
#include "rewrite/sort_write.h"

typedef struct {
    Job *job;
    RowOrder order;
    Slab slab;
    Runs runs;
    SortWriter writer;
    atomic_uint_fast64_t slab_bytes;
    // Only decoding shows what rows take. This is what the last ones took, as a multiple of guess_size.
    double growth;
    InputList step;  // What is being loaded.
} Sorter;

typedef struct {
    Sorter *sorter;
    SlabColumn *column;
    Remap remap;
    bool is_full;
} ColumnLoad;

static bool is_overfull(const Sorter *s) {
    return s->slab_bytes > s->slab.capacity_bytes;
}

static bool load_page(void *context, const Page *page, Error *err) {
    (void)err;
    ColumnLoad *load = context;
    load->sorter->slab_bytes += slab_append(load->column, page, &load->remap);
    load->is_full = is_overfull(load->sorter);
    return !load->is_full;
}

// Stops early, with no error, once the slab is overfull.
static bool load_column(void *context, size_t index, Error *err) {
    Sorter *s = context;
    ColumnLoad load = {.sorter = s, .column = &s->slab.columns[index]};
    Projector *projector = projector_new(s->job, index);
    bool ok = true;
    for (size_t i = 0; ok && i < s->step.count && !is_overfull(s); i++)
        ok = projector_scan(projector, &s->step.items[i], load_page, &load, err);
    projector_free(projector);
    remap_free(&load.remap);
    return ok || load.is_full;
}

static bool add_run(void *context, const SortedRows *sorted, Error *err) {
    Sorter *s = context;
    s->writer.plain_bytes += sorted_plain_size(sorted);
    return runs_add(&s->runs, sorted, err);
}

static bool spill_slab(Sorter *s, Error *err) {
    s->slab_bytes = 0;
    return slab_sort(&s->slab, &s->order, add_run, s, err);
}

static double guess_size(const Sorter *s, const Input *input) {
    uint64_t rows = input->end_row - input->first_row;
    return (double)input_size(input, true) +
           (double)rows * (double)(s->slab.flat_bytes + SLAB_SORT_BYTES_PER_ROW);
}

// A place in a batch.
typedef struct {
    size_t input;
    uint64_t rows;  // Of that input, before the place.
} Place;

// Makes the step about `room` of guess_size, and one row at least, and moves `at` past it. Returns its guess.
static double take_step(Sorter *s, const Batch *batch, Place *at, double room) {
    double taken = 0;
    for (s->step.count = 0; at->input < batch->inputs.count; *at = (Place){at->input + 1, 0}) {
        const Input *whole = &batch->inputs.items[at->input];
        Input part = *whole;
        part.first_row += at->rows;
        double size = guess_size(s, &part), rows = (double)(part.end_row - part.first_row);
        if (taken + size > room) {
            if (taken > room / 2) break;
            part.end_row = part.first_row + (uint64_t)MAX(rows * (room - taken) / size, 1);
        }
        LIST_PUSH(batch->arena, &s->step, part);
        taken += guess_size(s, &part);
        at->rows = part.end_row - whole->first_row;
        if (part.end_row < whole->end_row) break;
    }
    return taken;
}

static void count_step(Sorter *s) {
    for (const Input *input = s->step.items; input < s->step.items + s->step.count; input++) {
        uint64_t live = input_live_rows(input, &s->job->engine_deletions), size = input_size(input, false);
        s->slab.rows += live;
        s->writer.source_bytes += size;
        s->writer.estimated_bytes += (uint64_t)((Uint128)sink_estimate(s->writer.sink, input) * live /
                                                (input->end_row - input->first_row));
        job_progress(s->job, size);
    }
}

// Loads what should fit. If it does not, the rows from before are spilled, and the next step is smaller.
static bool load_step(Sorter *s, const Batch *batch, Place *at, Error *err) {
    uint64_t bytes_before = s->slab_bytes, rows = 0;
    double room = (double)(s->slab.capacity_bytes - bytes_before);
    Place next = *at;
    double guess = take_step(s, batch, &next, 0.9 * room / s->growth);
    for (size_t i = 0; i < s->step.count; i++)
        rows += input_live_rows(&s->step.items[i], &s->job->engine_deletions);
    s->slab_bytes += rows * SLAB_SORT_BYTES_PER_ROW;
    if (!pool_for(s->job->run->env->pool, s->job->layout.column_count, load_column, s, err)) return false;

    if (is_overfull(s)) {
        if (rows == 1 && s->slab.rows == 0) return runs_refuse_row(&s->slab, err);
        s->growth = 2 * MAX(s->growth, room / guess);
        return spill_slab(s, err);
    }
    s->growth = MAX((double)(s->slab_bytes - bytes_before) / guess, MAX(s->growth / 2, 0.5));
    count_step(s);
    *at = next;
    return true;
}

static bool load_batch(void *context, const Batch *batch, Error *err) {
    Sorter *s = context;
    batch_expect_each(batch);
    s->step = (InputList){0};
    bool ok = sink_choose_codec(s->writer.sink, batch, err);
    for (Place at = {0}; ok && at.input < batch->inputs.count;) {
        // A step into a long row group decodes pages that it then leaves out, so small ones do not pay.
        bool is_full = s->slab_bytes > s->slab.capacity_bytes - s->slab.capacity_bytes / 6;
        ok = (!is_full || spill_slab(s, err)) && load_step(s, batch, &at, err);
    }
    return ok;
}

static bool write_only_slab(void *context, const SortedRows *sorted, Error *err) {
    SortWriter *writer = context;
    writer->plain_bytes = sorted_plain_size(sorted);
    return sort_write(writer, sorted, err);
}

static bool write_rows(Sorter *s, Error *err) {
    if (!s->runs.runs.count) return slab_sort(&s->slab, &s->order, write_only_slab, &s->writer, err);
    return spill_slab(s, err) && runs_merge(&s->runs, &s->slab, &s->order, sort_write, &s->writer, err);
}

static bool write_outputs(Job *job, OrderKeyList keys, bool is_zorder, Arena *arena, RewriteResult *result,
                          Error *err) {
    Sorter s = {.job = job,
                .order.keys = keys,
                .runs.arena.budget = job->run->env->budget,
                .writer.sink = sink_new(job, arena),
                .growth = 1.5};
    slab_start(&s.slab, job);
    bool ok = (!is_zorder || zorder_sample(job, keys, &s.order.zorder, err)) &&
              batch_each(job, load_batch, &s, err) && write_rows(&s, err) &&
              sink_finish(s.writer.sink, result, err);
    result->routes.transcoded_bytes = s.writer.source_bytes;
    sink_free(s.writer.sink);
    runs_free(&s.runs);
    slab_free(&s.slab);
    zorder_free(s.order.zorder);
    return ok;
}

// Loading, writing and proving together report three times the sources' size.
static void report_a_third(void *context, uint64_t done_bytes) {
    const RewriteRun *run = context;
    if (run->progress) run->progress(run->progress_context, done_bytes / 3);
}

bool sort_run(Job *job, Arena *arena, RewriteResult *result, Error *err) {
    OrderKeyList keys;
    if (!keys_bind(&job->task->order, &job->layout, &job->arena, &keys, err)) return false;
    // The curve through one column is that column's order.
    bool is_zorder = job->task->order.is_zorder && keys.count > 1;
    const RewriteRun *run = job->run;
    RewriteRun slowed = *run;
    slowed.progress = report_a_third;
    slowed.progress_context = (void *)run;
    job->run = &slowed;
    bool ok = write_outputs(job, keys, is_zorder, arena, result, err) &&
              proof_check(job, result, NULL, 0, err) && (is_zorder || sort_check(job, keys, result, err));
    job->run = run;
    return ok;
}
