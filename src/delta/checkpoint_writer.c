#include "delta/checkpoint_writer.h"

#include "delta/checkpoint_draft.h"
#include "delta/last_checkpoint.h"
#include "store/hadoop_checksum.h"

#define COMPACTED_COMMITS_MIN 2  // The protocol's.

static int64_t first_commit(const Snapshot *snapshot) {
    return snapshot->version + 1 - (int64_t)snapshot->segment.commit_count;
}

static const char *classic_path(const Log *log, int64_t version, Arena *arena) {
    return arena_printf(arena, "%s/%020" PRId64 ".checkpoint.parquet", log->folder, version);
}

static const char *final_path(const Snapshot *snapshot, CheckpointKind kind, Arena *arena) {
    const char *folder = snapshot->log.folder;
    if (kind == CHECKPOINT_COMPACTED_LOG)
        return arena_printf(arena, "%s/%020" PRId64 ".%020" PRId64 ".compacted.json", folder,
                            first_commit(snapshot), snapshot->version);
    if (kind == CHECKPOINT_V2)
        return arena_printf(arena, "%s/%020" PRId64 ".checkpoint.%s.json", folder, snapshot->version,
                            env_uuid(snapshot->table.env).text);
    return classic_path(&snapshot->log, snapshot->version, arena);
}

// What stands under a name that dredge wants.
typedef struct {
    bool exists;
    uint64_t size_bytes;
    CheckpointSummary summary;  // Of a checkpoint.
} Occupant;

// Fails if the file is there but does not decode, since it is never replaced.
static bool find_occupant(const Snapshot *snapshot, int64_t version, CheckpointKind kind, const char *path,
                          Occupant *out, Error *err) {
    *out = (Occupant){0};
    LogFile file = {.version = version};
    if (!store_stat(snapshot->table.store, path, &file.info, err)) return err->cause == CAUSE_NOT_FOUND;
    out->exists = true;
    out->size_bytes = file.info.size_bytes;
    if (!out->size_bytes)
        error_set(err, CAUSE_CORRUPT, "%s is empty", path);
    else if (kind == CHECKPOINT_COMPACTED_LOG
                 ? actions_read(snapshot->table.store, path, out->size_bytes, action_ignore, NULL, err)
                 : checkpoint_summarise(snapshot->table.env, &snapshot->log, &(Checkpoint){version, &file, 1},
                                        &out->summary, err))
        return true;
    if (err->cause != CAUSE_CORRUPT) return false;
    err->cause = CAUSE_REFUSED;
    error_wrap(err, "a damaged file has the name, and dredge replaces nothing in the log");
    return error_hint(err, "unless a writer is still at work on it, delete it; or wait for the next commit");
}

// If the table was made anew meanwhile, readers would take the old one's state for that of the new.
static bool check_same_log(const Snapshot *snapshot, Arena *arena, Error *err) {
    const LogFile *commit = log_commit(&snapshot->log, snapshot->version);
    const char *path = log_commit_path(&snapshot->log, snapshot->version, arena);
    FileInfo now;
    bool exists = store_stat(snapshot->table.store, path, &now, err);
    if (!exists && err->cause != CAUSE_NOT_FOUND) return false;
    return (exists && commit && now.identity == commit->info.identity) ||
           error_set(err, CAUSE_CONFLICT, "%s was replaced or deleted after it was read", path);
}

// A lost reply, or "name taken" for a request that the store sent twice, can both hide a success, so the name
// is looked at. `rival` is set if the file that is there is another writer's, which serves as well.
static CommitOutcome publish(const Snapshot *snapshot, CheckpointKind kind, const Draft *draft,
                             const char *path, Arena *arena, Occupant *rival, Error *err) {
    Store *store = snapshot->table.store;
    if (!env_check_cancelled(snapshot->table.env, err) || !check_same_log(snapshot, arena, err) ||
        !hadoop_checksum_void(store, path, err))
        return COMMIT_REJECTED;
    CommitOutcome outcome = store_publish(store, draft->path, path, err);
    if (outcome == COMMIT_LANDED || (outcome == COMMIT_REJECTED && err->cause != CAUSE_CONFLICT))
        return outcome;
    Error failure = *err;
    Occupant occupant;
    if (!find_occupant(snapshot, snapshot->version, kind, path, &occupant, err)) return COMMIT_UNKNOWN;
    if (!occupant.exists) {
        *err = failure;
        if (outcome == COMMIT_UNKNOWN) err->cause = CAUSE_COMMIT_UNKNOWN;
        return COMMIT_UNKNOWN;
    }
    Draft as_published = *draft;
    as_published.path = path;
    if (!draft_check_bytes(&as_published, &failure)) *rival = occupant;
    return COMMIT_LANDED;
}

static ListedFile listed(const Draft *draft, const char *path, FileKind kind) {
    return (ListedFile){.path = path, .kind = kind, .size_bytes = (int64_t)draft->size_bytes};
}

// `summary` describes the checkpoint that now has the name, whoever wrote it.
static bool write_and_publish(const Snapshot *snapshot, CheckpointKind kind,
                              const CheckpointSettings *settings, int64_t now_ms, Arena *arena,
                              CheckpointResult *out, CheckpointSummary *summary, Error *err) {
    CreatedFiles created = {.arena = arena};
    ProvenDraft draft;
    Occupant rival = {0};
    const char *path = final_path(snapshot, kind, arena);
    CommitOutcome outcome = checkpoint_draft(snapshot, kind, settings, now_ms, &created, &draft, err)
                                ? publish(snapshot, kind, &draft.top, path, arena, &rival, err)
                                : COMMIT_REJECTED;
    if (draft.top.path) LIST_PUSH(arena, &out->abandoned, draft.top.path);
    if (draft.sidecar.path && outcome == COMMIT_REJECTED)
        LIST_PUSH(arena, &out->abandoned, draft.sidecar.path);
    if (outcome != COMMIT_LANDED) return false;

    *summary = rival.summary;
    if (rival.exists) return true;
    if (draft.sidecar.path)
        LIST_PUSH(arena, &out->files, listed(&draft.sidecar, draft.sidecar.path, FILE_SIDECAR));
    LIST_PUSH(
        arena, &out->files,
        listed(&draft.top, path, kind == CHECKPOINT_COMPACTED_LOG ? FILE_COMPACTED_LOG : FILE_CHECKPOINT));
    out->contents = draft.contents;
    *summary = (CheckpointSummary){.version = snapshot->version,
                                   .actions = draft.actions,
                                   .add_files = draft.contents.live_files,
                                   .size_bytes = draft.top.size_bytes + draft.sidecar.size_bytes};
    return true;
}

static bool read_lag(Table *table, Arena *arena, CheckpointLag *out, Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    const Checkpoint *checkpoint = snapshot->segment.checkpoint;
    CheckpointSettings settings;
    if (!checkpoint_settings_read(&snapshot->metadata, &settings, err) ||
        !checkpoint_check_protection(&snapshot->metadata, snapshot->version, err))
        return false;
    *out = (CheckpointLag){
        .commits = (int64_t)snapshot->segment.commit_count,
        .interval_commits = settings.interval_commits,
        .checkpoint_version = checkpoint ? arena_printf(arena, "%" PRId64, checkpoint->version) : NULL,
    };
    return true;
}

static bool plan_hint(const Snapshot *snapshot, Arena *arena, CheckpointPlan *plan, Error *err) {
    const Log *log = &snapshot->log;
    const Checkpoint *newest = snapshot->segment.checkpoint;
    if (!plan->writes && !newest) return true;
    int64_t version = plan->writes ? snapshot->version : newest->version;
    Hint hint;
    if (!hint_read(log, &hint, err)) return false;
    plan->moves_hint = hint_is_stale(log, hint, version);
    if (hint.version > version && !hint_is_listed(log, hint))
        LIST_PUSH(
            arena, &plan->warnings,
            arena_printf(arena,
                         "%s/" HINT_NAME " names a checkpoint at version %" PRId64
                         " that was not found. It is never moved backwards: to have it repaired, delete it",
                         log->folder, hint.version));
    return true;
}

static bool plan_writing(Table *table, const CheckpointRequest *request, Arena *arena, CheckpointPlan *out,
                         Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    CheckpointSettings settings;
    *out = (CheckpointPlan){.request = *request};
    if (!read_lag(table, arena, &out->lag, err) ||
        !checkpoint_settings_read(&snapshot->metadata, &settings, err))
        return false;
    if (out->lag.commits) out->first_version = arena_printf(arena, "%" PRId64, first_commit(snapshot));
    if (request->compact_log) {
        out->kind = CHECKPOINT_COMPACTED_LOG;
        out->writes = out->lag.commits >= COMPACTED_COMMITS_MIN;
    } else {
        out->kind = settings.is_v2 ? CHECKPOINT_V2 : CHECKPOINT_CLASSIC;
        out->exists = !out->lag.commits;
        out->writes = !out->exists && (request->force || checkpoint_is_due(out->lag));
    }
    Occupant occupant = {0};
    if (out->writes && !find_occupant(snapshot, snapshot->version, out->kind,
                                      final_path(snapshot, out->kind, arena), &occupant, err))
        return false;
    if (occupant.exists) {
        out->exists = true;
        out->writes = false;
    }
    return (!out->writes || snapshot_check_sound(snapshot, err)) &&
           (request->compact_log || plan_hint(snapshot, arena, out, err));
}

static bool write_planned(Table *table, const CheckpointPlan *plan, Arena *arena, CheckpointResult *out,
                          Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    *out = (CheckpointResult){0};
    CheckpointSettings settings;
    if (!checkpoint_settings_read(&snapshot->metadata, &settings, err)) return false;
    settings.tombstone_age_ms = MAX(settings.tombstone_age_ms, plan->request.tombstone_age_ms_min);
    CheckpointSummary summary = {0};
    if (plan->writes &&
        !write_and_publish(snapshot, plan->kind, &settings, plan->request.now_ms, arena, out, &summary, err))
        return false;
    if (!plan->moves_hint) return true;
    if ((plan->writes ||
         checkpoint_summarise(table->env, &snapshot->log, snapshot->segment.checkpoint, &summary, err)) &&
        hint_advance(table->env, &snapshot->log, summary, &out->moved_hint, err))
        return true;
    // The hint is no commit: the table is sound whether or not it moved.
    if (err->cause == CAUSE_COMMIT_UNKNOWN) err->cause = CAUSE_STORAGE;
    return error_hint(err,
                      "readers still find the checkpoint by listing, and the next run repairs " HINT_NAME);
}

static bool weigh_log(Table *table, FileTotal *out, Error *err) {
    Arena arena = {.budget = table->env->budget};
    Log log;
    bool ok = log_list(table->store, table->info.location, &arena, &log, err);
    if (ok) *out = (FileTotal){log.file_count, log.size_bytes};
    arena_free(&arena);
    return ok;
}

const CheckpointOps DELTA_CHECKPOINT_OPS = {
    .lag = read_lag, .plan = plan_writing, .write = write_planned, .weigh_log = weigh_log};

static bool write_whole_state(const Snapshot *snapshot, Arena *arena, TextList *abandoned, Error *err) {
    CheckpointSettings settings;
    if (!checkpoint_settings_read(&snapshot->metadata, &settings, err) ||
        !snapshot_check_sound(snapshot, err))
        return false;
    settings.is_v2 = false;
    settings.tombstone_age_ms = settings.transaction_age_ms = FOREVER;
    CheckpointResult result = {.abandoned = *abandoned};
    CheckpointSummary summary;
    bool ok = write_and_publish(snapshot, CHECKPOINT_CLASSIC, &settings, 0, arena, &result, &summary, err);
    *abandoned = result.abandoned;
    return ok;
}

bool checkpoint_write_classic(Snapshot *snapshot, int64_t version, Arena *arena, TextList *abandoned,
                              Error *err) {
    const char *path = classic_path(&snapshot->log, version, arena);
    Occupant occupant;
    if (!find_occupant(snapshot, version, CHECKPOINT_CLASSIC, path, &occupant, err)) return false;
    if (occupant.exists) return true;
    if (!checkpoint_check_protection(&snapshot->metadata, version, err)) return false;
    if (version == snapshot->version) return write_whole_state(snapshot, arena, abandoned, err);
    Table *older = NULL;
    if (!snapshot->table.ops->reopen(&snapshot->table, arena_printf(arena, "%" PRId64, version), &older, err))
        return false;
    bool ok = write_whole_state(snapshot_of(older), arena, abandoned, err);
    older->ops->close(older);
    return ok;
}

bool checkpoint_advance_hint(const Snapshot *snapshot, const Checkpoint *checkpoint, Error *err) {
    const Log *log = &snapshot->log;
    Hint hint;
    if (!hint_read(log, &hint, err)) return false;
    if (!hint_is_stale(log, hint, checkpoint->version)) return true;
    CheckpointSummary summary;
    bool moved = false;
    return checkpoint_summarise(snapshot->table.env, log, checkpoint, &summary, err) &&
           hint_advance(snapshot->table.env, log, summary, &moved, err);
}
