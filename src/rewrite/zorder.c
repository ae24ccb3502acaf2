#include "rewrite/zorder.h"

#include <stdlib.h>

#include "base/hash.h"
#include "rewrite/project.h"

// For all axes together: the more there are, the fewer bits each has in a place.
#define SAMPLES_MAX 16384
// However long its values are, a sample has room for this many: they are cut short to fit.
#define SAMPLES_MIN 64
#define RANK_BITS 16

typedef struct {
    uint64_t ticket;  // Random. The sample is the rows whose ticket is under a threshold.
    Scalar value;
    void *bytes;  // Owned.
} Sample;

typedef struct {
    OrderKey key;
    uint64_t rows, threshold, bytes, bytes_max;
    Sample *samples;
    size_t sample_count, samples_max;

    // The sample's distinct values, without null, and the first word of each.
    Scalar *bounds;
    uint64_t *bound_words;
    size_t bound_count;
    // The bits of the place for null; then for the values below bound 0, those equal to it, those below
    // bound 1...
    uint64_t *slot_bits;
} Axis;

struct ZOrder {
    Job *job;
    const Batch *batch;
    size_t axis_count;
    Axis axes[];
};

// ---- Sampling ----

static void halve_sample(Axis *axis) {
    size_t kept = 0;
    axis->threshold /= 2;
    for (size_t i = 0; i < axis->sample_count; i++) {
        Sample sample = axis->samples[i];
        if (sample.ticket <= axis->threshold) {
            axis->samples[kept++] = sample;
        } else if (sample.bytes) {
            axis->bytes -= sample.value.bytes.size;
            free(sample.bytes);
        }
    }
    axis->sample_count = kept;
}

static void add_sample(Axis *axis, uint64_t ticket, Scalar value) {
    Sample sample = {.ticket = ticket, .value = value};
    if (value.kind == SCALAR_BYTES) {
        size_t size = MIN(value.bytes.size, axis->bytes_max / SAMPLES_MIN);
        sample.bytes = memcpy(heap_alloc(size), value.bytes.data, size);
        sample.value.bytes = slice_of(sample.bytes, size);
        axis->bytes += size;
    }
    axis->samples[axis->sample_count++] = sample;
    while (axis->sample_count == axis->samples_max || axis->bytes > axis->bytes_max) halve_sample(axis);
}

static bool sample_page(void *context, const Page *page, Error *err) {
    (void)err;
    Axis *axis = context;
    for (size_t i = 0, value = 0; i < page->level_count; i++) {
        bool has_value = !page->def || page->def[i] == axis->key.leaf->max_def;
        uint64_t ticket = hash_mix(++axis->rows);
        if (ticket <= axis->threshold) {
            Scalar sampled = {0};
            if (has_value) key_value(&axis->key, selection_at(page->values, value), &sampled);
            add_sample(axis, ticket, sampled);
        }
        value += has_value;
    }
    return true;
}

static bool sample_axis(void *context, size_t index, Error *err) {
    ZOrder *z = context;
    Axis axis = z->axes[index];  // A copy, since neighbours share cache lines.
    Projector *projector = projector_new(z->job, axis.key.leaf->leaf);
    bool ok = true;
    for (size_t i = 0; ok && i < z->batch->inputs.count; i++)
        ok = projector_scan(projector, &z->batch->inputs.items[i], sample_page, &axis, err);
    projector_free(projector);
    z->axes[index] = axis;
    return ok;
}

static bool sample_batch(void *context, const Batch *batch, Error *err) {
    ZOrder *z = context;
    z->batch = batch;
    return pool_for(z->job->run->env->pool, z->axis_count, sample_axis, z, err);
}

// ---- Ranks ----

static int compare_samples(const void *a, const void *b) {
    return scalar_compare(((const Sample *)a)->value, ((const Sample *)b)->value);
}

// The rank of the middle of the samples from `first` to `end`, its bits dealt to the axis's turns in a place.
static uint64_t rank_bits(const ZOrder *z, size_t index, size_t first, size_t end) {
    uint64_t rank = ((uint64_t)(first + end) << RANK_BITS) / (2 * z->axes[index].sample_count + 1), bits = 0;
    for (size_t bit = 0, turn = index; bit < RANK_BITS && turn < 64; bit++, turn += z->axis_count)
        bits |= (rank >> (RANK_BITS - 1 - bit) & 1) << (63 - turn);
    return bits;
}

static void find_bounds(ZOrder *z, size_t index) {
    Axis *axis = &z->axes[index];
    const Sample *samples = axis->samples;
    size_t count = axis->sample_count, first = 0, slot = 0;
    qsort(axis->samples, count, sizeof *samples, compare_samples);
    axis->bounds = heap_alloc(count * sizeof *axis->bounds);
    axis->bound_words = heap_alloc(count * sizeof *axis->bound_words);
    axis->slot_bits = heap_alloc((2 * count + 2) * sizeof *axis->slot_bits);
    while (first < count && samples[first].value.kind == SCALAR_NULL) first++;
    axis->slot_bits[slot++] = rank_bits(z, index, 0, first);
    for (size_t end = first; first < count; first = end) {
        while (end < count && compare_samples(&samples[first], &samples[end]) == 0) end++;
        axis->bounds[axis->bound_count] = samples[first].value;
        axis->bound_words[axis->bound_count++] = key_word(&axis->key, &samples[first].value, 1);
        axis->slot_bits[slot++] = rank_bits(z, index, first, first);
        axis->slot_bits[slot++] = rank_bits(z, index, first, end);
    }
    axis->slot_bits[slot] = rank_bits(z, index, count, count);
}

bool zorder_sample(Job *job, OrderKeyList keys, ZOrder **out, Error *err) {
    *out = NULL;
    if (keys.count > ZORDER_KEYS_MAX)
        return error_set(err, CAUSE_INVALID, "a z-order takes at most %d columns", ZORDER_KEYS_MAX);
    ZOrder *z = *out = heap_alloc(sizeof *z + keys.count * sizeof(Axis));
    z->job = job;
    z->axis_count = keys.count;
    for (size_t i = 0; i < keys.count; i++) {
        z->axes[i] = (Axis){.key = keys.items[i],
                            .threshold = UINT64_MAX,
                            .bytes_max = job->share_bytes / 32 / keys.count,
                            .samples = heap_alloc(SAMPLES_MAX / keys.count * sizeof(Sample)),
                            .samples_max = SAMPLES_MAX / keys.count};
        z->axes[i].key.spec.descending = false;
    }
    if (!batch_each(job, sample_batch, z, err)) return false;
    for (size_t i = 0; i < keys.count; i++) find_bounds(z, i);
    return true;
}

void zorder_free(ZOrder *zorder) {
    for (size_t i = 0; zorder && i < zorder->axis_count; i++) {
        Axis *axis = &zorder->axes[i];
        for (size_t j = 0; j < axis->sample_count; j++) free(axis->samples[j].bytes);
        free(axis->samples);
        free(axis->bounds);
        free(axis->bound_words);
        free(axis->slot_bits);
    }
    free(zorder);
}

// ---- Places ----

// How many of the words are below `word`. It has no branch that depends on the data.
static size_t count_below(const uint64_t *words, size_t count, uint64_t word) {
    size_t first = 0;
    for (; count > 1; count -= count / 2) first += words[first + count / 2 - 1] < word ? count / 2 : 0;
    return first + (count && words[first] < word);
}

static uint16_t find_slot(const Axis *axis, Slice stored) {
    Scalar value;
    key_value(&axis->key, stored, &value);
    uint64_t word = key_word(&axis->key, &value, 1);
    size_t low = count_below(axis->bound_words, axis->bound_count, word), high = axis->bound_count;
    bool shares_word = low < high && axis->bound_words[low] == word;
    if (!key_continues(&axis->key, word, 1) || !shares_word) return (uint16_t)(1 + 2 * low + shares_word);
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = scalar_compare(axis->bounds[middle], value);
        if (order == 0) return (uint16_t)(2 + 2 * middle);
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint16_t)(1 + 2 * low);
}

typedef struct {
    const Axis *axis;
    const SlabColumn *column;
    uint16_t *slots;  // Of each entry.
    uint64_t *places;
} Placing;

static void find_slots(void *context, size_t first, size_t end) {
    Placing *p = context;
    for (size_t i = first; i < end; i++)
        p->slots[i] = find_slot(p->axis, values_at(&p->column->dictionary.values, i));
}

static void add_bits(void *context, size_t first, size_t end) {
    Placing *p = context;
    for (size_t row = first; row < end; row++) {
        uint32_t entry = slab_entry(p->column, (uint32_t)row);
        p->places[row] |= p->axis->slot_bits[entry == SLAB_NULL ? 0 : p->slots[entry]];
    }
}

bool zorder_place(const ZOrder *zorder, const Slab *slab, uint64_t *places, Error *err) {
    bool ok = true;
    for (const Axis *axis = zorder->axes; ok && axis < zorder->axes + zorder->axis_count; axis++) {
        const SlabColumn *column = &slab->columns[axis->key.leaf->leaf];
        Placing p = {axis, column, heap_resize(NULL, column->entries.count * sizeof *p.slots), places};
        ok = slab_for_stretches(slab, column->entries.count, find_slots, &p, err) &&
             slab_for_stretches(slab, slab->rows, add_bits, &p, err);
        free(p.slots);
    }
    return ok;
}
