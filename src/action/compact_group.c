#include "action/compact_group.h"

#include <stdlib.h>

// The first group always starts, or a slow plan would leave every run with nothing done.
bool group_is_out_of_time(const GroupContext *context) {
    int64_t deadline_ms = context->plan->options.deadline_ms;
    return deadline_ms && context->next_group && env_now_ms(context->table->env) >= deadline_ms;
}

GroupJob *group_job_start(GroupContext *context) {
    const CompactGroup *group = &context->plan->groups.items[context->next_group++];
    Budget *budget = context->table->env->budget;
    GroupJob *job = heap_alloc(sizeof *job);
    *job = (GroupJob){.arena = {.budget = budget},
                      .attempt = {.budget = budget},
                      .files = group->files,
                      .created = {.arena = &job->arena},
                      .progress = {context->progress, (int64_t)group->size_bytes}};
    // Its own copy, to drop files from.
    job->files.entries = ARENA_NEW(&job->arena, const FileEntry *, group->files.count);
    for (size_t i = 0; i < group->files.count; i++) job->files.entries[i] = group->files.entries[i];
    return job;
}

void group_job_free(GroupJob *job) {
    arena_free(&job->arena);
    arena_free(&job->attempt);
    free(job);
}

uint64_t group_job_memory(const GroupJob *job) {
    return arena_size(&job->arena) + arena_size(&job->attempt);
}

static void add_skip(GroupJob *job, const char *path, FileTotal sources, Fault why) {
    const char *message = path && !strstr(why.message, path)
                              ? arena_printf(&job->arena, "%s: %s", path, why.message)
                              : arena_strdup(&job->arena, why.message);
    const char *hint = arena_strdup_or_null(&job->arena, why.hint);
    Skip skip = {job->files.partition->label, path, sources, why.cause, message, hint};
    LIST_PUSH(&job->arena, &job->skips, skip);
}

void group_job_give_up(GroupJob *job, const Error *why) {
    FileTotal sources = {job->files.count, file_run_bytes(job->files)};
    add_skip(job, NULL, sources, (Fault){why->cause, why->message, why->hint});
    job->is_proven = false;
    job->is_given_up = true;
}

// Returns whether the failure costs only the group.
static bool absorb(GroupJob *job, const Error *why) {
    if (!cause_is_refusal(why->cause) && why->cause != CAUSE_CORRUPT && why->cause != CAUSE_NOT_FOUND)
        return false;
    group_job_give_up(job, why);
    return true;
}

static bool build_task(GroupJob *job, GroupContext *context, Error *err) {
    const CompactPlan *plan = context->plan;
    Table *table = context->table;
    RewriteTask *task = &job->task;
    DataFile *sources;
    arena_reset(&job->attempt);
    if (!file_set_load(plan->files, job->files, &job->attempt, &sources, err) ||
        !table->ops->task(table, sources, job->files.count, TASK_REWRITE, &job->attempt, task, err))
        return false;
    job->replacement = (Replacement){
        .sources = sources,
        .source_count = job->files.count,
        .task = task,
        .in_table_order = task->order.key_count > 0,
    };
    if (plan->thresholds.order) {
        Order table_order = task->order;
        if (!ordering_bind(&plan->options.ordering, task->schema, &job->attempt, &task->order, err))
            return false;
        job->replacement.in_table_order = order_equal(&table_order, &task->order);
    }
    if (plan->options.has_codec) {
        // The table's level is that of the table's codec.
        if (!task->writer.has_codec || task->writer.codec != plan->options.codec)
            task->writer.codec_level = 0;
        task->writer.has_codec = true;
        task->writer.codec = plan->options.codec;
    }
    if (job->row_group_bytes) task->writer.row_group_bytes = job->row_group_bytes;
    task->writer.target_bytes = plan->thresholds.target_bytes;
    task->output_stem = origin_stem(plan->thresholds.target_bytes, plan->thresholds.order, context->run_id,
                                    atomic_fetch_add(&context->attempts, 1), &job->attempt);
    return true;
}

bool group_job_prepare(GroupJob *job, GroupContext *context, bool *is_due, Error *err) {
    *is_due = !job->is_proven && !job->is_given_up && debt_has_gain(&context->plan->thresholds, job->files);
    if (*is_due && !(env_check_cancelled(context->table->env, err) && build_task(job, context, err))) {
        *is_due = false;
        if (!absorb(job, err)) return false;
    }
    if (!*is_due) progress_part_finish(&job->progress);
    return true;
}

static void drop_refused(GroupJob *job, const Attempt *attempt) {
    for (size_t i = 0; i < attempt->refusals.count; i++) {
        const SourceRefusal *refusal = &attempt->refusals.items[i];
        const DataFile *file = &job->replacement.sources[refusal->source];
        add_skip(job, arena_strdup(&job->arena, file->path), (FileTotal){1, file->size_bytes}, refusal->why);
        job->files.entries[refusal->source] = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < job->files.count; i++)
        if (job->files.entries[i]) job->files.entries[kept++] = job->files.entries[i];
    job->files.count = kept;
}

// Each further attempt has fewer sources or smaller row groups, so there is an end to them.
bool group_job_take(GroupJob *job, const Attempt *attempt, Error *err) {
    job->is_proven = attempt->is_proven;
    job->replacement.result = attempt->result;
    drop_refused(job, attempt);
    if (!attempt->failure.cause) return true;
    uint64_t smaller_bytes = attempt->smaller_row_group_bytes;
    if (!smaller_bytes || (job->row_group_bytes && smaller_bytes >= job->row_group_bytes))
        return fault_raise(&attempt->failure, err) || absorb(job, err);
    job->row_group_bytes = smaller_bytes;
    return true;
}

static void attempt_in_turn(GroupJob *job, const GroupContext *context, Attempt *out) {
    RewriteRun run = {
        .env = context->table->env,
        .store = context->table->store,
        .created = &job->created,
        .progress = progress_part_advance,
        .progress_context = &job->progress,
    };
    Env alone = *run.env;
    if (context->turns) {
        run.share_bytes = env_memory_share(run.env);
        run.env = &alone;
        alone.pool = pool_new(1);
    }
    turn_take(context->turns);
    attempt_run(run, &job->task, group_job_checks_values(job), &job->attempt, out);
    turn_give();
    if (context->turns) pool_free(alone.pool);
}

bool group_job_run(GroupJob *job, GroupContext *context, Error *err) {
    for (bool is_due; group_job_prepare(job, context, &is_due, err);) {
        if (!is_due) return true;
        Attempt attempt;
        attempt_in_turn(job, context, &attempt);
        if (!group_job_take(job, &attempt, err)) break;
    }
    return false;
}
