#include "iceberg/activity.h"

#include "iceberg/table.h"

// Keeps the sums of what summaries claim from overflowing.
#define CLAIM_MAX ((int64_t)1 << 40)

static int64_t claimed(const Snapshot *snapshot, const char *key) {
    int64_t figure = snapshot_figure(snapshot, key);
    return MIN(MAX(figure, 0), CLAIM_MAX);
}

static void count_commits(SnapshotList line, int64_t now_ms, Activity *out) {
    for (size_t i = 0; i < line.count; i++) {
        const Snapshot *snapshot = line.items[i];
        if (json_text(snapshot->summary, RUN_ID_KEY)) {
            bool is_compaction =
                claimed(snapshot, "deleted-data-files") || claimed(snapshot, "removed-delete-files");
            if (is_compaction && !out->last_compaction_ms) out->last_compaction_ms = snapshot->timestamp_ms;
            continue;
        }
        int64_t files = claimed(snapshot, "added-data-files") + claimed(snapshot, "added-delete-files");
        out->last_write_ms = MAX(out->last_write_ms, snapshot->timestamp_ms);
        out->day_commits += snapshot->timestamp_ms > now_ms - DAY_MS;
        if (i < ACTIVITY_RECENT_COMMITS) {
            out->recent_commits++;
            out->recent_files += files;
        }
        if (out->last_compaction_ms) continue;
        out->new_commits++;
        out->new_files += files;
        out->new_bytes += claimed(snapshot, "added-files-size");
    }
}

// Some writers erase the parent's id when they expire it, so a snapshot without one may not be the first.
static bool had_ancestors(const Metadata *metadata, const Snapshot *oldest) {
    if (oldest->parent_id != UNSET) return true;
    if (oldest->sequence <= 0)
        return claimed(oldest, "total-data-files") > claimed(oldest, "added-data-files");
    int64_t earlier = 0;
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        earlier += metadata->snapshots.items[i].sequence < oldest->sequence;
    return earlier < oldest->sequence - 1;
}

static bool measure(Table *base, Arena *arena, Activity *out, Error *err) {
    const IcebergTable *table = iceberg_of(base);
    const Metadata *metadata = table->metadata;
    *out = (Activity){.listed_versions = (int64_t)metadata->snapshots.count};
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        int64_t time_ms = metadata->snapshots.items[i].timestamp_ms;
        if (!i || time_ms < out->oldest_listed_ms) out->oldest_listed_ms = time_ms;
    }
    if (!table->snapshot) return true;
    SnapshotList line = metadata_ancestry(metadata, table->snapshot, SIZE_MAX, arena);
    count_commits(line, env_now_ms(table->table.env), out);
    for (size_t i = line.count; i-- > 0;) LIST_PUSH(arena, &out->line_ms, line.items[i]->timestamp_ms);
    out->is_cut = had_ancestors(metadata, line.items[line.count - 1]);
    return budget_check(arena->budget, err);
}

static bool delete_times(Table *base, DeleteTimeVisitor *visit, void *context, Error *err) {
    const IcebergTable *table = iceberg_of(base);
    if (!table->deletes.all.count) return true;
    Arena arena = {.budget = base->env->budget};
    Map times = {.arena = &arena};  // By sequence number.
    for (size_t i = 0; i < table->metadata->snapshots.count; i++) {
        const Snapshot *snapshot = &table->metadata->snapshots.items[i];
        map_insert(&times, slice_of(&snapshot->sequence, sizeof snapshot->sequence), NULL)->number =
            (uint64_t)snapshot->timestamp_ms;
    }
    for (size_t i = 0; i < table->deletes.all.count; i++) {
        const DeleteFile *file = table->deletes.all.items[i];
        const MapEntry *time = map_find(&times, slice_of(&file->sequence, sizeof file->sequence));
        visit(context, partitions_key(&table->partitions, file->partition)->listed,
              time ? (int64_t)time->number : 0);
    }
    bool ok = budget_check(arena.budget, err);
    arena_free(&arena);
    return ok;
}

const ActivityOps ICEBERG_ACTIVITY_OPS = {measure, delete_times};
