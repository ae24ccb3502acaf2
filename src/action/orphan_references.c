#include "action/orphan_references.h"

#include "action/needed_queue.h"
#include "base/text.h"
#include "store/location.h"

#define SAMPLE_FILES 3
#define SPELLING_HINT "with paths that do not match, live files would look like orphans"

typedef struct {
    OrphanReferences *references;
    Table *table;
} Gathering;

OrphanReferences orphan_references_new(const OrphanListing *listing, Env *env, Arena *arena) {
    return (OrphanReferences){
        .listing = listing,
        .found = path_set_new(env),
        .names = path_set_new(env),
        .identities = path_set_new(env),
        .overlooked = path_set_new(env),
        .kept_for.arena = arena,
        .arena = arena,
    };
}

void orphan_references_free(OrphanReferences *references) {
    path_set_free(references->found);
    path_set_free(references->names);
    path_set_free(references->identities);
    path_set_free(references->overlooked);
    arena_free(&references->scratch);
}

// Metadata comes first in a walk, but data files are what an operator compares the candidates with.
static void offer_sample(OrphanReferences *references, const char *path) {
    TextList *sample = &references->sample;
    if (sample->count < SAMPLE_FILES) {
        LIST_PUSH(references->arena, sample, arena_strdup(references->arena, path));
        return;
    }
    for (size_t i = 0; i < sample->count; i++) {
        if (text_ends_with(sample->items[i], ".parquet")) continue;
        if (text_ends_with(path, ".parquet")) sample->items[i] = arena_strdup(references->arena, path);
        return;
    }
}

static bool note_found(OrphanReferences *references, const NeededFile *file, PathKey key, Error *err) {
    const char *path = file->path, *root = references->listing->root;
    // Metadata that gives no scheme means the table's own.
    if (!location_same_store(path, root) && path_local(path) != path) {
        error_set(err, CAUSE_REFUSED,
                  "the metadata names %s, and the listing of %s has the same path under "
                  "another scheme or authority",
                  path, root);
        return error_hint(err, SPELLING_HINT);
    }
    if (file->reason) {
        Slice spelling = location_path_borrowed(path, &references->scratch);
        map_insert(&references->kept_for, spelling, NULL)->pointer = (void *)file->reason;
        return budget_check(references->arena->budget, err);
    }
    bool is_new;
    if (!path_set_add_key(references->found, key, &is_new, err)) return false;
    if (is_new) offer_sample(references, path);
    return true;
}

// It may be hidden, behind a link, outside the folder, newer than the listing, or gone.
static bool note_unlisted(OrphanReferences *references, Table *table, const NeededFile *file, Error *err) {
    Arena *scratch = &references->scratch;
    const char *rest = location_below(file->path, references->listing->root, scratch);
    bool is_expected = false;
    if (!path_set_add(references->names, path_name(file->path), NULL, err) ||
        (rest && !orphan_listing_covers(references->listing, table, rest, scratch, &is_expected, err)))
        return false;
    is_expected &= file->must_exist;
    // Only a disk has links and mounts, by which one file has unlike names.
    if (!is_expected && !path_local(file->path)) return true;
    FileInfo info;
    Error failure;
    if (store_stat(table->store, file->path, &info, &failure))
        return path_set_add_key(is_expected ? references->overlooked : references->identities,
                                path_key_of_identity(info.identity), NULL, err);
    *err = failure;
    if (failure.cause != CAUSE_NOT_FOUND) return false;
    if (!file->must_exist) return true;
    error_set(err, CAUSE_REFUSED, "the table needs %s, which the listing did not find", file->path);
    return error_hint(
        err, "if it was moved or renamed, it would look like an orphan; see `dredge verify --files`");
}

static bool note_batch(void *context, const KeyedFile *files, size_t count, Arena *arena, Error *err) {
    (void)arena;
    const Gathering *gathering = context;
    OrphanReferences *references = gathering->references;
    for (size_t i = 0; i < count; i++) {
        if (i + PATH_SET_FORESIGHT < count) {
            path_set_foresee(references->listing->paths, files[i + PATH_SET_FORESIGHT].key);
            path_set_foresee(references->found, files[i + PATH_SET_FORESIGHT].key);
        }
        arena_reset(&references->scratch);
        bool is_listed;
        if (!path_set_has_key(references->listing->paths, files[i].key, &is_listed, err) ||
            !(is_listed ? note_found(references, &files[i].file, files[i].key, err)
                        : note_unlisted(references, gathering->table, &files[i].file, err)))
            return false;
    }
    return true;
}

bool orphan_references_add(OrphanReferences *references, Table *table, Table *source,
                           const Retention *retention, Error *err) {
    Gathering gathering = {references, table};
    NeededQueue queue = {note_batch, &gathering, .arena.budget = table->env->budget};
    bool ok =
        source->ops->cleanup->needed(source, CLEANUP_ORPHANS, retention, needed_queue_add, &queue, err) &&
        needed_queue_flush(&queue, err);
    needed_queue_free(&queue);
    return ok;
}

bool orphan_references_judge(OrphanReferences *references, const ListedFile *file, bool *is_named,
                             const char **doubt, Error *err) {
    *doubt = NULL;
    if (!path_set_has(references->found, file->path, is_named, err)) return false;
    if (*is_named) return true;
    arena_reset(&references->scratch);
    PathKey key = path_key_of_identity(file->identity);
    bool is_overlooked, is_alias, is_namesake;
    if (!path_set_has_key(references->overlooked, key, &is_overlooked, err) ||
        !path_set_has_key(references->identities, key, &is_alias, err) ||
        !path_set_has(references->names, path_name(file->path), &is_namesake, err))
        return false;
    if (is_namesake) *doubt = "a needed file that the listing did not find has the same name";
    if (is_alias) *doubt = "the table needs it under another path";
    const MapEntry *kept =
        map_find(&references->kept_for, location_path_borrowed(file->path, &references->scratch));
    if (kept) *doubt = kept->pointer;
    if (!is_overlooked || file->note) return true;
    error_set(err, CAUSE_REFUSED, "the listing has %s, which the metadata spells in another way", file->path);
    return error_hint(err, SPELLING_HINT);
}
