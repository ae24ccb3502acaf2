// The table's snapshots, and what one of them changed.
#include "iceberg/states.h"
#include "iceberg/table.h"

// Writers leave out a change that is zero, so only a summary without any totals says nothing.
static int64_t change_of(const Snapshot *snapshot, const char *key) {
    int64_t figure = snapshot_figure(snapshot, key);
    if (figure != UNSET) return figure;
    return snapshot_figure(snapshot, "total-data-files") == UNSET ? -1 : 0;
}

// Summaries add the sizes of data and delete files together, and the oldest ones have no sizes.
static int64_t bytes_of(const Snapshot *snapshot, const char *key, int64_t data_files,
                        const char *delete_files_key) {
    int64_t bytes = snapshot_figure(snapshot, key);
    if (data_files == 0) return 0;
    return bytes == UNSET || snapshot_figure(snapshot, delete_files_key) > 0 ? -1 : bytes;
}

static void add_details(const Metadata *metadata, const Snapshot *snapshot, Arena *arena, Version *version) {
    static const Detail FROM_SUMMARY[] = {{"added_rows", "added-records"},
                                          {"removed_rows", "deleted-records"},
                                          {"added_delete_files", "added-delete-files"},
                                          {"removed_delete_files", "removed-delete-files"},
                                          {"engine", "engine-name"}};
    if (metadata->format_version >= 2)
        LIST_PUSH(arena, &version->details,
                  (Detail){"sequence_number", number_text(arena, snapshot->sequence)});
    for (size_t i = 0; i < COUNT_OF(FROM_SUMMARY); i++) {
        const char *text = json_copy_text(snapshot->summary, FROM_SUMMARY[i].value, arena);
        if (text) LIST_PUSH(arena, &version->details, (Detail){FROM_SUMMARY[i].key, text});
    }
}

static Version describe_snapshot(const Metadata *metadata, const Snapshot *snapshot, Arena *arena) {
    Version version = {.version = number_text(arena, snapshot->id),
                       .parent =
                           snapshot->parent_id == UNSET ? NULL : number_text(arena, snapshot->parent_id),
                       .time_ms = snapshot->timestamp_ms,
                       .operation = json_copy_text(snapshot->summary, "operation", arena),
                       .run_id = json_copy_text(snapshot->summary, RUN_ID_KEY, arena),
                       .added_files = change_of(snapshot, "added-data-files"),
                       .removed_files = change_of(snapshot, "deleted-data-files")};
    version.added_bytes = bytes_of(snapshot, "added-files-size", version.added_files, "added-delete-files");
    version.removed_bytes =
        bytes_of(snapshot, "removed-files-size", version.removed_files, "removed-delete-files");
    for (size_t i = 0; i < metadata->refs.count; i++) {
        const Ref *ref = &metadata->refs.items[i];
        if (ref->snapshot_id == snapshot->id) LIST_PUSH(arena, &version.marks, ref_label(ref, arena));
    }
    add_details(metadata, snapshot, arena, &version);
    return version;
}

bool iceberg_history(Table *base, Arena *arena, History *out, Error *err) {
    const IcebergTable *table = iceberg_of(base);
    SnapshotList snapshots = metadata_snapshots_by_age(table->metadata, arena);
    *out = (History){0};
    for (size_t i = 0; i < snapshots.count; i++)
        LIST_PUSH(arena, &out->versions, describe_snapshot(table->metadata, snapshots.items[i], arena));
    if (!states_find(&table->reader, snapshots, arena, out->versions.items, err)) return false;
    for (size_t i = out->versions.count; i-- > 0;)
        if (out->versions.items[i].state >= VERSION_REBUILDABLE)
            out->oldest_rebuildable = out->versions.items[i].version;
    return budget_check(arena->budget, err);
}

typedef struct {
    const Snapshot *snapshot;
    bool changes_data;
    ChangeVisitor *visit;
    void *context;
    Arena arena;  // Of one entry.
} ChangeWalk;

static bool visit_changes(void *context, const Manifest *manifest, Error *err) {
    static const char *const ACTIONS[2][2] = {{"remove", "add"}, {"remove_deletes", "add_deletes"}};
    ChangeWalk *walk = context;
    if (manifest->file.snapshot_id != walk->snapshot->id) return true;
    for (size_t i = 0; i < manifest->entries.count; i++) {
        const ManifestEntry *entry = &manifest->entries.items[i];
        // Some writers leave the id of the snapshot that added a file in the entry that removes it.
        bool is_added = entry->status == STATUS_ADDED && entry->snapshot_id == walk->snapshot->id;
        if (!is_added && entry->status != STATUS_DELETED) continue;
        arena_reset(&walk->arena);
        Partition partition = {0};
        tuple_describe(manifest->spec, entry->tuple, &walk->arena, &partition);
        Change change = {.action = ACTIONS[manifest->file.holds_deletes][is_added],
                         .path = entry->path,
                         .partition = partition.label,
                         .size_bytes = (int64_t)entry_content_bytes(entry),
                         .rows = entry->rows,
                         .data_change = walk->changes_data};
        if (!walk->visit(walk->context, &change, err)) return false;
    }
    return true;
}

bool iceberg_changes(Table *base, const char *version, ChangeVisitor *visit, void *context, Error *err) {
    const IcebergTable *table = iceberg_of(base);
    ChangeWalk walk = {.visit = visit, .context = context, .arena.budget = base->env->budget};
    if (!metadata_find_version(table->metadata, version, &walk.snapshot, err)) return false;
    const char *operation = json_text(walk.snapshot->summary, "operation");
    walk.changes_data = !operation || strcmp(operation, "replace") != 0;

    Arena arena = {.budget = base->env->budget};
    ManifestList all, own = {0};
    bool ok = manifest_list_read(&table->reader, walk.snapshot, &arena, &all, err);
    for (size_t i = 0; ok && i < all.count; i++)
        if (all.items[i].snapshot_id == walk.snapshot->id || all.items[i].snapshot_id == UNSET)
            LIST_PUSH(&arena, &own, all.items[i]);
    ok = ok && manifests_each(&table->reader, &own, false, visit_changes, &walk, err);
    arena_free(&walk.arena);
    arena_free(&arena);
    return ok;
}
