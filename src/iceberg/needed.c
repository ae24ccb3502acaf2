// The files that a cleanup must not delete. A snapshot counts while it is listed, whatever its age.
#include "base/text.h"
#include "iceberg/cleanup.h"
#include "iceberg/reach.h"

#define FLINK_JOB_ID_DIGITS 32

typedef struct {
    IcebergTable *table;
    Cleanup cleanup;
    NeededVisitor *visit;
    void *context;
    Map as_if_dropped;  // By id.
} Needs;

static bool need(const Needs *needs, const char *path, bool must_exist, Error *err) {
    return needs->visit(needs->context, &(NeededFile){.path = path, .must_exist = must_exist}, err);
}

static bool is_dropped(const Needs *needs, const Snapshot *snapshot) {
    return snapshot && map_find(&needs->as_if_dropped, slice_of(&snapshot->id, sizeof snapshot->id));
}

static bool need_reached(void *context, const Snapshot *snapshot, const ListedFile *file, Error *err) {
    if (file->kind == FILE_STATISTICS && is_dropped(context, snapshot)) return true;
    return need(context, file->path, file->kind != FILE_STATISTICS, err);
}

TextList cleanup_named_metadata(const Metadata *metadata, Arena *arena) {
    const TableHead *head = &metadata->head;
    TextList files = {0};
    LIST_PUSH(arena, &files, head->location);
    LIST_PUSH(arena, &files, path_join(arena, metadata->location, "metadata/" VERSION_HINT_NAME));
    if (head->previous_location) LIST_PUSH(arena, &files, head->previous_location);
    for (size_t i = 0; i < head->hint_trail.count; i++) LIST_PUSH(arena, &files, head->hint_trail.items[i]);
    json_object *log = json_member(metadata->json, "metadata-log");
    for (size_t i = 0; i < json_length(log); i++) {
        const char *file = json_text(json_object_array_get_idx(log, i), "metadata-file");
        if (file) LIST_PUSH(arena, &files, file);
    }
    return files;
}

// A table that is opened by its folder spells these as whoever opened it did, perhaps through a link.
static bool need_metadata(const Needs *needs, const Metadata *metadata, Arena *arena, Error *err) {
    TextList files = cleanup_named_metadata(metadata, arena);
    const char *folder = settings_metadata_folder(metadata, arena);
    for (size_t i = 0; i < files.count; i++)
        if (!need(needs, files.items[i], files.items[i] == metadata->head.location, err) ||
            !need(needs, path_join(arena, folder, path_name(files.items[i])), false, err))
            return false;
    return true;
}

static bool need_unseen_snapshots(Needs *needs, const Metadata *metadata, Arena *arena, Error *err) {
    Reported *reported = &needs->table->reported;
    SnapshotList unseen = {0};
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        const Snapshot *snapshot = &metadata->snapshots.items[i];
        if (is_dropped(needs, snapshot)) continue;
        const char *list = json_text(snapshot->json, "manifest-list");
        PathKey key = manifest_key(list ? list : number_text(arena, snapshot->id));
        bool is_new;
        if (!path_set_add_key(reported->lists, key, &is_new, err)) return false;
        if (is_new) LIST_PUSH(arena, &unseen, snapshot);
    }
    Reach reach = {needs->table->reader, reported->manifests, .visit = need_reached, .context = needs};
    reach.reader.metadata = metadata;
    return reach_statistics(&reach, err) && reach_snapshots(&reach, unseen, err);
}

static void forget_reported(Reported *reported, Env *env) {
    path_set_free(reported->lists);
    path_set_free(reported->manifests);
    *reported = (Reported){.lists = path_set_new(env), .manifests = path_set_new(env)};
}

static bool need_version(Needs *needs, const Metadata *metadata, Error *err) {
    Reported *reported = &needs->table->reported;
    Env *env = needs->table->table.env;
    Arena arena = {.budget = env->budget};
    bool ok = need_metadata(needs, metadata, &arena, err) &&
              (needs->cleanup == CLEANUP_METADATA || need_unseen_snapshots(needs, metadata, &arena, err));
    if (ok)
        reported->version_hash = metadata_head_hash(&metadata->head);
    else
        forget_reported(reported, env);
    arena_free(&arena);
    return ok;
}

// Flink writes a manifest for each checkpoint, and commits its files once the checkpoint is complete. Until
// then only Flink's state names it, and a job may be restored from that at any time.

typedef struct {
    const char *folder;
    Arena *arena;
    ManifestList found;
} PendingSearch;

// JOB-OPERATOR-SUBTASK-ATTEMPT-CHECKPOINT-COUNT.avro. Other writers' names have a hyphen much earlier.
static bool note_pending(void *context, const FileInfo *file, Error *err) {
    PendingSearch *search = context;
    if (!file->is_folder && strspn(file->name, "0123456789abcdef") == FLINK_JOB_ID_DIGITS &&
        file->name[FLINK_JOB_ID_DIGITS] == '-' && text_ends_with(file->name, ".avro"))
        LIST_PUSH(search->arena, &search->found,
                  manifest_file_unlisted(path_join(search->arena, search->folder, file->name)));
    return budget_check(search->arena->budget, err);
}

static bool need_for_flink(const Needs *needs, const char *path, Error *err) {
    return needs->visit(needs->context,
                        &(NeededFile){.path = path, .reason = "a Flink job may yet commit it"}, err);
}

static bool need_pending_files(void *context, const Manifest *manifest, Error *err) {
    // Flink deletes it after the commit, which `newly_needed` then finds.
    if (manifest->failure && manifest->failure->cause == CAUSE_NOT_FOUND) return true;
    if (manifest->failure) {
        *err = *manifest->failure;
        error_wrap(err, "the files that a Flink job has yet to commit are unknown");
        return error_hint(err, "run again; if that job is gone for good, delete its manifest");
    }
    for (size_t i = 0; i < manifest->entries.count; i++)
        if (!need_for_flink(context, manifest->entries.items[i].path, err)) return false;
    return need_for_flink(context, manifest->file.path, err);
}

static bool need_pending(Needs *needs, Error *err) {
    const IcebergTable *table = needs->table;
    Arena arena = {.budget = table->arena.budget};
    TextList folders = cleanup_metadata_folders(table->metadata, &arena);
    const char *own_folder = metadata_setting(table->metadata, "flink.manifests.location");
    if (own_folder && own_folder[0]) LIST_PUSH(&arena, &folders, own_folder);
    PendingSearch search = {.arena = &arena};
    bool ok = true;
    for (size_t i = 0; ok && i < folders.count; i++) {
        search.folder = folders.items[i];
        ok = store_list(table->table.store, search.folder, note_pending, &search, err) ||
             err->cause == CAUSE_NOT_FOUND;
    }
    ok = ok && manifests_try_each(&table->reader, &search.found, need_pending_files, needs, err);
    arena_free(&arena);
    return ok;
}

bool iceberg_needed(Table *base, Cleanup cleanup, const Retention *retention, NeededVisitor *visit,
                    void *context, Error *err) {
    IcebergTable *table = iceberg_of(base);
    Arena arena = {.budget = base->env->budget};
    Needs needs = {table, cleanup, visit, context, {.arena = &arena}};
    for (size_t i = 0; cleanup == CLEANUP_VERSIONS && i < retention->as_if_dropped.count; i++) {
        int64_t id;
        if (text_to_int64(slice_of_text(retention->as_if_dropped.items[i]), &id))
            map_insert(&needs.as_if_dropped, slice_of(&id, sizeof id), NULL);
    }
    forget_reported(&table->reported, base->env);
    bool ok = retention_check_pins(table->metadata, &retention->pins, err) &&
              need_version(&needs, table->metadata, err) &&
              (cleanup != CLEANUP_ORPHANS || need_pending(&needs, err));
    arena_free(&arena);
    return ok;
}

bool iceberg_newly_needed(Table *base, Cleanup cleanup, NeededVisitor *visit, void *context, Error *err) {
    IcebergTable *table = iceberg_of(base);
    Needs needs = {table, cleanup, visit, .context = context};
    if (!table->reported.lists) forget_reported(&table->reported, base->env);
    Metadata *newest;
    if (!metadata_load_if_changed(table->catalog, table->name, table->reported.version_hash, &newest, err))
        return false;
    if (!newest) return true;
    Error later;
    bool ok = cleanup_check_unchanged(table, newest, err);
    ok &= need_version(&needs, newest, ok ? err : &later);
    metadata_free(newest);
    return ok;
}
