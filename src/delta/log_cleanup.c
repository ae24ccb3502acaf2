#include "delta/log_cleanup.h"

#include "base/calendar.h"
#include "base/text.h"
#include "delta/boundary.h"
#include "delta/checkpoint_writer.h"
#include "table/path_set.h"

// The protocol's allowance for a checkpoint that is still being written.
#define SIDECAR_AGE_MIN_MS ((int64_t)SECONDS_PER_DAY * 1000)

typedef struct {
    const Snapshot *snapshot;
    int64_t boundary;
    CleanupPlan *plan;
    const char *folder;  // That is being listed.
    FileList *sidecars;
    PathSet *named_sidecars;
    int64_t sidecars_before_ms;
    Arena scratch;
} Cut;

static ListedFile listed(const char *path, FileKind kind, const FileInfo *info) {
    return (ListedFile){path, kind, (int64_t)info->size_bytes, .modified_ms = info->modified_ms};
}

static bool offer_below(Cut *cut, const LogFiles *files, int64_t version, FileKind kind, Error *err) {
    for (size_t i = 0; i < files->count && files->items[i].version < version; i++) {
        arena_reset(&cut->scratch);
        const LogFile *file = &files->items[i];
        ListedFile offered =
            listed(log_file_path(&cut->snapshot->log, file, &cut->scratch), kind, &file->info);
        if (!file_list_add(cut->plan->files, &offered, err)) return false;
    }
    return true;
}

static bool list_log_folder(Cut *cut, const char *name, FileVisitor *visit, Error *err) {
    Arena arena = {0};
    cut->folder = path_join(&arena, cut->snapshot->log.folder, name);
    bool ok =
        store_list(cut->snapshot->log.store, cut->folder, visit, cut, err) || err->cause == CAUSE_NOT_FOUND;
    cut->folder = NULL;
    arena_free(&arena);
    return ok;
}

static bool add_entry(Cut *cut, FileList *list, FileKind kind, const FileInfo *info, Error *err) {
    arena_reset(&cut->scratch);
    ListedFile file = listed(path_join(&cut->scratch, cut->folder, info->name), kind, info);
    return info->is_folder || info->is_link || file_list_add(list, &file, err);
}

// "<version>.<uuid>.json"
static bool offer_staged_commit(void *context, const FileInfo *info, Error *err) {
    Cut *cut = context;
    int64_t version = 0;
    const char *rest;
    if (!log_split_name(info->name, &version, &rest) || version > cut->boundary || *rest != '.') return true;
    Slice unique = slice_of(rest + 1, strcspn(rest + 1, "."));
    uint8_t uuid[16];
    return !text_to_uuid(unique, uuid) || strcmp(rest + 1 + unique.size, ".json") != 0 ||
           add_entry(cut, cut->plan->files, FILE_COMMIT, info, err);
}

static bool note_sidecar(void *context, const FileInfo *info, Error *err) {
    Cut *cut = context;
    return info->name[0] == '.' || !text_ends_with(info->name, ".parquet") ||
           add_entry(cut, cut->sidecars, FILE_SIDECAR, info, err);
}

static bool offer_sidecar(void *context, const ListedFile *file, Error *err) {
    Cut *cut = context;
    bool is_named = false;
    if (!path_set_has(cut->named_sidecars, path_name(file->path), &is_named, err)) return false;
    if (is_named) return true;
    if (file->modified_ms < cut->sidecars_before_ms) return file_list_add(cut->plan->files, file, err);
    ListedFile spared = *file;
    spared.note = "it is recent enough to belong to a checkpoint that is being written";
    return file_list_add(cut->plan->spared, &spared, err);
}

// Sidecars can be shared, and a checkpoint under the classic name can have them too.
static bool visit_sidecars_from(const Snapshot *snapshot, int64_t version, NeededVisitor *visit,
                                void *context, Error *err) {
    const Log *log = &snapshot->log;
    Arena arena = {.budget = snapshot->arena.budget};
    bool ok = true;
    for (size_t i = 0; ok && i < log->checkpoints.count; i++, arena_reset(&arena)) {
        SizedPathList sidecars = {0};
        if (log->checkpoints.items[i].version < version) continue;
        ok =
            env_check_cancelled(snapshot->table.env, err) &&
            checkpoint_sidecars(snapshot->table.env, log, &log->checkpoints.items[i], &arena, &sidecars, err);
        for (size_t s = 0; ok && s < sidecars.count; s++)
            ok = visit(context, &(NeededFile){.path = sidecars.items[s].path}, err);
    }
    arena_free(&arena);
    return ok;
}

// By name alone, since a checkpoint may spell the folder in its own way.
static bool note_named_sidecar(void *context, const NeededFile *file, Error *err) {
    return path_set_add(context, path_name(file->path), NULL, err);
}

static bool offer_sidecars(Cut *cut, Error *err) {
    cut->sidecars = file_list_new(cut->snapshot->table.env);
    cut->named_sidecars = path_set_new(cut->snapshot->table.env);
    bool ok = list_log_folder(cut, SIDECAR_FOLDER, note_sidecar, err);
    if (ok && file_list_total(cut->sidecars).files)
        ok =
            visit_sidecars_from(cut->snapshot, cut->boundary, note_named_sidecar, cut->named_sidecars, err) &&
            file_list_each(cut->sidecars, offer_sidecar, cut, err);
    path_set_free(cut->named_sidecars);
    file_list_free(cut->sidecars);
    return ok;
}

static bool offer_files(Cut *cut, Error *err) {
    const Log *log = &cut->snapshot->log;
    // A compacted log that starts at the boundary would be replayed onto the version before it.
    bool ok = offer_below(cut, &log->commits, cut->boundary, FILE_COMMIT, err) &&
              offer_below(cut, &log->checksums, cut->boundary, FILE_CHECKSUM, err) &&
              offer_below(cut, &log->compacted_logs, cut->boundary + 1, FILE_COMPACTED_LOG, err) &&
              list_log_folder(cut, "_staged_commits", offer_staged_commit, err) &&
              offer_below(cut, &log->checkpoint_files, cut->boundary, FILE_CHECKPOINT, err) &&
              offer_sidecars(cut, err);
    arena_free(&cut->scratch);
    return ok;
}

static const char *why_held(const Holds *holds, Boundary boundary, int64_t version, Arena *arena) {
    const Hold *hold = holds_of_version(holds, version), *oldest = holds_oldest(holds);
    if (hold) return hold->name;
    if (version > oldest->version) return arena_printf(arena, "newer than the version of %s", oldest->name);
    if (boundary.why_lower) return boundary.why_lower;
    return arena_printf(arena, "needed to rebuild version %" PRId64 ", for want of a checkpoint",
                        oldest->version);
}

static bool describe_versions(const Holds *holds, Boundary boundary, Arena *arena, CleanupPlan *out,
                              Error *err) {
    const Snapshot *snapshot = holds->timeline.snapshot;
    const Log *log = &snapshot->log;
    *out = (CleanupPlan){.files = out->files, .spared = out->spared, .is_sequence = true};
    out->modified_before_ms = INT64_MAX;  // A checkpoint or compacted log can be much newer than its version.
    size_t count = 0;
    while (count < log->commits.count && log->commits.items[count].version < holds->list.items[0].version)
        count++;
    CommitRun run;
    commit_run_start(&run, snapshot->table.env, log, log->commits.items, count);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        const LogFile *commit = &log->commits.items[i];
        PlannedVersion version;
        ok =
            timeline_describe(&holds->timeline, commit_run_reach(&run, commit), commit, arena, &version, err);
        if (!ok) break;
        if (commit->version >= boundary.version)
            version.reason = why_held(holds, boundary, commit->version, arena);
        LIST_PUSH(arena, version.reason ? &out->held : &out->dropped, version);
    }
    commit_run_end(&run);
    int64_t oldest = MAX(log_oldest_rebuildable(log, snapshot->version), log->commits.items[0].version);
    return ok && timeline_describe(&holds->timeline, log, log_commit(log, MAX(oldest, boundary.version)),
                                   arena, &out->oldest_kept, err);
}

static Cut cut_at(const Holds *holds, Boundary boundary, int64_t now_ms, CleanupPlan *plan) {
    return (Cut){holds->timeline.snapshot, boundary.version, plan,
                 .sidecars_before_ms = MIN(holds->list.items[0].since_ms, now_ms - SIDECAR_AGE_MIN_MS)};
}

bool log_cleanup_plan(const Snapshot *snapshot, const Retention *retention, const Allowance *allowed,
                      Arena *arena, CleanupPlan *out, Error *err) {
    Holds holds;
    Boundary boundary;
    if (!holds_find(snapshot, CLEANUP_METADATA, retention, arena, &holds, err)) return false;
    do {
        if (!boundary_find(&holds, retention->now_ms, arena, &boundary, err) ||
            !describe_versions(&holds, boundary, arena, out, err))
            return false;
    } while (holds_add_unapproved(&holds, &out->dropped, allowed, arena));
    if (boundary.version == NOT_GIVEN) return true;

    Cut cut = cut_at(&holds, boundary, retention->now_ms, out);
    if (!offer_files(&cut, err)) return false;
    out->needs_commit = file_list_total(out->files).files > 0;
    return !out->needs_commit || boundary_prove(snapshot, boundary.version, err);
}

bool log_cleanup_estimate(const Snapshot *snapshot, const Retention *retention, Arena *arena,
                          CleanupPlan *out, Error *err) {
    Holds holds;
    Boundary boundary;
    if (!holds_find(snapshot, CLEANUP_METADATA, retention, arena, &holds, err) ||
        !boundary_find(&holds, retention->now_ms, arena, &boundary, err))
        return false;
    Cut cut = cut_at(&holds, boundary, retention->now_ms, out);
    return boundary.version == NOT_GIVEN || offer_files(&cut, err);
}

typedef struct {
    const Log *log;
    NeededVisitor *visit;
    void *context;
    Arena scratch;
} Need;

static bool need_from(Need *need, const LogFiles *files, int64_t version, Error *err) {
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].version < version) continue;
        arena_reset(&need->scratch);
        NeededFile file = {.path = log_file_path(need->log, &files->items[i], &need->scratch)};
        if (!need->visit(need->context, &file, err)) return false;
    }
    return true;
}

static bool need_log_from(Need *need, const Snapshot *snapshot, int64_t version, Error *err) {
    const Log *log = need->log;
    bool has_sidecars = false;
    return store_exists(log->store, path_join(&need->scratch, log->folder, SIDECAR_FOLDER), &has_sidecars,
                        err) &&
           (!has_sidecars || visit_sidecars_from(snapshot, version, need->visit, need->context, err)) &&
           need_from(need, &log->commits, version, err) && need_from(need, &log->checksums, version, err) &&
           need_from(need, &log->compacted_logs, version + 1, err) &&
           need_from(need, &log->checkpoint_files, version, err);
}

bool log_cleanup_needed(const Snapshot *snapshot, const Retention *retention, NeededVisitor *visit,
                        void *context, Error *err) {
    Arena arena = {.budget = snapshot->arena.budget};
    Need need = {&snapshot->log, visit, context, {0}};
    Holds holds;
    Boundary boundary;
    bool ok = holds_find(snapshot, CLEANUP_METADATA, retention, &arena, &holds, err) &&
              boundary_find(&holds, retention->now_ms, &arena, &boundary, err) &&
              need_log_from(&need, snapshot, boundary.version, err);
    arena_free(&need.scratch);
    arena_free(&arena);
    return ok;
}

static bool has_unique_name(const Checkpoint *checkpoint) {
    return !checkpoint->parts[0].part_count &&
           !text_ends_with(checkpoint->parts[0].info.name, ".checkpoint.parquet");
}

// The snapshot's checkpoint is the newest that decodes, so it is at or above any boundary. A reader that
// knows only classic names must find one too, if only to learn from it that the protocol is too new.
bool log_cleanup_prepare(Snapshot *snapshot, Arena *arena, TextList *abandoned, Error *err) {
    const Checkpoint *checkpoint = snapshot->segment.checkpoint;
    if (!checkpoint) return true;
    return (!has_unique_name(checkpoint) ||
            checkpoint_write_classic(snapshot, checkpoint->version, arena, abandoned, err)) &&
           checkpoint_advance_hint(snapshot, checkpoint, err);
}
