// Committing a compaction: each attempt validates against the newest version, and builds on it.
#include "iceberg/replace.h"
#include "iceberg/snapshot_commit.h"

typedef struct {
    SnapshotCommit base;
    IcebergTable *table;
    CommitRequest *request;
    Arena *result_arena;
    PendingSources sources;
    ReplacementDraft draft;
} Commit;

static bool load_tip(Commit *commit, const Metadata *metadata, Arena *arena, Tip *tip, Error *err) {
    const ManifestReader *reader = &commit->base.files.reader;
    const Ref *ref = metadata_ref(metadata, iceberg_branch(commit->table));
    *tip = (Tip){.metadata = metadata,
                 .snapshot = ref && ref->is_branch ? metadata_snapshot(metadata, ref->snapshot_id) : NULL};
    ManifestList manifests;
    if (!manifest_list_read(reader, tip->snapshot, arena, &manifests, err) ||
        !census_collect(&commit->base.censuses, reader, &manifests, false, arena, &tip->data, err) ||
        !census_collect(&commit->base.censuses, reader, &manifests, true, arena, &tip->delete_manifests, err))
        return false;
    delete_index_build(&tip->delete_manifests, &commit->table->partitions, arena, &tip->deletes);
    return true;
}

static bool check_some_group_is_left(const CommitRequest *request, Error *err) {
    for (size_t i = 0; i < request->group_count; i++)
        if (!request->groups[i].conflict) return true;
    return request->group_count == 0 || error_set(err, CAUSE_CONFLICT, "%s", request->groups[0].conflict);
}

static CommitOutcome try_on(void *context, Metadata *newest, Error *err) {
    Commit *commit = context;
    IcebergTable *table = commit->table;
    Arena *arena = &newest->arena;
    Settings *settings = ARENA_NEW(arena, Settings, 1);
    NewSnapshot snapshot = snapshot_commit_draft(&commit->base, newest, settings);
    Tip tip;
    if (!settings_load(newest, arena, settings, err) || !load_tip(commit, newest, arena, &tip, err) ||
        !validate_groups(table, &tip, &commit->sources, commit->result_arena, err) ||
        !check_some_group_is_left(commit->request, err))
        return COMMIT_REJECTED;

    ManifestList manifests = {0};
    if (!replacement_write(table, &tip, commit->request, &commit->sources, &commit->draft,
                           &commit->base.files, arena, &manifests, &snapshot, err))
        return COMMIT_REJECTED;
    if (!snapshot.manifests_replaced) {
        commit->base.sent = (NewSnapshot){0};
        return COMMIT_LANDED;
    }
    snapshot.parent_id = tip.snapshot->id;
    if (!snapshot_commit_write_list(&commit->base, &manifests, &snapshot, err)) return COMMIT_REJECTED;
    return snapshot_commit_send(&commit->base, newest, &snapshot, err);
}

// The first commit after an upgrade to v3 numbers all rows. Outputs made from the open snapshot would lose
// those numbers.
static bool awaits_row_ids(const IcebergTable *table) {
    for (size_t i = 0; table->metadata->format_version >= 3 && i < table->manifests.count; i++) {
        const ManifestFile *file = &table->manifests.items[i];
        if (!file->holds_deletes && file->first_row_id == UNSET) return true;
    }
    return false;
}

static void report(const Commit *commit, CommitOutcome outcome, CommitResult *out) {
    Arena *arena = commit->result_arena;
    const NewSnapshot *sent = &commit->base.sent;
    out->attempts = commit->base.attempts.count;
    out->abandoned = snapshot_commit_abandoned(&commit->base, outcome, arena);
    if (outcome != COMMIT_LANDED || !sent->list.path) return;
    out->version = number_text(arena, sent->id);
    out->previous_version = number_text(arena, sent->parent_id);
    out->removed_delete_files = sent->removed.of[TALLY_DELETE_FILES];
    if (awaits_row_ids(commit->table))
        out->ends_run = "this run's commit, the first since the upgrade to v3, gave all rows their ids";
}

CommitOutcome iceberg_commit(Table *base, CommitRequest *request, Arena *arena, CommitResult *out,
                             Error *err) {
    IcebergTable *table = iceberg_of(base);
    *out = (CommitResult){0};
    if (!iceberg_survey(table, err) || !iceberg_check_rewrite(table, err)) return COMMIT_REJECTED;
    Commit commit = {.table = table, .request = request, .result_arena = arena};
    snapshot_commit_start(&commit.base, request->run_id,
                          (Attempts){table, try_on, .record_intent = request->record_intent,
                                     .intent_context = request->context});
    pending_sources_init(&commit.sources, request, &commit.base.arena);
    CommitOutcome outcome = attempts_run(&commit.base.attempts, err);
    report(&commit, outcome, out);
    replacement_draft_free(&commit.draft);
    snapshot_commit_end(&commit.base);
    return outcome;
}
