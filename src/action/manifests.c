#include "action/manifests.h"

#include "action/commit_check.h"
#include "action/discard.h"
#include "action/pause.h"

bool manifests_plan(Table *table, uint64_t target_bytes, Arena *arena, ManifestPlan *out, Error *err) {
    const ManifestOps *ops = table->ops->manifests;
    if (!ops) {
        error_set(err, CAUSE_UNSUPPORTED, "a Delta table has no manifests");
        return error_hint(err, "`dredge checkpoint` is what makes its queries cheaper to plan");
    }
    if (table->info.opted_out)
        return error_set(err, CAUSE_REFUSED, "the table property dredge.enabled is false");
    return ops->plan(table, target_bytes, arena, out, err) && ops->check_rewrite(table, err);
}

static bool check_commit(Table *table, const ManifestPlan *plan, ManifestReport *report, Error *err) {
    // What has landed is checked even if a stop was asked for.
    atomic_bool *cancelled = table->env->cancelled;
    table->env->cancelled = NULL;
    report->is_checked = table->ops->manifests->check_commit(table, plan, &report->commit, &report->after,
                                                             &report->planning_ms, err);
    table->env->cancelled = cancelled;
    return report->is_checked || commit_check_explain(report->commit.previous_version, report->version, err);
}

static bool each_file(const void *source, ListedFileVisitor *visit, void *context, Error *err) {
    const ManifestFiles *files = source;
    for (size_t i = 0; i < files->count; i++)
        if (!visit(context, &files->items[i], err)) return false;
    return true;
}

// The commit stands whether or not this succeeds.
static void record_commit(Journal *journal, const ManifestPlan *plan, CommitOutcome outcome, Arena *arena,
                          ManifestReport *report) {
    const ManifestCommit *sent = &report->commit;
    if (sent->attempts) journal_commit_outcome(journal, outcome, report->version);
    if (report->version) journal_version_after(journal, report->version);
    Error err;
    if (sent->version &&
        (!journal_file_source(journal, ROLE_WROTE, (FileSource){each_file, &sent->written}, &err) ||
         !journal_file_source(journal, ROLE_REPLACED, (FileSource){each_file, &plan->sources}, &err)))
        report->unrecorded = arena_strdup(arena, err.message);
}

static void record_figures(Journal *journal, const ManifestPlan *plan, const ManifestReport *report) {
    const PlanningCost *before = &plan->before, *after = &report->after;
    bool is_known = report->is_checked;
    journal_figure(journal, "manifests", (int64_t)before->manifests,
                   is_known ? (int64_t)after->manifests : -1);
    journal_figure(journal, "manifest_bytes", (int64_t)before->manifest_bytes,
                   is_known ? (int64_t)after->manifest_bytes : -1);
    journal_figure(journal, "planning_ms", plan->planning_ms, is_known ? report->planning_ms : -1);
}

typedef struct {
    Table *table;
    Journal *journal;
} Sender;

static bool record_intent(void *context, const char *commit_id, Error *err) {
    const Sender *sender = context;
    return pause_check(sender->table, sender->journal, err) &&
           journal_commit_intent(sender->journal, commit_id, err);
}

static bool commit(Table *table, const ManifestPlan *plan, const char *run_id, Journal *journal, Arena *arena,
                   ManifestReport *report, Error *err) {
    ManifestRequest request = {run_id, record_intent, &(Sender){table, journal}};
    ManifestCommit *sent = &report->commit;
    journal_expect(journal, (TotalsChange){0});
    CommitOutcome outcome = table->ops->manifests->commit(table, plan, &request, arena, sent, err);
    if (outcome == COMMIT_LANDED) report->version = sent->version;
    record_commit(journal, plan, outcome, arena, report);
    report->leftover_files = discard_uncommitted(table->store, &sent->abandoned, outcome, NULL);
    if (outcome != COMMIT_UNKNOWN) return outcome == COMMIT_LANDED;
    report->unknown_commit = sent->version;
    report->leftover_files += sent->written.count;
    err->cause = CAUSE_COMMIT_UNKNOWN;
    return false;
}

bool manifests_apply(Table *table, const ManifestPlan *plan, const char *run_id, Journal *journal,
                     Arena *arena, ManifestReport *out, Error *err) {
    *out = (ManifestReport){0};
    bool ok = !plan->sources.count || commit(table, plan, run_id, journal, arena, out, err);
    if (out->version) ok = check_commit(table, plan, out, err);
    if (out->version && !ok) pause_for_failed_check(table, journal, out->commit.previous_version, err);
    if (out->version && (ok || pause_is_called_for(err))) journal_commit_checked(journal);
    record_figures(journal, plan, out);
    return ok;
}
