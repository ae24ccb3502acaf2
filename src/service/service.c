// A service's start, its loop and its end.
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "service/parts.h"

#define HEAP_SHARE_BYTES (4 * MIB)
#define TICK_MS ((int64_t)1000)
#define STATE_RETRY_MS ((int64_t)2000)
// An idle service writes this often, to prune and to learn that it can.
#define STATE_TRIAL_MS ((int64_t)60 * 1000)
#define SCOUTS_WAIT_US ((int64_t)5 * 1000 * 1000)

// The loop's own. Its times are monotonic.
typedef struct {
    Board *board;
    int64_t poll_ms, search_ms, state_retry_ms, state_trial_ms;
    uint64_t ticks;
    Error state_failure;
} Loop;

static atomic_int signal_bell = -1;
static atomic_bool wants_stop, wants_reload;

static void note_signal(int number) {
    int saved = errno;
    atomic_store(number == SIGHUP ? &wants_reload : &wants_stop, true);
    (void)eventfd_write(signal_bell, 1);
    errno = saved;
}

static void take_over_signals(const Board *board) {
    signal_bell = board->bell;
    // Whoever started dredge may have had it ignore its children.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    if (board->setup.kind == SCHEDULE_FOR_GOOD) sigaction(SIGHUP, &action, NULL);
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

bool service_new(const Env *env, const ServiceSetup *setup, Board **out, Error *err) {
    Board *board = *out = heap_alloc(sizeof *board);
    board->setup = *setup;
    board->env = (Env){env->clock, env->random, .spill_dir = env->spill_dir, .traffic = &board->traffic};
    board->by_id.arena = &board->arena;
    board->config_path = arena_strdup(&board->arena, setup->config->path);
    board->started_ms = board_now(board);
    board->scheduler = scheduler_new(setup->kind, &setup->budgets, board->started_ms);
    pthread_mutex_init(&board->mutex, NULL);
    pthread_mutex_init(&board->archive.mutex, NULL);
    pthread_cond_init(&board->changed, NULL);
    board->bell = -1;
    if (!edition_install(board, setup->config, err)) return false;
    board->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (board->bell < 0) return error_from_errno(err, errno, "cannot start the service");
    take_over_signals(board);
    return env_check_cancelled(env, err) && archive_open(board, err);
}

static bool differ(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") != 0;
}

static void reload(Loop *loop) {
    Board *board = loop->board;
    Config *config = NULL;
    Error err;
    bool ok =
        config_load(board->config_path, -1, &config, &err) && api_check_config(board->api, config, &err);
    if (!ok) config_free(config);
    const Config *old = board->edition->config;
    bool needs_restart = ok && (differ(config->state_path, old->state_path) ||
                                differ(config->service.listen, old->service.listen));

    Arena arena = {0};
    pthread_mutex_lock(&board->mutex);
    ok = ok && edition_install(board, config, &err);
    free(board->reload_failure);
    board->reload_failure = ok ? NULL : heap_checked(strdup(err.message));
    pthread_mutex_unlock(&board->mutex);
    const char *in_force = board->edition->config->fingerprint.text;
    if (ok)
        board_log(board, needs_restart ? LOG_WARNING_LEVEL : LOG_INFO_LEVEL, "reloaded", NULL,
                  arena_printf(&arena, "configuration %s is in force%s", in_force,
                               needs_restart ? ", but state and listen change only with a restart" : ""));
    else
        board_log(board, LOG_ERROR_LEVEL, "reload_failed", NULL,
                  arena_printf(&arena, "%s; configuration %s stays in force", err.message, in_force));
    if (ok && board->alerts) alerts_reconfigure(board->alerts, board->edition->config);
    if (ok) loop->search_ms = loop->poll_ms = 0;
    arena_free(&arena);
}

// The interval is cut into ticks of about a second, and each tick polls its part of the tables.
static void poll_some(Loop *loop, int64_t now_ms) {
    Board *board = loop->board;
    int64_t interval_ms = board->edition->config->poll_interval_ms;
    size_t parts = (size_t)((interval_ms + TICK_MS - 1) / TICK_MS);
    if (loop->ticks % parts == 0) scouts_search(board, true);
    for (size_t i = loop->ticks++ % parts; i < board->tables.count; i += parts) {
        Tended *table = board->tables.items[i];
        if (scheduler_wants_poll(board->scheduler, table->id, board_now(board)))
            scouts_poll(board, table, false);
        narrate_table(board, table, true);
    }
    narrate_capacity(board);
    loop->poll_ms = now_ms + interval_ms / (int64_t)parts;
}

static void send_scouts(Loop *loop, int64_t now_ms) {
    Board *board = loop->board;
    bool is_for_good = board->setup.kind == SCHEDULE_FOR_GOOD;
    if (now_ms >= loop->search_ms) {
        tended_forget_strays(board);
        scouts_search(board, false);
        int64_t interval_ms = board->edition->config->discovery_interval_ms;
        loop->search_ms = is_for_good ? now_ms + MIN(interval_ms, INT64_MAX / 2) : INT64_MAX;
    }
    if (is_for_good && now_ms >= loop->poll_ms) poll_some(loop, now_ms);
    scouts_rouse(board);
    if (board->is_discovered || board->unadmitted || !scouts_have_searched(board)) return;
    board->is_discovered = true;
    tended_forget_strays(board);
    Arena arena = {0};
    if (is_for_good)
        board_log(board, LOG_INFO_LEVEL, "ready", NULL,
                  arena_printf(&arena, "tables found: %zu", board->tables.count));
    arena_free(&arena);
}

static void keep_state(Loop *loop, int64_t now_ms) {
    if (now_ms >= loop->state_retry_ms && !archive_keep_up(loop->board, &loop->state_failure))
        loop->state_retry_ms = now_ms + STATE_RETRY_MS;
}

static void begin_to_stop(Board *board) {
    board->is_stopping = true;
    board_log(board, LOG_INFO_LEVEL, "stopping", NULL, "running jobs are asked to stop");
    scouts_dismiss(board->edition);
    jobs_stop_all(board);
}

static bool is_over(const Board *board) {
    if (board->jobs.count) return false;
    if (board->is_stopping) return true;
    return board->setup.kind == SCHEDULE_ONE_PASS &&
           (!board->is_state_usable || (board->is_discovered && scheduler_is_done(board->scheduler)));
}

static int64_t rest_ms(const Loop *loop) {
    Board *board = loop->board;
    if (board->is_stopping) return TICK_MS;
    int64_t now_ms = monotonic_us() / 1000, rest_ms = MIN(TICK_MS, loop->search_ms - now_ms);
    if (board->setup.kind == SCHEDULE_FOR_GOOD) rest_ms = MIN(rest_ms, loop->poll_ms - now_ms);
    if (board->is_state_usable) {
        int64_t due_in_ms = scheduler_wake_at(board->scheduler) - board_now(board);
        rest_ms = MIN(rest_ms, due_in_ms);
    }
    return MAX(rest_ms, 1);
}

// News comes before the choice of jobs, and their standings are stored before they start. Returns how long
// to rest, or -1 at the end.
static int64_t turn(Loop *loop) {
    Board *board = loop->board;
    int64_t now_ms = monotonic_us() / 1000;
    if (!board->is_stopping && atomic_exchange(&wants_reload, false)) reload(loop);
    keep_state(loop, now_ms);
    if (board->is_state_usable) alerting_keep_up(board);

    pthread_mutex_lock(&board->mutex);
    board->turned_us = monotonic_us();
    if (wants_stop && !board->is_stopping) begin_to_stop(board);
    if (now_ms >= loop->state_trial_ms) {
        board->is_state_doubted = true;
        loop->state_trial_ms = now_ms + STATE_TRIAL_MS;
    }
    if (!board->is_stopping) send_scouts(loop, now_ms);
    size_t jobs_before = board->jobs.count;
    if (!board->is_stopping && board->is_state_usable) jobs_take(board);
    bool has_new_jobs = board->jobs.count > jobs_before;
    int64_t rest = is_over(board) ? -1 : rest_ms(loop);
    pthread_mutex_unlock(&board->mutex);
    if (!has_new_jobs) return rest;

    keep_state(loop, now_ms);
    pthread_mutex_lock(&board->mutex);
    jobs_launch(board);
    pthread_mutex_unlock(&board->mutex);
    return rest;
}

static void dismiss_scouts(Board *board) {
    pthread_mutex_lock(&board->mutex);
    scouts_dismiss(board->edition);
    int64_t until_us = monotonic_us() + SCOUTS_WAIT_US;
    while (board->scout_threads && board_await_change(board, until_us)) continue;
    pthread_mutex_unlock(&board->mutex);
}

static bool open_to_requests(Board *board, Error *err) {
    const Config *config = board->edition->config;
    const char *listen = board->setup.listen ? board->setup.listen : config->service.listen;
    if (!api_start(&board->env, board, listen, &board->api, err)) return false;
    Arena arena = {0};
    const char *url = api_url(board->api);
    board_say(
        board,
        (LogLine){.level = LOG_INFO_LEVEL,
                  "started",
                  arena_printf(&arena,
                               "dredge %s listens on %s, with configuration %s of %s and the state file %s",
                               DREDGE_VERSION, url, config->fingerprint.text, board->config_path,
                               board->setup.state_path),
                  .url = url});
    arena_free(&arena);
    return true;
}

bool service_run(Board *board, Error *err) {
    // Otherwise each thread that has served a large reply, such as a scrape, keeps that much memory.
    heap_limit_slack(HEAP_SHARE_BYTES);
    Loop loop = {.board = board};
    bool is_for_good = board->setup.kind == SCHEDULE_FOR_GOOD;
    board->turned_us = monotonic_us();
    if (is_for_good && !open_to_requests(board, err)) return false;
    for (int64_t rest; (rest = turn(&loop)) >= 0;) {
        if (poll(&(struct pollfd){.fd = board->bell, .events = POLLIN}, 1, (int)rest) > 0)
            (void)eventfd_read(board->bell, &(eventfd_t){0});
    }
    api_stop(board->api);
    dismiss_scouts(board);
    bool was_usable = board->is_state_usable, is_stored = archive_keep_up(board, err);
    if (is_stored) alerting_keep_up(board);
    alerting_stop(board, is_stored);
    if (is_for_good) {
        board_log(board, LOG_INFO_LEVEL, "stopped", NULL, "no job is running");
        return true;
    }
    if (!was_usable) *err = loop.state_failure;
    return was_usable && is_stored &&
           (!board->is_stopping || error_set(err, CAUSE_CANCELLED, "stopped by a signal"));
}

JobRecords service_jobs(const Board *board) {
    return board->records;
}

Diagnoses service_diagnoses(Board *board, const char *table, Arena *arena) {
    pthread_mutex_lock(&board->mutex);
    const Tended *tended = tended_find(board, table);
    Diagnoses diagnoses = tended ? narration_diagnoses(board, tended, arena) : (Diagnoses){0};
    pthread_mutex_unlock(&board->mutex);
    return diagnoses;
}

void service_free(Board *board) {
    signal_bell = -1;
    alerting_stop(board, false);
    archive_close(board);
    // A thread that hangs on its disk may yet wake and use the rest.
    pthread_mutex_lock(&board->mutex);
    bool is_in_use = board->scout_threads;
    pthread_mutex_unlock(&board->mutex);
    if (is_in_use) return;
    if (board->edition) edition_release(board, board->edition);
    for (size_t i = 0; i < board->by_id.entries.count; i++)
        free(((Tended *)board->by_id.entries.items[i].pointer)->stored);
    if (board->bell >= 0) close(board->bell);
    scheduler_free(board->scheduler);
    free(board->reload_failure);
    arena_free(&board->news_arena);
    arena_free(&board->arena);
    free(board);
}
