#include "action/deletion.h"

#include "action/guard.h"
#include "action/pause.h"
#include "base/units.h"
#include "catalog/version_hint.h"
#include "store/hadoop_checksum.h"

// A rival's commit is seen only between batches. They start small, and grow until the cost of looking and of
// the audit is lost among the deletions.
#define FIRST_BATCH_FILES 32
#define BATCH_FILES_MAX 1000  // What S3 deletes with one request.

typedef struct {
    Table *table;
    const Deletion *deletion;
    DeletionReport *report;
    Guard *guard;
    FileList *batch, *survivors;
    FileList *deleted_since_look;
    uint64_t batch_limit;
    bool is_cut;      // A file of a sequence stays.
    bool is_stopped;  // For the reason in `stop`.
    bool has_failed;
    Error stop, first_failure;
} Run;

static bool may_go_on(Run *run, Error *err) {
    return env_check_cancelled(run->table->env, err) && intent_keep(run->deletion->intent, err) &&
           journal_keep_lock(run->deletion->journal, err);
}

static FileList *note_failure(Run *run, ListedFile *file, const Error *failure) {
    if (!run->has_failed) run->first_failure = *failure;
    run->has_failed = true;
    file->note = failure->message;
    return run->report->failed;
}

// Returns the report's list that the file belongs in, or NULL if it is to go. Its note says why it stays.
static FileList *judge(Run *run, ListedFile *file, const StoreItem *seen, Error *failure) {
    Verdict verdict;
    if (!guard_judge(run->guard, file, seen, false, &verdict, failure))
        return note_failure(run, file, failure);
    if (verdict == VERDICT_GOES) return NULL;
    if (verdict == VERDICT_SPARED) return run->report->spared;
    file->note = "it was gone already";
    return run->report->gone;
}

static bool record(Run *run, const ListedFile *file, FileList *list, Error *err) {
    return file_list_add(list, file, err) &&
           file_list_add(list == run->report->deleted ? run->deleted_since_look : run->survivors, file, err);
}

static void show_progress(const Run *run, const ListedFile *planned) {
    Progress progress = run->deletion->progress;
    if (progress.advance) progress.advance(progress.context, (uint64_t)MAX(planned->size_bytes, 0));
}

static bool spare_after_cut(Run *run, ListedFile *file, Error *err) {
    file->note = GUARD_SEQUENCE_NOTE;
    return file_list_add(run->report->spared, file, err);
}

static bool has_stopped(Run *run) {
    run->is_stopped = run->is_stopped || !may_go_on(run, &run->stop);
    return run->is_stopped;
}

static bool leave_unreached(void *context, const ListedFile *planned, Error *err) {
    ListedFile file = *planned;
    file.note = "the run stopped before it";
    return file_list_add(((Run *)context)->survivors, &file, err);
}

static bool settle_seen(void *context, const ListedFile *planned, const StoreItem *seen, Error *err) {
    Run *run = context;
    ListedFile file = *planned;
    if (run->is_cut) return spare_after_cut(run, &file, err) && file_list_add(run->survivors, &file, err);
    if (has_stopped(run)) return leave_unreached(run, planned, err);
    Error failure;
    Store *store = run->table->store;
    FileList *list = judge(run, &file, seen, &failure);
    if (!list)
        list = store->ops->remove(store, file.path, &failure) ? run->report->deleted
                                                              : note_failure(run, &file, &failure);
    bool stays = list == run->report->spared || list == run->report->failed;
    run->is_cut = run->deletion->is_sequence && stays && !hadoop_checksum_is_path(file.path);
    show_progress(run, planned);
    return record(run, &file, list, err);
}

static bool settle_file(void *context, const ListedFile *planned, Error *err) {
    return settle_seen(context, planned, NULL, err);
}

// A batch that an object store deletes with one request.
typedef struct {
    Run *run;
    Arena arena;
    ListedFile *files;
    FileList **lists;  // For each file, as `judge` gives it.
    size_t count;
    LIST(StoreItem) going;
} Bulk;

static bool add_to_bulk(void *context, const ListedFile *planned, const StoreItem *seen, Error *err) {
    (void)err;
    Bulk *bulk = context;
    ListedFile *file = &bulk->files[bulk->count];
    *file = *planned;
    file->path = arena_strdup(&bulk->arena, planned->path);
    Error failure;
    FileList *list = bulk->lists[bulk->count++] = judge(bulk->run, file, seen, &failure);
    if (file->note) file->note = arena_strdup(&bulk->arena, file->note);
    if (!list) LIST_PUSH(&bulk->arena, &bulk->going, (StoreItem){.path = file->path});
    return true;
}

static bool remove_bulk(Bulk *bulk, Error *err) {
    Run *run = bulk->run;
    if (bulk->going.count)
        store_remove_many(run->table->store, bulk->going.items, bulk->going.count, &bulk->arena);
    for (size_t i = 0, sent = 0; i < bulk->count; i++) {
        ListedFile *file = &bulk->files[i];
        FileList *list = bulk->lists[i];
        const Error *failure = list ? NULL : bulk->going.items[sent++].failure;
        if (!list) list = failure ? note_failure(run, file, failure) : run->report->deleted;
        show_progress(run, file);
        if (!record(run, file, list, err)) return false;
    }
    return true;
}

static bool settle_in_bulk(Run *run, Error *err) {
    size_t count = file_list_total(run->batch).files;
    Bulk bulk = {run, .arena.budget = run->table->env->budget};
    bulk.files = ARENA_NEW(&bulk.arena, ListedFile, count);
    bulk.lists = ARENA_NEW(&bulk.arena, FileList *, count);
    bool ok =
        stat_each(run->table->store, run->batch, add_to_bulk, &bulk, err) &&
        (has_stopped(run) ? file_list_each(run->batch, leave_unreached, run, err) : remove_bulk(&bulk, err));
    arena_free(&bulk.arena);
    return ok;
}

static bool settle_batch(Run *run, Error *err) {
    Table *table = run->table;
    if (!path_is_remote(table->info.location)) return file_list_each(run->batch, settle_file, run, err);
    // A bulk request may fail for any of its keys and go on, which would leave a hole in a sequence.
    if (run->deletion->is_sequence) return stat_each(table->store, run->batch, settle_seen, run, err);
    return settle_in_bulk(run, err);
}

static bool look_at_commits(Run *run, Error *err) {
    bool ok = guard_update(run->guard, err) &&
              guard_check_none_lost(run->guard, run->deleted_since_look, NULL, err);
    file_list_free(run->deleted_since_look);
    run->deleted_since_look = file_list_new(run->table->env);
    return ok;
}

// However the run ended, a lost file is the graver news. A look that fails may do so for that very file.
static bool look_at_end(Run *run, bool ok, Error *err) {
    const DeletionReport *report = run->report;
    // No commit can name old metadata files again.
    if (run->deletion->grounds.cleanup == CLEANUP_METADATA ||
        !(file_list_total(report->deleted).files || file_list_total(report->failed).files))
        return ok;
    Env *env = run->table->env;
    atomic_bool *cancelled = env->cancelled;
    env->cancelled = NULL;
    Error failure, loss;
    bool has_looked = guard_update_last(run->guard, &failure);
    bool is_whole = guard_check_none_lost(run->guard, report->deleted, report->failed, &loss);
    if (!is_whole) pause_for_failed_check(run->table, run->deletion->journal, NULL, &loss);
    env->cancelled = cancelled;

    if (!is_whole && (ok || pause_is_called_for(&loss))) {
        *err = loss;
        return false;
    }
    if (!ok || has_looked) return ok;
    *err = failure;
    return error_wrap(err, "the check after the last deletion");
}

static bool run_batch(Run *run, Error *err) {
    Journal *journal = run->deletion->journal;
    int64_t number;
    if (!may_go_on(run, err) || !pause_check(run->table, journal, err) || !look_at_commits(run, err) ||
        !journal_delete_intent(journal, run->deletion->approved_by, run->batch, &number, err))
        return false;
    run->report->batches++;
    run->survivors = file_list_new(run->table->env);
    bool ok = settle_batch(run, err) && journal_delete_result(journal, number, run->survivors, err);
    file_list_free(run->survivors);
    file_list_free(run->batch);
    run->batch = file_list_new(run->table->env);
    run->batch_limit = MIN(2 * run->batch_limit, BATCH_FILES_MAX);
    if (ok && run->is_stopped) *err = run->stop;
    return ok && !run->is_stopped;
}

static bool add_to_batch(void *context, const ListedFile *planned, Error *err) {
    Run *run = context;
    ListedFile file = *planned;
    if (run->is_cut) return spare_after_cut(run, &file, err);
    return file_list_add(run->batch, &file, err) &&
           (file_list_total(run->batch).files < run->batch_limit || run_batch(run, err));
}

static bool check_none_failed(const Run *run, Error *err) {
    uint64_t failed = file_list_total(run->report->failed).files;
    if (!failed) return true;
    *err = run->first_failure;
    if (failed > 1) error_wrap(err, "%s files could not be deleted; the first", count_format(failed).text);
    return error_hint(err, "the next run tries again");
}

// Some readers believe a version hint, and a stale one may lead them to a snapshot whose files are to go.
static bool move_hint(Table *table, Cleanup cleanup, Error *err) {
    return !table->info.metadata_file || cleanup == CLEANUP_METADATA ||
           version_hint_catch_up(table->store, table->info.metadata_file, err);
}

DeletionReport deletion_report_new(Env *env) {
    return (DeletionReport){file_list_new(env), file_list_new(env), file_list_new(env), file_list_new(env),
                            0};
}

void deletion_report_free(DeletionReport *report) {
    file_list_free(report->deleted);
    file_list_free(report->gone);
    file_list_free(report->spared);
    file_list_free(report->failed);
}

bool deletion_run(Table *table, const Deletion *deletion, DeletionReport *out, Error *err) {
    FileTotal total = file_list_total(deletion->files);
    if (!total.files) return true;
    Run run = {table,
               deletion,
               out,
               .batch = file_list_new(table->env),
               .deleted_since_look = file_list_new(table->env),
               .batch_limit = FIRST_BATCH_FILES};
    bool ok = guard_open(table, &deletion->grounds, true, deletion->intent, &run.guard, err) &&
              move_hint(table, deletion->grounds.cleanup, err);
    if (ok && deletion->progress.begin) deletion->progress.begin(deletion->progress.context, total.bytes);
    ok = ok && file_list_each(deletion->files, add_to_batch, &run, err) &&
         (!file_list_total(run.batch).files || run_batch(&run, err)) && check_none_failed(&run, err);
    ok = look_at_end(&run, ok, err);
    file_list_free(run.batch);
    file_list_free(run.deleted_since_look);
    guard_close(run.guard);
    return ok;
}
