#include "iceberg/replace.h"

#include "iceberg/dangling.h"
#include "iceberg/metrics.h"

// Which of a manifest's live entries are to go.
typedef struct {
    const Census *census;
    bool *mask;
} Removal;
typedef LIST(Removal) Removals;

typedef struct {
    IcebergTable *table;
    const Tip *tip;
    const CommitRequest *request;
    const PendingSources *sources;
    SnapshotFiles *files;
    Arena *arena;
    NewSnapshot *snapshot;
    ManifestList kept;
    Survivors survivors;
    bool *changed_partitions;
} Replacer;

// The state while manifests are copied.
typedef struct {
    LIST(const bool *) masks;
    size_t next;
    ManifestWriter *writer;
    int64_t snapshot_id;
    Tally *removed;
} Copy;

static bool is_going(const Replacer *replacer, const Census *census, size_t index) {
    if (census->file.holds_deletes) return delete_is_dangling(&replacer->survivors, &census->deletes[index]);
    return pending_source(replacer->sources, census->data[index].path_hash) != NULL;
}

// Sorts manifests into those that are kept as they are, and those that lose entries. One without live entries
// only records an older snapshot's removals, and is dropped.
static void choose_removals(Replacer *replacer, const CensusList *censuses, Removals *out) {
    for (size_t c = 0; c < censuses->count; c++) {
        const Census *census = censuses->items[c];
        bool *mask = NULL;
        tally_add(&replacer->snapshot->total, &census->live);
        for (size_t i = 0; i < census->count; i++) {
            if (!is_going(replacer, census, i)) continue;
            if (!mask) mask = ARENA_NEW(replacer->arena, bool, census->count);
            mask[i] = true;
            replacer->changed_partitions[census->file.holds_deletes ? census->deletes[i].partition
                                                                    : census->data[i].partition] = true;
        }
        if (!mask && census->count) LIST_PUSH(replacer->arena, &replacer->kept, census->file);
        if (mask) LIST_PUSH(replacer->arena, out, (Removal){census, mask});
    }
}

static void count_survivors(Replacer *replacer) {
    IcebergTable *table = replacer->table;
    const Tip *tip = replacer->tip;
    Survivors *survivors = &replacer->survivors;
    if (tip->deletes.all.count == 0) return;
    survivors_start(survivors, &tip->deletes, &table->positions, tip->metadata, &table->partitions,
                    replacer->arena);
    for (size_t c = 0; c < tip->data.count; c++)
        for (size_t i = 0; i < tip->data.items[c]->count; i++)
            if (!is_going(replacer, tip->data.items[c], i))
                survivors_add(survivors, &tip->data.items[c]->data[i]);
    for (size_t g = 0; g < replacer->request->group_count; g++) {
        const Replacement *group = &replacer->request->groups[g];
        for (size_t i = 0; i < group->result.output_count && !group->conflict; i++)
            survivors_add(survivors, &(DataRecord){.path_hash = path_hash(group->result.outputs[i].path),
                                                   .sequence = table->snapshot->sequence,
                                                   .partition = iceberg_record(group->sources).partition});
    }
}

// A file that stays keeps its snapshot, sequence numbers and row ids, now written out; were they inherited
// anew, deletes would stop applying. A file that goes is recorded under the new snapshot, which is how
// concurrent Java writers learn that their targets are gone.
static bool copy_manifest(void *context, const Manifest *manifest, Error *err) {
    Copy *copy = context;
    const bool *mask = copy->masks.items[copy->next++];
    for (size_t i = 0; i < manifest->entries.count; i++) {
        ManifestEntry entry = manifest->entries.items[i];
        if (!entry_is_live(&entry)) continue;
        entry.status = *mask++ ? STATUS_DELETED : STATUS_EXISTING;
        if (entry.status == STATUS_DELETED) {
            entry.snapshot_id = copy->snapshot_id;
            // Most of an entry is metrics, which nobody needs of a data file that is gone.
            if (entry.content == CONTENT_DATA) entry.arrays = NULL;
            tally_entry(copy->removed, &entry);
        }
        if (!manifest_writer_add(copy->writer, manifest->spec, &entry, err)) return false;
    }
    return true;
}

static bool spec_is_gone(int64_t id, Error *err) {
    return error_set(err, CAUSE_CORRUPT, "partition spec %" PRId64 " is in use but gone", id);
}

static ManifestEntry data_entry(const Replacer *replacer, const Partition *partition, const char *path,
                                uint64_t rows, uint64_t size_bytes) {
    return (ManifestEntry){.path = path,
                           .format = "PARQUET",
                           .tuple = ((const PartitionKey *)partition->payload)->tuple,
                           .rows = (int64_t)rows,
                           .size_bytes = (int64_t)size_bytes,
                           .snapshot_id = replacer->files->snapshot_id,
                           .file_sequence = UNSET,
                           .first_row_id = UNSET,
                           .sort_order_id = UNSET,
                           .vector_offset = UNSET,
                           .vector_bytes = UNSET};
}

static bool loses_all_data(const Removal *removal) {
    return removal->census->data && !memchr(removal->mask, false, removal->census->count);
}

// A manifest that loses all its data files need not be read again, since the sources say all that is
// recorded.
static bool remove_all_data(const Replacer *replacer, const Census *census, Copy *copy, Error *err) {
    const Spec *spec = metadata_spec(replacer->tip->metadata, census->file.spec_id);
    if (!spec) return spec_is_gone(census->file.spec_id, err);
    for (size_t i = 0; i < census->count; i++) {
        const DataRecord *record = &census->data[i];
        const DataFile *file = pending_source(replacer->sources, record->path_hash)->file;
        ManifestEntry entry =
            data_entry(replacer, file->partition, file->path, (uint64_t)file->rows, file->size_bytes);
        entry.status = STATUS_DELETED;
        entry.sequence = record->sequence;
        entry.file_sequence = record->file_sequence;
        entry.first_row_id = record->first_row_id;
        tally_entry(copy->removed, &entry);
        if (!manifest_writer_add(copy->writer, spec, &entry, err)) return false;
    }
    return true;
}

// Outputs take the sequence number of the snapshot that they were made from: older equality deletes are
// already applied to them, and newer ones must still apply.
static bool add_outputs(const Replacer *replacer, const Replacement *group, ManifestWriter *writer,
                        Tally *added, Error *err) {
    const IcebergTable *table = replacer->table;
    const Partition *partition = group->sources[0].partition;
    int32_t spec_id = ((const PartitionKey *)partition->payload)->spec_id;
    const Spec *spec = metadata_spec(replacer->tip->metadata, spec_id);
    if (!spec) return spec_is_gone(spec_id, err);
    bool is_sorted = group->in_table_order && table->metadata->sort_order;
    for (size_t i = 0; i < group->result.output_count; i++) {
        const Output *output = &group->result.outputs[i];
        ManifestEntry entry = data_entry(replacer, partition, output->path, output->rows, output->size_bytes);
        entry.status = STATUS_ADDED;
        entry.sequence = table->snapshot->sequence;
        entry.sort_order_id = is_sorted ? table->metadata->sort_order_id : 0;
        entry.arrays = metrics_of_output(&table->settings, output, replacer->arena);
        tally_entry(added, &entry);
        if (!manifest_writer_add(writer, spec, &entry, err)) return false;
    }
    return true;
}

static bool write_edit(const Replacer *replacer, const Removals *removals, bool adds_outputs,
                       ManifestEdit *edit, Error *err) {
    SnapshotFiles *files = replacer->files;
    ManifestWriter *writer = manifest_writer_new(files, &edit->written);
    bool ok = true;
    for (size_t g = 0; ok && adds_outputs && g < replacer->request->group_count; g++) {
        const Replacement *group = &replacer->request->groups[g];
        ok = group->conflict || add_outputs(replacer, group, writer, &edit->added, err);
    }
    Copy copy = {.writer = writer, .snapshot_id = files->snapshot_id, .removed = &edit->removed};
    ManifestList to_copy = {0};
    for (size_t i = 0; ok && i < removals->count; i++) {
        const Removal *removal = &removals->items[i];
        if (loses_all_data(removal)) {
            ok = remove_all_data(replacer, removal->census, &copy, err);
        } else {
            LIST_PUSH(replacer->arena, &to_copy, removal->census->file);
            LIST_PUSH(replacer->arena, &copy.masks, removal->mask);
        }
    }
    ok = ok && manifests_each(&files->reader, &to_copy, true, copy_manifest, &copy, err) &&
         manifest_writer_finish(writer, err);
    manifest_writer_free(writer);
    return ok;
}

static Buffer signature_of(const Removals *removals) {
    Buffer signature = {0};
    for (size_t i = 0; i < removals->count; i++) {
        const ManifestFile *file = &removals->items[i].census->file;
        buffer_append(&signature, slice_of(file->path, strlen(file->path) + 1));
        buffer_u64(&signature, (uint64_t)file->sequence);
        buffer_u64(&signature, (uint64_t)file->first_row_id);
        buffer_append(&signature, slice_of(removals->items[i].mask, manifest_live_files(file)));
    }
    return signature;
}

static bool apply_edit(Replacer *replacer, bool of_deletes, ManifestEdit *edit, ManifestList *manifests,
                       Error *err) {
    Removals removals = {0};
    choose_removals(replacer, of_deletes ? &replacer->tip->delete_manifests : &replacer->tip->data,
                    &removals);
    Buffer signature = signature_of(&removals);
    if (slice_equal(buffer_slice(&signature), buffer_slice(&edit->signature))) {
        buffer_free(&signature);
    } else {
        buffer_free(&edit->signature);
        *edit = (ManifestEdit){.signature = signature};
        if (!write_edit(replacer, &removals, !of_deletes && removals.count, edit, err)) return false;
    }
    NewSnapshot *snapshot = replacer->snapshot;
    tally_add(&snapshot->added, &edit->added);
    tally_add(&snapshot->removed, &edit->removed);
    snapshot->manifests_created += edit->written.count;
    snapshot->manifests_replaced += removals.count;
    snapshot->manifests_kept += replacer->kept.count;
    for (size_t i = 0; i < edit->written.count; i++)
        LIST_PUSH(replacer->arena, manifests, edit->written.items[i]);
    for (size_t i = 0; i < replacer->kept.count; i++)
        LIST_PUSH(replacer->arena, manifests, replacer->kept.items[i]);
    replacer->kept.count = 0;
    return true;
}

// The last line of defence: what the manifests say must be what the engine proved.
static bool check_rows(const CommitRequest *request, const NewSnapshot *snapshot, Error *err) {
    uint64_t sources = 0, source_rows = 0, deleted_rows = 0;
    for (size_t g = 0; g < request->group_count; g++) {
        const Replacement *group = &request->groups[g];
        if (group->conflict) continue;
        sources += group->source_count;
        source_rows += group->result.source_rows;
        deleted_rows += group->result.deleted_rows;
    }
    const uint64_t *removed = snapshot->removed.of, *added = snapshot->added.of;
    if (removed[TALLY_DATA_FILES] == sources && removed[TALLY_RECORDS] == source_rows &&
        added[TALLY_RECORDS] == source_rows - deleted_rows)
        return true;
    return error_set(err, CAUSE_UNPROVEN,
                     "the commit would replace %" PRIu64 " rows by %" PRIu64 ", but %" PRIu64
                     " were read and %" PRIu64 " of them deleted",
                     removed[TALLY_RECORDS], added[TALLY_RECORDS], source_rows, deleted_rows);
}

bool replacement_write(IcebergTable *table, const Tip *tip, const CommitRequest *request,
                       const PendingSources *sources, ReplacementDraft *draft, SnapshotFiles *files,
                       Arena *arena, ManifestList *manifests, NewSnapshot *snapshot, Error *err) {
    size_t partition_count = partitions_count(&table->partitions);
    Replacer replacer = {.table = table,
                         .tip = tip,
                         .request = request,
                         .sources = sources,
                         .files = files,
                         .arena = arena,
                         .snapshot = snapshot,
                         .changed_partitions = ARENA_NEW(arena, bool, partition_count)};
    count_survivors(&replacer);
    if (!apply_edit(&replacer, false, &draft->data, manifests, err) ||
        !apply_edit(&replacer, true, &draft->deletes, manifests, err))
        return false;
    // The totals are counted afresh, since a wrong one in the parent would be inherited for ever.
    for (TallyKind kind = 0; kind < TALLY_COUNT; kind++)
        snapshot->total.of[kind] += snapshot->added.of[kind] - snapshot->removed.of[kind];
    for (size_t i = 0; i < partition_count; i++)
        snapshot->changed_partitions += replacer.changed_partitions[i];
    return check_rows(request, snapshot, err);
}

void replacement_draft_free(ReplacementDraft *draft) {
    buffer_free(&draft->data.signature);
    buffer_free(&draft->deletes.signature);
}
