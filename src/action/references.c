#include "action/references.h"

#include <stdlib.h>

#include "action/needed_queue.h"
#include "table/roster.h"
#include "table/stat_queue.h"

// One set holds every kind of key, so that together they take one set's share of the memory.
typedef enum { KEY_NEIGHBOUR, KEY_NAME, KEY_IDENTITY, KEY_MISSING } KeyKind;

typedef struct {
    References *references;
    Table *table;
    Cleanup cleanup;
} Referrer;

struct References {
    Territory *territory;
    Intent *intent;
    Arena arena;
    LIST(Referrer) referrers;
    PathSet *keys;
    bool has_names, has_missing;
    Roster roster;
    StatQueue unlisted;  // Files that must exist, and are not in the roster.
};

static bool refuse_missing(const char *path, Error *err) {
    error_set(err, CAUSE_REFUSED, "the table needs %s, which does not exist", path);
    return error_hint(err, "older files may help to repair it; dredge verify --files lists what is missing");
}

static bool check_seen(void *context, const ListedFile *file, const StoreItem *seen, Error *err) {
    (void)context;
    bool exists;
    return stat_exists(seen, &exists, err) && (exists || refuse_missing(file->path, err));
}

References *references_new(Territory *territory, Intent *intent) {
    References *references = heap_alloc(sizeof *references);
    Table *table = territory->table;
    *references = (References){territory, intent, .keys = path_set_new(table->env),
                               .roster = roster_take(table->env, table->store, table->info.location),
                               .unlisted = {.store = table->store, .visit = check_seen}};
    return references;
}

void references_free(References *references) {
    if (!references) return;
    path_set_free(references->keys);
    roster_free(&references->roster);
    stat_queue_free(&references->unlisted);
    arena_free(&references->arena);
    free(references);
}

static PathKey key_as(KeyKind kind, PathKey key) {
    const uint64_t words[] = {kind, (uint64_t)key, (uint64_t)(key >> 64)};
    return path_key_exact(slice_of(words, sizeof words));
}

static bool add_as(References *references, KeyKind kind, PathKey key, Error *err) {
    return path_set_add_key(references->keys, key_as(kind, key), NULL, err);
}

// Notes the other ways in which a needed file may be met. `seen` is NULL for one on an object store.
static bool add_aliases(References *references, const char *path, const StoreItem *seen, Error *err) {
    Place place;
    bool exists = true;
    if (!territory_place(references->territory, path, &place, err) ||
        (seen && !stat_exists(seen, &exists, err)))
        return false;
    if (!exists && place == PLACE_INSIDE) {
        references->has_missing = true;
        return add_as(references, KEY_MISSING, path_key(path), err);
    }
    FileInfo info = seen && exists ? seen->info : (FileInfo){0};
    if (info.identity && !add_as(references, KEY_IDENTITY, info.identity, err)) return false;
    if (place == PLACE_INSIDE && !info.is_link) return true;
    references->has_names = true;
    return add_as(references, KEY_NAME, path_key(path_name(path)), err);
}

static bool check_object_exists(References *references, const char *path, Error *err) {
    RosterAnswer answer;
    if (!roster_find(&references->roster, path, &answer, err)) return false;
    if (answer == ROSTER_PRESENT) return true;
    Place place;
    return territory_place(references->territory, path, &place, err) &&
           (place != PLACE_INSIDE || stat_queue_add(&references->unlisted, &(ListedFile){.path = path}, err));
}

static bool check_exists(References *references, const char *path, Error *err) {
    if (path_is_remote(path)) return check_object_exists(references, path, err);
    bool is_missing = false;
    if (references->has_missing &&
        !path_set_has_key(references->keys, key_as(KEY_MISSING, path_key(path)), &is_missing, err))
        return false;
    return !is_missing || refuse_missing(path, err);
}

static bool is_own(const Referrer *referrer) {
    return referrer->table == referrer->references->territory->table;
}

static PathKey key_for(const Referrer *referrer, const KeyedFile *file) {
    return is_own(referrer) ? file->key : key_as(KEY_NEIGHBOUR, file->key);
}

typedef struct {
    bool is_new;
    const StoreItem *seen;  // If it is new and on a disk.
} Arrival;

// Enters the paths, and looks at all the new files that are on a disk at once.
static bool add_paths(const Referrer *referrer, const KeyedFile *files, size_t count, Arena *arena,
                      Arrival *out, Error *err) {
    References *references = referrer->references;
    StoreItem *looks = ARENA_NEW(arena, StoreItem, count);
    size_t look_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PATH_SET_FORESIGHT < count)
            path_set_foresee(references->keys, key_for(referrer, &files[i + PATH_SET_FORESIGHT]));
        if (!path_set_add_key(references->keys, key_for(referrer, &files[i]), &out[i].is_new, err))
            return false;
        if (!out[i].is_new || !path_local(files[i].file.path)) continue;
        looks[look_count].path = files[i].file.path;
        out[i].seen = &looks[look_count++];
    }
    store_stat_many(references->territory->table->store, looks, look_count, arena);
    return true;
}

static bool add_batch(void *context, const KeyedFile *files, size_t count, Arena *arena, Error *err) {
    const Referrer *referrer = context;
    References *references = referrer->references;
    Arrival *arrivals = ARENA_NEW(arena, Arrival, count + PATH_SET_FORESIGHT);
    bool ok = add_paths(referrer, files, count, arena, arrivals, err);
    for (size_t i = 0; ok && i < count; i++) {
        const StoreItem *soon = arrivals[i + PATH_SET_FORESIGHT].seen;
        if (soon) path_set_foresee(references->keys, key_as(KEY_IDENTITY, soon->info.identity));
        const NeededFile *file = &files[i].file;
        ok = (!arrivals[i].is_new || add_aliases(references, file->path, arrivals[i].seen, err)) &&
             (!is_own(referrer) || !file->must_exist || check_exists(references, file->path, err));
    }
    return ok;
}

static bool add_file(void *context, const NeededFile *file, Error *err) {
    NeededQueue *queue = context;
    const Referrer *referrer = queue->context;
    Intent *intent = referrer->references->intent;
    return env_check_cancelled(referrer->table->env, err) && (!intent || intent_keep(intent, err)) &&
           needed_queue_add(queue, file, err);
}

static bool name_neighbour(const Referrer *referrer, Error *err) {
    if (is_own(referrer)) return false;
    return error_wrap(err, "the neighbouring table at %s", referrer->table->info.location);
}

// Without a retention: only what was committed since the last walk.
static bool add_needed(Referrer *referrer, const Retention *retention, Error *err) {
    Table *table = referrer->table;
    const CleanupOps *ops = table->ops->cleanup;
    NeededQueue queue = {add_batch, referrer, .arena.budget = table->env->budget};
    bool ok = retention ? ops->needed(table, referrer->cleanup, retention, add_file, &queue, err)
                        : ops->newly_needed(table, referrer->cleanup, add_file, &queue, err);
    Error later;
    if (ok || !retention) ok &= needed_queue_flush(&queue, ok ? err : &later);
    needed_queue_free(&queue);
    return ok || name_neighbour(referrer, err);
}

bool references_add(References *references, Table *table, Cleanup cleanup, const Retention *retention,
                    Error *err) {
    Referrer referrer = {references, table, cleanup};
    LIST_PUSH(&references->arena, &references->referrers, referrer);
    return add_needed(&referrer, retention, err) && stat_queue_flush(&references->unlisted, err);
}

bool references_update(References *references, Error *err) {
    bool ok = true;
    Error later;
    for (size_t i = 0; i < references->referrers.count; i++)
        ok &= add_needed(&references->referrers.items[i], NULL, ok ? err : &later);
    return ok && stat_queue_flush(&references->unlisted, err);
}

void references_drop_intent(References *references) {
    references->intent = NULL;
}

// Leaves a reason that was found already.
static bool look_up(References *references, PathKey key, const char *words, const char **reason, Error *err) {
    bool found = false;
    if (!*reason && !path_set_has_key(references->keys, key, &found, err)) return false;
    if (found) *reason = words;
    return true;
}

bool references_find_path(References *references, const char *path, const char **reason, Error *err) {
    *reason = NULL;
    PathKey key = path_key(path);
    return look_up(references, key, "a retained version needs it", reason, err) &&
           (references->referrers.count < 2 ||
            look_up(references, key_as(KEY_NEIGHBOUR, key), "a neighbouring table needs it", reason, err));
}

bool references_find(References *references, const char *path, uint64_t identity, const char **reason,
                     Error *err) {
    return references_find_path(references, path, reason, err) &&
           (!references->has_names ||
            look_up(references, key_as(KEY_NAME, path_key(path_name(path))),
                    "a needed file has the same name, and may be the same file", reason, err)) &&
           look_up(references, key_as(KEY_IDENTITY, identity), "it is needed under another path", reason,
                   err);
}
