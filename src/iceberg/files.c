// The walk over the open snapshot: its deletes first, then its data files, streamed.
#include <stdlib.h>

#include "base/text.h"
#include "iceberg/dangling.h"
#include "iceberg/table.h"

typedef struct {
    IcebergTable *table;
    DataFileVisitor *visit;  // May be NULL.
    void *context;
    Arena arena;  // Of one manifest.
    int64_t dated_snapshot_id, dated_ms;
} Walk;

static Partition *list_partition(IcebergTable *table, uint64_t number) {
    PartitionKey *key = partitions_key(&table->partitions, (uint32_t)number);
    if (key->listed) return key->listed;
    key->listed = ARENA_NEW(&table->arena, Partition, 1);
    *key->listed = (Partition){.index = table->table.partitions.count, .payload = key};
    tuple_describe(metadata_spec(table->metadata, key->spec_id), key->tuple, &table->arena, key->listed);
    LIST_PUSH(&table->arena, &table->table.partitions, key->listed);
    return key->listed;
}

static bool load_deletes(IcebergTable *table, Error *err) {
    if (table->has_deletes) return true;
    table->delete_censuses.count = 0;
    if (!manifest_list_read(&table->reader, table->snapshot, &table->arena, &table->manifests, err) ||
        !census_collect(&table->censuses, &table->reader, &table->manifests, true, &table->arena,
                        &table->delete_censuses, err))
        return false;
    delete_index_build(&table->delete_censuses, &table->partitions, &table->arena, &table->deletes);
    table->has_deletes = true;
    return true;
}

// Files from format version 1 all have the sequence number 0, so they go by their snapshot's place in the
// history.
static int64_t written_order(const Metadata *metadata, const ManifestEntry *entry) {
    if (entry->sequence > 0) return entry->sequence;
    const Snapshot *snapshot = metadata_snapshot(metadata, entry->snapshot_id);
    return (snapshot ? snapshot - metadata->snapshots.items : -1) - (int64_t)metadata->snapshots.count;
}

static int64_t added_ms(Walk *walk, const ManifestEntry *entry) {
    if (entry->snapshot_id != walk->dated_snapshot_id) {
        const Snapshot *snapshot = metadata_snapshot(walk->table->metadata, entry->snapshot_id);
        walk->dated_snapshot_id = entry->snapshot_id;
        walk->dated_ms = snapshot ? snapshot->timestamp_ms : 0;
    }
    return walk->dated_ms;
}

static void count_deletes(const FileDeletes *deletes, const DataRecord *record, DataFile *file) {
    size_t count =
        deletes->equality.count + deletes->global.count + (deletes->vector ? 0 : deletes->positions.count);
    for (size_t i = 0; i < deletes->own.count; i++) {
        if (!own_deletes_apply(deletes, deletes->own.items[i], record)) continue;
        count++;
        file->deleted_rows = MIN(file->deleted_rows + deletes->own.items[i]->rows, (uint64_t)file->rows);
    }
    file->delete_files = (uint32_t)count;
}

static bool visit_entry(Walk *walk, const Spec *spec, const ManifestEntry *entry, const DataRecord *record,
                        Error *err) {
    IcebergTable *table = walk->table;
    const Metadata *metadata = table->metadata;
    DataFile file = {.path = entry->path,
                     .size_bytes = (uint64_t)entry->size_bytes,
                     .rows = entry->rows,
                     .partition = list_partition(table, record->partition),
                     .written_order = written_order(metadata, entry),
                     .added_ms = added_ms(walk, entry),
                     .in_table_order =
                         metadata->sort_order && entry->sort_order_id == metadata->sort_order_id,
                     .payload = slice_of(record, sizeof *record)};
    if (!walk->visit) return true;
    FileDeletes deletes = delete_index_find(&table->deletes, entry->path, record);
    count_deletes(&deletes, record, &file);
    if (!text_is_any_case(slice_of_text(entry->format), "parquet"))
        file.refusal =
            arena_printf(&walk->arena, "it is in the %s format, which is not supported", entry->format);
    if (!file.refusal) file.refusal = file_deletes_refusal(&deletes, record, &walk->arena);
    if (!file.refusal) file.refusal = spec->refusal;
    return walk->visit(walk->context, &file, err);
}

static bool note_live_files(Walk *walk, const Manifest *manifest, Error *err) {
    PathBatch batch = {.set = walk->table->live_files};
    for (size_t i = 0; i < manifest->entries.count; i++) {
        const ManifestEntry *entry = &manifest->entries.items[i];
        if (entry_is_live(entry) && !path_batch_add(&batch, entry->path, err)) return false;
    }
    return path_batch_flush(&batch, err);
}

static bool visit_manifest(void *context, const Manifest *manifest, Error *err) {
    Walk *walk = context;
    const Census *census;
    arena_reset(&walk->arena);
    if (!census_of_manifest(&walk->table->censuses, manifest, &census, err)) return false;
    if (census->file.holds_deletes || census->count != manifest_live_files(&manifest->file))
        return error_set(err, CAUSE_CORRUPT, "manifest %s changed while it was read", manifest->file.path);
    if (!walk->table->has_data && !note_live_files(walk, manifest, err)) return false;
    for (size_t i = 0, live = 0; i < manifest->entries.count; i++) {
        const ManifestEntry *entry = &manifest->entries.items[i];
        if (entry_is_live(entry) && !visit_entry(walk, manifest->spec, entry, &census->data[live++], err))
            return false;
    }
    return env_check_cancelled(walk->table->table.env, err);
}

static bool walk_data(IcebergTable *table, DataFileVisitor *visit, void *context, Error *err) {
    Arena arena = {.budget = table->arena.budget};
    ManifestList data = {0};
    for (size_t i = 0; i < table->manifests.count; i++)
        if (!table->manifests.items[i].holds_deletes) LIST_PUSH(&arena, &data, table->manifests.items[i]);
    Walk walk = {table, visit, context, {.budget = arena.budget}, .dated_snapshot_id = UNSET};
    bool ok = manifests_each(&table->reader, &data, false, visit_manifest, &walk, err);
    arena_free(&walk.arena);
    arena_free(&arena);
    return ok;
}

static int compare_hashes(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

typedef struct {
    IcebergTable *table;
    uint64_t hash;
} DuplicateSearch;

static bool name_duplicate(void *context, const DataFile *file, Error *err) {
    (void)err;
    DuplicateSearch *search = context;
    if (path_hash(file->path) == search->hash)
        search->table->duplicate_path = arena_strdup(&search->table->arena, file->path);
    return true;
}

static bool find_duplicate(IcebergTable *table, size_t file_count, Arena *arena, Error *err) {
    // The set may take two files for one, but never one for two.
    if (path_set_count(table->live_files) == file_count) return true;
    uint64_t *hashes = ARENA_NEW(arena, uint64_t, file_count), *next = hashes;
    for (size_t c = 0; c < table->data_censuses.count; c++)
        for (size_t i = 0; i < table->data_censuses.items[c]->count; i++)
            *next++ = table->data_censuses.items[c]->data[i].path_hash;
    qsort(hashes, file_count, sizeof *hashes, compare_hashes);
    for (size_t i = 1; i < file_count; i++)
        if (hashes[i] == hashes[i - 1])
            return walk_data(table, name_duplicate, &(DuplicateSearch){table, hashes[i]}, err);
    return true;
}

static bool note_live_deletes(IcebergTable *table, Error *err) {
    for (size_t i = 0; i < table->deletes.all.count; i++)
        if (!path_set_add(table->live_files, table->deletes.all.items[i]->path, NULL, err)) return false;
    return true;
}

static void file_deletes_by_partition(IcebergTable *table, Arena *arena) {
    if (table->deletes.all.count == 0) return;
    Survivors survivors;
    survivors_start(&survivors, &table->deletes, &table->positions, table->metadata, &table->partitions,
                    arena);
    for (size_t c = 0; c < table->data_censuses.count; c++)
        for (size_t i = 0; i < table->data_censuses.items[c]->count; i++)
            survivors_add(&survivors, &table->data_censuses.items[c]->data[i]);
    for (size_t i = 0; i < table->deletes.all.count; i++) {
        const DeleteFile *file = table->deletes.all.items[i];
        Partition *partition = list_partition(table, file->partition);
        partition->delete_files++;
        partition->delete_bytes += file->size_bytes;
        partition->dangling_delete_files += delete_is_dangling(&survivors, file);
    }
}

static void tally_censuses(const CensusList *censuses, Tally *tally, int64_t *manifest_bytes) {
    for (size_t i = 0; i < censuses->count; i++) {
        tally_add(tally, &censuses->items[i]->live);
        *manifest_bytes =
            (int64_t)((uint64_t)*manifest_bytes + (uint64_t)censuses->items[i]->file.size_bytes);
    }
}

static void add_indicators(IcebergTable *table, const Tally *tally, int64_t manifest_bytes) {
    const Metadata *metadata = table->metadata;
    int64_t now_ms = env_now_ms(table->table.env), oldest_ms = now_ms;
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        oldest_ms = MIN(oldest_ms, metadata->snapshots.items[i].timestamp_ms);
    const Indicator indicators[] = {
        {"snapshots", "Snapshots", MEASURE_COUNT, (int64_t)metadata->snapshots.count},
        {"oldest_snapshot_age_ms", "Oldest snapshot", MEASURE_DURATION_MS, now_ms - oldest_ms},
        {"manifests", "Manifests", MEASURE_COUNT, (int64_t)table->manifests.count},
        {"manifest_bytes", "Size of manifests", MEASURE_BYTES, manifest_bytes},
        {"metadata_files", "Metadata files", MEASURE_COUNT,
         (int64_t)json_length(json_member(metadata->json, "metadata-log")) + 1},
        {"metadata_bytes", "Size of metadata JSON", MEASURE_BYTES, (int64_t)metadata->head.metadata.size},
        {"position_delete_files", "Position delete files", MEASURE_COUNT,
         (int64_t)tally->of[TALLY_POSITION_FILES]},
        {"equality_delete_files", "Equality delete files", MEASURE_COUNT,
         (int64_t)tally->of[TALLY_EQUALITY_FILES]},
        {"deletion_vectors", "Deletion vectors", MEASURE_COUNT, (int64_t)tally->of[TALLY_VECTORS]},
    };
    for (size_t i = 0; i < COUNT_OF(indicators); i++)
        LIST_PUSH(&table->arena, &table->table.info.indicators, indicators[i]);
}

// Works out what needs all of the data files.
static bool conclude(IcebergTable *table, Error *err) {
    table->data_censuses.count = 0;
    if (!census_collect(&table->censuses, &table->reader, &table->manifests, false, &table->arena,
                        &table->data_censuses, err))
        return false;
    Tally tally = {0};
    int64_t manifest_bytes = 0;
    tally_censuses(&table->data_censuses, &tally, &manifest_bytes);
    tally_censuses(&table->delete_censuses, &tally, &manifest_bytes);
    Arena arena = {.budget = table->arena.budget};
    table->has_data =
        find_duplicate(table, tally.of[TALLY_DATA_FILES], &arena, err) && note_live_deletes(table, err);
    if (table->has_data) {
        file_deletes_by_partition(table, &arena);
        add_indicators(table, &tally, manifest_bytes);
    }
    arena_free(&arena);
    return table->has_data;
}

bool iceberg_files(Table *base, DataFileVisitor *visit, void *context, Error *err) {
    IcebergTable *table = iceberg_of(base);
    if (!table->has_data) {
        path_set_free(table->live_files);
        table->live_files = path_set_new(base->env);
    }
    return load_deletes(table, err) && walk_data(table, visit, context, err) &&
           (table->has_data || conclude(table, err));
}

bool iceberg_survey(IcebergTable *table, Error *err) {
    return table->has_data || iceberg_files(&table->table, NULL, NULL, err);
}
