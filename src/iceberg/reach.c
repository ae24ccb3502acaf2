#include "iceberg/reach.h"

#include "iceberg/table.h"

#define WAITING_MAX 2048

// Most snapshots add one manifest, so those of many are gathered, to be read in parallel.
typedef struct {
    Reach *reach;
    Arena arena;
    ManifestList waiting;
    SnapshotList owners;  // One for each.
    size_t visited;
} Walk;

static bool visit_file(const Reach *reach, const Snapshot *snapshot, const char *path, FileKind kind,
                       int64_t size_bytes, Error *err) {
    ListedFile file = {.path = path, .kind = kind, .size_bytes = MAX(size_bytes, -1)};
    return !path || reach->visit(reach->context, snapshot, &file, err);
}

// A store that fails may answer the next run, which could then still find the files.
static bool tolerate(const Reach *reach, const Error *failure, Error *err) {
    bool is_tolerated = reach->pass_over && failure->cause != CAUSE_STORAGE;
    if (is_tolerated)
        reach->pass_over(reach->context, failure);
    else
        *err = *failure;
    return is_tolerated;
}

static bool visit_manifest(void *context, const Manifest *manifest, Error *err) {
    Walk *walk = context;
    const Snapshot *snapshot = walk->owners.items[walk->visited++];
    if (manifest->failure) return tolerate(walk->reach, manifest->failure, err);
    FileKind kind = manifest->file.holds_deletes ? FILE_DELETES : FILE_DATA;
    for (size_t i = 0; i < manifest->entries.count; i++) {
        const ManifestEntry *entry = &manifest->entries.items[i];
        if (walk->reach->foresee && i + PATH_SET_FORESIGHT < manifest->entries.count)
            walk->reach->foresee(walk->reach->context, entry[PATH_SET_FORESIGHT].path);
        if (entry_is_live(entry) &&
            !visit_file(walk->reach, snapshot, entry->path, kind, entry->size_bytes, err))
            return false;
    }
    return env_check_cancelled(walk->reach->reader.env, err);
}

static bool read_waiting(Walk *walk, Error *err) {
    bool ok = manifests_try_each(&walk->reach->reader, &walk->waiting, visit_manifest, walk, err);
    arena_free(&walk->arena);
    *walk = (Walk){walk->reach, .arena = walk->arena};
    return ok;
}

static bool visit_list(void *context, const SnapshotManifests *list, Error *err) {
    Walk *walk = context;
    Reach *reach = walk->reach;
    const Snapshot *snapshot = list->snapshot;
    if (!visit_file(reach, snapshot, json_text(snapshot->json, "manifest-list"), FILE_MANIFEST_LIST, -1, err))
        return false;
    if (list->failure) return read_waiting(walk, err) && tolerate(reach, list->failure, err);
    for (size_t i = 0; i < list->manifests.count; i++) {
        const ManifestFile *file = &list->manifests.items[i];
        bool is_new;
        if (!path_set_add_key(reach->manifests, manifest_key(file->path), &is_new, err)) return false;
        if (!is_new) continue;
        if (!visit_file(reach, snapshot, file->path, FILE_MANIFEST, file->size_bytes, err)) return false;
        ManifestFile copy = *file;
        copy.path = arena_strdup(&walk->arena, file->path);
        copy.partition_summaries = (AvroValue){0};
        LIST_PUSH(&walk->arena, &walk->waiting, copy);
        LIST_PUSH(&walk->arena, &walk->owners, snapshot);
        if (walk->waiting.count == WAITING_MAX && !read_waiting(walk, err)) return false;
    }
    return true;
}

bool reach_snapshots(Reach *reach, SnapshotList snapshots, Error *err) {
    Walk walk = {reach, .arena.budget = reach->reader.env->budget};
    bool ok = manifest_lists_try_each(&reach->reader, snapshots, false, visit_list, &walk, err) &&
              read_waiting(&walk, err);
    arena_free(&walk.arena);
    return ok;
}

bool reach_statistics(Reach *reach, Error *err) {
    const Metadata *metadata = reach->reader.metadata;
    for (size_t kind = 0; kind < COUNT_OF(STATISTICS_KEYS); kind++) {
        json_object *entries = json_member(metadata->json, STATISTICS_KEYS[kind]);
        for (size_t i = 0; i < json_length(entries); i++) {
            json_object *entry = json_object_array_get_idx(entries, i);
            int64_t size_bytes;
            if (!json_integer(entry, "file-size-in-bytes", &size_bytes)) size_bytes = -1;
            if (!visit_file(reach, metadata_snapshot_of(metadata, entry), json_text(entry, "statistics-path"),
                            FILE_STATISTICS, size_bytes, err))
                return false;
        }
    }
    return true;
}

typedef struct {
    PathSet *seen;
    PathVisitor *visit;
    void *context;
} Retained;

static bool visit_once(void *context, const Snapshot *snapshot, const ListedFile *file, Error *err) {
    (void)snapshot;
    const Retained *retained = context;
    // Readers do not rely on the recorded length of metadata, and some writers get it wrong.
    int64_t size_bytes = file->kind == FILE_DATA || file->kind == FILE_DELETES ? file->size_bytes : -1;
    bool is_new;
    return path_set_add(retained->seen, file->path, &is_new, err) &&
           (!is_new || retained->visit(retained->context, file->path, size_bytes, err));
}

bool iceberg_retained_files(Table *base, PathVisitor *visit, void *context, Error *err) {
    const IcebergTable *table = iceberg_of(base);
    Arena arena = {.budget = base->env->budget};
    Retained retained = {path_set_new(base->env), visit, context};
    Reach reach = {table->reader, path_set_new(base->env), .visit = visit_once, .context = &retained};
    const char *file = table->metadata->head.location;
    bool ok = (!*file || visit(context, file, -1, err)) && reach_statistics(&reach, err) &&
              reach_snapshots(&reach, metadata_snapshots_by_age(table->metadata, &arena), err);
    path_set_free(retained.seen);
    path_set_free(reach.manifests);
    arena_free(&arena);
    return ok;
}
