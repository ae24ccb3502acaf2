// The life of a job: a thread runs its children, and tells the scheduler how they ended.
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "service/job_result.h"
#include "service/job_words.h"

#define STOP_GRACE_MS 10000
#define POLL_WAIT_US ((int64_t)2 * 1000 * 1000)

struct Job {
    Board *board;
    Edition *edition;
    Tended *table;
    ScheduledJob order;
    TextList branches;  // The edition's.
    bool is_launched;
    atomic_bool stop;
    ReasonText why_stopped;
    int64_t started_ms;
    // The rest is its thread's own.
    Arena arena;
    int64_t started_us;
    json_object *report;  // Of the main branch.
    uint64_t requests[REQUEST_KIND_COUNT];
};

static int64_t elapsed_ms(const Job *job) {
    return (monotonic_us() - job->started_us) / 1000;
}

// Its last line repeats the failure that its report has.
static void pass_on_remarks(Job *job, const char *remarks, const JobEnding *ending) {
    const char *echo = ending->record.cause
                           ? arena_printf(&job->arena, "dredge: %s: ", cause_name(ending->record.cause))
                           : NULL;
    char *rest = NULL;
    for (char *line = strtok_r(arena_strdup(&job->arena, remarks), "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        if (!echo || !text_starts_with(line, echo))
            board_say(job->board,
                      (LogLine){.level = ending->result.end == END_CRASHED ? LOG_ERROR_LEVEL : LOG_INFO_LEVEL,
                                "child_output",
                                line,
                                job->table->id,
                                .action = job_name(&job->order)});
}

static JobEnding run_child(Job *job, const ScheduledJob *part, const char *branch) {
    Arena *arena = &job->arena;
    ChildOrder order = {job_words_for(job->board, part, job->table, branch, arena),
                        job->edition->descriptor,
                        part->time_max_ms,
                        &job->stop,
                        STOP_GRACE_MS,
                        .is_background = true,
                        .is_skimmed = true};
    ChildEnd end;
    Error err;
    if (!child_run(&order, arena, &end, &err))
        return job_ending_excused("failed", STATUS_FAILED, arena_strdup(arena, err.message));
    JobEnding ending = job_ending_of(part, &end, arena);
    pass_on_remarks(job, end.remarks, &ending);
    job_count_requests(end.report, job->requests);
    if (branch)
        json_object_put(end.report);
    else
        job->report = end.report;
    return ending;
}

// Each child spaces only its own commits.
static void space_commits(Job *job) {
    Pace pace = {.per_second = (double)job->order.share.commits_per_minute / 60};
    (void)pace_book(&pace, 1);
    pace_wait(&pace, 1, &job->stop);
}

// The branches share the job's caps with the main one, which comes first.
static void run_branches(Job *job, JobEnding *ending) {
    const char *format = json_text(job->report, "format");
    if (!format || strcmp(format, "iceberg") != 0) return;
    for (size_t i = 0; i < job->branches.count; i++) {
        if (ending->result.end != END_DONE && ending->result.end != END_AWAITING_APPROVAL) return;
        if (ending->result.gain) space_commits(job);
        ScheduledJob part = job->order;
        part.time_max_ms -= elapsed_ms(job);
        part.bytes_max -= MIN(part.bytes_max, ending->result.rewritten_bytes);
        if (job->stop || part.time_max_ms < job->order.time_max_ms / 4 ||
            (job->order.bytes_max && !part.bytes_max))
            return;
        JobEnding of_branch = run_child(job, &part, job->branches.items[i]);
        if (!of_branch.lacks_branch)
            job_ending_add_branch(ending, &of_branch, job->branches.items[i], &job->arena);
    }
}

static void add_to_totals(Board *board, const JobRecord *record) {
    size_t i = 0;
    while (i < board->totals.count && (strcmp(board->totals.items[i].action, record->action) != 0 ||
                                       strcmp(board->totals.items[i].outcome, record->outcome) != 0))
        i++;
    if (i == board->totals.count)
        LIST_PUSH(&board->arena, &board->totals,
                  (RunTotal){record->action, .outcome = arena_strdup(&board->arena, record->outcome)});
    RunTotal *total = &board->totals.items[i];
    total->runs++;
    total->elapsed_ms += (uint64_t)record->elapsed_ms;
    total->rewritten_bytes += record->rewritten_bytes;
    total->reclaimed_bytes += record->reclaimed_bytes;
}

static void put_on_record(Job *job, JobRecord record) {
    Board *board = job->board;
    record.table = job->table->id;
    record.action = job_name(&job->order);
    record.reason = job->order.reason.text;
    record.elapsed_ms = elapsed_ms(job);
    if (job->stop && record.cause == CAUSE_CANCELLED) record.summary = job->why_stopped.text;
    add_to_totals(board, &record);
    board_record(board, &record);
    for (int kind = 0; kind < REQUEST_KIND_COUNT; kind++) board->child_requests[kind] += job->requests[kind];
    if (board->setup.kind == SCHEDULE_ONE_PASS && job->order.kind != JOB_ACTION && !record.status) return;
    board_say(board, (LogLine){.level = record.status ? LOG_WARNING_LEVEL : LOG_INFO_LEVEL,
                               "job_ended",
                               record.summary ? record.summary : "",
                               record.table,
                               record.action,
                               .outcome = record.outcome,
                               record.run_id});
}

// What a cleanup has to do changes without a commit, as when a longer retention lets files stay.
static bool refutes_sample(const Job *job, const JobEnding *ending) {
    return job->order.kind == JOB_ACTION && action_destroys(job->order.action) &&
           strcmp(ending->record.outcome, "nothing_to_do") == 0;
}

static void finish(Job *job, JobEnding *ending, TableId state_id) {
    Board *board = job->board;
    Tended *table = job->table;
    bool is_sampled = job->order.kind == JOB_SAMPLE && ending->result.end == END_DONE;
    if (is_sampled) ending->result.sample = &ending->sample;
    if (ending->blames_state) {  // The failure is the service's, and must not block the table.
        ending->result.cause = CAUSE_CANCELLED;
        board->is_state_doubted = true;
    }
    put_on_record(job, ending->record);
    scheduler_finish(board->scheduler, job->order.id, &ending->result, board_now(board));
    if (refutes_sample(job, ending)) scheduler_ask_for_sample(board->scheduler, table->id, board_now(board));
    if (table->job == job) table->job = NULL;
    if (table->is_admitted) {
        if (is_sampled) tended_identify(board, table, job->report, state_id);
        tidings_apply(board, table);
        tended_touch(board, table);
        narrate_table(board, table, false);
        if (is_sampled) narrate_diagnoses(board, table);
    }

    size_t i = 0;
    while (board->jobs.items[i] != job) i++;
    board->jobs.items[i] = board->jobs.items[--board->jobs.count];
    edition_release(board, job->edition);
    json_object_put(job->report);
    arena_free(&job->arena);
    free(job);
    board_wake(board);
}

// So that the job's own commit is seen before the sample that follows it, rather than as a change after it.
static void await_poll(Board *board, Tended *table) {
    scouts_poll(board, table, true);
    int64_t until_us = monotonic_us() + POLL_WAIT_US;
    while (table->is_being_polled && !board->is_stopping && board_await_change(board, until_us)) continue;
}

static void *run_job(void *context) {
    Job *job = context;
    Board *board = job->board;
    JobEnding ending = run_child(job, &job->order, NULL);
    run_branches(job, &ending);
    TableId state_id = job->order.kind == JOB_SAMPLE ? archive_find_table(board, job->report) : 0;
    pthread_mutex_lock(&board->mutex);
    if (ending.result.gain) await_poll(board, job->table);
    finish(job, &ending, state_id);
    pthread_mutex_unlock(&board->mutex);
    return NULL;
}

void jobs_take(Board *board) {
    for (ScheduledJob order; scheduler_next(board->scheduler, board_now(board), &order);) {
        Tended *table = tended_entry(board, order.table);
        Job *job = heap_alloc(sizeof *job);
        *job = (Job){board,
                     edition_hold(board),
                     table,
                     order,
                     .started_ms = board_now(board),
                     .started_us = monotonic_us()};
        LIST_PUSH(&board->arena, &board->jobs, job);
        if (order.kind != JOB_SAMPLE && order.kind != JOB_ACTION) continue;
        if (order.kind == JOB_SAMPLE || order.action == ACTION_COMPACT)
            job->branches = table->profile->branches;
        table->job = job;
        tended_touch(board, table);
    }
}

void jobs_launch(Board *board) {
    for (size_t i = board->jobs.count; i-- > 0;) {
        Job *job = board->jobs.items[i];
        if (job->is_launched) continue;
        Error err = {.message = "the state file cannot be written"};
        job->is_launched = !job->stop && board->is_state_usable && board_start_thread(run_job, job, &err);
        if (!job->is_launched) {
            JobEnding ending = job_ending_excused("cancelled", job->stop ? 0 : STATUS_FAILED, err.message);
            finish(job, &ending, 0);
        } else if (board->setup.kind == SCHEDULE_FOR_GOOD) {
            board_say(board, (LogLine){.level = LOG_INFO_LEVEL,
                                       "job_started",
                                       job->order.reason.text,
                                       job->table->id,
                                       .action = job_name(&job->order)});
        }
    }
}

static void stop(Job *job, const char *why) {
    // At four bytes each, this many code points fit.
    Slice kept = utf8_prefix(slice_of_text(why), (sizeof job->why_stopped.text - 1) / 4);
    if (!job->stop)
        (void)snprintf(job->why_stopped.text, sizeof job->why_stopped.text, "%.*s", SLICE_ARGS(kept));
    job->stop = true;
}

void jobs_stop_action(Tended *table, const char *why) {
    if (table->job && table->job->order.kind == JOB_ACTION) stop(table->job, why);
}

void jobs_stop_all(Board *board) {
    for (size_t i = 0; i < board->jobs.count; i++) stop(board->jobs.items[i], "dredge is stopping");
    pthread_cond_broadcast(&board->changed);
}

static const char *id_of(const Job *job, Arena *arena) {
    return arena_printf(arena, "%" PRId64 "-%" PRIu64, job->board->started_ms, job->order.id);
}

static int compare_starts(const void *left, const void *right) {
    const BoardJob *a = left, *b = right;
    return (a->started_ms > b->started_ms) - (a->started_ms < b->started_ms);
}

BoardJobs board_jobs(Board *board, Arena *arena) {
    BoardJobs jobs = {0};
    pthread_mutex_lock(&board->mutex);
    for (size_t i = 0; i < board->jobs.count; i++) {
        const Job *job = board->jobs.items[i];
        LIST_PUSH(arena, &jobs,
                  (BoardJob){id_of(job, arena), job->table->id, job_name(&job->order),
                             arena_strdup(arena, job->order.reason.text), job->started_ms,
                             job->order.kind == JOB_ACTION, job->stop});
    }
    pthread_mutex_unlock(&board->mutex);
    if (jobs.count) qsort(jobs.items, jobs.count, sizeof(BoardJob), compare_starts);
    return jobs;
}

bool board_stop_job(Board *board, const char *job_id, const char *why) {
    Arena arena = {0};
    bool is_found = false;
    pthread_mutex_lock(&board->mutex);
    for (size_t i = 0; !is_found && i < board->jobs.count; i++) {
        Job *job = board->jobs.items[i];
        is_found = job->order.kind == JOB_ACTION && strcmp(id_of(job, &arena), job_id) == 0;
        if (is_found) stop(job, why);
    }
    pthread_mutex_unlock(&board->mutex);
    arena_free(&arena);
    return is_found;
}
