#include "iceberg/census.h"

#include <stdlib.h>

#include "base/text.h"
#include "iceberg/metrics.h"
#include "iceberg/position_reader.h"

void tally_entry(Tally *tally, const ManifestEntry *entry) {
    uint64_t *of = tally->of, rows = (uint64_t)entry->rows;
    of[TALLY_BYTES] += entry_content_bytes(entry);
    of[entry->content == CONTENT_DATA ? TALLY_DATA_FILES : TALLY_DELETE_FILES]++;
    if (entry->content == CONTENT_DATA) {
        of[TALLY_RECORDS] += rows;
    } else if (entry->content == CONTENT_EQUALITY) {
        of[TALLY_EQUALITY_FILES]++;
        of[TALLY_EQUALITY_DELETES] += rows;
    } else {
        of[entry_is_vector(entry) ? TALLY_VECTORS : TALLY_POSITION_FILES]++;
        of[TALLY_POSITION_DELETES] += rows;
    }
}

void tally_add(Tally *tally, const Tally *other) {
    for (TallyKind kind = 0; kind < TALLY_COUNT; kind++) tally->of[kind] += other->of[kind];
}

static int compare_ids(const void *a, const void *b) {
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

static bool read_key_ids(const AvroValue *array, Arena *arena, DeleteFile *file) {
    if (array->kind != AVRO_ARRAY) return false;
    LIST(int32_t) ids = {0};
    AvroItems items = {.bytes = cursor_of(array->bytes)};
    while (avro_items_next(&items)) {
        AvroValue id = avro_value_read(&items.bytes, array->type->members[0].type);
        if (!avro_is_integer(&id) || id.integer < 0 || id.integer > INT32_MAX) return false;
        LIST_PUSH(arena, &ids, (int32_t)id.integer);
    }
    if (ids.count == 0) return false;
    qsort(ids.items, ids.count, sizeof *ids.items, compare_ids);
    file->key_ids = ids.items;
    file->key_count = ids.count;
    return true;
}

// A position delete file names one data file if it says so, or if the bounds of its paths meet.
static const char *target_of(const ManifestEntry *entry, Arena *arena) {
    if (entry->referenced_path) return arena_strdup(arena, entry->referenced_path);
    Slice lower = metrics_find_bound(&entry->arrays[ARRAY_LOWER_BOUNDS], DELETED_PATH_FIELD);
    Slice upper = metrics_find_bound(&entry->arrays[ARRAY_UPPER_BOUNDS], DELETED_PATH_FIELD);
    return lower.size && slice_equal(lower, upper) ? arena_text(arena, lower) : NULL;
}

static bool describe_deletes(const ManifestEntry *entry, const Spec *spec, Arena *arena, DeleteFile *file,
                             Error *err) {
    bool is_vector = entry_is_vector(entry);
    file->path = arena_strdup(arena, entry->path);
    file->offset = is_vector ? (uint64_t)entry->vector_offset : 0;
    file->size_bytes = entry_content_bytes(entry);
    file->rows = (uint64_t)entry->rows;
    file->sequence = entry->sequence;
    file->fingerprint = hash_mix(hash_mix(path_hash(file->path) + file->offset) + (uint64_t)file->sequence);
    if (!text_is_any_case(slice_of_text(entry->format), is_vector ? "puffin" : "parquet"))
        file->foreign_format = arena_strdup(arena, entry->format);
    if (entry->content == CONTENT_POSITIONS) {
        file->kind = is_vector ? DELETES_BY_VECTOR : DELETES_BY_POSITION;
        file->target = target_of(entry, arena);
        return true;
    }
    file->kind = DELETES_BY_EQUALITY;
    file->is_global = spec->is_unpartitioned;
    return read_key_ids(&entry->arrays[ARRAY_EQUALITY_IDS], arena, file) ||
           error_set(err, CAUSE_CORRUPT, "the equality delete file %s names no key columns", file->path);
}

// What entries inherit is part of the key: the first commit after an upgrade to v3 gives old manifests row
// ids.
static Slice census_key(const ManifestFile *file, Buffer *key) {
    key->size = 0;
    buffer_u64(key, (uint64_t)file->sequence);
    buffer_u64(key, (uint64_t)file->first_row_id);
    buffer_append(key, slice_of_text(file->path));
    return buffer_slice(key);
}

static const Census *census_find(const Censuses *censuses, const ManifestFile *file) {
    Buffer bytes = {0};
    Slice key = census_key(file, &bytes);
    const MapEntry *entry = NULL;
    for (; censuses && !entry; censuses = censuses->older) entry = map_find(&censuses->by_manifest, key);
    buffer_free(&bytes);
    return entry ? entry->pointer : NULL;
}

static Census *census_new(const ManifestFile *file, Arena *arena) {
    Census *census = ARENA_NEW(arena, Census, 1);
    census->file = *file;
    census->file.path = arena_strdup(arena, file->path);
    if (file->partition_summaries.kind == AVRO_ARRAY)
        census->file.partition_summaries.bytes = arena_copy(arena, file->partition_summaries.bytes);
    size_t live = manifest_live_files(file);
    if (file->holds_deletes)
        census->deletes = ARENA_NEW(arena, DeleteFile, live);
    else
        census->data = ARENA_NEW(arena, DataRecord, live);
    return census;
}

bool census_of_manifest(Censuses *censuses, const Manifest *manifest, const Census **out, Error *err) {
    *out = census_find(censuses, &manifest->file);
    if (*out) return true;
    Arena *arena = censuses->by_manifest.arena;
    Census *census = census_new(&manifest->file, arena);
    const ManifestEntry *previous = NULL;
    uint32_t partition = 0;
    for (size_t i = 0; i < manifest->entries.count; i++) {
        const ManifestEntry *entry = &manifest->entries.items[i];
        if (!entry_is_live(entry)) continue;
        tally_entry(&census->live, entry);
        if (!previous || !slice_equal(previous->tuple, entry->tuple))
            partition = partitions_number(censuses->partitions, manifest->spec->id, entry->tuple);
        previous = entry;
        if (census->file.holds_deletes) {
            DeleteFile *file = &census->deletes[census->count++];
            file->partition = partition;
            if (!describe_deletes(entry, manifest->spec, arena, file, err))
                return error_wrap(err, "manifest %s", manifest->file.path);
        } else {
            census->data[census->count++] =
                (DataRecord){path_hash(entry->path), entry->sequence, entry->file_sequence,
                             entry->first_row_id, partition};
            if (entry->rows && entry->first_row_id != UNSET)
                census->least_next_row_id = MAX(census->least_next_row_id, entry->first_row_id + 1);
        }
    }
    Buffer key = {0};
    map_insert(&censuses->by_manifest, census_key(&census->file, &key), NULL)->pointer = census;
    buffer_free(&key);
    *out = census;
    return budget_check(arena->budget, err);
}

static bool take_visited(void *context, const Manifest *manifest, Error *err) {
    const Census *census;
    return census_of_manifest(context, manifest, &census, err);
}

bool census_collect(Censuses *censuses, const ManifestReader *reader, const ManifestList *manifests,
                    bool of_deletes, Arena *arena, CensusList *out, Error *err) {
    ManifestList unread = {0};
    for (size_t i = 0; i < manifests->count; i++)
        if (manifests->items[i].holds_deletes == of_deletes && !census_find(censuses, &manifests->items[i]))
            LIST_PUSH(arena, &unread, manifests->items[i]);
    if (!manifests_each(reader, &unread, of_deletes, take_visited, censuses, err)) return false;
    for (size_t i = 0; i < manifests->count; i++) {
        const ManifestFile *file = &manifests->items[i];
        if (file->holds_deletes != of_deletes) continue;
        const Census *census = census_find(censuses, file);
        if (census->file.holds_deletes != of_deletes)
            return error_set(err, CAUSE_CORRUPT, "manifest %s is listed both for data and for deletes",
                             file->path);
        LIST_PUSH(arena, out, census);
    }
    return true;
}
