// expire_apply.c: announce, plan afresh, remember, commit, check, delete, forget.
#include "action/commit_check.h"
#include "action/discard.h"
#include "action/expire.h"
#include "action/guard.h"
#include "action/load_cost.h"
#include "action/pause.h"
#include "base/map.h"
#include "state/backlog.h"

typedef struct {
    const Permit *permit;
    Journal *journal;
    Arena *arena;
    ExpireReport *report;
    Intent *intent;
    FileList *permitted;
    const char *commit_id, *commit_base;
    LoadCost after;
} Run;

static bool pins_equal(const PinList *a, const PinList *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        const char *left = a->items[i].version, *right = b->items[i].version;
        bool is_same = left && right ? strcmp(left, right) == 0 : left == right;
        if (!is_same || a->items[i].with_later != b->items[i].with_later) return false;
    }
    return true;
}

// A plan that nobody was waited for is as fresh as a second one would be, unless a lease came before the
// intent. Whatever else happened since, the commit and the guard each look for themselves.
static bool is_still_fresh(Run *run, const ExpirePlan *plan, bool *out, Error *err) {
    *out = false;
    if (!run->permit->is_immediate) return true;
    const Retention *retention = &plan->grounds.retention;
    LeaseList leases = {0};
    if (!leases_list(plan->table, retention->now_ms, run->arena, &leases, err)) return false;
    PinList pins = leases_pins(&leases, run->arena);
    *out = pins_equal(&pins, &retention->pins);
    return true;
}

static bool refresh_plan(Run *run, Error *err) {
    ExpireReport *report = run->report;
    const ExpirePlan *plan = report->plan;
    bool is_fresh;
    if (!is_still_fresh(run, plan, &is_fresh, err)) return false;
    if (is_fresh) return true;
    Table *table;
    if (!plan->table->ops->reopen(plan->table, NULL, &table, err)) return false;
    report->fresh_table = table;
    if (!guard_check_unchanged(plan->table, table, plan->request.cleanup, err) ||
        !expire_plan_again(plan, table, &run->permit->versions, run->arena, &report->fresh, err))
        return false;
    report->plan = &report->fresh;
    return true;
}

// The backlog

static bool forget(const ExpirePlan *plan, const FileList *files, Error *err) {
    const Journal *journal = plan->request.journal;
    return plan->request.cleanup != CLEANUP_VERSIONS || !file_list_total(files).files ||
           backlog_remove(journal->state, journal->table, files, err);
}

static bool forget_stale(const ExpirePlan *plan, Error *err) {
    return !plan->backlog_files || (forget(plan, plan->gone, err) && forget(plan, plan->spared, err));
}

// What a commit leaves unreferenced is remembered even if it is not permitted, for a later plan to offer.
static bool remember(Run *run, Error *err) {
    const ExpirePlan *plan = run->report->plan;
    const FileList *files = expire_plan_drops_by_commit(plan) ? plan->going : run->permitted;
    return plan->request.cleanup != CLEANUP_VERSIONS ||
           backlog_add(run->journal->state, run->journal->table, files, err);
}

// The commit

// Called before each attempt, so this is the last moment at which a signal or a lapse prevents the commit.
static bool record_intent(void *context, const char *commit_id, Error *err) {
    Run *run = context;
    run->commit_id = arena_strdup(run->arena, commit_id);
    return env_check_cancelled(run->report->plan->table->env, err) && intent_keep(run->intent, err) &&
           pause_check(run->report->plan->table, run->journal, err) && journal_keep_lock(run->journal, err) &&
           journal_commit_intent(run->journal, commit_id, err);
}

static bool check_loads(Table *table, const char *version, LoadCost *cost, Error *err) {
    return !version || load_cost_measure(table, version, cost, err) ||
           error_wrap(err, "version %s was to stay", version);
}

// These are the ends of what stays. The guard goes on to read all of it, and to look for each of its files.
static bool check_commit(Run *run, Error *err) {
    const ExpirePlan *plan = run->report->plan;
    const PlannedVersions *held = &plan->offer.held;
    LoadCost older;
    if (check_loads(plan->table, plan->table->info.version, &run->after, err) &&
        check_loads(plan->table, plan->offer.oldest_kept.version, &older, err) &&
        check_loads(plan->table, held->count ? held->items[0].version : NULL, &older, err))
        return true;
    if (err->cause == CAUSE_CANCELLED) return false;
    if (commit_check_was_prevented(err)) {
        error_wrap(err, "the commit landed, but could not be checked");
        return error_hint(err, "no file was deleted; run it again");
    }
    run->report->is_suspect = true;
    error_wrap(err, "the commit landed, but its check failed");
    pause_for_failed_check(plan->table, run->journal, NULL, err);
    return error_hint(err, "no file was deleted; dredge history shows what the table holds now");
}

// The table may have moved, so that the commit dropped less than was planned.
static void report_commit(Run *run, const CleanupCommitResult *result) {
    ExpireReport *report = run->report;
    const PlannedVersions *planned = &report->plan->offer.dropped;
    Map dropped = {.arena = run->arena};
    for (size_t i = 0; i < result->dropped_versions.count; i++)
        map_insert(&dropped, slice_of_text(result->dropped_versions.items[i]), NULL);
    for (size_t i = 0; i < planned->count; i++)
        if (map_find(&dropped, slice_of_text(planned->items[i].version)))
            LIST_PUSH(run->arena, &report->dropped, planned->items[i]);
    report->dropped_refs = result->dropped_refs;
    report->has_committed = report->dropped.count || report->dropped_refs.count;
}

static bool commit(Run *run, Error *err) {
    const ExpirePlan *plan = run->report->plan;
    Table *table = plan->table;
    if (!plan->offer.needs_commit) return true;
    CleanupCommit request = {
        .cleanup = plan->request.cleanup,
        .retention = plan->grounds.retention,
        .allowed = expire_plan_allowance(plan, run->arena),
        .run_id = run->journal->run_id,
        .record_intent = record_intent,
        .context = run,
    };
    CleanupCommitResult result = {0};
    CommitOutcome outcome = table->ops->cleanup->commit(table, &request, run->arena, &result, err);
    if (run->commit_id) journal_commit_outcome(run->journal, outcome, NULL);
    discard_uncommitted(table->store, &result.abandoned, outcome, NULL);
    if (outcome == COMMIT_UNKNOWN) {
        run->report->unknown_commit = run->commit_id;
        err->cause = CAUSE_COMMIT_UNKNOWN;
        return error_hint(err, "no file was deleted; running again is safe either way");
    }
    if (outcome == COMMIT_REJECTED) return false;
    run->commit_base = result.base;
    if (expire_plan_drops_by_commit(plan)) report_commit(run, &result);
    return check_commit(run, err);
}

// The run that left a backlog may have ended before it could look. Once a ref is lost, the files are left for
// a search for orphans, which spares them if the ref has been recovered by then.
static bool check_refs_kept(Run *run, Error *err) {
    const ExpirePlan *plan = run->report->plan;
    const CleanupOps *ops = plan->table->ops->cleanup;
    if (!ops->check_refs_kept ||
        ((!run->commit_base || ops->check_refs_kept(plan->table, run->commit_base, err)) &&
         (!plan->backlog_files || ops->check_refs_kept(plan->table, NULL, err))))
        return true;
    run->report->is_suspect = err->cause == CAUSE_CONFLICT;
    Error later;
    if ((err->cause == CAUSE_CONFLICT || err->cause == CAUSE_REFUSED) && !forget(plan, plan->going, &later))
        error_wrap(err, "%s", later.message);
    return false;
}

// The deletion

static bool delete_files(Run *run, Progress progress, Error *err) {
    ExpireReport *report = run->report;
    const ExpirePlan *plan = report->plan;
    Deletion deletion = {
        .grounds = plan->grounds,
        .files = run->permitted,
        .is_sequence = plan->offer.is_sequence,
        .intent = run->intent,
        .journal = run->journal,
        .approved_by = run->permit->approved_by,
        .progress = progress,
    };
    // What the guard spares is gathered apart, since a file that only lacked the permit must stay remembered.
    DeletionReport files = report->files;
    files.spared = file_list_new(plan->table->env);
    bool ok = deletion_run(plan->table, &deletion, &files, err);
    report->files.batches = files.batches;
    if (!expire_plan_drops_by_commit(plan) && file_list_total(files.deleted).files)
        report->dropped = plan->offer.dropped;

    Error later, *tidying = ok ? err : &later;
    ok &= file_list_each(files.spared, file_list_add, report->files.spared, tidying) &&
          forget(plan, files.deleted, tidying) && forget(plan, files.gone, tidying) &&
          forget(plan, files.spared, tidying);
    file_list_free(files.spared);
    return ok;
}

static bool take_stock(Run *run, Error *err) {
    const ExpirePlan *plan = run->report->plan;
    return file_list_each(plan->spared, file_list_add, run->report->files.spared, err) &&
           forget_stale(plan, err);
}

static bool carry_out(Run *run, Progress progress, Error *err) {
    ExpireReport *report = run->report;
    if (!intent_publish(report->plan->table, run->journal->run_id, run->journal->action, &run->intent, err) ||
        !refresh_plan(run, err) || !take_stock(run, err) ||
        !permit_sift(run->permit, report->plan->going, report->plan->offer.is_sequence, run->permitted,
                     report->files.spared, err))
        return false;
    if (!file_list_total(run->permitted).files && !expire_plan_drops_by_commit(report->plan)) return true;
    return remember(run, err) && commit(run, err) && check_refs_kept(run, err) &&
           delete_files(run, progress, err);
}

// Before and after are what is past its retention and still there.
static void record_figures(const ExpireReport *report, Journal *journal) {
    const ExpirePlan *plan = report->plan;
    FileTotal due = file_list_total(plan->going), deleted = file_list_total(report->files.deleted),
              gone = file_list_total(report->files.gone);
    int64_t versions = expire_plan_has_work(plan) ? (int64_t)plan->offer.dropped.count : 0;
    journal_figure(journal, "expired_versions", versions,
                   report->unknown_commit ? -1 : versions - (int64_t)report->dropped.count);
    journal_figure(journal, "expired_files", (int64_t)due.files,
                   (int64_t)(due.files - deleted.files - gone.files));
    journal_figure(journal, "expired_bytes", (int64_t)due.bytes,
                   (int64_t)(due.bytes - deleted.bytes - gone.bytes));
    const PlannedVersion *oldest = &plan->offer.oldest_kept;
    if (report->dropped.count && oldest->version)
        journal_figure(journal, "history_age_ms", -1, MAX(env_now_ms(plan->table->env) - oldest->time_ms, 0));
    journal_version_after(journal, plan->table->info.version);
}

bool expire_apply(const ExpirePlan *plan, const Permit *permit, Progress progress, Arena *arena,
                  ExpireReport *out, Error *err) {
    Env *env = plan->table->env;
    *out = (ExpireReport){.plan = plan, .files = deletion_report_new(env)};
    Run run = {
        .permit = permit,
        .journal = plan->request.journal,
        .arena = arena,
        .report = out,
        .permitted = file_list_new(env),
        .after = LOAD_COST_UNKNOWN,
    };
    bool ok = permit ? carry_out(&run, progress, err) : take_stock(&run, err);
    // Over a network a request can outlive its sender, and drop a version that was leased meanwhile.
    if (out->unknown_commit && path_is_remote(plan->table->info.location))
        intent_abandon(run.intent);
    else
        intent_withdraw(run.intent);
    file_list_free(run.permitted);
    record_figures(out, run.journal);
    // Every load lists a Delta log, which no commit and so no check has loaded since it was shortened.
    if (ok && plan->request.cleanup == CLEANUP_METADATA && !plan->table->info.metadata_file &&
        file_list_total(out->files.deleted).files)
        run.after = load_cost_now(plan->table);
    load_cost_record(run.journal, plan->table, run.after);
    return ok;
}

void expire_report_free(ExpireReport *report) {
    deletion_report_free(&report->files);
    expire_plan_free(&report->fresh);
    if (report->fresh_table) report->fresh_table->ops->close(report->fresh_table);
}
