#include "iceberg/states.h"

#include "iceberg/reach.h"
#include "table/path_set.h"
#include "table/roster.h"

#define PROBES_MAX 256

typedef struct {
    VersionState state;
    const char *obstacle;
} Finding;

typedef struct {
    const ManifestReader *reader;
    Arena *result_arena;
    Version *next;

    Arena arena, scratch;
    Map findings;  // By manifest.
    Roster roster;
    PathSet *present;
    Map obstacles;  // By file, for those that were not found.
    StoreItem probes[PROBES_MAX];
    Error *failures;  // One for each probe.
    size_t probe_count;
} Search;

// A store that fails says nothing about a version.
static bool check_answered(const Error *failure, Error *err) {
    if (!failure || failure->cause != CAUSE_STORAGE) return true;
    *err = *failure;
    return false;
}

static bool probe_file(void *context, size_t index, Error *err) {
    Search *search = context;
    StoreItem *probe = &search->probes[index];
    if (!store_stat(search->reader->store, probe->path, &probe->info, &search->failures[index]))
        probe->failure = &search->failures[index];
    return env_check_cancelled(search->reader->env, err);
}

static bool run_probes(Search *search, const char **obstacle, Error *err) {
    arena_reset(&search->scratch);
    if (search->probe_count && path_is_remote(search->probes[0].path))
        store_stat_many(search->reader->store, search->probes, search->probe_count, &search->scratch);
    else if (!pool_for(search->reader->env->pool, search->probe_count, probe_file, search, err))
        return false;
    for (size_t i = 0; i < search->probe_count; i++) {
        const StoreItem *probe = &search->probes[i];
        if (!check_answered(probe->failure, err)) return false;
        if (!probe->failure && !path_set_add(search->present, probe->path, NULL, err)) return false;
        if (!probe->failure || *obstacle) continue;
        char *message = arena_strdup(search->result_arena, probe->failure->message);
        map_insert(&search->obstacles, slice_of_text(probe->path), NULL)->pointer = message;
        *obstacle = message;
    }
    search->probe_count = 0;
    return true;
}

// One missing file settles it, so a table that has lost all of them costs little.
static bool find_missing(Search *search, const Manifest *manifest, const char **obstacle, Error *err) {
    for (size_t i = 0; i < manifest->entries.count && !*obstacle; i++) {
        const ManifestEntry *entry = &manifest->entries.items[i];
        if (!entry_is_live(entry)) continue;
        RosterAnswer answer;
        if (!roster_find(&search->roster, entry->path, &answer, err)) return false;
        if (answer == ROSTER_ABSENT)
            *obstacle = arena_printf(search->result_arena, "%s is missing", entry->path);
        if (answer != ROSTER_UNKNOWN) continue;
        const MapEntry *known = map_find(&search->obstacles, slice_of_text(entry->path));
        bool exists;
        if (!path_set_has(search->present, entry->path, &exists, err)) return false;
        if (known) *obstacle = known->pointer;
        if (!known && !exists) search->probes[search->probe_count++] = (StoreItem){.path = entry->path};
        if (search->probe_count == PROBES_MAX && !run_probes(search, obstacle, err)) return false;
    }
    return run_probes(search, obstacle, err);
}

static Finding *finding_of(Search *search, const char *manifest, bool *is_new) {
    PathKey key = manifest_key(manifest);
    MapEntry *entry = map_insert(&search->findings, slice_of(&key, sizeof key), is_new);
    if (!entry->pointer) entry->pointer = ARENA_NEW(&search->arena, Finding, 1);
    return entry->pointer;
}

static bool judge_manifest(void *context, const Manifest *manifest, Error *err) {
    Search *search = context;
    Finding *finding = finding_of(search, manifest->file.path, NULL);
    if (!check_answered(manifest->failure, err)) return false;
    if (manifest->failure) {
        *finding = (Finding){VERSION_LISTED, arena_strdup(search->result_arena, manifest->failure->message)};
        return true;
    }
    if (!find_missing(search, manifest, &finding->obstacle, err)) return false;
    finding->state = finding->obstacle ? VERSION_REBUILDABLE : VERSION_READABLE;
    return true;
}

static bool judge_snapshot(void *context, const SnapshotManifests *list, Error *err) {
    Search *search = context;
    if (!check_answered(list->failure, err)) return false;
    Version *version = search->next++;
    version->state = list->failure ? VERSION_LISTED : VERSION_READABLE;
    if (list->failure) {
        version->obstacle = arena_strdup(search->result_arena, list->failure->message);
        return true;
    }
    ManifestList unseen = {0};
    const Finding **findings = ARENA_NEW(list->arena, const Finding *, list->manifests.count);
    for (size_t i = 0; i < list->manifests.count; i++) {
        bool is_new;
        findings[i] = finding_of(search, list->manifests.items[i].path, &is_new);
        if (is_new) LIST_PUSH(list->arena, &unseen, list->manifests.items[i]);
    }
    if (!manifests_try_each(list->reader, &unseen, judge_manifest, search, err)) return false;
    for (size_t i = 0; i < list->manifests.count; i++) {
        if (findings[i]->state >= version->state) continue;
        version->state = findings[i]->state;
        version->obstacle = findings[i]->obstacle;
    }
    return true;
}

bool states_find(const ManifestReader *reader, SnapshotList snapshots, Arena *arena, Version *versions,
                 Error *err) {
    Search search = {.reader = reader,
                     .result_arena = arena,
                     .next = versions,
                     .arena.budget = reader->env->budget,
                     .findings.arena = &search.arena,
                     .roster = roster_take(reader->env, reader->store, reader->metadata->location),
                     .present = path_set_new(reader->env),
                     .obstacles.arena = &search.arena};
    search.failures = ARENA_NEW(&search.arena, Error, PROBES_MAX);
    bool ok = manifest_lists_try_each(reader, snapshots, true, judge_snapshot, &search, err);
    roster_free(&search.roster);
    path_set_free(search.present);
    arena_free(&search.scratch);
    arena_free(&search.arena);
    return ok;
}
