// The board's side of a service, and what its other parts share.
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/secrets.h"
#include "service/child.h"
#include "service/job_result.h"
#include "service/job_words.h"
#include "service/parts.h"
#include "service/waiting.h"

#define LIVE_WITHIN_US ((int64_t)150 * 1000 * 1000)  // Longer than it may wait for the state file.
#define REQUEST_GRACE_MS 2000

int64_t board_now(Board *board) {
    int64_t now_ms = env_now_ms(&board->env);
    return board->now_ms = MAX(board->now_ms, now_ms);
}

void board_say(Board *board, LogLine line) {
    Arena arena = {0};
    char *message = arena_strdup(&arena, line.message);
    secrets_scrub(message);
    line.message = message;
    line.time_ms = env_now_ms(&board->env);
    board->setup.log(&line, board->logs_json);
    arena_free(&arena);
}

void board_log(Board *board, LogLevel level, const char *event, const char *table, const char *message) {
    board_say(board, (LogLine){.level = level, event, message, table});
}

bool board_start_thread(void *(*run)(void *context), void *context, Error *err) {
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, context);
    if (failure) return error_from_errno(err, failure, "cannot start a thread");
    pthread_detach(thread);
    return true;
}

bool board_await_change(Board *board, int64_t until_us) {
    return condition_wait_until(&board->changed, &board->mutex, until_us);
}

// The ledger has what a run did, but not why it was due.
static void keep_last_job(Board *board, const JobRecord *record) {
    Tended *table = record->table ? tended_find(board, record->table) : NULL;
    Action action;
    if (!table || !action_find(record->action, &action)) return;
    if (!table->last_jobs[action]) table->last_jobs[action] = ARENA_NEW(&board->arena, LastJob, 1);
    LastJob *last = table->last_jobs[action];
    last->ended_ms = board_now(board);
    (void)snprintf(last->reason.text, sizeof last->reason.text, "%s", record->reason);
    (void)snprintf(last->outcome, sizeof last->outcome, "%s", record->outcome);
}

LastJob board_last_job(Board *board, const char *id, Action action) {
    pthread_mutex_lock(&board->mutex);
    const Tended *table = tended_find(board, id);
    LastJob last = table && table->last_jobs[action] ? *table->last_jobs[action] : (LastJob){0};
    pthread_mutex_unlock(&board->mutex);
    return last;
}

void board_record(Board *board, const JobRecord *record) {
    if (board->setup.kind != SCHEDULE_ONE_PASS) {
        keep_last_job(board, record);
        return;
    }
    JobRecord kept = *record;
    const char **texts[] = {&kept.reason, &kept.outcome, &kept.summary, &kept.run_id, &kept.approval_id};
    for (size_t i = 0; i < COUNT_OF(texts); i++) *texts[i] = arena_strdup_or_null(&board->arena, *texts[i]);
    LIST_PUSH(&board->arena, &board->records, kept);
}

static TableStatus status_of(Board *board, const Tended *table, Arena *arena) {
    TableStatus status = {0};
    if (!scheduler_status(board->scheduler, table->id, board_now(board), &status)) {
        status.sampling = (Decision){STAGE_WAITING, .reason = {"its pointer has yet to be read"}};
        for (int action = 0; action < ACTION_COUNT; action++) status.actions[action] = status.sampling;
    }
    if (status.sample)
        status.sample = memcpy(ARENA_NEW(arena, Sample, 1), status.sample, sizeof *status.sample);
    return status;
}

static const Sample *as_of(int64_t now_ms, const Sample *sample, Arena *arena) {
    if (!sample) return NULL;
    Sample *aged = ARENA_NEW(arena, Sample, 1);
    *aged = sample_as_of(sample, now_ms);
    return aged;
}

static BoardTable view_of(Board *board, const Tended *table, Arena *arena) {
    TableStatus status = status_of(board, table, arena);
    return (BoardTable){
        .id = arena_strdup_or_null(arena, table->id),
        .catalog = arena_strdup_or_null(arena, table->catalog),
        .name = arena_strdup_or_null(arena, table->name),
        .tier = arena_strdup_or_null(arena, table->profile->tier),
        .owner = arena_strdup_or_null(arena, table->profile->owner),
        .format = arena_strdup_or_null(arena, table->particulars.format),
        .location = arena_strdup_or_null(arena, table->particulars.location),
        .state_id = table->particulars.state_id,
        .status = status,
        .aged = as_of(board->now_ms, status.sample, arena),
    };
}

size_t board_tables(Board *board, size_t first, size_t count_max, Arena *arena, BoardTables *out) {
    pthread_mutex_lock(&board->mutex);
    size_t total = board->tables.count, count = first < total ? MIN(total - first, count_max) : 0;
    *out = (BoardTables){ARENA_NEW(arena, BoardTable, count), count, count};
    for (size_t i = 0; i < count; i++) out->items[i] = view_of(board, board->tables.items[first + i], arena);
    pthread_mutex_unlock(&board->mutex);
    return total;
}

bool board_find(Board *board, const char *id, Arena *arena, BoardTable *out) {
    pthread_mutex_lock(&board->mutex);
    const Tended *table = tended_find(board, id);
    if (table) *out = view_of(board, table, arena);
    pthread_mutex_unlock(&board->mutex);
    return table != NULL;
}

BoardStatus board_status(Board *board, Arena *arena) {
    pthread_mutex_lock(&board->mutex);
    const Edition *edition = board->edition;
    BoardStatus status = {
        .is_live = monotonic_us() - board->turned_us < LIVE_WITHIN_US,
        .is_ready = board->is_discovered && board->is_state_usable && !board->is_stopping,
        .started_ms = board->started_ms,
        .config_fingerprint = arena_strdup_or_null(arena, edition->config->fingerprint.text),
        .config_loaded_ms = edition->loaded_ms,
        .reload_failure = arena_strdup_or_null(arena, board->reload_failure),
        .load = scheduler_load(board->scheduler, board_now(board)),
        .polls = board->polls,
        .alerts_sent = alerting_counts(board).sent,
        .alerts_failed = alerting_counts(board).failed,
    };
    status.load.tables = board->tables.count;
    status.load.budgets.requests_per_second += board->poll_requests_per_second;
    status.load.in_use.requests_per_second += board->poll_requests_per_second;
    for (size_t i = 0; i < edition->config->entries.count; i++) {
        const TextList *problems = &edition->searches[i].problems;
        for (size_t j = 0; j < problems->count; j++)
            LIST_PUSH(arena, &status.discovery_problems, arena_strdup_or_null(arena, problems->items[j]));
    }
    for (size_t i = 0; i < board->totals.count; i++) {
        RunTotal total = board->totals.items[i];
        total.outcome = arena_strdup_or_null(arena, total.outcome);
        LIST_PUSH(arena, &status.runs, total);
    }
    for (int kind = 0; kind < REQUEST_KIND_COUNT; kind++)
        status.requests[kind] = board->child_requests[kind] + board->traffic.requests[kind];
    pthread_mutex_unlock(&board->mutex);
    return status;
}

const char *board_state_path(const Board *board) {
    return board->setup.state_path;
}

const Config *board_hold_config(Board *board) {
    pthread_mutex_lock(&board->mutex);
    const Config *config = edition_hold(board)->config;
    pthread_mutex_unlock(&board->mutex);
    return config;
}

void board_release_config(Board *board, const Config *config) {
    pthread_mutex_lock(&board->mutex);
    Edition *edition = board->edition;
    while (edition->config != config) edition = edition->older;
    edition_release(board, edition);
    pthread_mutex_unlock(&board->mutex);
}

void board_wake(Board *board) {
    (void)eventfd_write(board->bell, 1);
}

void board_note_query(Board *board, const char *id) {
    pthread_mutex_lock(&board->mutex);
    scheduler_note_query(board->scheduler, id, board_now(board));
    pthread_mutex_unlock(&board->mutex);
}

bool board_run(Board *board, const char *command, const char *table, TextList options, TextList operands,
               int64_t time_max_ms, Arena *arena, BoardReply *out, Error *err) {
    *out = (BoardReply){0};
    pthread_mutex_lock(&board->mutex);
    const Tended *tended = table ? tended_find(board, table) : NULL;
    Edition *edition = edition_hold(board);
    pthread_mutex_unlock(&board->mutex);

    TextList all = {0};
    LIST_PUSH(arena, &all, "--threads=1");
    for (size_t i = 0; i < options.count; i++) LIST_PUSH(arena, &all, options.items[i]);
    ChildOrder order = {job_words(board, command, all, tended, arena),
                        edition->descriptor,
                        time_max_ms,
                        &board->is_stopping,
                        .grace_ms = REQUEST_GRACE_MS,
                        .is_skimmed = true,
                        .whole = &out->text};
    for (size_t i = 0; i < operands.count; i++) LIST_PUSH(arena, &order.words, operands.items[i]);
    ChildEnd end = {0};
    bool ok = (tended || !table || error_set(err, CAUSE_NOT_FOUND, "the service has no table %s", table)) &&
              child_run(&order, arena, &end, err);
    if (ok && (end.status < 0 || end.status > STATUS_MAX) && *end.remarks)
        board_log(board, LOG_ERROR_LEVEL, "child_output", table, end.remarks);
    if (ok && end.is_too_long) {
        error_set(err, CAUSE_LIMIT, "%s: a report may have 16 MiB at most", command);
        ok = error_hint(err, "select less, or ask for a part of it with limit and offset");
    }
    if (ok && (!end.report || (end.is_late && end.status)))
        ok = error_set(err, end.was_stopped ? CAUSE_CANCELLED : CAUSE_STORAGE, "%s: %s", command,
                       child_describe_end(&end, arena));

    pthread_mutex_lock(&board->mutex);
    job_count_requests(end.report, board->child_requests);
    edition_release(board, edition);
    pthread_mutex_unlock(&board->mutex);
    if (ok) {
        *out = (BoardReply){end.status, end.report, out->text};
    } else {
        json_object_put(end.report);
        buffer_free(&out->text);
    }
    return ok;
}
