// compact_plan.c: from a table's files to groups.
#include <stdlib.h>
#include <strings.h>

#include "action/compact.h"

#define GROUP_BYTES_MAX (100 * GIB)
#define TARGETS_PER_SPARK_TASK 4

typedef struct {
    Table *table;
    CompactPlan *plan;
    Arena *arena, scratch;
    LIST(int64_t) written_ms;  // By partition: its newest commit by another writer.
} Planner;

size_t compact_files_max(const Budget *budget) {
    return budget->limit_bytes / (16 * KIB);
}

static void note_write(void *context, const Partition *partition, int64_t time_ms) {
    Planner *planner = context;
    while (planner->written_ms.count <= partition->index) LIST_PUSH(planner->arena, &planner->written_ms, 0);
    planner->written_ms.items[partition->index] = MAX(planner->written_ms.items[partition->index], time_ms);
}

static bool add_file(void *context, const DataFile *file, Error *err) {
    Planner *planner = context;
    const CompactPlan *plan = planner->plan;
    if (compact_is_capped(&plan->options) && !origin_decode(file->path).run)
        note_write(planner, file->partition, file->added_ms);
    bool is_wanted = true;
    if (plan->options.only_files && !path_set_has(plan->options.only_files, file->path, &is_wanted, err))
        return false;
    return !is_wanted || file_set_add(plan->files, file, err);
}

static bool note_deletes(Planner *planner, Error *err) {
    const ActivityOps *ops = planner->table->ops->activity;
    return !ops || !compact_is_capped(&planner->plan->options) ||
           ops->delete_times(planner->table, note_write, planner, err);
}

static Warmth warmth_of(Planner *planner, const Partition *partition) {
    const CompactOptions *options = &planner->plan->options;
    if (!compact_is_capped(options)) return WARMTH_COLD;
    int64_t written_ms =
        partition->index < planner->written_ms.count ? planner->written_ms.items[partition->index] : 0;
    return heat_of(&options->heat, partition, written_ms, &planner->scratch);
}

static bool partition_has_field(const Partition *partition, const char *name) {
    for (size_t i = 0; i < partition->value_count; i++)
        if (strcasecmp(partition->values[i].name, name) == 0) return true;
    return false;
}

// A column that only some layouts are partitioned by still orders the others.
static bool check_not_partition_column(const Table *table, const char *name, Error *err) {
    for (size_t i = 0; i < table->partitions.count; i++)
        if (!partition_has_field(table->partitions.items[i], name)) return true;
    error_set(err, CAUSE_INVALID, "\"%s\" is a partition field, so all rows of a file have one value of it",
              name);
    return error_hint(err, "leave it out: files are always kept apart by partition");
}

// A file to build a task from, preferably one that has no deletes to read. No file if all are refused.
static FileRun sample_file(Planner *planner) {
    FileRun sample = {0};
    for (size_t i = 0; i < planner->table->partitions.count; i++) {
        const Partition *partition = planner->table->partitions.items[i];
        FileRun files = file_set_partition(planner->plan->files, partition, &planner->scratch);
        for (size_t j = 0; j < files.count; j++) {
            if (files.entries[j]->is_refused) continue;
            sample = file_run_part(files, j, 1);
            if (!files.entries[j]->delete_files) return sample;
        }
    }
    return sample;
}

// Checks the order against the table's schema, which only a task has, and takes its fingerprint.
static bool resolve_order(Planner *planner, Error *err) {
    Table *table = planner->table;
    CompactPlan *plan = planner->plan;
    const Ordering *ordering = &plan->options.ordering;
    if (!ordering->columns.count) return true;
    if (table->info.sort_refusal) return error_set(err, CAUSE_REFUSED, "%s", table->info.sort_refusal);
    FileRun sample = sample_file(planner);
    if (!sample.count) return true;

    DataFile *file;
    RewriteTask task;
    if (!file_set_load(plan->files, sample, &planner->scratch, &file, err) ||
        !table->ops->task(table, file, 1, TASK_READ, &planner->scratch, &task, err))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < ordering->columns.count; i++)
        ok = check_not_partition_column(table, ordering->columns.items[i].path, err);
    Order order;
    if (!ok || !ordering_bind(ordering, task.schema, &planner->scratch, &order, err))
        return error_wrap(err, ordering->is_zorder ? "--zorder" : "--sort");
    plan->thresholds.order = ordering_fingerprint(ordering, &order);
    return true;
}

static bool skip_refused(Planner *planner, FileRun one, Error *err) {
    DataFile *file;
    if (!file_set_load(planner->plan->files, one, planner->arena, &file, err)) return false;
    Skip skip = {
        .partition = one.partition->label,
        .path = file->path,
        .sources = {1, file->size_bytes},
        .cause = CAUSE_UNSUPPORTED,
        .message = arena_printf(planner->arena, "%s: %s", file->path, file->refusal),
    };
    LIST_PUSH(planner->arena, &planner->plan->skips, skip);
    return budget_check(planner->table->env->budget, err);
}

// One large partition should keep many machines busy. Parts of it that were sorted apart would overlap, and
// one of a single file might gain nothing.
static size_t cuts_for_spark(const Planner *planner, FileRun files) {
    const CompactPlan *plan = planner->plan;
    bool is_sorted = plan->thresholds.order || planner->table->info.has_sort_order;
    if (!plan->options.spark || is_sorted || files.count < 2) return 0;
    return MIN(file_run_bytes(files) / TARGETS_PER_SPARK_TASK / plan->thresholds.target_bytes,
               files.count / 2 - 1);
}

// A part that gains nothing alone, such as an earlier run's leftovers, joins its neighbour. Left out, it
// would be work for a second run. The files together must have a gain.
static void add_cut_groups(Planner *planner, FileRun files, Warmth warmth) {
    CompactPlan *plan = planner->plan;
    size_t parts = cuts_for_spark(planner, files) + 1, first = 0;
    for (size_t i = 1; i <= parts; i++) {
        FileRun part = file_run_part(files, first, files.count * i / parts - first);
        if (!debt_has_gain(&plan->thresholds, part)) continue;
        LIST_PUSH(planner->arena, &plan->groups, (CompactGroup){part, file_run_bytes(part), warmth});
        first += part.count;
    }
    CompactGroup *last = &plan->groups.items[plan->groups.count - 1];
    last->files.count += files.count - first;
    last->size_bytes = file_run_bytes(last->files);
}

// The engine rolls outputs at the target size and spreads one task over all threads, so on one machine a
// group is split only to bound memory and what one conflict can cost. A sort needs its partition whole.
static void add_groups(Planner *planner, FileRun files, Warmth warmth) {
    CompactPlan *plan = planner->plan;
    size_t by_files = files.count / compact_files_max(planner->table->env->budget);
    size_t by_bytes = file_run_bytes(files) / GROUP_BYTES_MAX;
    size_t parts = plan->thresholds.order ? 1 : MIN(MAX(by_files, by_bytes) + 1, files.count);
    for (size_t i = 0; i < parts; i++) {
        size_t first = files.count * i / parts, end = files.count * (i + 1) / parts;
        FileRun part = file_run_part(files, first, end - first);
        if (debt_has_gain(&plan->thresholds, part)) add_cut_groups(planner, part, warmth);
    }
}

static bool plan_partition(Planner *planner, const Partition *partition, Error *err) {
    CompactPlan *plan = planner->plan;
    bool picked;
    if (!filter_match(&plan->options.where, partition, &planner->scratch, &picked, err))
        return error_wrap(err, "--where");
    Warmth warmth = warmth_of(planner, partition);
    if (!picked || (plan->options.is_active_only && warmth == WARMTH_COLD)) return true;
    plan->dangling_delete_files += partition->dangling_delete_files;

    FileRun files = file_set_partition(plan->files, partition, planner->arena);
    PartitionDebt debt = {0};
    for (size_t i = 0; i < files.count; i++) debt_add(&debt, &plan->thresholds, files.entries[i]);
    Scope scope = debt_scope(&debt, &plan->thresholds, partition);
    size_t taken = 0;
    for (size_t i = 0; i < files.count; i++) {
        const FileEntry *file = files.entries[i];
        if (!scope_takes(scope, &plan->thresholds, file)) continue;
        if (!file->is_refused)
            files.entries[taken++] = file;
        else if (!skip_refused(planner, file_run_part(files, i, 1), err))
            return false;
    }
    add_groups(planner, file_run_part(files, 0, taken), warmth);
    return true;
}

static int compare_position(const CompactGroup *a, const CompactGroup *b) {
    uint64_t x = a->files.entries[0]->text_offset, y = b->files.entries[0]->text_offset;
    return (x > y) - (x < y);
}

static int largest_first(const void *left, const void *right) {
    const CompactGroup *a = left, *b = right;
    if (a->size_bytes != b->size_bytes) return a->size_bytes > b->size_bytes ? -1 : 1;
    return compare_position(a, b);
}

// The hottest, and of those the one that removes the most files for each byte.
static int most_urgent_first(const void *left, const void *right) {
    const CompactGroup *a = left, *b = right;
    if (a->warmth != b->warmth) return a->warmth > b->warmth ? -1 : 1;
    Uint128 x = (Uint128)a->files.count * b->size_bytes, y = (Uint128)b->files.count * a->size_bytes;
    if (x != y) return x > y ? -1 : 1;
    return compare_position(a, b);
}

static void sort_groups(CompactPlan *plan, int (*compare)(const void *, const void *)) {
    if (plan->groups.count) qsort(plan->groups.items, plan->groups.count, sizeof(CompactGroup), compare);
}

// Keeps the oldest files that fit. One that would take most of the room and gains nothing alone is passed
// over, or every run would stop at it.
static void trim_group(const Thresholds *thresholds, uint64_t room_bytes, CompactGroup *group) {
    FileRun files = group->files;
    group->files.count = group->size_bytes = 0;
    for (size_t i = 0; !thresholds->order && i < files.count; i++) {
        const FileEntry *file = files.entries[i];
        if (file->size_bytes > room_bytes - group->size_bytes) continue;
        if (file->size_bytes > room_bytes / 2 && !debt_has_gain(thresholds, file_run_part(files, i, 1)))
            continue;
        group->files.entries[group->files.count++] = file;
        group->size_bytes += file->size_bytes;
    }
}

static FileTotal total_work(const CompactPlan *plan) {
    FileTotal work = {0};
    for (size_t i = 0; i < plan->groups.count; i++) {
        work.files += plan->groups.items[i].files.count;
        work.bytes += plan->groups.items[i].size_bytes;
    }
    return work;
}

static void apply_caps(CompactPlan *plan, size_t partition_count, Arena *arena) {
    sort_groups(plan, most_urgent_first);
    uint64_t room_bytes = plan->options.max_bytes ? plan->options.max_bytes : UINT64_MAX;
    uint64_t room_partitions = plan->options.max_partitions ? plan->options.max_partitions : UINT64_MAX;
    bool *is_taken = ARENA_NEW(arena, bool, partition_count);
    size_t kept = 0;
    for (size_t i = 0; i < plan->groups.count; i++) {
        CompactGroup group = plan->groups.items[i];
        size_t partition = group.files.partition->index;
        if (!is_taken[partition] && !room_partitions) continue;
        if (group.size_bytes > room_bytes) trim_group(&plan->thresholds, room_bytes, &group);
        if (!debt_has_gain(&plan->thresholds, group.files)) continue;
        room_bytes -= group.size_bytes;
        room_partitions -= !is_taken[partition];
        is_taken[partition] = true;
        plan->groups.items[kept++] = group;
    }
    plan->groups.count = kept;
}

bool compact_check_table(Table *table, Error *err) {
    if (!table->info.opted_out) return table->ops->check_compaction(table, err);
    error_set(err, CAUSE_REFUSED, "the table property dredge.enabled is false");
    return error_hint(err, "remove the property, or set it to true, to let dredge maintain this table");
}

static bool check_filter(Planner *planner, Error *err) {
    const TextList *fields = &planner->table->info.partition_fields;
    return filter_check_fields(&planner->plan->options.where, fields, &planner->scratch, err) ||
           error_wrap(err, "--where");
}

bool compact_plan(Table *table, const CompactOptions *options, Arena *arena, CompactPlan *out, Error *err) {
    *out = (CompactPlan){
        .options = *options,
        .thresholds = thresholds_for(&table->info, options->target_bytes, options->min_input_files),
        .files = file_set_new(table->env),
    };
    Planner planner = {table, out, arena, .scratch = {.budget = table->env->budget}};
    bool ok = compact_check_table(table, err) && check_filter(&planner, err) &&
              census_take(table, add_file, &planner, &out->before, err) && note_deletes(&planner, err) &&
              resolve_order(&planner, err);
    for (size_t i = 0; ok && i < table->partitions.count; i++) {
        arena_reset(&planner.scratch);
        ok = plan_partition(&planner, table->partitions.items[i], err);
    }
    arena_free(&planner.scratch);
    if (!ok) return false;

    FileTotal due = total_work(out);
    if (compact_is_capped(options)) apply_caps(out, table->partitions.count, arena);
    if (!options->deadline_ms) sort_groups(out, largest_first);
    out->work = total_work(out);
    out->left = (FileTotal){due.files - out->work.files, due.bytes - out->work.bytes};
    return true;
}

void compact_plan_free(CompactPlan *plan) {
    file_set_free(plan->files);
    *plan = (CompactPlan){0};
}
