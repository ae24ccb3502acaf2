// Merging compares blocks, not rows. A round takes blocks in the order of their last keys until a slab is
// full. Every row up to the last of those keys is then in a block taken or in the next block of its run, so
// the round loads those too, sorts the slab on all threads, and passes on the rows up to that key.
#include "rewrite/sort_merge.h"

#include <stdlib.h>

#include "base/units.h"

#define BLOCKS_PER_SLAB 256

bool runs_refuse_row(const Slab *slab, Error *err) {
    error_set(err, CAUSE_LIMIT, "the group of %s: a row of more than %s is too large to sort",
              slab->job->task->sources->path, size_format(slab->capacity_bytes / 4).text);
    return error_hint(err, "raise --memory or lower --threads");
}

// ---- Writing ----

typedef struct {
    Spill *spill;
    const SortedRows *sorted;
    Block *blocks;
} Writing;

// Until a block is written, its offset is the position of its first row.
static bool write_block(void *context, size_t index, Error *err) {
    Writing *w = context;
    return env_check_cancelled(w->sorted->slab->job->run->env, err) &&
           block_write(w->spill, w->sorted, w->blocks[index].offset, &w->blocks[index], err);
}

static Block cut_block(const SortedRows *sorted, size_t first) {
    const Slab *slab = sorted->slab;
    Block block = {.offset = first};
    for (size_t i = first; i < sorted->count; i++, block.rows++) {
        uint64_t size = slab->weights[sorted->rows[i]] + slab->flat_bytes + slab->overhead_bytes;
        if (block.rows && block.slab_bytes + size > slab->capacity_bytes / BLOCKS_PER_SLAB) break;
        block.slab_bytes += size;
    }
    return block;
}

static void start_run(Runs *runs) {
    LIST_PUSH(&runs->arena, &runs->runs, (Run){runs->blocks.count, runs->blocks.count, 0});
}

static bool extend_run(void *context, const SortedRows *sorted, Error *err) {
    Runs *runs = context;
    const Env *env = sorted->slab->job->run->env;
    Run *run = &runs->runs.items[runs->runs.count - 1];
    size_t first_block = run->end_block;
    for (size_t first = 0; first < sorted->count; run->end_block++) {
        Block block = cut_block(sorted, first);
        LIST_PUSH(&runs->arena, &runs->blocks, block);
        run->largest_bytes = MAX(run->largest_bytes, block.slab_bytes);
        first += block.rows;
    }
    if (run->largest_bytes > sorted->slab->capacity_bytes / 4) return runs_refuse_row(sorted->slab, err);
    if (!budget_check(env->budget, err) || (!runs->spill && !spill_open(env->spill_dir, &runs->spill, err)))
        return false;
    Writing w = {runs->spill, sorted, runs->blocks.items + first_block};
    return pool_for(env->pool, run->end_block - first_block, write_block, &w, err);
}

bool runs_add(Runs *runs, const SortedRows *sorted, Error *err) {
    start_run(runs);
    return extend_run(runs, sorted, err);
}

void runs_free(Runs *runs) {
    spill_close(runs->spill);
    arena_free(&runs->arena);
}

// ---- Merging ----

typedef struct {
    size_t first, next, end;  // Blocks: those from `first` to `next` are taken in this round.
    Buffer key;               // Of the next.
} Head;

typedef struct {
    const Runs *runs;
    Slab *slab;
    const RowOrder *order;
    SortedVisitor *visit;
    void *context;

    Head *heads;
    size_t head_count;
    uint64_t room_bytes, bytes_left;  // For the blocks that a round takes; in the blocks not yet taken.
    // Rows that were passed on although their blocks were not yet taken. They sort before all others.
    size_t rows_ahead;
    size_t taken_rows, last_row;  // Of this round; the latter is a row of the slab.
} Merge;

static bool read_head(Merge *m, Head *head, Error *err) {
    return head->next == head->end ||
           block_read_key(m->runs->spill, &m->runs->blocks.items[head->next], &head->key, err);
}

static Head *lowest_head(const Merge *m) {
    Head *lowest = NULL;
    for (Head *head = m->heads; head < m->heads + m->head_count; head++)
        if (head->next < head->end &&
            (!lowest || slice_compare(buffer_slice(&head->key), buffer_slice(&lowest->key)) < 0))
            lowest = head;
    return lowest;
}

// Rounds come out about equally large, since each ends a row group. Gives the run of the last block taken.
static bool take_blocks(Merge *m, const Head **last, Error *err) {
    uint64_t goal = m->bytes_left / (m->bytes_left / m->room_bytes + 1), taken_bytes = 0;
    m->taken_rows = 0;
    for (Head *head; taken_bytes <= goal && (head = lowest_head(m));) {
        const Block *block = &m->runs->blocks.items[head->next];
        if (taken_bytes && taken_bytes + block->slab_bytes > m->room_bytes) break;
        taken_bytes += block->slab_bytes;
        m->taken_rows += block->rows;
        *last = head;
        head->next++;
        if (!read_head(m, head, err)) return false;
    }
    m->bytes_left -= taken_bytes;
    return true;
}

// Run by run, so that the slab's stable sort keeps equal rows in that order.
static bool load_round(Merge *m, const Head *last, Error *err) {
    Buffer blocks = {0};
    size_t rows = 0;
    for (Head *head = m->heads; head < m->heads + m->head_count; head++) {
        for (size_t i = head->first; i < MIN(head->next + 1, head->end); i++) {
            const Block *block = &m->runs->blocks.items[i];
            buffer_append(&blocks, slice_of(block, sizeof *block));
            rows += block->rows;
            if (head == last && i + 1 == head->next) m->last_row = rows - 1;
        }
        head->first = head->next;
    }
    bool ok =
        blocks_load(m->runs->spill, (const Block *)blocks.data, blocks.size / sizeof(Block), m->slab, err);
    buffer_free(&blocks);
    return ok;
}

static bool pass_on(void *context, const SortedRows *sorted, Error *err) {
    Merge *m = context;
    size_t end = sorted->count;
    while (sorted->rows[end - 1] != m->last_row) end--;
    assert(end > m->rows_ahead && end >= m->taken_rows);
    SortedRows due = *sorted;
    due.rows += m->rows_ahead;
    due.count = end - m->rows_ahead;
    m->rows_ahead = end - m->taken_rows;
    return m->visit(m->context, &due, err);
}

static bool merge_runs(Merge m, size_t first, size_t end, Error *err) {
    m.head_count = end - first;
    m.heads = heap_alloc(m.head_count * sizeof *m.heads);
    m.room_bytes = m.slab->capacity_bytes;
    bool ok = true;
    for (size_t i = 0; ok && i < m.head_count; i++) {
        const Run *run = &m.runs->runs.items[first + i];
        m.heads[i] = (Head){.first = run->first_block, .next = run->first_block, .end = run->end_block};
        m.room_bytes -= run->largest_bytes;
        for (size_t b = run->first_block; b < run->end_block; b++)
            m.bytes_left += m.runs->blocks.items[b].slab_bytes;
        ok = read_head(&m, &m.heads[i], err);
    }
    while (ok && m.bytes_left) {
        const Head *last = NULL;
        ok = take_blocks(&m, &last, err) && load_round(&m, last, err) &&
             slab_sort(m.slab, m.order, pass_on, &m, err);
    }
    for (size_t i = 0; i < m.head_count; i++) buffer_free(&m.heads[i].key);
    free(m.heads);
    return ok;
}

// The end of the runs from `first` on that can be merged at once: a block of each takes half a slab at most.
static size_t mergeable_end(const Runs *runs, size_t first, const Slab *slab) {
    size_t end = first;
    for (uint64_t size = 0; end < runs->runs.count; end++) {
        size += runs->runs.items[end].largest_bytes;
        if (size > slab->capacity_bytes / 2) break;
    }
    return end;
}

static bool merge_to_fewer_runs(Runs *runs, Slab *slab, const RowOrder *order, Error *err) {
    Runs fewer = {.arena.budget = runs->arena.budget};
    Merge m = {.runs = runs, .slab = slab, .order = order, .visit = extend_run, .context = &fewer};
    bool ok = true;
    for (size_t first = 0, end; ok && first < runs->runs.count; first = end) {
        end = mergeable_end(runs, first, slab);
        start_run(&fewer);
        ok = merge_runs(m, first, end, err);
    }
    runs_free(runs);
    *runs = fewer;
    return ok;
}

bool runs_merge(Runs *runs, Slab *slab, const RowOrder *order, SortedVisitor *visit, void *context,
                Error *err) {
    while (mergeable_end(runs, 0, slab) < runs->runs.count)
        if (!merge_to_fewer_runs(runs, slab, order, err)) return false;
    Merge m = {.runs = runs, .slab = slab, .order = order, .visit = visit, .context = context};
    return merge_runs(m, 0, runs->runs.count, err);
}
