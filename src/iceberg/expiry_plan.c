// What an expiry drops and deletes.
//
// One walk takes the snapshots in order of how firmly they stay, so each file goes to the first that reaches
// it.
#include "iceberg/cleanup.h"
#include "iceberg/reach.h"
#include "table/path_set.h"

#define WARNINGS_MAX 10

typedef enum { FATE_KEPT, FATE_GUARDED, FATE_DROPPED, FATE_COUNT } Fate;

// Each is deleted before what names it.
static const FileKind METADATA_ORDER[] = {FILE_MANIFEST, FILE_MANIFEST_LIST, FILE_STATISTICS};

typedef struct {
    const KeepSet *keep;
    CleanupPlan *plan;
    Arena *plan_arena;
    Arena scratch;  // Of one file.
    Fate fate;      // Of the snapshots that are being walked.
    PathSet *seen;
    const PathSet *seen_before;  // The files of the open snapshot, if it stays and has been walked.
    FileList *metadata_files[COUNT_OF(METADATA_ORDER)];
    uint64_t unreadable;
} Sorter;

static Fate fate_of(const KeepSet *keep, const Snapshot *snapshot) {
    if (!snapshot) return FATE_KEPT;
    const Hold *hold = keep_set_verdict(keep, snapshot)->hold;
    return !hold ? FATE_DROPPED : hold_is_guard(hold) ? FATE_GUARDED : FATE_KEPT;
}

static bool spare(Sorter *sorter, const Snapshot *snapshot, ListedFile file, Error *err) {
    arena_reset(&sorter->scratch);
    file.note = arena_printf(&sorter->scratch, "snapshot %" PRId64 " is kept: %s", snapshot->id,
                             keep_set_verdict(sorter->keep, snapshot)->hold->name);
    return file_list_add(sorter->plan->spared, &file, err);
}

static bool sort_file(void *context, const Snapshot *snapshot, const ListedFile *file, Error *err) {
    Sorter *sorter = context;
    if (fate_of(sorter->keep, snapshot) != sorter->fate) return true;  // Statistics come all at once.
    PathKey key = path_key(file->path);
    bool is_live = false, is_new = false;
    if ((sorter->seen_before && !path_set_has_key(sorter->seen_before, key, &is_live, err)) ||
        (!is_live && !path_set_add_key(sorter->seen, key, &is_new, err)))
        return false;
    if (!is_new || sorter->fate == FATE_KEPT) return true;
    if (sorter->fate == FATE_GUARDED) return spare(sorter, snapshot, *file, err);
    for (size_t i = 0; i < COUNT_OF(METADATA_ORDER); i++)
        if (file->kind == METADATA_ORDER[i]) return file_list_add(sorter->metadata_files[i], file, err);
    return file_list_add(sorter->plan->files, file, err);
}

static void foresee_file(void *context, const char *path) {
    const Sorter *sorter = context;
    PathKey key = path_key(path);
    if (sorter->seen_before) path_set_foresee(sorter->seen_before, key);
    path_set_foresee(sorter->seen, key);
}

static void warn_of_leak(void *context, const Error *failure) {
    Sorter *sorter = context;
    if (++sorter->unreadable > WARNINGS_MAX) return;
    LIST_PUSH(sorter->plan_arena, &sorter->plan->warnings,
              arena_printf(sorter->plan_arena, "files that only this names are left for `dredge orphans`: %s",
                           failure->message));
}

// After `inspect` the open snapshot's manifests, which are most of all, need not be read again.
static bool take_as_walked(const IcebergTable *table, Sorter *sorter, PathSet *manifests, Error *err) {
    if (!table->has_data || fate_of(sorter->keep, table->snapshot) != FATE_KEPT) return true;
    sorter->seen_before = table->live_files;
    for (size_t i = 0; i < table->manifests.count; i++) {
        const char *path = table->manifests.items[i].path;
        if (!path_set_add(sorter->seen, path, NULL, err) ||
            !path_set_add_key(manifests, manifest_key(path), NULL, err))
            return false;
    }
    return true;
}

static bool walk_fates(const IcebergTable *table, Sorter *sorter, const SnapshotList *by_fate, Error *err) {
    Reach reach = {table->reader, path_set_new(table->table.env), .visit = sort_file, .foresee = foresee_file,
                   .context = sorter};
    bool ok = take_as_walked(table, sorter, reach.manifests, err);
    for (Fate fate = 0; ok && fate < FATE_COUNT; fate++) {
        sorter->fate = fate;
        reach.pass_over = fate == FATE_DROPPED ? warn_of_leak : NULL;
        ok = reach_snapshots(&reach, by_fate[fate], err) && reach_statistics(&reach, err);
    }
    if (sorter->unreadable > WARNINGS_MAX)
        LIST_PUSH(sorter->plan_arena, &sorter->plan->warnings,
                  arena_printf(sorter->plan_arena, "%" PRIu64 " more manifests or lists cannot be read",
                               sorter->unreadable - WARNINGS_MAX));
    path_set_free(reach.manifests);
    return ok;
}

static bool list_files(const IcebergTable *table, const KeepSet *keep, const SnapshotList *by_fate,
                       Arena *arena, CleanupPlan *plan, Error *err) {
    Env *env = table->table.env;
    Sorter sorter = {.keep = keep, .plan = plan, .plan_arena = arena, .seen = path_set_new(env)};
    for (size_t i = 0; i < COUNT_OF(METADATA_ORDER); i++) sorter.metadata_files[i] = file_list_new(env);
    bool ok = walk_fates(table, &sorter, by_fate, err);
    for (size_t i = 0; i < COUNT_OF(METADATA_ORDER); i++) {
        ok = ok && file_list_each(sorter.metadata_files[i], file_list_add, plan->files, err);
        file_list_free(sorter.metadata_files[i]);
    }
    path_set_free(sorter.seen);
    arena_free(&sorter.scratch);
    return ok;
}

static PlannedVersion describe(const Snapshot *snapshot, const Hold *hold, Arena *arena) {
    const char *operation = json_text(snapshot->summary, "operation");
    return (PlannedVersion){.version = number_text(arena, snapshot->id),
                            .time_ms = snapshot->timestamp_ms,
                            .operation = arena_strdup_or_null(arena, operation),
                            .reason = hold ? arena_strdup(arena, hold->name) : NULL};
}

PlannedVersion expiry_oldest_kept(const Metadata *metadata, const KeepSet *keep, Arena *arena) {
    const Ref *ref = metadata_ref(metadata, MAIN_BRANCH);
    if (!ref) return (PlannedVersion){0};
    SnapshotList line =
        metadata_ancestry(metadata, metadata_snapshot(metadata, ref->snapshot_id), SIZE_MAX, arena);
    size_t last = 0;
    while (last + 1 < line.count && (!keep || keep_set_verdict(keep, line.items[last + 1])->hold)) last++;
    return describe(line.items[last], keep ? keep_set_verdict(keep, line.items[last])->hold : NULL, arena);
}

static void list_versions(const KeepSet *keep, SnapshotList by_age, Arena *arena, CleanupPlan *plan) {
    for (size_t i = 0; i < by_age.count; i++) {
        const Verdict *verdict = keep_set_verdict(keep, by_age.items[i]);
        PlannedVersions *list = verdict->hold ? &plan->held : &plan->dropped;
        if (!verdict->is_within_age) LIST_PUSH(arena, list, describe(by_age.items[i], verdict->hold, arena));
    }
    for (size_t i = 0; i < keep->dropped_refs.count; i++)
        LIST_PUSH(arena, &plan->dropped_refs, arena_strdup(arena, keep->dropped_refs.items[i]));
    plan->oldest_kept = expiry_oldest_kept(keep->metadata, keep, arena);
    plan->needs_commit = plan->dropped.count || plan->dropped_refs.count;
}

bool expiry_plan(IcebergTable *table, const Retention *retention, const Allowance *allowed, Arena *arena,
                 CleanupPlan *out, Error *err) {
    Arena scratch = {.budget = table->arena.budget};
    KeepSet keep;
    bool ok = keep_set_build(table->metadata, retention, allowed, &scratch, &keep, err);
    if (ok) {
        SnapshotList by_age = metadata_snapshots_by_age(table->metadata, &scratch), by_fate[FATE_COUNT] = {0};
        list_versions(&keep, by_age, arena, out);
        // From the newest, so that a spared file names the snapshot that is likely to keep it longest.
        for (size_t i = by_age.count; i-- > 0;) {
            SnapshotList *list = &by_fate[fate_of(&keep, by_age.items[i])];
            LIST_PUSH(&scratch, list, by_age.items[i]);
        }
        if (by_fate[FATE_KEPT].count < by_age.count) ok = list_files(table, &keep, by_fate, arena, out, err);
    }
    arena_free(&scratch);
    return ok;
}
