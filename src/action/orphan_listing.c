#include "action/orphan_listing.h"

#include "action/lease.h"
#include "action/neighbours.h"
#include "base/text.h"
#include "delta/log.h"
#include "store/location.h"
#include "store/temporary.h"
#include "table/folder_walk.h"

#define HIDDEN_NOTE "it may be an index, or another format's metadata"

typedef struct {
    Table *table;
    OrphanListing *listing;
    const char *real_root;
    PathBatch paths;
    Arena scratch;
} Walk;

static bool is_hidden(Table *table, const char *relative_path, bool is_folder) {
    if (!is_folder && temporary_is_name(path_name(relative_path))) return false;
    return strcmp(path_name(relative_path), DREDGE_FOLDER) == 0 ||
           table->ops->cleanup->is_hidden(table, relative_path, is_folder);
}

static bool shield(OrphanListing *listing, const char *folder, const char *why, const char *culprit,
                   Error *err) {
    MapEntry *entry = map_insert(&listing->shields, slice_of_text(folder), NULL);
    if (!entry->pointer) entry->pointer = arena_printf(&listing->arena, "%s %s", why, culprit);
    return budget_check(listing->arena.budget, err);
}

static bool note_link(Walk *walk, const char *path, const FileInfo *target, Error *err) {
    OrphanListing *listing = walk->listing;
    Arena *scratch = &walk->scratch;
    if (!path_set_add(listing->links, path, NULL, err)) return false;
    if (!target->is_folder)
        return path_set_add_key(listing->link_targets, path_key_of_identity(target->identity), NULL, err);
    const char *real = store_resolve(walk->table->store, path, scratch);
    bool holds_root = location_equal(real, walk->real_root) || location_below(walk->real_root, real, scratch);
    const char *rest = holds_root ? "" : location_below(real, walk->real_root, scratch);
    return !rest || shield(listing, rest, "it can be reached through the link", path, err);
}

static bool note_delta_log(Walk *walk, const char *relative_folder, Error *err) {
    OrphanListing *listing = walk->listing;
    TextList *tables = &listing->delta_tables;
    const char *folder = path_join(&walk->scratch, listing->root, relative_folder);
    // An object store shows a log once for each of its files.
    if (tables->count && strcmp(tables->items[tables->count - 1], folder) == 0) return true;
    LIST_PUSH(&listing->arena, tables, arena_strdup(&listing->arena, folder));
    return walk->table->info.metadata_file ||
           shield(listing, relative_folder, "it belongs to the nested Delta table", folder, err);
}

// Spark's VACUUM looks into these, so a report must say why their files stay.
static bool is_hidden_by_dredge_alone(Walk *walk, const FileInfo *entry) {
    if (walk->table->info.metadata_file) return false;
    if (text_starts_with(entry->name, "_delta_index") || text_starts_with(entry->name, "_change_data"))
        return true;
    return !strchr("._", entry->name[0]) && !neighbours_is_uniform(walk->table);
}

static ListedFile untracked_file(const char *path, const FileInfo *info) {
    return (ListedFile){path, FILE_UNTRACKED, (int64_t)info->size_bytes, info->modified_ms, info->identity,
                        NULL};
}

static bool add_file(Walk *walk, const ListedFile *file, Error *err) {
    return file_list_add(walk->listing->files, file, err) && path_batch_add(&walk->paths, file->path, err);
}

// The table's own log is hidden, but for what dredge's crashes left in it.
static bool is_own_log(const Walk *walk, const char *relative_folder) {
    return !walk->table->info.metadata_file && strcmp(relative_folder, LOG_FOLDER) == 0;
}

static bool visit_log_entry(void *context, const FileInfo *info, Error *err) {
    Walk *walk = context;
    if (!temporary_is_name(info->name) || info->is_folder || info->is_link) return true;
    Arena *scratch = &walk->scratch;
    ListedFile file = untracked_file(
        path_join(scratch, path_join(scratch, walk->listing->root, LOG_FOLDER), info->name), info);
    return add_file(walk, &file, err);
}

static bool visit_entry(void *context, WalkEntry *entry, Error *err) {
    Walk *walk = context;
    OrphanListing *listing = walk->listing;
    const FileInfo *info = &entry->info;
    arena_reset(&walk->scratch);
    ListedFile file = untracked_file(path_join(&walk->scratch, listing->root, entry->path), info);
    file.note = entry->note;
    if (info->is_link && !note_link(walk, file.path, info, err)) return false;
    if (strcmp(info->name, LOG_FOLDER) == 0 && strchr(entry->path, '/')) {
        Slice folder = slice_of(entry->path, strlen(entry->path) - strlen("/" LOG_FOLDER));
        return note_delta_log(walk, arena_text(&walk->scratch, folder), err);
    }
    if (is_own_log(walk, entry->path) && !info->is_link)
        return store_list(walk->table->store, file.path, visit_log_entry, walk, err);
    if (is_hidden(walk->table, entry->path, info->is_folder)) {
        if (!is_hidden_by_dredge_alone(walk, info)) return true;
        file.note = entry->note = HIDDEN_NOTE;
    }
    if (info->is_link) {
        file.note = "it is a link";
        return file_list_add(listing->files, &file, err);
    }
    entry->is_entered = info->is_folder;
    return info->is_folder || add_file(walk, &file, err);
}

// An object store has no folders, so each key is judged by the prefixes that a walk would have come by.
static bool visit_object(void *context, const FileInfo *object, Error *err) {
    Walk *walk = context;
    OrphanListing *listing = walk->listing;
    Arena *scratch = &walk->scratch;
    arena_reset(scratch);
    // By the key as it was listed, with any "//" in it.
    ListedFile file = untracked_file(
        arena_printf(scratch, "%s%s", path_join(scratch, listing->root, ""), object->name), object);
    const char *relative = location_below(file.path, listing->root, scratch);
    if (!relative) return true;  // Some clients and stores would resolve its "..".
    for (const char *start = relative, *end; *start; start = end + (*end == '/')) {
        end = strchrnul(start, '/');
        const char *part = arena_text(scratch, slice_of(relative, (size_t)(end - relative)));
        FileInfo entry = {.name = path_name(part), .is_folder = *end == '/'};
        if (start > relative && strcmp(entry.name, LOG_FOLDER) == 0)
            return note_delta_log(
                walk, arena_text(scratch, slice_of(relative, (size_t)(start - 1 - relative))), err);
        if (entry.is_folder && is_own_log(walk, part) && temporary_is_name(end + 1) && !strchr(end + 1, '/'))
            break;
        if (!is_hidden(walk->table, part, entry.is_folder)) continue;
        if (!is_hidden_by_dredge_alone(walk, &entry)) return true;
        file.note = HIDDEN_NOTE;
    }
    return add_file(walk, &file, err) && env_check_cancelled(walk->table->env, err);
}

bool orphan_listing_take(Table *table, OrphanListing *out, Error *err) {
    Env *env = table->env;
    *out = (OrphanListing){.files = file_list_new(env),
                           .paths = path_set_new(env),
                           .links = path_set_new(env),
                           .link_targets = path_set_new(env),
                           .shields.arena = &out->arena,
                           .arena.budget = env->budget};
    out->root = arena_strdup(&out->arena, table->info.location);
    Walk walk = {table, out, store_resolve(table->store, out->root, &out->arena), .paths.set = out->paths};
    bool ok = (path_is_remote(walk.real_root)
                   ? store_list_tree(table->store, out->root, visit_object, &walk, err)
                   : folder_walk(env, table->store, out->root, visit_entry, &walk, err)) &&
              path_batch_flush(&walk.paths, err);
    arena_free(&walk.scratch);
    return ok;
}

void orphan_listing_free(OrphanListing *listing) {
    file_list_free(listing->files);
    path_set_free(listing->paths);
    path_set_free(listing->links);
    path_set_free(listing->link_targets);
    arena_free(&listing->arena);
}

const char *orphan_listing_shield(const OrphanListing *listing, const char *relative_path) {
    for (const char *end = relative_path; end; end = strchr(end + 1, '/')) {
        const MapEntry *entry =
            map_find(&listing->shields, slice_of(relative_path, (size_t)(end - relative_path)));
        if (entry) return entry->pointer;
    }
    return NULL;
}

bool orphan_listing_covers(const OrphanListing *listing, Table *table, const char *relative_path,
                           Arena *scratch, bool *out, Error *err) {
    *out = true;
    for (const char *end = relative_path; *out && *end;) {
        end = strchrnul(end + 1, '/');
        const char *part = arena_text(scratch, slice_of(relative_path, (size_t)(end - relative_path)));
        bool is_link;
        if (!path_set_has(listing->links, path_join(scratch, listing->root, part), &is_link, err))
            return false;
        *out = !is_link && !is_hidden(table, part, *end == '/');
    }
    return true;
}
