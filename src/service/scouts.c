// Searches and polls. Each catalog or store has a scout with threads of its own, so that one which hangs
// holds up no other.
#include <stdio.h>

#include "service/connection.h"
#include "service/parts.h"

#define THREADS_MAX 4
#define SLOW_ERRAND_US 5000  // After one, a further thread pays.
#define FAILURES_OF_OUTAGE 3

struct Scout {
    Board *board;
    Edition *edition;
    const TableEntry *entry;  // The first of those that share it.
    LIST(Search *) searches;
    size_t wanted_searches;
    Tended *first, *last;  // To be polled.
    pthread_cond_t has_errand;
    size_t threads, busy_threads;
    size_t failures;  // Of the store or catalog, in a row.
};

static const char *with_hint(const Error *err, Arena *arena) {
    return err->hint ? arena_printf(arena, "%s (%s)", err->message, err->hint) : err->message;
}

static void note_problem(Board *board, Search *search, const TextList *known, Cause cause,
                         const char *message) {
    const char *text =
        arena_printf(&search->arena, "%s: %s", config_entry_title(search->entry, &search->arena), message);
    LIST_PUSH(&search->arena, &search->problems, text);
    board_record(board,
                 &(JobRecord){.action = "search", .outcome = "failed", text, .status = STATUS_FAILED, cause});
    for (size_t i = 0; i < known->count; i++)
        if (strcmp(known->items[i], text) == 0) return;
    board_log(board, LOG_WARNING_LEVEL, "search_failed", NULL, text);
}

static void note_problems(Board *board, Search *search, const Discovery *found, size_t own_tables,
                          const Error *failure) {
    Search before = *search;
    search->arena = (Arena){0};
    search->problems = (TextList){0};
    search->may_mend = failure && (failure->cause == CAUSE_STORAGE || failure->cause == CAUSE_NOT_FOUND);
    if (failure)
        note_problem(board, search, &before.problems, failure->cause, with_hint(failure, &before.arena));
    for (size_t i = 0; !failure && i < found->problems.count; i++)
        note_problem(board, search, &before.problems, CAUSE_STORAGE, found->problems.items[i]);
    search->was_empty = !search->problems.count && !own_tables;
    const char *but = found->names.count ? ", but for some that are excluded, or that another entry claims"
                      : found->of_catalogs.count ? ", but for some that only a catalog can open"
                                                 : "";
    if (search->was_empty && !before.was_empty)
        board_log(board, LOG_WARNING_LEVEL, "no_tables", NULL,
                  arena_printf(&before.arena, "no table matches %s%s",
                               config_entry_title(search->entry, &before.arena), but));
    arena_free(&before.arena);
}

static void tell_disputed(Scout *scout, TextList ids) {
    for (size_t i = 0; i < ids.count; i++) {
        bool is_new;
        map_insert(&scout->edition->disputed, slice_of_text(ids.items[i]), &is_new);
        if (is_new)
            board_log(scout->board, LOG_WARNING_LEVEL, "table_skipped", ids.items[i],
                      "it is not looked after, since entries for two catalogs at one address, or in another "
                      "letter case, may both claim it (make their patterns differ)");
    }
}

static void run_search(Scout *scout, Connection *connection, Search *search) {
    Board *board = scout->board;
    const TableEntry *entry = search->entry;
    search->is_wanted = false;
    search->is_running = true;
    scout->wanted_searches--;
    pthread_mutex_unlock(&board->mutex);

    Arena arena = {0};
    Discovery found = {0};
    Error err;
    bool ok = connection_search(connection, entry->pattern, &arena, &found, &err);
    TextList names = {0}, places = {0}, disputed = {0};
    for (size_t i = 0; ok && i < found.names.count; i++) {
        TableName name = {entry->catalog ? entry->catalog->key : NULL, .name = found.names.items[i]};
        Assignment assignment = config_find(scout->edition->config, name);
        if (assignment.is_disputed) LIST_PUSH(&arena, &disputed, tended_id(entry, name.name, &arena));
        if (assignment.entry != entry) continue;
        LIST_PUSH(&arena, &names, name.name);
        LIST_PUSH(&arena, &places, entry->catalog ? name.name : match_place(name.name, &arena));
    }

    pthread_mutex_lock(&board->mutex);
    search->is_running = false;
    if (!scout->edition->is_replaced) {
        search->has_ended = true;
        note_problems(board, search, &found, names.count, ok ? NULL : &err);
        tell_disputed(scout, disputed);
        tended_take_search(board, search, names, places);
        board_wake(board);
    }
    arena_free(&arena);
}

static void note_pointer(Board *board, Tended *table, uint64_t mark) {
    char pointer[20];
    (void)snprintf(pointer, sizeof pointer, "%" PRIx64, mark);
    scheduler_note_pointer(board->scheduler, table->id, pointer, board_now(board));
}

static void note_poll_failure(Board *board, const Tended *table, const Error *err) {
    Arena arena = {0};
    const char *text = with_hint(err, &arena);
    scheduler_note_poll_failure(board->scheduler, table->id, err, board_now(board));
    board_record(board, &(JobRecord){table->id, "poll", .outcome = "failed", text, .status = STATUS_FAILED,
                                     err->cause});
    board_log(board, LOG_WARNING_LEVEL, "poll_failed", table->id, text);
    arena_free(&arena);
}

// Returns whether the scheduler may have something new to decide.
static bool peek_at(Scout *scout, Connection *connection, Tended *table) {
    Board *board = scout->board;
    Peek peek = table->peek;
    Error err;
    pthread_mutex_unlock(&board->mutex);
    bool ok = connection_peek(connection, table->name, &peek, &err);
    pthread_mutex_lock(&board->mutex);
    if (scout->edition->is_replaced || !table->search) return false;

    board->polls++;
    scout->failures = !ok && err.cause == CAUSE_STORAGE ? scout->failures + 1 : 0;
    bool is_new = !table->is_admitted || !ok || table->has_poll_failed || peek.mark != table->peek.mark;
    table->has_poll_failed = !ok;
    tended_admit(board, table);
    if (ok) {
        table->peek = peek;
        note_pointer(board, table, peek.mark);
    } else {
        note_poll_failure(board, table, &err);
    }
    return is_new;
}

static void run_poll(Scout *scout, Connection *connection) {
    Board *board = scout->board;
    Tended *table = scout->first;
    scout->first = table->next_to_poll;
    bool is_new = false;
    if (table->search && !table->is_admitted && scout->failures >= FAILURES_OF_OUTAGE) {
        // Each further try would take long to fail. Unread, it counts as changed.
        tended_admit(board, table);
        note_pointer(board, table, env_random_u64(&board->env));
        is_new = true;
    } else if (table->search &&
               (!table->is_admitted || scheduler_wants_poll(board->scheduler, table->id, board_now(board)))) {
        is_new = peek_at(scout, connection, table);
    }
    if (scout->edition->is_replaced) return;
    table->is_being_polled = false;
    if (is_new) tended_touch(board, table);
    if (is_new && !table->job) narrate_table(board, table, false);
    if (table->job) pthread_cond_broadcast(&board->changed);
    if (is_new || board->setup.kind == SCHEDULE_ONE_PASS) board_wake(board);
}

static Search *wanted_search(const Scout *scout) {
    for (size_t i = 0; scout->wanted_searches && i < scout->searches.count; i++)
        if (scout->searches.items[i]->is_wanted) return scout->searches.items[i];
    return NULL;
}

static void rouse(Scout *scout);

static void *work(void *context) {
    Scout *scout = context;
    Board *board = scout->board;
    Edition *edition = scout->edition;
    Connection connection = {board->env, .entry = scout->entry};
    connection.env.cancelled = &edition->is_replaced;
    connection.env.pool = pool_new(1);

    pthread_mutex_lock(&board->mutex);
    while (!edition->is_replaced) {
        Search *search = wanted_search(scout);
        if (!search && !scout->first) {
            pthread_cond_wait(&scout->has_errand, &board->mutex);
            continue;
        }
        int64_t started_us = monotonic_us();
        scout->busy_threads++;
        if (search)
            run_search(scout, &connection, search);
        else
            run_poll(scout, &connection);
        if (monotonic_us() - started_us > SLOW_ERRAND_US) rouse(scout);
        scout->busy_threads--;
    }
    pthread_mutex_unlock(&board->mutex);
    connection_close(&connection);
    pool_free(connection.env.pool);

    pthread_mutex_lock(&board->mutex);
    edition_release(board, edition);
    board->scout_threads--;
    pthread_cond_broadcast(&board->changed);
    pthread_mutex_unlock(&board->mutex);
    return NULL;
}

static void rouse(Scout *scout) {
    if (scout->edition->is_replaced || (!scout->first && !scout->wanted_searches)) return;
    Error err;
    if (scout->busy_threads < scout->threads || scout->threads == THREADS_MAX) {
        pthread_cond_signal(&scout->has_errand);
    } else if (board_start_thread(work, scout, &err)) {
        scout->threads++;
        scout->board->scout_threads++;
        scout->edition->holders++;
    } else {
        board_log(scout->board, LOG_ERROR_LEVEL, "poll_failed", NULL, err.message);
    }
}

void scouts_rouse(Board *board) {
    for (size_t i = 0; i < board->edition->scouts.count; i++) rouse(board->edition->scouts.items[i]);
}

static Scout *scout_for(Board *board, Edition *edition, const TableEntry *entry) {
    for (size_t i = 0; i < edition->scouts.count; i++)
        if (connection_is_shared(edition->scouts.items[i]->entry, entry)) return edition->scouts.items[i];
    Scout *scout = ARENA_NEW(&edition->arena, Scout, 1);
    *scout = (Scout){board, edition, .entry = entry};
    pthread_cond_init(&scout->has_errand, NULL);
    LIST_PUSH(&edition->arena, &edition->scouts, scout);
    return scout;
}

void scouts_plan(Board *board, Edition *edition) {
    size_t count = edition->config->entries.count;
    edition->disputed.arena = &edition->arena;
    edition->searches = ARENA_NEW(&edition->arena, Search, count);
    for (size_t i = 0; i < count; i++) {
        const TableEntry *entry = edition->config->entries.items[i];
        Scout *scout = scout_for(board, edition, entry);
        edition->searches[i] = (Search){entry, .scout = scout};
        LIST_PUSH(&edition->arena, &scout->searches, &edition->searches[i]);
    }
}

void scouts_search(Board *board, bool only_retries) {
    for (size_t i = 0; i < board->edition->config->entries.count; i++) {
        Search *search = &board->edition->searches[i];
        if (search->is_wanted || search->is_running || (only_retries && !search->may_mend)) continue;
        search->is_wanted = true;
        search->scout->wanted_searches++;
    }
}

bool scouts_have_searched(const Board *board) {
    for (size_t i = 0; i < board->edition->config->entries.count; i++)
        if (!board->edition->searches[i].has_ended) return false;
    return true;
}

void scouts_poll(Board *board, Tended *table, bool is_urgent) {
    if (table->is_being_polled || !table->search || board->edition->is_replaced) return;
    Scout *scout = table->search->scout;
    table->is_being_polled = true;
    table->next_to_poll = is_urgent ? scout->first : NULL;
    if (scout->first && !is_urgent)
        scout->last->next_to_poll = table;
    else
        scout->first = table;
    if (!table->next_to_poll) scout->last = table;
    if (is_urgent) rouse(scout);
}

void scouts_dismiss(Edition *edition) {
    edition->is_replaced = true;
    for (size_t i = 0; i < edition->scouts.count; i++)
        pthread_cond_broadcast(&edition->scouts.items[i]->has_errand);
}

void scouts_free(Edition *edition) {
    for (size_t i = 0; i < edition->config->entries.count; i++) arena_free(&edition->searches[i].arena);
    for (size_t i = 0; i < edition->scouts.count; i++)
        pthread_cond_destroy(&edition->scouts.items[i]->has_errand);
}
