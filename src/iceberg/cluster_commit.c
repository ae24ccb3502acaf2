// Committing rewritten manifests. They are written and proven once; each attempt then lists them with
// whatever else the newest snapshot has.
#include "iceberg/cluster_commit.h"

#include "iceberg/cluster_write.h"
#include "iceberg/snapshot_commit.h"

// The payload of a ManifestCommit.
typedef struct {
    EntryDigest digest;
    int64_t first_new_row_id;
    Tally kept;         // Of the manifests that the commit took over from its parent.
    PlanningCost cost;  // Without what other writers added meanwhile.
} Expectation;

typedef struct {
    SnapshotCommit base;
    IcebergTable *table;
    const ManifestPlan *plan;
    Map sources;  // By path, to the Census.
    ManifestList written;
    Expectation expectation;
} Commit;

static bool check_rewrite(Table *base, Error *err) {
    IcebergTable *table = iceberg_of(base);
    Catalog *catalog = table->catalog;
    return iceberg_check_files(table, err) && iceberg_check_clock(base->env, table->metadata, err) &&
           catalog->ops->check_commit(catalog, table->name, &table->metadata->head,
                                      settings_metadata_folder(table->metadata, &table->arena), err);
}

// Gives what planning would then cost.
static bool write_manifests(Commit *commit, PlanningCost *cost, Error *err) {
    const Clustering *clustering = commit->plan->payload;
    ManifestList *written = &commit->written;
    for (size_t g = 0; g < clustering->groups.count; g++) {
        const ClusterGroup *group = &clustering->groups.items[g];
        size_t first = written->count;
        if (cluster_source_entries(group) &&
            !cluster_write(group, &commit->base.files, written, &commit->expectation.digest, err))
            return false;
        cluster_add_cost(group, written->count ? written->items + first : NULL, written->count - first, cost);
        for (size_t m = 0; m < group->members.count; m++) {
            const Census *census = group->members.items[m].census;
            if (group->members.items[m].is_source)
                map_insert(&commit->sources, slice_of_text(census->file.path), NULL)->pointer =
                    (void *)census;
        }
    }
    return true;
}

// Reads them as a list would have them read if the commit landed now.
static bool prove_manifests(Commit *commit, Error *err) {
    const Metadata *metadata = commit->table->metadata;
    ManifestList listed = {0};
    for (size_t i = 0; i < commit->written.count; i++) {
        ManifestFile file = commit->written.items[i];
        file.sequence = metadata->format_version == 1 ? 0 : metadata->last_sequence + 1;
        if (metadata->format_version >= 3) file.first_row_id = metadata->next_row_id;
        LIST_PUSH(&commit->base.arena, &listed, file);
    }
    return manifests_prove(&commit->base.files.reader, &listed, metadata->next_row_id,
                           &commit->expectation.digest, err);
}

// What its entries inherit counts too: the first commit after an upgrade to v3 gives old manifests row ids.
static bool is_source(const Commit *commit, const Census *census) {
    const MapEntry *entry = map_find(&commit->sources, slice_of_text(census->file.path));
    return entry && entry->pointer == census;
}

// Adds the new manifests of one kind of content, and those of the tip that stay. One without live entries
// only records an older snapshot's removals, and is dropped.
static bool list_manifests(Commit *commit, const ManifestList *tip, bool of_deletes, Arena *arena,
                           ManifestList *out, NewSnapshot *snapshot, Error *err) {
    CensusList censuses = {0};
    if (!census_collect(&commit->base.censuses, &commit->base.files.reader, tip, of_deletes, arena, &censuses,
                        err))
        return false;
    for (size_t i = 0; i < commit->written.count; i++) {
        ManifestFile file = commit->written.items[i];
        file.snapshot_id = snapshot->id;
        if (file.holds_deletes == of_deletes) LIST_PUSH(arena, out, file);
    }
    for (size_t i = 0; i < censuses.count; i++) {
        const Census *census = censuses.items[i];
        tally_add(&snapshot->total, &census->live);
        if (is_source(commit, census)) {
            snapshot->manifests_replaced++;
        } else if (census->count) {
            snapshot->manifests_kept++;
            tally_add(&commit->expectation.kept, &census->live);
            LIST_PUSH(arena, out, census->file);
        }
    }
    return true;
}

static bool give_way(const char *why, Error *err) {
    error_set(err, CAUSE_CONFLICT, "%s", why);
    return error_hint(err, "the other writer's commit stands; run rewrite-manifests again");
}

// A source that has left the tip may hold a file that was removed meanwhile, which its copy would revive.
static bool rebase(Commit *commit, const Metadata *newest, Arena *arena, ManifestList *out,
                   NewSnapshot *snapshot, Error *err) {
    const Ref *ref = metadata_ref(newest, snapshot->branch);
    if (!ref || !ref->is_branch) return give_way("the branch was removed", err);
    if (newest->format_version != commit->table->metadata->format_version)
        return give_way("the table's format version changed", err);
    snapshot->parent_id = ref->snapshot_id;
    commit->expectation.kept = (Tally){0};
    ManifestList tip;
    if (!manifest_list_read(&commit->base.files.reader, metadata_snapshot(newest, ref->snapshot_id), arena,
                            &tip, err) ||
        !list_manifests(commit, &tip, false, arena, out, snapshot, err) ||
        !list_manifests(commit, &tip, true, arena, out, snapshot, err))
        return false;
    return snapshot->manifests_replaced == commit->plan->sources.count ||
           give_way("another writer changed or dropped a manifest that was being rewritten", err);
}

static bool write_list(Commit *commit, const ManifestList *manifests, Arena *arena, NewSnapshot *snapshot,
                       Error *err) {
    ManifestList read = {0};
    return snapshot_commit_write_list(&commit->base, manifests, snapshot, err) &&
           (manifest_list_read_file(&commit->base.files.reader, snapshot->list.path, arena, &read, err) ||
            proof_blame(err)) &&
           manifest_list_prove(&read, manifests, err);
}

static CommitOutcome try_on(void *context, Metadata *newest, Error *err) {
    Commit *commit = context;
    Arena *arena = &newest->arena;
    Settings *settings = ARENA_NEW(arena, Settings, 1);
    NewSnapshot snapshot = snapshot_commit_draft(&commit->base, newest, settings);
    snapshot.manifests_created = commit->written.count;
    snapshot.entries_processed = commit->plan->entries;
    ManifestList manifests = {0};
    if (!settings_load_for_metadata(newest, arena, settings, err) ||
        !rebase(commit, newest, arena, &manifests, &snapshot, err) ||
        !write_list(commit, &manifests, arena, &snapshot, err) ||
        !env_check_cancelled(commit->table->table.env, err))
        return COMMIT_REJECTED;
    commit->expectation.first_new_row_id = newest->next_row_id;
    return snapshot_commit_send(&commit->base, newest, &snapshot, err);
}

static CommitOutcome write_and_send(Commit *commit, Error *err) {
    Settings *settings = ARENA_NEW(&commit->base.arena, Settings, 1);
    if (!settings_load_for_metadata(commit->table->metadata, &commit->base.arena, settings, err))
        return COMMIT_REJECTED;
    settings->manifest_target_bytes = commit->plan->target_bytes;
    commit->base.files.settings = settings;
    commit->base.files.least_room_bytes = ROOM_BYTES_MIN;
    PlanningCost *cost = &commit->expectation.cost;
    if (!write_manifests(commit, cost, err)) return COMMIT_REJECTED;
    if (!planning_gains(&commit->plan->before, cost, GAIN_SHARE_MIN / 2)) return COMMIT_LANDED;
    return prove_manifests(commit, err) ? attempts_run(&commit->base.attempts, err) : COMMIT_REJECTED;
}

static void report_sent(const Commit *commit, Arena *arena, ManifestCommit *out) {
    out->version = number_text(arena, commit->base.sent.id);
    out->previous_version = number_text(arena, commit->base.sent.parent_id);
    out->payload = arena_copy(arena, slice_of(&commit->expectation, sizeof commit->expectation)).data;
    for (size_t i = 0; i < commit->written.count; i++) {
        const ManifestFile *file = &commit->written.items[i];
        LIST_PUSH(
            arena, &out->written,
            (ListedFile){arena_strdup(arena, file->path), FILE_MANIFEST, .size_bytes = file->size_bytes});
    }
    LIST_PUSH(
        arena, &out->written,
        (ListedFile){arena_strdup(arena, commit->base.sent.list.path), FILE_MANIFEST_LIST, .size_bytes = -1});
}

static CommitOutcome commit_manifests(Table *base, const ManifestPlan *plan, const ManifestRequest *request,
                                      Arena *arena, ManifestCommit *out, Error *err) {
    IcebergTable *table = iceberg_of(base);
    Commit commit = {.table = table, .plan = plan, .sources.arena = &commit.base.arena};
    snapshot_commit_start(&commit.base, request->run_id,
                          (Attempts){table, try_on, .record_intent = request->record_intent,
                                     .intent_context = request->context});
    CommitOutcome outcome = write_and_send(&commit, err);
    *out = (ManifestCommit){.attempts = commit.base.attempts.count,
                            .abandoned = snapshot_commit_abandoned(&commit.base, outcome, arena)};
    if (snapshot_commit_may_be_live(&commit.base, outcome)) report_sent(&commit, arena, out);
    snapshot_commit_end(&commit.base);
    return outcome;
}

// The new manifests are streamed and the others are known, so this needs no more memory than the commit did.
static bool check_entries(IcebergTable *table, const IcebergTable *reloaded, const Expectation *expectation,
                          Arena *arena, Error *err) {
    const ManifestReader *reader = &reloaded->reader;
    ManifestList listed, own = {0}, others = {0};
    if (!manifest_list_read(reader, reloaded->snapshot, arena, &listed, err)) return false;
    for (size_t i = 0; i < listed.count; i++)
        LIST_PUSH(arena, listed.items[i].snapshot_id == reloaded->snapshot->id ? &own : &others,
                  listed.items[i]);
    Censuses censuses = {{.arena = arena}, &table->partitions, &table->censuses};
    CensusList kept = {0};
    if (!census_collect(&censuses, reader, &others, false, arena, &kept, err) ||
        !census_collect(&censuses, reader, &others, true, arena, &kept, err))
        return false;
    Tally total = {0};
    for (size_t i = 0; i < kept.count; i++) tally_add(&total, &kept.items[i]->live);
    if (memcmp(&total, &expectation->kept, sizeof total) != 0)
        return error_set(err, CAUSE_UNPROVEN, "its files, rows or bytes differ from those of its parent");
    return manifests_prove(reader, &own, expectation->first_new_row_id, &expectation->digest, err);
}

static bool check_commit(Table *base, const ManifestPlan *plan, const ManifestCommit *commit,
                         PlanningCost *cost, int64_t *planning_ms, Error *err) {
    const Expectation *expectation = commit->payload;
    Table *reloaded;
    if (!base->ops->reopen(base, commit->version, &reloaded, err)) return false;
    Arena arena = {.budget = base->env->budget};
    bool ok = check_entries(iceberg_of(base), iceberg_of(reloaded), expectation, &arena, err);
    // Measuring holds a second census of the table. Having no room for that says nothing against the commit.
    ManifestPlan next;
    bool is_measured = ok && cluster_plan(reloaded, plan->target_bytes, &arena, &next, err);
    *cost = is_measured ? next.before : expectation->cost;
    *planning_ms = is_measured ? next.planning_ms : -1;
    arena_free(&arena);
    reloaded->ops->close(reloaded);
    return is_measured || (ok && err->cause == CAUSE_LIMIT);
}

const ManifestOps ICEBERG_MANIFEST_OPS = {cluster_plan, check_rewrite, commit_manifests, check_commit};
