// exercise.c: uses what a decoder accepted, since a value that it should have refused does its harm later.
#include <stdlib.h>

#include "fuzz.h"
#include "parquet/file.h"
#include "rewrite/rewrite.h"

#define FILES_MAX 8

static bool are_short(const Trial *trial, const RewriteTask *task) {
    for (const Source *source = task->sources; source < task->sources + task->source_count; source++) {
        ParquetFile file;
        bool ok =
            parquet_open(trial->store, source->path, source->size_bytes, trial->arena, &file, trial->err);
        if (!survived(trial, ok) || file.rows > FUZZ_ROWS_MAX) return false;
        for (size_t group = 0; group < file.row_group_count; group++)
            for (size_t leaf = 0; leaf < file.schema.leaf_count; leaf++)
                if (file.row_groups[group].chunks[leaf].level_count > FUZZ_ROWS_MAX) return false;
    }
    return true;
}

bool exercise_engine(const Trial *trial, const RewriteTask *reading, RewriteTask *rewriting,
                     RewriteResult *out) {
    RewriteRun run = {trial->env, trial->store, .created = &(CreatedFiles){.arena = trial->arena}};
    if (!are_short(trial, reading ? reading : rewriting)) return false;
    if (reading && !survived(trial, rewrite_digest(&run, reading, &(RowDigest){0}, trial->err))) return false;
    if (!rewriting) return false;
    rewriting->writer.target_bytes = MIB;
    rewriting->output_stem = "out";
    return survived(trial, rewrite_run(&run, rewriting, trial->arena, out, trial->err));
}

static bool record_nothing(void *context, const char *commit_id, Error *err) {
    (void)context, (void)commit_id, (void)err;
    return true;
}

typedef struct {
    Arena *arena;
    DataFile files[FILES_MAX];  // Of the first partition.
    size_t count;
} Sources;

static bool keep_file(void *context, const DataFile *file, Error *err) {
    (void)err;
    Sources *sources = context;
    touch(slice_of_text(file->partition->label));
    if (file->refusal || sources->count == FILES_MAX ||
        (sources->count && file->partition != sources->files->partition))
        return true;
    DataFile *kept = &sources->files[sources->count++];
    *kept = *file;
    kept->path = arena_strdup(sources->arena, file->path);
    kept->payload = arena_copy(sources->arena, file->payload);
    return true;
}

static bool touch_change(void *context, const Change *change, Error *err) {
    (void)context, (void)err;
    touch(slice_of_text(change->path));
    return true;
}

static bool touch_path(void *context, const char *path, int64_t size_bytes, Error *err) {
    (void)context, (void)size_bytes, (void)err;
    touch(slice_of_text(path));
    return true;
}

static bool touch_needed(void *context, const NeededFile *file, Error *err) {
    return touch_path(context, file->path, 0, err);
}

static void read_history(const Trial *trial, Table *table) {
    const FormatOps *ops = table->ops;
    Error *err = trial->err;
    survived(trial, ops->history(table, trial->arena, &(History){0}, err));
    if (table->info.version)
        survived(trial, ops->changes(table, table->info.version, touch_change, NULL, err));
    survived(trial, ops->retained_files(table, touch_path, NULL, err));
    survived(trial, ops->activity->measure(table, trial->arena, &(Activity){0}, err));
}

static void commit_cleanup(const Trial *trial, Table *table, CleanupCommit request, const CleanupPlan *plan) {
    request.allowed.refs = plan->dropped_refs;
    for (size_t i = 0; i < plan->dropped.count; i++)
        LIST_PUSH(trial->arena, &request.allowed.versions, plan->dropped.items[i].version);
    CommitOutcome outcome =
        table->ops->cleanup->commit(table, &request, trial->arena, &(CleanupCommitResult){0}, trial->err);
    survived(trial, outcome == COMMIT_LANDED);
}

static void plan_cleanup(const Trial *trial, Table *table, Cleanup cleanup) {
    const CleanupOps *ops = table->ops->cleanup;
    Error *err = trial->err;
    Retention retention = {.now_ms = FUZZ_NOW_MS, .keep_last = 1, .marker_age_ms = 14 * DAY_MS};
    if (!survived(trial,
                  ops->check(table, cleanup, err) && ops->own_retention(table, cleanup, &retention, err)))
        return;
    CleanupPlan plan = {.files = file_list_new(trial->env), .spared = file_list_new(trial->env)};
    bool is_planned = cleanup != CLEANUP_ORPHANS &&
                      survived(trial, ops->plan(table, cleanup, &retention, NULL, trial->arena, &plan, err));
    if (cleanup == CLEANUP_VERSIONS)
        survived(trial, ops->holders(table, &retention, trial->arena, &(HolderList){0}, err));
    survived(trial, ops->needed(table, cleanup, &retention, touch_needed, NULL, err));
    if (is_planned && plan.needs_commit)
        commit_cleanup(trial, table, (CleanupCommit){cleanup, retention, .run_id = "run", record_nothing},
                       &plan);
    file_list_free(plan.files);
    file_list_free(plan.spared);
}

static void rewrite_sources(const Trial *trial, Table *table, const Sources *sources) {
    const FormatOps *ops = table->ops;
    Error *err = trial->err;
    RewriteTask reading, rewriting;
    if (!sources->count || !survived(trial, ops->task(table, sources->files, sources->count, TASK_READ,
                                                      trial->arena, &reading, err)))
        return;
    bool may_rewrite = survived(trial, ops->check_compaction(table, err) &&
                                           ops->task(table, sources->files, sources->count, TASK_REWRITE,
                                                     trial->arena, &rewriting, err));
    Replacement group = {sources->files, sources->count, .task = &rewriting};
    if (!exercise_engine(trial, &reading, may_rewrite ? &rewriting : NULL, &group.result)) return;
    if (getenv("FUZZ_PRINT_MESSAGES")) print_spark_messages(&rewriting, &group.result);
    CommitRequest request = {&group, 1, "run", .record_intent = record_nothing};
    survived(trial, ops->commit(table, &request, trial->arena, &(CommitResult){0}, err) == COMMIT_LANDED);
}

static void rewrite_manifests(const Trial *trial, Table *table) {
    const ManifestOps *ops = table->ops->manifests;
    Error *err = trial->err;
    ManifestPlan plan;
    ManifestRequest request = {"run", .record_intent = record_nothing};
    if (survived(trial, ops->plan(table, 0, trial->arena, &plan, err) && ops->check_rewrite(table, err)) &&
        plan.sources.count)
        survived(trial, ops->commit(table, &plan, &request, trial->arena, &(ManifestCommit){0}, err) ==
                            COMMIT_LANDED);
}

static void write_checkpoint(const Trial *trial, Table *table) {
    const FormatOps *ops = table->ops;
    Error *err = trial->err;
    CheckpointRequest request = {.force = true, .now_ms = FUZZ_NOW_MS};
    CheckpointPlan plan;
    survived(trial, ops->checkpoints->plan(table, &request, trial->arena, &plan, err) &&
                        ops->checkpoints->write(table, &plan, trial->arena, &(CheckpointResult){0}, err));
}

// Each walk reads the metadata again, so a file named for the purpose picks one of them.
void exercise_table(const Trial *trial, Table *table) {
    enum { HISTORY = CLEANUP_ORPHANS + 1, SOURCES, METADATA, WAYS };
    Slice choice = {0};
    for (size_t i = 0; i < trial->files.count; i++)
        if (strcmp(trial->files.items[i].path, "way") == 0) choice = trial->files.items[i].bytes;
    Sources sources = {.arena = trial->arena};
    int way = choice.size ? choice.data[0] % WAYS : HISTORY;
    if (way <= CLEANUP_ORPHANS) {
        plan_cleanup(trial, table, (Cleanup)way);
    } else if (survived(trial, table->ops->files(table, keep_file, &sources, trial->err))) {
        if (way == HISTORY) read_history(trial, table);
        if (way == SOURCES) rewrite_sources(trial, table, &sources);
        if (way == METADATA) (table->ops->manifests ? rewrite_manifests : write_checkpoint)(trial, table);
    }
    table->ops->close(table);
}

Partition sample_partition(Arena *arena) {
    static const Field TYPES[] = {
        {"flag", .type = TYPE_BOOLEAN},
        {"hour", .type = TYPE_INT32},
        {"id", .type = TYPE_INT64},
        {"ratio", .type = TYPE_FLOAT},
        {"amount", .type = TYPE_DOUBLE},
        {"price", .type = TYPE_DECIMAL, .precision = 38, .scale = 2},
        {"day", .type = TYPE_DATE},
        {"time", .type = TYPE_TIME},
        {"at", .type = TYPE_TIMESTAMP, .is_utc = true},
        {"nanos", .type = TYPE_TIMESTAMP, .is_nanos = true},
        {"shop name", .type = TYPE_STRING},
        {"uuid", .type = TYPE_UUID},
    };
    PartitionValue *values = ARENA_NEW(arena, PartitionValue, COUNT_OF(TYPES));
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        const Field *type = &TYPES[i];
        Scalar value = {.kind = SCALAR_INTEGER, .integer = 1};
        if (type->type == TYPE_FLOAT || type->type == TYPE_DOUBLE) value = (Scalar){SCALAR_REAL, .real = 1.5};
        if (type->type >= TYPE_STRING)
            value = (Scalar){SCALAR_BYTES, .bytes = slice_of_text("0123456789abcdef")};
        values[i] = (PartitionValue){type->name, type, value, type->name, TRANSFORM_IDENTITY};
        if (type->type == TYPE_DATE)
            values[i] = (PartitionValue){type->name, type, value, "written", TRANSFORM_DAY};
    }

    return (Partition){.label = "day=1970-01-02", .values = values, .value_count = COUNT_OF(TYPES)};
}
