#include "table/path_set.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/spill.h"
#include "store/location.h"

#define FIRST_SLOTS 256
#define KEYS_PER_BLOCK 128

// Sorted keys in the spill file.
typedef struct {
    uint64_t offset;
    size_t count;
    const PathKey *block_starts;
} SpilledRun;

struct PathSet {
    Env *env;
    Arena arena;
    PathKey *slots;
    size_t slot_count, used_slots;
    Spill *spill;
    LIST(SpilledRun) runs;
    uint64_t count;
};

PathKey path_key_exact(Slice bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    return (PathKey)(hash.high64 | 1) << 64 | hash.low64;
}

PathKey path_key(const char *location) {
    Arena scratch = {0};
    PathKey key = path_key_exact(location_path_borrowed(location, &scratch));
    arena_free(&scratch);
    return key;
}

PathKey path_key_of_identity(uint64_t identity) {
    return path_key_exact(slice_of(&identity, sizeof identity));
}

static PathKey *slot_for(const PathSet *set, PathKey key) {
    size_t mask = set->slot_count - 1, index = (size_t)key & mask;
    while (set->slots[index] && set->slots[index] != key) index = (index + 1) & mask;
    return &set->slots[index];
}

static void resize(PathSet *set, size_t slot_count) {
    PathKey *old = set->slots;
    size_t old_count = set->slot_count;
    // Unlike heap_alloc, this asks for huge pages, which spare most lookups a second wait for memory.
    set->slots = memset(heap_resize(NULL, slot_count * sizeof(PathKey)), 0, slot_count * sizeof(PathKey));
    set->slot_count = slot_count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i]) *slot_for(set, old[i]) = old[i];
    free(old);
    budget_charge(set->env->budget, (slot_count - old_count) * sizeof(PathKey));
}

PathSet *path_set_new(Env *env) {
    PathSet *set = heap_alloc(sizeof *set);
    *set = (PathSet){.env = env, .arena = {.budget = env->budget}};
    resize(set, FIRST_SLOTS);
    return set;
}

void path_set_free(PathSet *set) {
    if (!set) return;
    budget_refund(set->env->budget, set->slot_count * sizeof(PathKey));
    free(set->slots);
    spill_close(set->spill);
    arena_free(&set->arena);
    free(set);
}

static int compare_keys(const void *left, const void *right) {
    PathKey a = *(const PathKey *)left, b = *(const PathKey *)right;
    return (a > b) - (a < b);
}

static bool spill_slots(PathSet *set, Error *err) {
    if (!set->spill && !spill_open(set->env->spill_dir, &set->spill, err)) return false;
    // A copy, so that a failure leaves the set whole.
    PathKey *keys = heap_alloc(set->used_slots * sizeof(PathKey));
    SpilledRun run = {0};
    for (size_t i = 0; i < set->slot_count; i++)
        if (set->slots[i]) keys[run.count++] = set->slots[i];
    qsort(keys, run.count, sizeof(PathKey), compare_keys);
    bool ok = spill_append(set->spill, slice_of(keys, run.count * sizeof(PathKey)), &run.offset, err);
    if (ok) {
        PathKey *starts = ARENA_NEW(&set->arena, PathKey, run.count / KEYS_PER_BLOCK + 1);
        for (size_t i = 0; i < run.count; i += KEYS_PER_BLOCK) starts[i / KEYS_PER_BLOCK] = keys[i];
        run.block_starts = starts;
        LIST_PUSH(&set->arena, &set->runs, run);
        memset(set->slots, 0, set->slot_count * sizeof(PathKey));
        set->used_slots = 0;
    }
    free(keys);
    return ok;
}

static bool run_has(const PathSet *set, const SpilledRun *run, PathKey key, bool *found, Error *err) {
    size_t low = 0, high = (run->count + KEYS_PER_BLOCK - 1) / KEYS_PER_BLOCK;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(run->block_starts[middle] <= key ? &low : &high) = middle;
    }
    PathKey block[KEYS_PER_BLOCK];
    size_t first = low * KEYS_PER_BLOCK, count = MIN(run->count - first, KEYS_PER_BLOCK);
    if (!spill_read(set->spill, run->offset + first * sizeof(PathKey), block, count * sizeof(PathKey), err))
        return false;
    *found = bsearch(&key, block, count, sizeof(PathKey), compare_keys) != NULL;
    return true;
}

bool path_set_has_key(const PathSet *set, PathKey key, bool *found, Error *err) {
    *found = *slot_for(set, key) != 0;
    for (size_t i = 0; !*found && i < set->runs.count; i++)
        if (!run_has(set, &set->runs.items[i], key, found, err)) return false;
    return true;
}

static bool make_room(PathSet *set, Error *err) {
    if (set->used_slots < set->slot_count / 4 * 3) return true;
    const Budget *budget = set->env->budget;
    if (budget && 2 * set->slot_count * sizeof(PathKey) > budget->limit_bytes / 8)
        return spill_slots(set, err);
    resize(set, 2 * set->slot_count);
    return true;
}

bool path_set_add_key(PathSet *set, PathKey key, bool *added, Error *err) {
    bool found;
    if (!path_set_has_key(set, key, &found, err)) return false;
    if (added) *added = !found;
    if (found) return true;
    if (!make_room(set, err)) return false;
    *slot_for(set, key) = key;
    set->used_slots++;
    set->count++;
    return true;
}

bool path_set_add(PathSet *set, const char *location, bool *added, Error *err) {
    return path_set_add_key(set, path_key(location), added, err);
}

bool path_set_has(const PathSet *set, const char *location, bool *found, Error *err) {
    *found = false;
    return !set->count || path_set_has_key(set, path_key(location), found, err);
}

void path_set_foresee(const PathSet *set, PathKey key) {
    // A probe often runs on into the next line of the cache.
    size_t mask = set->slot_count - 1;
    __builtin_prefetch(&set->slots[(size_t)key & mask]);
    __builtin_prefetch(&set->slots[((size_t)key + 3) & mask]);
}

uint64_t path_set_count(const PathSet *set) {
    return set->count;
}

bool path_batch_add(PathBatch *batch, const char *location, Error *err) {
    batch->keys[batch->count++] = path_key(location);
    return batch->count < COUNT_OF(batch->keys) || path_batch_flush(batch, err);
}

bool path_batch_flush(PathBatch *batch, Error *err) {
    size_t count = batch->count;
    batch->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PATH_SET_FORESIGHT < count) path_set_foresee(batch->set, batch->keys[i + PATH_SET_FORESIGHT]);
        if (!path_set_add_key(batch->set, batch->keys[i], NULL, err)) return false;
    }
    return true;
}
