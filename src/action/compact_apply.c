// compact_apply.c: run a plan's groups in batches, and commit each batch.
#include <pthread.h>
#include <stdlib.h>

#include "action/commit_check.h"
#include "action/compact_dispatch.h"
#include "action/compact_record.h"
#include "action/discard.h"
#include "action/pause.h"
#include "base/aside.h"

// A batch bounds what a crash or a stop can lose; each one costs the table a version.
#define BATCH_BYTES (4 * GIB)
#define BATCH_MS 60000
// On an object store a small group spends its time waiting, so this many are worked on at once.
#define SMALL_GROUPS_AT_ONCE 32
// While a cluster works, dredge looks for a signal this often, and for a pause this often.
#define STEP_MS 200
#define PAUSE_CHECK_MS 5000

typedef struct {
    GroupContext context;
    Env *env;
    Arena *arena;
    CompactReport *report;
    Journal *journal;
    KnownVersion known;
    const CommitRequest *request;  // That is being committed.
    Dispatcher *dispatcher;        // NULL if the groups are rewritten here.
    int64_t pause_seen_ms;
    const char *commit_id;
} Run;

typedef struct {
    Run *run;
    Arena arena;
    int64_t started_ms;
    pthread_mutex_t lock;  // Guards `arena`, `jobs`, `sources`, `room_bytes` and run->context.next_group.
    LIST(GroupJob *) jobs;
    FileTotal sources;
    int64_t room_bytes;  // For finished jobs, which hold megabytes each if the schema is wide.
    CommitOutcome outcome;
} Batch;

bool compact_batch_is_full(const Budget *budget, size_t groups, FileTotal sources, int64_t age_ms) {
    // Each group's task and statistics stay in memory until they are committed.
    return groups > 0 && (sources.bytes >= BATCH_BYTES || age_ms >= BATCH_MS ||
                          sources.files >= compact_files_max(budget) || groups >= budget->limit_bytes / MIB);
}

static bool has_work(const Run *run) {
    const GroupContext *context = &run->context;
    return dispatcher_busy(run->dispatcher) ||
           (context->next_group < context->plan->groups.count && !group_is_out_of_time(context));
}

// Those that are in no batch yet.
static size_t groups_waiting(const Run *run) {
    return run->context.plan->groups.count - run->context.next_group + dispatcher_busy(run->dispatcher);
}

static bool is_full(const Batch *batch, FileTotal sources) {
    const Env *env = batch->run->env;
    return batch->room_bytes < 0 || compact_batch_is_full(env->budget, batch->jobs.count, sources,
                                                          env_now_ms(env) - batch->started_ms);
}

static void add_job(Batch *batch, GroupJob *job) {
    LIST_PUSH(&batch->arena, &batch->jobs, job);
    batch->sources.files += job->files.count;
    batch->sources.bytes += file_run_bytes(job->files);
}

// The next group of the plan, or NULL if the batch takes no more.
static GroupJob *claim_job(Batch *batch) {
    Run *run = batch->run;
    GroupJob *job = NULL;
    pthread_mutex_lock(&batch->lock);
    if (!group_is_out_of_time(&run->context) && !is_full(batch, batch->sources)) {
        job = group_job_start(&run->context);
        add_job(batch, job);
    }
    pthread_mutex_unlock(&batch->lock);
    return job;
}

// Waiting groups hold their sources and their output, and together take a quarter of the memory at most.
static bool is_small(const Run *run, const CompactGroup *group) {
    // Any of the table's delete files may apply.
    uint64_t size_bytes = group->size_bytes + run->context.plan->before.delete_bytes;
    return path_is_remote(run->context.table->info.location) &&
           size_bytes <= run->env->budget->limit_bytes / 16 / SMALL_GROUPS_AT_ONCE;
}

static bool run_job(void *context, size_t index, Error *err) {
    (void)index;
    Batch *batch = context;
    GroupJob *job = claim_job(batch);
    if (!job) return true;
    bool ok = group_job_run(job, &batch->run->context, err);
    pthread_mutex_lock(&batch->lock);
    batch->room_bytes -= (int64_t)group_job_memory(job);
    pthread_mutex_unlock(&batch->lock);
    return ok;
}

static bool run_small_jobs(Batch *batch, size_t count, Error *err) {
    Run *run = batch->run;
    Turns turns;
    turns_init(&turns, pool_threads(run->env->pool));
    run->context.turns = &turns;
    Pool *pool = pool_new(MIN(count, MAX(SMALL_GROUPS_AT_ONCE, pool_threads(run->env->pool))));
    bool ok = pool_for(pool, count, run_job, batch, err);
    pool_free(pool);
    run->context.turns = NULL;
    turns_free(&turns);
    return ok;
}

static bool run_jobs(Batch *batch, Error *err) {
    Run *run = batch->run;
    const CompactPlan *plan = run->context.plan;
    size_t first_small = plan->groups.count;
    while (first_small > run->context.next_group && is_small(run, &plan->groups.items[first_small - 1]))
        first_small--;
    if (!pool_for(run->env->pool, first_small - run->context.next_group, run_job, batch, err)) return false;
    return run->context.next_group < first_small || first_small == plan->groups.count ||
           run_small_jobs(batch, plan->groups.count - first_small, err);
}

// A cluster should not go on for hours with work that could not be committed.
static bool may_go_on(Run *run, Error *err) {
    Progress progress = run->context.progress;
    progress.advance(progress.context, 0);  // Keeps the lock.
    if (!env_check_cancelled(run->env, err)) return false;
    int64_t now_ms = env_now_ms(run->env);
    if (llabs(now_ms - run->pause_seen_ms) < PAUSE_CHECK_MS) return true;
    run->pause_seen_ms = now_ms;
    Error why;  // Any other failure can wait for the check before the commit.
    if (pause_check(run->context.table, run->journal, &why) || why.cause != CAUSE_PAUSED) return true;
    *err = why;
    return false;
}

// A cluster may outrun the commits, so what has already arrived joins the batch however many bytes it has.
static bool gather_jobs(Batch *batch, Error *err) {
    Run *run = batch->run;
    while (has_work(run) && !is_full(batch, (FileTotal){.files = batch->sources.files})) {
        bool is_due = is_full(batch, batch->sources);
        GroupJob *job;
        if (!may_go_on(run, err) || !dispatcher_step(run->dispatcher, is_due ? 0 : STEP_MS, &job, err))
            return false;
        if (!job && is_due) break;
        if (!job) continue;
        add_job(batch, job);
        batch->room_bytes -= (int64_t)group_job_memory(job);
    }
    return true;
}

// Called before each attempt, so this is also the last moment at which a signal prevents the commit.
static bool record_intent(void *context, const char *commit_id, Error *err) {
    Run *run = context;
    run->commit_id = arena_strdup(run->arena, commit_id);
    journal_expect(run->journal, commit_expected_change(run->request));
    return env_check_cancelled(run->env, err) && pause_check(run->context.table, run->journal, err) &&
           journal_commit_intent(run->journal, commit_id, err);
}

static CommitRequest build_request(Batch *batch) {
    Run *run = batch->run;
    const CompactOptions *options = &run->context.plan->options;
    CommitRequest request = {
        .groups = ARENA_NEW(&batch->arena, Replacement, batch->jobs.count),
        .run_id = run->context.run_id,
        .predicate = options->where.text,
        .record_intent = record_intent,
        .context = run,
    };
    for (size_t i = 0; i < batch->jobs.count; i++)
        if (batch->jobs.items[i]->is_proven)
            request.groups[request.group_count++] = batch->jobs.items[i]->replacement;
    for (size_t i = 0; options->ordering.is_zorder && i < options->ordering.columns.count; i++)
        LIST_PUSH(&batch->arena, &request.zorder_columns, options->ordering.columns.items[i].path);
    return request;
}

// Returns how many groups the commit left out.
static size_t give_up_conflicts(Batch *batch, const CommitRequest *request) {
    size_t sent = 0, lost = 0;
    for (size_t i = 0; i < batch->jobs.count; i++) {
        GroupJob *job = batch->jobs.items[i];
        const char *conflict = job->is_proven ? request->groups[sent++].conflict : NULL;
        if (!conflict) continue;
        Error why;
        error_set(&why, CAUSE_CONFLICT, "%s", conflict);
        error_hint(&why, "the other writer's commit stands; run compact again");
        group_job_give_up(job, &why);
        lost++;
    }
    return lost;
}

static void report_group(CompactReport *report, const Replacement *group) {
    const RewriteResult *result = &group->result;
    report->removed.files += group->source_count;
    for (size_t i = 0; i < group->source_count; i++) report->removed.bytes += group->sources[i].size_bytes;
    report->added.files += result->output_count;
    for (size_t i = 0; i < result->output_count; i++) report->added.bytes += result->outputs[i].size_bytes;
    report->written_rows += result->source_rows - result->deleted_rows;
    report->deleted_rows += result->deleted_rows;
    report->routes.copied_bytes += result->routes.copied_bytes;
    report->routes.spliced_bytes += result->routes.spliced_bytes;
    report->routes.remapped_bytes += result->routes.remapped_bytes;
    report->routes.transcoded_bytes += result->routes.transcoded_bytes;
}

static void report_commit(Run *run, const CommitRequest *request, const CommitResult *result) {
    CompactCommit commit = {result->version, result->previous_version, .attempts = result->attempts};
    for (size_t i = 0; i < request->group_count; i++) {
        if (request->groups[i].conflict) continue;
        report_group(run->report, &request->groups[i]);
        commit.groups++;
    }
    run->report->removed_delete_files += result->removed_delete_files;
    LIST_PUSH(run->arena, &run->report->commits, commit);
}

static bool check_commit(Run *run, const CommitRequest *request, const CommitResult *result, Error *err) {
    // What has landed is checked even if a stop was asked for.
    atomic_bool *cancelled = run->env->cancelled;
    run->env->cancelled = NULL;
    bool ok = commit_check(run->context.table, request, result, &run->known, err);
    run->env->cancelled = cancelled;
    if (ok) return true;
    run->report->is_suspect = true;
    run->report->suspect_base = result->previous_version;
    return commit_check_explain(result->previous_version, result->version, err);
}

static bool settle_commit(Batch *batch, const CommitRequest *request, CommitResult result, Error *err) {
    Run *run = batch->run;
    Table *table = run->context.table;
    run->report->leftover_files += discard_uncommitted(table->store, &result.abandoned, batch->outcome, NULL);
    if (batch->outcome == COMMIT_UNKNOWN) {
        run->report->unknown_commit = run->commit_id;
        err->cause = CAUSE_COMMIT_UNKNOWN;
        return error_hint(err, "no file was deleted; dredge history shows whether the commit landed, and "
                               "running again is safe either way");
    }
    size_t lost = give_up_conflicts(batch, request);
    if (batch->outcome == COMMIT_REJECTED)
        return err->cause == CAUSE_CONFLICT && lost > 0 && lost == request->group_count;
    if (!result.version) return true;
    result.version = arena_strdup(run->arena, result.version);
    result.previous_version = arena_strdup(run->arena, result.previous_version);
    report_commit(run, request, &result);
    if (!check_commit(run, request, &result, err)) return false;
    if (!result.ends_run || !groups_waiting(run)) return true;
    error_set(err, CAUSE_REFUSED, "%s", result.ends_run);
    return error_hint(err, "run compact again for the rest");
}

// A commit stands whether or not its files can be recorded, which happens while it is checked.
static bool commit_batch(Batch *batch, CommitRequest *request, Error *err) {
    Run *run = batch->run;
    Table *table = run->context.table;
    CommitResult result = {0};
    run->request = request;
    batch->outcome = table->ops->commit(table, request, &batch->arena, &result, err);
    // A retry may find nothing left to commit, which is a success but no landing.
    CommitOutcome sent =
        batch->outcome == COMMIT_LANDED && !result.version ? COMMIT_REJECTED : batch->outcome;
    journal_commit_outcome(run->journal, sent, result.version);
    if (sent == COMMIT_REJECTED) return settle_commit(batch, request, result, err);
    Aside aside;
    CommitRecord record = {run->journal, request};
    aside_start(&aside, compact_record_files, &record);
    bool ok = settle_commit(batch, request, result, err);
    Error unrecorded;
    if (!aside_finish(&aside, &unrecorded))
        run->report->unrecorded = arena_strdup(run->arena, unrecorded.message);
    if (sent == COMMIT_LANDED && (!run->report->is_suspect || pause_is_called_for(err)))
        journal_commit_checked(run->journal);
    return ok;
}

static void report_skip(Run *run, Skip skip) {
    if (skip.path) skip.path = arena_strdup(run->arena, skip.path);
    skip.message = arena_strdup(run->arena, skip.message);
    if (skip.hint) skip.hint = arena_strdup(run->arena, skip.hint);
    LIST_PUSH(run->arena, &run->report->skips, skip);
}

// `stop` is why the run ends here, or NULL.
static void settle_job(Run *run, GroupJob *job, CommitOutcome outcome, const Error *stop) {
    const RewriteResult *sent = job->is_proven ? &job->replacement.result : NULL;
    run->report->leftover_files +=
        discard_uncommitted(run->context.table->store, &job->created.paths, outcome, sent);
    bool has_landed = job->is_proven && outcome == COMMIT_LANDED;
    if (stop && !has_landed && !job->is_given_up && job->files.count) group_job_give_up(job, stop);
    for (size_t i = 0; i < job->skips.count; i++) report_skip(run, job->skips.items[i]);
    group_job_free(job);
}

// With no groups left, this is the commit that only drops dangling delete files.
static bool run_batch(Run *run, Error *err) {
    Batch batch = {
        .run = run,
        .arena = {.budget = run->env->budget},
        .started_ms = env_now_ms(run->env),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .room_bytes = (int64_t)(budget_left(run->env->budget) / 4),
        .outcome = COMMIT_REJECTED,
    };
    size_t waiting = groups_waiting(run);
    bool ok = run->dispatcher ? gather_jobs(&batch, err) : run_jobs(&batch, err);
    CommitRequest request = build_request(&batch);
    if (ok && (request.group_count || !waiting)) {
        ok = commit_batch(&batch, &request, err);
    } else if (!ok && request.group_count && dispatcher_has_lost_cluster(run->dispatcher)) {
        Error later;  // What the cluster had delivered is sound.
        if (!commit_batch(&batch, &request, &later)) *err = later;
    }
    for (size_t i = 0; i < batch.jobs.count; i++)
        settle_job(run, batch.jobs.items[i], batch.outcome, ok ? NULL : err);
    pthread_mutex_destroy(&batch.lock);
    arena_free(&batch.arena);
    return ok;
}

static void report_unstarted(Run *run, const Error *stop) {
    const CompactPlan *plan = run->context.plan;
    const char *message = arena_printf(run->arena, "not started: %s", stop->message);
    for (size_t i = run->context.next_group; i < plan->groups.count; i++) {
        const CompactGroup *group = &plan->groups.items[i];
        Skip skip = {
            .partition = group->files.partition->label,
            .sources = {group->files.count, group->size_bytes},
            .cause = stop->cause,
            .message = message,
        };
        LIST_PUSH(run->arena, &run->report->skips, skip);
    }
}

static void report_left(Run *run) {
    const CompactPlan *plan = run->context.plan;
    for (size_t i = run->context.next_group; i < plan->groups.count; i++) {
        run->report->left.files += plan->groups.items[i].files.count;
        run->report->left.bytes += plan->groups.items[i].size_bytes;
    }
}

// Any commit drops the dangling delete files. A run that lost a group leaves the table as it was instead.
static bool needs_bare_commit(const Run *run) {
    for (size_t i = 0; i < run->report->skips.count; i++)
        if (!run->report->skips.items[i].path) return false;
    return run->context.plan->dangling_delete_files && !run->report->commits.count;
}

static bool run_groups(Run *run, Error *err) {
    run->pause_seen_ms = env_now_ms(run->env);
    bool ok = !compact_uses_spark(run->context.plan) ||
              dispatcher_start(&run->context, run->arena, run->report, &run->dispatcher, err);
    while (ok && has_work(run)) ok = run_batch(run, err);
    for (GroupJob *job; (job = dispatcher_abandon(run->dispatcher));)
        settle_job(run, job, COMMIT_REJECTED, err);
    return ok;
}

bool compact_apply(Table *table, const CompactPlan *plan, const char *run_id, Journal *journal,
                   Progress progress, Arena *arena, CompactReport *out, Error *err) {
    *out = (CompactReport){.left = plan->left};
    for (size_t i = 0; i < plan->skips.count; i++) LIST_PUSH(arena, &out->skips, plan->skips.items[i]);
    Heartbeat heartbeat = {journal, progress, .mutex = PTHREAD_MUTEX_INITIALIZER};
    Run run = {
        .context = {.table = table,
                    .plan = plan,
                    .run_id = run_id,
                    .progress = heartbeat_progress(&heartbeat)},
        .env = table->env,
        .arena = arena,
        .report = out,
        .journal = journal,
        .known = {table->info.version, plan->before},
    };
    if (progress.begin && plan->groups.count) progress.begin(progress.context, plan->work.bytes);
    bool ok = run_groups(&run, err);
    if (ok && needs_bare_commit(&run)) ok = run_batch(&run, err);
    if (out->is_suspect) pause_for_failed_check(table, journal, out->suspect_base, err);
    dispatcher_end(run.dispatcher, !ok);
    if (ok)
        report_left(&run);
    else
        report_unstarted(&run, err);
    out->after_version = run.known.version;
    out->after = run.known.census;
    compact_record_figures(journal, plan, out);
    pthread_mutex_destroy(&heartbeat.mutex);
    return ok;
}
