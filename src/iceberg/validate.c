#include "iceberg/validate.h"

typedef struct {
    IcebergTable *table;
    const Tip *tip;
    PendingSources *sources;
    Arena *arena;
} Validation;

void pending_sources_init(PendingSources *sources, const CommitRequest *request, Arena *arena) {
    *sources = (PendingSources){.by_hash.arena = arena};
    for (size_t g = 0; g < request->group_count; g++) {
        Replacement *group = &request->groups[g];
        for (size_t i = 0; i < group->source_count; i++) {
            PendingSource source = {
                .file = &group->sources[i], .record = iceberg_record(&group->sources[i]), .group = group};
            bool added;
            map_insert(&sources->by_hash, slice_of(&source.record.path_hash, sizeof(uint64_t)), &added)
                ->number = sources->all.count;
            assert(added);
            LIST_PUSH(arena, &sources->all, source);
        }
    }
}

PendingSource *pending_source(const PendingSources *sources, uint64_t hash) {
    const MapEntry *entry = map_find(&sources->by_hash, slice_of(&hash, sizeof hash));
    PendingSource *source = entry ? &sources->all.items[entry->number] : NULL;
    return source && !source->group->conflict ? source : NULL;
}

static void conflict(const Validation *validation, const PendingSource *source, const char *what) {
    if (!source->group->conflict)
        source->group->conflict =
            arena_printf(validation->arena, "another writer %s %s", what, source->file->path);
}

// An expired snapshot is still known as its child's parent.
static bool descends_from(const Metadata *metadata, const Snapshot *snapshot, int64_t ancestor_id) {
    for (size_t steps = 0; snapshot && steps < metadata->snapshots.count; steps++) {
        if (snapshot->id == ancestor_id || snapshot->parent_id == ancestor_id) return true;
        snapshot = metadata_snapshot(metadata, snapshot->parent_id);
    }
    return false;
}

// What spoils every group, or NULL.
static const char *table_conflict(const IcebergTable *table, const Tip *tip) {
    if (!descends_from(tip->metadata, tip->snapshot, table->snapshot->id))
        return "another writer rolled the branch back, replaced it or expired its history";
    if (tip->metadata->format_version != table->metadata->format_version)
        return "another writer upgraded the table's format version";
    if (!metadata_same_setting(table->metadata, tip->metadata, NAME_MAPPING_KEY))
        return "another writer changed the table's name mapping";
    return NULL;
}

static void check_live(const Validation *validation) {
    const CensusList *censuses = &validation->tip->data;
    for (size_t c = 0; c < censuses->count; c++) {
        for (size_t i = 0; i < censuses->items[c]->count; i++) {
            const DataRecord *now = &censuses->items[c]->data[i];
            PendingSource *source = pending_source(validation->sources, now->path_hash);
            if (!source) continue;
            if (source->times_live++ || now->sequence != source->record.sequence ||
                now->partition != source->record.partition)
                conflict(validation, source, "added again");
            if (now->first_row_id != source->record.first_row_id)
                conflict(validation, source, "gave row ids to");
        }
    }
}

// Adds `sign` times the fingerprint of each file that may name any data file to the sources that it does
// name.
static bool weigh_shared(const Validation *validation, DeleteSpan span, uint64_t partition, uint64_t sign,
                         Error *err) {
    for (size_t i = 0; i < span.count; i++) {
        const DeleteFile *file = span.files[i];
        const NamedFiles *named;
        if (file->foreign_format) continue;
        if (!position_reader_names(&validation->table->positions, file, &named, err)) return false;
        for (size_t n = 0; n < named->count; n++) {
            PendingSource *source = pending_source(validation->sources, named->items[n]);
            if (source && source->record.partition == partition && source->record.sequence <= file->sequence)
                source->shared_deletes += sign * file->fingerprint;
        }
    }
    return true;
}

// Streaming writers add position deletes for the files of the same commit, so a new one is read rather than
// feared.
static bool weigh_shared_deletes(const Validation *validation, Arena *scratch, Error *err) {
    const PendingSources *sources = validation->sources;
    const DeleteIndex *then = &validation->table->deletes, *now = &validation->tip->deletes;
    Map oldest = {.arena = scratch};  // By partition.
    for (size_t i = 0; i < sources->all.count; i++) {
        const DataRecord *record = &sources->all.items[i].record;
        if (sources->all.items[i].group->conflict) continue;
        bool added;
        MapEntry *entry = map_insert(&oldest, slice_of(&record->partition, sizeof record->partition), &added);
        if (added || record->sequence < (int64_t)entry->number) entry->number = (uint64_t)record->sequence;
    }
    for (size_t i = 0; i < oldest.entries.count; i++) {
        uint64_t partition = load_u64(oldest.entries.items[i].key.data);
        int64_t sequence = (int64_t)oldest.entries.items[i].number;
        DeleteSpan before = delete_run_from(&delete_index_partition(then, partition)->positions, sequence);
        DeleteSpan after = delete_run_from(&delete_index_partition(now, partition)->positions, sequence);
        if (!weigh_shared(validation, before, partition, 1, err) ||
            !weigh_shared(validation, after, partition, UINT64_MAX, err))
            return false;
    }
    return true;
}

static uint64_t own_fingerprint(const FileDeletes *deletes) {
    uint64_t sum = 0;
    for (size_t i = 0; i < deletes->own.count; i++) sum += deletes->own.items[i]->fingerprint;
    return sum;
}

static uint64_t equality_fingerprint(const FileDeletes *deletes) {
    return delete_span_fingerprint(deletes->equality) + delete_span_fingerprint(deletes->global);
}

// The equality deletes that will apply to the outputs of a source with these deletes.
static FileDeletes later_equality(const Validation *validation, const FileDeletes *deletes) {
    int64_t sequence = validation->table->snapshot->sequence;
    return (FileDeletes){.equality = delete_run_after(deletes->equality.run, sequence),
                         .global = delete_run_after(deletes->global.run, sequence)};
}

static bool stores_keys(const Field *schema, DeleteSpan span) {
    for (size_t i = 0; i < span.count; i++)
        for (size_t k = 0; k < span.files[i]->key_count; k++)
            if (!field_by_id(schema, span.files[i]->key_ids[k])) return false;
    return true;
}

static void check_deletes(const Validation *validation, const PendingSource *source) {
    const IcebergTable *table = validation->table;
    FileDeletes then = delete_index_find(&table->deletes, source->file->path, &source->record);
    FileDeletes now = delete_index_find(&validation->tip->deletes, source->file->path, &source->record);
    FileDeletes later = later_equality(validation, &now);
    const DeleteFile *unread = now.positions.run->newest_foreign;
    if (source->shared_deletes || own_fingerprint(&then) != own_fingerprint(&now) ||
        (unread && unread->sequence >= source->record.sequence))
        conflict(validation, source, "deleted rows of");
    if (equality_fingerprint(&then) != equality_fingerprint(&now) - equality_fingerprint(&later))
        conflict(validation, source, "rewrote the equality deletes of");
    // The later deletes are the same for all sources of a group.
    if (source->file == source->group->sources && !(stores_keys(table->settings.schema, later.equality) &&
                                                    stores_keys(table->settings.schema, later.global)))
        conflict(validation, source, "deleted, by a column that the new files lack, rows of");
}

bool validate_groups(IcebergTable *table, const Tip *tip, PendingSources *sources, Arena *arena, Error *err) {
    if (sources->all.count == 0) return true;
    Validation validation = {table, tip, sources, arena};
    const char *spoiled = table_conflict(table, tip);
    for (size_t i = 0; i < sources->all.count; i++) {
        PendingSource *source = &sources->all.items[i];
        source->times_live = source->shared_deletes = 0;
        if (!source->group->conflict) source->group->conflict = spoiled;
    }
    check_live(&validation);
    for (size_t i = 0; i < sources->all.count; i++)
        if (!sources->all.items[i].times_live) conflict(&validation, &sources->all.items[i], "removed");

    Arena scratch = {.budget = table->arena.budget};
    bool ok = weigh_shared_deletes(&validation, &scratch, err);
    arena_free(&scratch);
    for (size_t i = 0; ok && i < sources->all.count; i++)
        if (!sources->all.items[i].group->conflict) check_deletes(&validation, &sources->all.items[i]);
    return ok;
}
