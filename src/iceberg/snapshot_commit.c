#include "iceberg/snapshot_commit.h"

static bool has_landed(void *context, const Metadata *newest) {
    const SnapshotCommit *commit = context;
    return metadata_snapshot(newest, commit->files.snapshot_id) != NULL;
}

void snapshot_commit_start(SnapshotCommit *commit, const char *run_id, Attempts attempts) {
    IcebergTable *table = attempts.table;
    Env *env = table->table.env;
    attempts.has_landed = has_landed;
    attempts.context = commit;
    attempts.created = &commit->files.created;
    *commit = (SnapshotCommit){
        .arena.budget = env->budget,
        .run_id = run_id,
        .censuses = {{.arena = &commit->arena}, &table->partitions, &table->censuses},
        .files = {.reader = table->reader, .uuid = env_uuid(env), .created.arena = &commit->arena},
        .attempts = attempts,
    };
}

void snapshot_commit_end(SnapshotCommit *commit) {
    arena_free(&commit->arena);
}

NewSnapshot snapshot_commit_draft(SnapshotCommit *commit, const Metadata *newest, const Settings *settings) {
    SnapshotFiles *files = &commit->files;
    files->reader.metadata = newest;
    files->settings = settings;
    while (!files->snapshot_id || metadata_snapshot(newest, files->snapshot_id))
        files->snapshot_id = (int64_t)(env_random_u64(files->reader.env) >> 1);
    return (NewSnapshot){
        .id = files->snapshot_id, .branch = iceberg_branch(commit->attempts.table), .run_id = commit->run_id};
}

static void note_superseded(SnapshotCommit *commit, const ManifestList *manifests) {
    Arena scratch = {.budget = commit->arena.budget};
    Map listed = {.arena = &scratch};
    for (size_t i = 0; i < manifests->count; i++)
        map_insert(&listed, slice_of_text(manifests->items[i].path), NULL);
    const TextList *created = &commit->files.created.paths;
    commit->superseded.count = 0;
    for (size_t i = 0; i < created->count; i++)
        if (!map_find(&listed, slice_of_text(created->items[i])))
            LIST_PUSH(&commit->arena, &commit->superseded, created->items[i]);
    arena_free(&scratch);
}

bool snapshot_commit_write_list(SnapshotCommit *commit, const ManifestList *manifests, NewSnapshot *snapshot,
                                Error *err) {
    note_superseded(commit, manifests);
    return manifest_list_write(&commit->files, snapshot->parent_id, manifests, &snapshot->list, err);
}

CommitOutcome snapshot_commit_send(SnapshotCommit *commit, Metadata *newest, const NewSnapshot *snapshot,
                                   Error *err) {
    CatalogChange change;
    change_build(newest, commit->files.settings, snapshot, env_now_ms(commit->files.reader.env), &change);
    commit->sent = *snapshot;
    const char *id = number_text(&commit->arena, snapshot->id);
    return attempts_send(&commit->attempts, newest, &change, id,
                         arena_printf(&commit->arena, "snapshot %s", id), err);
}

bool snapshot_commit_may_be_live(const SnapshotCommit *commit, CommitOutcome outcome) {
    return outcome != COMMIT_REJECTED && commit->sent.list.path;
}

TextList snapshot_commit_abandoned(const SnapshotCommit *commit, CommitOutcome outcome, Arena *arena) {
    TextList abandoned = {0};
    if (commit->attempts.is_any_draft_live) return abandoned;
    const TextList *files =
        snapshot_commit_may_be_live(commit, outcome) ? &commit->superseded : &commit->files.created.paths;
    for (size_t i = 0; i < files->count; i++)
        LIST_PUSH(arena, &abandoned, arena_strdup(arena, files->items[i]));
    return abandoned;
}
