// orphans_apply.c: record the marks; delete what is permitted, and forget its marks.
#include "action/orphans.h"

bool orphans_mark(const OrphanPlan *plan, uint64_t *new_marks, Error *err) {
    Journal *journal = plan->request.journal;
    FileTotal total = file_list_total(plan->files);
    journal_figure(journal, "candidate_files", -1, (int64_t)total.files);
    journal_figure(journal, "candidate_bytes", -1, (int64_t)total.bytes);
    return journal_keep_lock(journal, err) &&
           marks_replace(journal->state, journal->table, plan->files, plan->grounds.retention.age_ms,
                         plan->own_age_ms, new_marks, err);
}

static bool forget(const OrphanPlan *plan, const FileList *files, Error *err) {
    const Journal *journal = plan->request.journal;
    return !file_list_total(files).files || marks_remove(journal->state, journal->table, files, err);
}

// What the guard spares at the last moment was in use just now, so it must be marked anew. A file that could
// not be deleted stays marked, for the next sweep.
static bool delete_permitted(const OrphanPlan *plan, const Permit *permit, const FileList *files,
                             Progress progress, DeletionReport *out, Error *err) {
    Table *table = plan->table;
    Journal *journal = plan->request.journal;
    Deletion deletion = {plan->grounds, files, .journal = journal, .approved_by = permit->approved_by,
                         .progress = progress};
    if (!intent_publish(table, journal->run_id, journal->action, &deletion.intent, err)) return false;
    DeletionReport report = *out;
    report.spared = file_list_new(table->env);
    bool ok = deletion_run(table, &deletion, &report, err);
    intent_withdraw(deletion.intent);
    out->batches = report.batches;

    Error later, *tidying = ok ? err : &later;
    ok &= file_list_each(report.spared, file_list_add, out->spared, tidying) &&
          forget(plan, report.deleted, tidying) && forget(plan, report.gone, tidying) &&
          forget(plan, report.spared, tidying);
    file_list_free(report.spared);
    return ok;
}

bool orphans_sweep(const OrphanPlan *plan, const Permit *permit, Progress progress, DeletionReport *out,
                   Error *err) {
    Env *env = plan->table->env;
    *out = deletion_report_new(env);
    FileList *permitted = file_list_new(env);
    bool ok = file_list_each(plan->spared, file_list_add, out->spared, err) &&
              forget(plan, plan->void_marks, err) &&
              (!permit || (permit_sift(permit, plan->files, false, permitted, out->spared, err) &&
                           delete_permitted(plan, permit, permitted, progress, out, err)));
    file_list_free(permitted);

    FileTotal due = file_list_total(plan->files), deleted = file_list_total(out->deleted);
    journal_figure(plan->request.journal, "due_files", (int64_t)due.files,
                   (int64_t)(due.files - deleted.files));
    journal_figure(plan->request.journal, "due_bytes", (int64_t)due.bytes,
                   (int64_t)(due.bytes - deleted.bytes));
    return ok;
}
