#include "action/inspect.h"

#include "action/compact.h"
#include "action/debt_age.h"
#include "base/buffer.h"

enum { BUCKET_COUNT = 28, SIZE_BITS = 40 };
#define SIZE_MASK (((uint64_t)1 << SIZE_BITS) - 1)

typedef struct {
    PartitionDebt debt;
    DebtAge age;
    uint64_t small_files;
} PartitionCount;

typedef struct {
    Inspection *inspection;
    Arena *arena, scratch;
    LIST(PartitionCount *) counts;  // By partition index.
    FileTotal buckets[BUCKET_COUNT];
    const char *first_refusal;
    const Heat *heat;
    size_t worst_max;
    Buffer sizes;  // For each file a word: its partition's index above its size.
} Inspector;

static PartitionCount *count_of(Inspector *inspector, const Partition *partition) {
    while (inspector->counts.count <= partition->index)
        LIST_PUSH(&inspector->scratch, &inspector->counts, ARENA_NEW(&inspector->scratch, PartitionCount, 1));
    return inspector->counts.items[partition->index];
}

// Each bucket ends at four times its start. The first takes everything below 1 KiB, the last everything else.
static uint64_t bucket_end(size_t index) {
    return index < BUCKET_COUNT - 1 ? KIB << 2 * index : UINT64_MAX;
}

static size_t bucket_of(uint64_t size_bytes) {
    size_t index = 0;
    while (index < BUCKET_COUNT - 1 && size_bytes >= bucket_end(index)) index++;
    return index;
}

static bool count_file(void *context, const DataFile *file, Error *err) {
    Inspector *inspector = context;
    Inspection *inspection = inspector->inspection;
    PartitionCount *count = count_of(inspector, file->partition);
    FileEntry entry = file_entry_of(file);
    debt_add(&count->debt, &inspection->thresholds, &entry);
    debt_age_add_file(&count->age, &inspection->thresholds, &entry, file->added_ms, &inspector->scratch);
    count->small_files += thresholds_call_small(&inspection->thresholds, file->size_bytes);
    buffer_u64(&inspector->sizes,
               (uint64_t)file->partition->index << SIZE_BITS | MIN(file->size_bytes, SIZE_MASK));
    FileTotal *bucket = &inspector->buckets[bucket_of(file->size_bytes)];
    bucket->files++;
    bucket->bytes += file->size_bytes;
    if (inspection->file_sample.count < INSPECT_SAMPLE_FILES)
        LIST_PUSH(inspector->arena, &inspection->file_sample, arena_strdup(inspector->arena, file->path));
    if (file->refusal && inspection->refused_files++ == 0)
        inspector->first_refusal = arena_printf(inspector->arena, "%s: %s", file->path, file->refusal);
    return budget_check(inspector->scratch.budget, err);
}

static void count_delete(void *context, const Partition *partition, int64_t time_ms) {
    Inspector *inspector = context;
    const Thresholds *thresholds = &inspector->inspection->thresholds;
    PartitionCount *count = count_of(inspector, partition);
    debt_age_add_delete(&count->age, thresholds, debt_scope(&count->debt, thresholds, partition), time_ms,
                        &inspector->scratch);
}

// The history says nothing against the open version, so what cannot be read of it is only a warning.
static bool measure_activity(Table *table, Inspector *inspector, Error *err) {
    Inspection *inspection = inspector->inspection;
    const ActivityOps *ops = table->ops->activity;
    if (!ops) return true;
    if (!ops->delete_times(table, count_delete, inspector, err)) return false;
    if (ops->measure(table, inspector->arena, &inspection->activity, err)) return true;
    inspection->activity = (Activity){0};
    LIST_PUSH(inspector->arena, &inspection->warnings,
              arena_printf(inspector->arena, "the history is unknown: %s", err->message));
    return err->cause != CAUSE_CANCELLED;
}

static void build_histogram(Inspector *inspector) {
    Inspection *inspection = inspector->inspection;
    if (!inspection->census.data_files) return;
    size_t last = bucket_of(inspection->census.sizes.max);
    for (size_t i = bucket_of(inspection->census.sizes.min); i <= last; i++)
        LIST_PUSH(inspector->arena, &inspection->histogram,
                  (SizeBucket){i ? bucket_end(i - 1) : 0, bucket_end(i), inspector->buckets[i]});
}

static bool is_worse(const PartitionHealth *a, const PartitionHealth *b) {
    if (a->debt_files != b->debt_files) return a->debt_files > b->debt_files;
    if (a->data.files != b->data.files) return a->data.files > b->data.files;
    return strcmp(a->partition->label, b->partition->label) < 0;
}

static void rank_partition(Inspector *inspector, PartitionHealth health) {
    Inspection *inspection = inspector->inspection;
    LIST_PUSH(inspector->arena, &inspection->worst, health);
    PartitionHealth *worst = inspection->worst.items;
    for (size_t i = inspection->worst.count - 1; i > 0 && is_worse(&health, &worst[i - 1]); i--) {
        worst[i] = worst[i - 1];
        worst[i - 1] = health;
    }
    inspection->worst.count = MIN(inspection->worst.count, inspector->worst_max);
}

static void age_debt(Inspector *inspector, PartitionCount *count, PartitionHealth *health) {
    Inspection *inspection = inspector->inspection;
    const Activity *activity = &inspection->activity;
    Arena scratch = {0};
    health->is_active =
        heat_of(inspector->heat, health->partition, count->age.written_ms, &scratch) != WARMTH_COLD;
    arena_free(&scratch);
    // A commit that is forgotten is at least as old as the history. Files that a table took over are older
    // than its first commit, and their debt is not.
    health->due_since_ms = debt_age_since_ms(&count->age, &inspection->thresholds, &count->debt);
    if (!health->due_since_ms || !activity->is_cut)
        health->due_since_ms = MAX(health->due_since_ms, activity->oldest_listed_ms);
    if (!health->is_active) return;
    inspection->active_debt_files += health->debt_files;
    inspection->active_due_partitions++;
    inspection->active_due_bytes += health->work.bytes;
    if (health->due_since_ms &&
        (!inspection->debt_since_ms || health->due_since_ms < inspection->debt_since_ms))
        inspection->debt_since_ms = health->due_since_ms;
}

static void judge_partition(Inspector *inspector, const Partition *partition) {
    Inspection *inspection = inspector->inspection;
    PartitionCount *count = count_of(inspector, partition);
    PartitionHealth health = {
        .partition = partition,
        .data = count->debt.every.all,
        .small_files = count->small_files,
        .debt_files = debt_files(&count->debt, &inspection->thresholds, partition),
        .work = debt_work(&count->debt, &inspection->thresholds, partition),
    };
    if (health.work.files || health.debt_files) age_debt(inspector, count, &health);
    inspection->partitions += health.data.files > 0;
    inspection->small_files += health.small_files;
    inspection->debt_files += health.debt_files;
    inspection->due_partitions += health.work.files || health.debt_files;
    inspection->work.files += health.work.files;
    inspection->work.bytes += health.work.bytes;
    if (health.data.files || partition->delete_files) rank_partition(inspector, health);
}

// Each partition's words are moved to the front of those that are left.
static void measure_worst(Inspector *inspector) {
    uint64_t *words = (uint64_t *)inspector->sizes.data;
    size_t left = inspector->sizes.size / sizeof *words;
    for (size_t w = 0; left && w < inspector->inspection->worst.count; w++) {
        PartitionHealth *health = &inspector->inspection->worst.items[w];
        size_t own = 0;
        for (size_t i = 0; i < left; i++) {
            uint64_t word = words[i];
            if (word >> SIZE_BITS != health->partition->index) continue;
            words[i] = words[own];
            words[own++] = word & SIZE_MASK;
        }
        health->sizes = percentiles_of(words, own);
        words += own;
        left -= own;
    }
}

bool inspect_table(Table *table, const InspectOptions *options, Arena *arena, Inspection *out, Error *err) {
    *out = (Inspection){.thresholds =
                            thresholds_for(&table->info, options->target_bytes, options->min_input_files)};
    Inspector inspector = {out, arena, .scratch = {.budget = table->env->budget}, .heat = &options->heat};
    inspector.worst_max = options->worst_partitions ? options->worst_partitions : INSPECT_WORST_DEFAULT;
    bool ok = census_take(table, count_file, &inspector, &out->census, err) &&
              measure_activity(table, &inspector, err);
    if (ok) {
        build_histogram(&inspector);
        for (size_t i = 0; i < table->partitions.count; i++)
            judge_partition(&inspector, table->partitions.items[i]);
        measure_worst(&inspector);
        if (out->refused_files)
            LIST_PUSH(arena, &out->warnings,
                      arena_printf(arena, "%" PRIu64 " of the data files cannot be rewritten, such as %s",
                                   out->refused_files, inspector.first_refusal));
        Error obstacle;
        if (!compact_check_table(table, &obstacle)) out->obstacle = arena_strdup(arena, obstacle.message);
    }
    buffer_free(&inspector.sizes);
    arena_free(&inspector.scratch);
    return ok;
}
