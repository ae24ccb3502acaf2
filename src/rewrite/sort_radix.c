// A most-significant-digit radix sort. Each row is an item with one word of its keys; where items tie on that
// word, and only there, they are given their next. No key is ever copied whole.
#include "rewrite/sort_radix.h"

#include <stdlib.h>

#define INSERTION_ITEMS_MAX 32
#define DIGIT_BITS_MAX 11
#define PREFETCH_DISTANCE 8
// Ranges up to this long are not worth sharing between threads.
#define SHARED_ITEMS_MIN 16384

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t row;
} Item;

static_assert(2 * sizeof(Item) + sizeof(uint64_t) + 2 * sizeof(uint32_t) <= SLAB_SORT_BYTES_PER_ROW,
              "two items, a place, a weight and a position");

// Items that agree on everything before one word of one key.
typedef struct {
    uint32_t first, count;
    uint32_t key, word_index;
    bool has_words;  // The items hold that word already.
} Range;

typedef struct {
    const Slab *slab;
    const RowOrder *order;
    uint64_t *places;
    Item *items, *spare;
    Range filling;  // The range that all threads are giving words to.
    Buffer ranges;  // Those left for one thread each.
} Radix;

static void entry_value(const OrderKey *key, const SlabColumn *column, uint32_t entry, Scalar *out) {
    out->kind = SCALAR_NULL;
    if (entry != SLAB_NULL) key_value(key, values_at(&column->dictionary.values, entry), out);
}

static const SlabColumn *key_column(const Radix *r, size_t key) {
    return &r->slab->columns[r->order->keys.items[key].leaf->leaf];
}

static void fill_words(const Radix *r, Range range) {
    Item *items = r->items + range.first;
    if (r->places) {
        for (size_t i = 0; i < range.count; i++) items[i].word = r->places[items[i].row];
        return;
    }
    const OrderKey *key = &r->order->keys.items[range.key];
    const SlabColumn *column = key_column(r, range.key);
    const Values *values = &column->dictionary.values;
    // In two passes, so that cache misses overlap.
    for (size_t i = 0; i < range.count; i++) items[i].word = slab_entry(column, items[i].row);
    for (size_t i = 0; i < range.count; i++) {
        uint64_t ahead = i + PREFETCH_DISTANCE < range.count ? items[i + PREFETCH_DISTANCE].word : SLAB_NULL;
        if (ahead != SLAB_NULL) __builtin_prefetch(values_at(values, ahead).data);
        Scalar value;
        entry_value(key, column, (uint32_t)items[i].word, &value);
        items[i].word = key_word(key, &value, range.word_index);
    }
}

static void push(Buffer *ranges, Range range) {
    if (range.count > 1) buffer_append(ranges, slice_of(&range, sizeof range));
}

static bool pop(Buffer *ranges, Range *out) {
    if (ranges->size == 0) return false;
    ranges->size -= sizeof *out;
    memcpy(out, ranges->data + ranges->size, sizeof *out);
    return true;
}

// A column without nulls needs no word to tell them apart.
static Range at_key(const Radix *r, Range range, uint32_t key) {
    return (Range){range.first, range.count, key, key_column(r, key)->value_starts ? 0 : 1, false};
}

// Queues items that tie on their word for the next, if there is one.
static void push_tie(const Radix *r, Range tie, Buffer *ranges) {
    if (r->places || tie.count < 2) return;
    if (key_continues(&r->order->keys.items[tie.key], r->items[tie.first].word, tie.word_index))
        push(ranges, (Range){tie.first, tie.count, tie.key, tie.word_index + 1, false});
    else if (tie.key + 1 < r->order->keys.count)
        push(ranges, at_key(r, tie, tie.key + 1));
}

static Range part_of(Range whole, uint32_t first, uint32_t end) {
    return (Range){whole.first + first, end - first, whole.key, whole.word_index, true};
}

static void insertion_sort(const Radix *r, Range range, Buffer *ranges) {
    Item *items = r->items + range.first;
    for (size_t i = 1; i < range.count; i++) {
        Item item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].word > item.word; at--) items[at] = items[at - 1];
        items[at] = item;
    }
    for (uint32_t first = 0, end = 1; end <= range.count; end++) {
        if (end < range.count && items[end].word == items[first].word) continue;
        push_tie(r, part_of(range, first, end), ranges);
        first = end;
    }
}

// Deals the items out by the highest bits in which their words differ.
static void split(const Radix *r, Range range, Buffer *ranges) {
    Item *items = r->items + range.first, *spare = r->spare + range.first;
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < range.count; i++) {
        low = MIN(low, items[i].word);
        high = MAX(high, items[i].word);
    }
    if (low == high) {
        push_tie(r, range, ranges);
        return;
    }
    int bits = MIN(DIGIT_BITS_MAX, 31 - __builtin_clz(range.count));
    int shift = MAX(64 - __builtin_clzll(high - low) - bits, 0);
    size_t digits = ((high - low) >> shift) + 1;
    uint32_t ends[(1 << DIGIT_BITS_MAX) + 1];
    memset(ends, 0, (digits + 1) * sizeof *ends);
    for (size_t i = 0; i < range.count; i++) ends[((items[i].word - low) >> shift) + 1]++;
    for (size_t digit = 1; digit < digits; digit++) ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < range.count; i++) spare[ends[(items[i].word - low) >> shift]++] = items[i];
    memcpy(items, spare, range.count * sizeof *items);
    for (size_t digit = digits; digit-- > 0;)
        push(ranges, part_of(range, digit ? ends[digit - 1] : 0, ends[digit]));
}

// Keeps its own stack: long strings can make it deeper than a thread's.
static bool sort_range(void *context, size_t index, Error *err) {
    const Radix *r = context;
    Buffer ranges = {0};
    Range range = ((const Range *)r->ranges.data)[index];
    do {
        if (!range.has_words) fill_words(r, range);
        (range.count <= INSERTION_ITEMS_MAX ? insertion_sort : split)(r, range, &ranges);
    } while (pop(&ranges, &range));
    buffer_free(&ranges);
    return env_check_cancelled(r->slab->job->run->env, err);
}

static void fill_stretch(void *context, size_t first, size_t end) {
    const Radix *r = context;
    fill_words(r, part_of(r->filling, (uint32_t)first, (uint32_t)end));
}

// Splits until no range is so long that the other threads would wait for the one that has it.
static bool sort_items(Radix *r, Error *err) {
    Pool *pool = r->slab->job->run->env->pool;
    size_t longest = MAX(r->slab->rows / (2 * pool_threads(pool)), (size_t)SHARED_ITEMS_MIN);
    Buffer ranges = {0};
    if (r->order->keys.count) push(&ranges, at_key(r, (Range){.count = (uint32_t)r->slab->rows}, 0));
    bool ok = true;
    while (ok && pop(&ranges, &r->filling)) {
        if (r->filling.count <= longest) {
            push(&r->ranges, r->filling);
            continue;
        }
        ok = r->filling.has_words || slab_for_stretches(r->slab, r->filling.count, fill_stretch, r, err);
        if (ok) split(r, r->filling, &ranges);
    }
    buffer_free(&ranges);
    return ok && pool_for(pool, r->ranges.size / sizeof(Range), sort_range, r, err);
}

static bool sort_rows(Radix *r, uint32_t *rows, Error *err) {
    size_t count = r->slab->rows;
    r->items = heap_resize(NULL, 2 * count * sizeof(Item));
    r->spare = r->items + count;
    for (size_t i = 0; i < count; i++) r->items[i] = (Item){.row = (uint32_t)i};
    bool ok = sort_items(r, err);
    for (size_t i = 0; i < count; i++) rows[i] = r->items[i].row;
    free(r->items);
    buffer_free(&r->ranges);
    return ok;
}

bool slab_sort(Slab *slab, const RowOrder *order, SortedVisitor *visit, void *context, Error *err) {
    Radix r = {.slab = slab, .order = order};
    if (order->zorder) r.places = heap_alloc(slab->rows * sizeof *r.places);
    uint32_t *rows = heap_resize(NULL, slab->rows * sizeof *rows);
    bool ok = slab->rows == 0 ||
              (slab_seal(slab, err) && (!r.places || zorder_place(order->zorder, slab, r.places, err)) &&
               sort_rows(&r, rows, err) &&
               visit(context, &(SortedRows){slab, order, r.places, rows, slab->rows}, err));
    free(rows);
    free(r.places);
    slab_clear(slab);
    return ok;
}

void sorted_encode_key(const SortedRows *sorted, size_t position, Buffer *out) {
    uint32_t row = sorted->rows[position];
    if (sorted->places) {
        buffer_u64(out, __builtin_bswap64(sorted->places[row]));
        return;
    }
    for (size_t i = 0; i < sorted->order->keys.count; i++) {
        const OrderKey *key = &sorted->order->keys.items[i];
        const SlabColumn *column = &sorted->slab->columns[key->leaf->leaf];
        Scalar value;
        entry_value(key, column, slab_entry(column, row), &value);
        for (size_t index = 0;; index++) {
            uint64_t word = key_word(key, &value, index);
            buffer_u64(out, __builtin_bswap64(word));
            if (!key_continues(key, word, index)) break;
        }
    }
}
