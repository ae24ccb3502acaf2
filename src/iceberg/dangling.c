#include "iceberg/dangling.h"

static Slice hash_key(const uint64_t *hash) {
    return slice_of(hash, sizeof *hash);
}

// The paths that the file is known to name, or NULL. `own` and `hash` are room for the answer.
static const NamedFiles *known_names(const Survivors *survivors, const DeleteFile *file, NamedFiles *own,
                                     uint64_t *hash) {
    if (file->kind == DELETES_BY_EQUALITY) return NULL;
    if (!file->target) return position_reader_known(survivors->positions, file);
    *hash = path_hash(file->target);
    *own = (NamedFiles){hash, 1, 1};
    return own;
}

void survivors_start(Survivors *survivors, const DeleteIndex *index, PositionReader *positions,
                     const Metadata *metadata, const Partitions *partitions, Arena *arena) {
    *survivors = (Survivors){.index = index,
                             .positions = positions,
                             .metadata = metadata,
                             .partitions = partitions,
                             .oldest_by_partition = ARENA_NEW(arena, int64_t, index->partition_count),
                             .oldest = INT64_MAX,
                             .is_live.arena = arena};
    for (size_t i = 0; i < index->partition_count; i++) survivors->oldest_by_partition[i] = INT64_MAX;
    for (size_t i = 0; i < index->all.count; i++) {
        NamedFiles own;
        uint64_t hash;
        const NamedFiles *named = known_names(survivors, index->all.items[i], &own, &hash);
        for (size_t n = 0; named && n < named->count; n++)
            map_insert(&survivors->is_live, hash_key(&named->items[n]), NULL);
    }
}

void survivors_add(Survivors *survivors, const DataRecord *record) {
    survivors->oldest = MIN(survivors->oldest, record->sequence);
    if (record->partition < survivors->index->partition_count) {
        int64_t *oldest = &survivors->oldest_by_partition[record->partition];
        *oldest = MIN(*oldest, record->sequence);
    }
    MapEntry *named = map_find(&survivors->is_live, hash_key(&record->path_hash));
    if (named) named->number = true;
}

bool delete_is_dangling(const Survivors *survivors, const DeleteFile *file) {
    // Dropping it means writing a manifest of its spec.
    const Spec *spec =
        metadata_spec(survivors->metadata, partitions_key(survivors->partitions, file->partition)->spec_id);
    if (!spec || spec->refusal) return false;
    int64_t oldest = file->is_global ? survivors->oldest : survivors->oldest_by_partition[file->partition];
    if (file->kind == DELETES_BY_EQUALITY) return file->sequence <= oldest;
    if (!file->target && file->sequence < oldest) return true;

    NamedFiles own;
    uint64_t hash;
    const NamedFiles *named = known_names(survivors, file, &own, &hash);
    for (size_t i = 0; named && i < named->count; i++) {
        // There is no entry if another thread has read the file since the start.
        const MapEntry *entry = map_find(&survivors->is_live, hash_key(&named->items[i]));
        if (!entry || entry->number) return false;
    }
    return named != NULL;
}
