#include "delta/cleanup.h"

#include "delta/data_paths.h"
#include "delta/holds.h"
#include "delta/last_checkpoint.h"
#include "delta/log_cleanup.h"
#include "delta/retention.h"
#include "delta/tail.h"
#include "delta/vacuum.h"

#define LOG_CLEANUP_PROPERTY "delta.enableExpiredLogCleanup"

static bool check_metadata(const Metadata *metadata, Cleanup cleanup, Error *err) {
    const char *verb = cleanup == CLEANUP_METADATA ? "clean the log of" : "vacuum";
    if (!protocol_check_upkeep(&metadata->protocol, verb, err)) return false;
    if (metadata_is_set(metadata, COORDINATOR_PROPERTY))
        return error_set(err, CAUSE_UNSUPPORTED,
                         "cannot %s this table: " COORDINATOR_PROPERTY " is set, so the log may lack commits",
                         verb);
    const char *enabled = metadata_property(metadata, LOG_CLEANUP_PROPERTY);
    if (cleanup == CLEANUP_METADATA && enabled && !metadata_flag(metadata, LOG_CLEANUP_PROPERTY))
        return error_set(err, CAUSE_REFUSED, "cannot %s this table: " LOG_CLEANUP_PROPERTY " is \"%s\"", verb,
                         enabled);
    return true;
}

// A log that was copied in part, or has lost its last commits, looks whole, and the files that those commits
// added look like orphans.
static bool check_log_end(const Log *log, Error *err) {
    Hint hint;
    if (!hint_read(log, &hint, err)) return false;
    const char *witness = hint.version > log->newest_version ? HINT_NAME : log_name_beyond_end(log);
    if (!witness) return true;
    Arena arena = {0};
    bool has_grown = false;
    bool ok =
        store_exists(log->store, log_commit_path(log, log->newest_version + 1, &arena), &has_grown, err);
    arena_free(&arena);
    if (!ok || has_grown) return ok;
    error_set(err, CAUSE_REFUSED, "%s/%s is of a later version than the last commit, %" PRId64, log->folder,
              witness, log->newest_version);
    return error_hint(err, "put the missing commits back; or, if there were none, delete that file");
}

static bool check(Table *table, Cleanup cleanup, Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    if (!check_metadata(&snapshot->metadata, cleanup, err))
        return error_wrap(err, "%s", table->info.location);
    return snapshot_check_sound(snapshot, err) && log_check_unbroken(&snapshot->log, err) &&
           check_log_end(&snapshot->log, err);
}

static bool own_retention(Table *table, Cleanup cleanup, Retention *out, Error *err) {
    out->keep_last = 1;
    return holds_own_age(snapshot_of(table), cleanup, &out->age_ms, err);
}

// What `plan` and `needed` infer from the commits holds only if none is lost, whoever calls them.
static bool check_commits(const Snapshot *snapshot, Error *err) {
    if (!log_commit(&snapshot->log, snapshot->version))
        return error_set(err, CAUSE_CORRUPT, "%s lacks its newest commit", snapshot->log.folder);
    return log_check_unbroken(&snapshot->log, err);
}

static bool plan(Table *table, Cleanup cleanup, const Retention *retention, const Allowance *allowed,
                 Arena *arena, CleanupPlan *out, Error *err) {
    assert(cleanup != CLEANUP_ORPHANS);
    const Snapshot *snapshot = snapshot_of(table);
    if (!check_commits(snapshot, err)) return false;
    return cleanup == CLEANUP_METADATA ? log_cleanup_plan(snapshot, retention, allowed, arena, out, err)
                                       : vacuum_plan(snapshot, retention, allowed, arena, out, err);
}

static bool estimate(Table *table, Cleanup cleanup, const Retention *retention, Arena *arena,
                     CleanupPlan *out, Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    if (!check_commits(snapshot, err)) return false;
    return cleanup == CLEANUP_METADATA ? log_cleanup_estimate(snapshot, retention, arena, out, err)
                                       : vacuum_estimate(snapshot, retention, arena, out, err);
}

static bool needed(Table *table, Cleanup cleanup, const Retention *retention, NeededVisitor *visit,
                   void *context, Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    if (!check_commits(snapshot, err) || !check_log_end(&snapshot->log, err)) return false;
    return cleanup == CLEANUP_METADATA ? log_cleanup_needed(snapshot, retention, visit, context, err)
                                       : vacuum_needed(snapshot, cleanup, retention, visit, context, err);
}

// No version is made, and whatever a failure leaves behind is as good as what was there.
static CommitOutcome commit(Table *table, const CleanupCommit *request, Arena *arena,
                            CleanupCommitResult *out, Error *err) {
    *out = (CleanupCommitResult){.dropped_versions = request->allowed.versions, .attempts = 1};
    bool ok = request->cleanup != CLEANUP_METADATA ||
              log_cleanup_prepare(snapshot_of(table), arena, &out->abandoned, err);
    return ok ? COMMIT_LANDED : COMMIT_REJECTED;
}

typedef struct {
    Snapshot *snapshot;
    Cleanup cleanup;
    NeededVisitor *visit;
    void *context;
    bool has_changed;  // For the reason in `change`.
    Error change;
} Watch;

static bool have_same_properties(const Metadata *before, const Metadata *after) {
    for (size_t i = 0; i < before->properties.entries.count; i++) {
        const MapEntry *old = &before->properties.entries.items[i],
                       *new = map_find(&after->properties, old->key);
        if (!new || strcmp(old->pointer, new->pointer) != 0) return false;
    }
    return before->properties.entries.count == after->properties.entries.count;
}

// A RESTORE repeats the protocol and the metadata, mostly as they are. A new schema does no harm either.
static bool check_harmless(const Watch *watch, const Action *action, Error *err) {
    const Snapshot *snapshot = watch->snapshot;
    bool is_protocol = action->kind == ACTION_PROTOCOL;
    Arena arena = {0};
    Metadata new;
    bool ok = metadata_decode(is_protocol ? action->body : snapshot->state.protocol,
                              is_protocol ? snapshot->state.metadata : action->body, &arena, &new, err) &&
              check_metadata(&new, watch->cleanup, err);
    if (ok &&
        (strcmp(new.id, snapshot->metadata.id) != 0 || !have_same_properties(&snapshot->metadata, &new)))
        ok = error_set(err, CAUSE_CONFLICT, "it has another id or other properties");
    arena_free(&arena);
    if (ok) return true;
    err->cause = CAUSE_CONFLICT;
    return error_wrap(err, "the table changed while dredge worked");
}

static bool visit_new_file(void *context, const Mention *mention, Error *err) {
    const Watch *watch = context;
    return watch->visit(watch->context, &(NeededFile){.path = mention->file.path}, err);
}

static bool watch_action(void *context, const Action *action, Error *err) {
    Watch *watch = context;
    if (action->kind == ACTION_PROTOCOL || action->kind == ACTION_METADATA) {
        watch->has_changed = watch->has_changed || !check_harmless(watch, action, &watch->change);
        return true;
    }
    return mentions_of_action(watch->snapshot, action, visit_new_file, watch, err);
}

static bool newly_needed(Table *table, Cleanup cleanup, NeededVisitor *visit, void *context, Error *err) {
    Watch watch = {snapshot_of(table), cleanup, visit, .context = context};
    Arena arena = {0};
    bool ok = tail_follow(watch.snapshot, watch_action, &watch, err) &&
              tail_check_base(watch.snapshot, &arena, err);
    arena_free(&arena);
    if (!watch.has_changed) return ok;
    *err = watch.change;
    return false;
}

static bool is_hidden(Table *table, const char *relative_path, bool is_folder) {
    return data_path_is_hidden(&snapshot_of(table)->metadata, relative_path, is_folder) ||
           data_path_is_iceberg_metadata(relative_path, is_folder);
}

const CleanupOps DELTA_CLEANUP_OPS = {
    .check = check,
    .own_retention = own_retention,
    .plan = plan,
    .commit = commit,
    .needed = needed,
    .newly_needed = newly_needed,
    .is_hidden = is_hidden,
    .holders = delta_holders,
    .estimate = estimate,
};
