#include "delta/delta.h"

#include <stdlib.h>

#include "base/text.h"
#include "delta/activity.h"
#include "delta/checkpoint_writer.h"
#include "delta/cleanup.h"
#include "delta/commit.h"
#include "delta/history.h"
#include "delta/retention.h"
#include "delta/task.h"
#include "delta/uri.h"

typedef struct {
    Snapshot *snapshot;
    DataFileVisitor *visit;
    void *context;
} FileWalk;

static const char *why_not_rewritten(const Snapshot *snapshot, const FileAction *file,
                                     const Partition *partition) {
    if (file->is_clustered) return "it names a clusteringProvider, and only that engine may rewrite it";
    if (snapshot->metadata.preserves_row_ids &&
        (file->base_row_id == NOT_GIVEN || file->row_version == NOT_GIVEN))
        return "row tracking is enabled, but the file has no baseRowId or defaultRowCommitVersion";
    return ((const PartitionDetail *)partition->payload)->refusal;
}

static bool visit_file(void *context, const FileAction *add, Slice packed, Arena *scratch, Error *err) {
    FileWalk *walk = context;
    const Partition *partition = partition_index_find(&walk->snapshot->partitions, add->partition_values);
    DataFile file = {
        .path = uri_resolve(walk->snapshot->table.info.location, add->path, scratch),
        .size_bytes = (uint64_t)add->size_bytes,
        .rows = add->rows,
        .deleted_rows = (uint64_t)add->vector.cardinality,
        .delete_files = add->vector_json.size != 0,
        .partition = partition,
        .written_order = add->time_ms,
        .added_ms = MAX(add->time_ms, 0),
        .refusal = why_not_rewritten(walk->snapshot, add, partition),
        .payload = packed,
    };
    return walk->visit(walk->context, &file, err);
}

static bool delta_files(Table *table, DataFileVisitor *visit, void *context, Error *err) {
    FileWalk walk = {snapshot_of(table), visit, context};
    return packed_files_each(&walk.snapshot->files->live, visit_file, &walk, err);
}

static bool index_file(void *context, const FileAction *add, Slice packed, Arena *scratch, Error *err) {
    (void)packed;
    (void)scratch;
    Snapshot *snapshot = context;
    Partition *partition = partition_index_find(&snapshot->partitions, add->partition_values);
    if (partition->index == snapshot->table.partitions.count)
        LIST_PUSH(&snapshot->arena, &snapshot->table.partitions, partition);
    partition->delete_files += add->vector_json.size != 0;
    partition->delete_bytes += (uint64_t)add->vector.size_bytes;
    return budget_check(snapshot->arena.budget, err);
}

static void add_indicators(Snapshot *snapshot) {
    uint64_t checkpoint_bytes = 0;
    for (size_t i = 0; i < snapshot->state.checkpoint_files.count; i++)
        checkpoint_bytes += snapshot->state.checkpoint_files.items[i].size_bytes;
    const Indicator indicators[] = {
        {"log_files", "Log files", MEASURE_COUNT, (int64_t)snapshot->log.file_count},
        {"log_bytes", "Log size", MEASURE_BYTES, (int64_t)snapshot->log.size_bytes},
        {"checkpoint_lag_commits", "Commits since checkpoint", MEASURE_COUNT,
         (int64_t)snapshot->segment.commit_count},
        {"checkpoint_bytes", "Checkpoint size", MEASURE_BYTES, (int64_t)checkpoint_bytes},
        {"tombstones", "Tombstones", MEASURE_COUNT, (int64_t)snapshot->files->tombstones.count},
    };
    for (size_t i = 0; i < COUNT_OF(indicators); i++)
        LIST_PUSH(&snapshot->arena, &snapshot->table.info.indicators, indicators[i]);
}

static bool describe_table(Snapshot *snapshot, Error *err) {
    Arena *arena = &snapshot->arena;
    const Metadata *metadata = &snapshot->metadata;
    TableInfo *info = &snapshot->table.info;
    info->format = "delta";
    info->format_version = arena_printf(arena, "reader %" PRId64 ", writer %" PRId64,
                                        metadata->protocol.reader_version, metadata->protocol.writer_version);
    info->uuid = metadata->id;
    info->version = arena_printf(arena, "%" PRId64, snapshot->version);
    for (size_t i = 0; i < metadata->partition_columns.count; i++)
        LIST_PUSH(arena, &info->partition_fields, field_display_name(metadata->partition_columns.items[i]));
    // A size that does not parse stops a compaction, and nothing else.
    WriterOptions writer = {0};
    if (metadata_writer_options(metadata, &writer, err)) info->target_file_bytes = writer.target_bytes;
    info->opted_out = property_opts_out(metadata_property(metadata, ENABLED_PROPERTY));
    if (protocol_lists(&metadata->protocol, "clustering"))
        info->sort_refusal = "a clustered table is ordered by the engine that clusters it, and by no other";
    add_indicators(snapshot);
    snapshot->partitions = partition_index_new(metadata, arena);
    return packed_files_each(&snapshot->files->live, index_file, snapshot, err);
}

static const char *delta_property(Table *table, const char *key) {
    return metadata_property(&snapshot_of(table)->metadata, key);
}

static bool delta_reopen(Table *table, const char *at, Table **out, Error *err) {
    return delta_open(table->env, table->store, table->info.location, (OpenOptions){.at = at}, out, err);
}

static bool open_snapshot(Env *env, Store *store, const char *root, const char *at, const Snapshot *earlier,
                          Table **out, Error *err);

static bool delta_refresh(Table *table, Table **out, Error *err) {
    return open_snapshot(table->env, table->store, table->info.location, NULL, snapshot_of(table), out, err);
}

static void delta_close(Table *table) {
    snapshot_release(snapshot_of(table));
    free(table);
}

static const FormatOps DELTA_OPS = {
    .files = delta_files,
    .history = delta_history,
    .changes = delta_changes,
    .retained_files = delta_retained_files,
    .check_compaction = delta_check_compaction,
    .task = delta_task,
    .commit = delta_commit,
    .cleanup = &DELTA_CLEANUP_OPS,
    .activity = &DELTA_ACTIVITY_OPS,
    .checkpoints = &DELTA_CHECKPOINT_OPS,
    .property = delta_property,
    .reopen = delta_reopen,
    .refresh = delta_refresh,
    .close = delta_close,
};

bool delta_detect(Store *store, const char *root, bool *is_delta, Error *err) {
    Arena arena = {0};
    bool ok = store_exists(store, path_join(&arena, root, LOG_FOLDER), is_delta, err);
    arena_free(&arena);
    return ok;
}

// Local paths in the log resolve without a scheme, and the root must compare equal to their start. It is also
// the table's identity, so it must not depend on the working folder or on the link that led to it.
static const char *normal_root(Store *store, const char *root, Arena *arena) {
    Slice text = slice_of_text(store_resolve(store, root, arena));
    while (text.size > 1 && text.data[text.size - 1] == '/') text.size--;
    return arena_text(arena, text);
}

static bool open_snapshot(Env *env, Store *store, const char *root, const char *at, const Snapshot *earlier,
                          Table **out, Error *err) {
    Snapshot *snapshot = heap_alloc(sizeof *snapshot);
    snapshot->arena.budget = env->budget;
    snapshot->table = (Table){.ops = &DELTA_OPS, .env = env, .store = store};
    snapshot->table.info.location = normal_root(store, root, &snapshot->arena);
    if (!snapshot_load(snapshot, at, earlier, err) || !describe_table(snapshot, err)) {
        delta_close(&snapshot->table);
        return false;
    }
    *out = &snapshot->table;
    return true;
}

bool delta_open(Env *env, Store *store, const char *root, OpenOptions options, Table **out, Error *err) {
    if (options.branch)
        return error_set(err, CAUSE_INVALID, "%s is a Delta table, which has no branches", root);
    return open_snapshot(env, store, root, options.at, NULL, out, err);
}
