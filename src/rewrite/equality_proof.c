#include "rewrite/equality_proof.h"

#include <math.h>

#include "base/hash.h"
#include "rewrite/equality_marks.h"
#include "rewrite/equality_scan.h"
#include "rewrite/expect.h"

// A mark's `file` counts through the delete files and on through the sources.
typedef struct {
    Job *job;
    Arena arena;
    IndexList deletes, sources;
    // By a mark's file: a delete file's sequence, or the lowest of those that apply to a source.
    int64_t *sequences;
    MarkSorter sorter;
    size_t first_file;  // Of the list being read.

    // What is known of the fingerprint that the pass has reached.
    Uint128 fingerprint;
    bool is_deleted;
    int64_t deleted_at;
} Prover;

typedef struct {
    const ParquetNode *leaf;
    Mark *next, *end;
} Folding;

static void choose_files(Prover *p, const Field *key) {
    const RewriteTask *task = p->job->task;
    bool *is_used = ARENA_NEW(&p->arena, bool, task->equality_file_count);
    int64_t *lowest = ARENA_NEW(&p->arena, int64_t, task->source_count);
    for (size_t s = 0; s < task->source_count; s++) {
        const Source *source = &task->sources[s];
        bool has_deletes = false;
        for (size_t i = 0; i < source->equality_count; i++) {
            const EqualityFile *file = &task->equality_files[source->equality[i]];
            if (file->key != key || file->sequence <= source->sequence) continue;
            if (!has_deletes || file->sequence < lowest[s]) lowest[s] = file->sequence;
            has_deletes = is_used[source->equality[i]] = true;
        }
        if (has_deletes) LIST_PUSH(&p->arena, &p->sources, s);
    }
    for (size_t i = 0; i < task->equality_file_count; i++)
        if (is_used[i]) LIST_PUSH(&p->arena, &p->deletes, i);

    int64_t *next = p->sequences = ARENA_NEW(&p->arena, int64_t, p->deletes.count + p->sources.count);
    for (size_t i = 0; i < p->deletes.count; i++)
        *next++ = task->equality_files[p->deletes.items[i]].sequence;
    for (size_t i = 0; i < p->sources.count; i++) *next++ = lowest[p->sources.items[i]];
}

// Mixes one column into a fingerprint. The three rounds are a permutation of its 128 bits.
static void fold(Mark *mark, XXH128_hash_t cell) {
    uint64_t high = mark->high ^ cell.high64, low = mark->low ^ cell.low64;
    high += hash_mix(low);
    mark->low = low + hash_mix(high);
    mark->high = high + hash_mix(mark->low);
}

static XXH128_hash_t cell_of(const ParquetNode *leaf, Slice value) {
    enum { NUMBER = 1, NOT_A_NUMBER };
    Scalar real;
    if ((leaf->physical == PHYSICAL_FLOAT || leaf->physical == PHYSICAL_DOUBLE) &&
        scalar_of_stored(leaf, value, &real) && isnan(real.real))
        return (XXH128_hash_t){.high64 = NOT_A_NUMBER};
    if (leaf->physical == PHYSICAL_INT32) return (XXH128_hash_t){load_u32(value.data), NUMBER};
    if (leaf->physical == PHYSICAL_INT64) return (XXH128_hash_t){load_u64(value.data), NUMBER};
    return XXH3_128bits(value.data, value.size);
}

static bool fold_page(void *context, const Page *page, Error *err) {
    (void)err;
    Folding *f = context;
    assert(page->level_count <= (size_t)(f->end - f->next));
    for (size_t i = 0, value = 0; i < page->level_count; i++) {
        bool is_null = page->def && page->def[i] < f->leaf->max_def;
        fold(&f->next[i],
             is_null ? (XXH128_hash_t){0} : cell_of(f->leaf, selection_at(page->values, value++)));
    }
    f->next += page->level_count;
    return true;
}

static bool fold_columns(Job *key_job, PageReader *reader, const Input *rows, Mark *marks, Error *err) {
    bool ok = true;
    for (size_t column = 0; ok && column < key_job->layout.column_count; column++) {
        Folding folding = {key_job->layout.columns[column].leaf, marks,
                           marks + (rows->end_row - rows->first_row)};
        Expecter *expecter = expecter_new(key_job, column);
        ok = expecter_scan(expecter, reader, rows, fold_page, &folding, err);
        expecter_free(expecter);
        assert(!ok || folding.next == folding.end);
    }
    return ok;
}

static bool mark_input(Prover *p, Job *key_job, PageReader *reader, const Input *input, Error *err) {
    for (Input part = *input; part.first_row < input->end_row; part.first_row = part.end_row) {
        size_t count = input->end_row - part.first_row;
        Mark *marks;
        if (!mark_sorter_extend(&p->sorter, &count, &marks, err)) return false;
        part.end_row = part.first_row + count;
        for (size_t i = 0; i < count; i++) {
            marks[i].file = (uint32_t)(p->first_file + input->source);
            marks[i].position = (uint32_t)(part.first_row + i);
        }
        if (!fold_columns(key_job, reader, &part, marks, err)) return false;
    }
    return true;
}

static bool mark_batch(void *context, Job *key_job, const Batch *batch, Error *err) {
    PageReader *reader = page_reader_new(job_page_memory(key_job));
    bool ok = true;
    for (size_t i = 0; ok && i < batch->inputs.count; i++)
        ok = mark_input(context, key_job, reader, &batch->inputs.items[i], err);
    page_reader_free(reader);
    return ok;
}

// The delete files were read first, so each key's deletions come before its rows.
static void judge_marks(void *context, const Mark *marks, size_t count) {
    Prover *p = context;
    for (const Mark *mark = marks; mark < marks + count; mark++) {
        p->is_deleted &= mark_fingerprint(mark) == p->fingerprint;
        p->fingerprint = mark_fingerprint(mark);
        int64_t sequence = p->sequences[mark->file];
        if (mark->file < p->deletes.count) {
            p->deleted_at = p->is_deleted ? MAX(p->deleted_at, sequence) : sequence;
            p->is_deleted = true;
        } else if (p->is_deleted && p->deleted_at >= sequence) {
            size_t source = p->sources.items[mark->file - p->deletes.count];
            positions_add(deletions_of(&p->job->proof_deletions, source), mark->position);
        }
    }
}

bool equality_prove(Job *job, const Field *key, Error *err) {
    // Batches and pages take the other half of the share.
    Prover p = {.job = job,
                .arena.budget = job->run->env->budget,
                .sorter = {.env = job->run->env, .memory_bytes = job->share_bytes / 2}};
    choose_files(&p, key);
    bool ok = equality_scan_deletes(job, key, p.deletes, mark_batch, &p, err);
    p.first_file = p.deletes.count;
    ok = ok && equality_scan_sources(job, key, p.sources, mark_batch, &p, err) &&
         mark_sorter_drain(&p.sorter, judge_marks, &p, err);
    mark_sorter_free(&p.sorter);
    arena_free(&p.arena);
    return ok;
}
