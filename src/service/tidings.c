// What pauses, resumes and decisions on plans mean for each table.
//
// A table is held against all that is on record, not against what is new, so it makes no difference whether
// the service was running when an operator acted.
#include "action/pause.h"
#include "service/parts.h"

typedef LIST(const void *) Items;

static void file_under(Map *map, Slice key, const void *item) {
    MapEntry *entry = map_insert(map, key, NULL);
    if (!entry->pointer) entry->pointer = ARENA_NEW(map->arena, Items, 1);
    Items *items = entry->pointer;
    LIST_PUSH(map->arena, items, item);
}

static Items filed_under(const Map *map, Slice key) {
    const MapEntry *entry = map_find(map, key);
    return entry ? *(Items *)entry->pointer : (Items){0};
}

static void tell_pause(Board *board, const PauseChange *pause, Arena *arena) {
    bool is_new = pause->changed_ms >= board->started_ms;
    if (pause->serial <= board->told_pause_serial || (!pause->is_paused && !is_new)) return;
    const char *table = pause->scope == PAUSE_TABLE ? pause->name : NULL;
    if (pause->is_paused)
        board_log(board, pause->is_alarm ? LOG_ERROR_LEVEL : LOG_INFO_LEVEL,
                  pause->is_alarm ? "alarm" : "paused", table, pause_describe(pause, arena));
    else
        board_log(board, LOG_INFO_LEVEL, "resumed", table,
                  arena_printf(arena, "%s%s was resumed by %s", pause->scope == PAUSE_TIER ? "tier " : "",
                               pause->scope == PAUSE_TIER ? pause->name
                               : table                    ? "the table"
                                                          : "everything",
                               pause->by ? pause->by : "an operator"));
}

void tidings_replace(Board *board, News news, Arena arena) {
    arena_free(&board->news_arena);
    board->news_arena = arena;
    board->pauses_by_place = board->decisions_by_table = (Map){.arena = &board->news_arena};
    for (size_t i = 0; i < news.pauses.count; i++) {
        const PauseChange *pause = &news.pauses.items[i];
        const char *place = pause->scope != PAUSE_TABLE ? ""
                            : strchr(pause->name, '/')  ? match_place(pause->name, &board->news_arena)
                                                        : pause->name;
        file_under(&board->pauses_by_place, slice_of_text(place), pause);
        tell_pause(board, pause, &board->news_arena);
    }
    board->told_pause_serial = news.pauses.count ? news.pauses.items[news.pauses.count - 1].serial : 0;
    for (size_t i = 0; i < news.decisions.count; i++) {
        const PlanDecision *decision = &news.decisions.items[i];
        file_under(&board->decisions_by_table, slice_of(&decision->table, sizeof(TableId)), decision);
    }
    for (size_t i = 0; i < board->tables.count; i++) tidings_apply(board, board->tables.items[i]);
}

bool tidings_record_wide_pauses(const Board *board, State *state, Error *err) {
    Items wide = filed_under(&board->pauses_by_place, slice_of_text(""));
    for (size_t i = 0; i < wide.count; i++) {
        const PauseChange *pause = wide.items[i];
        if (pause->is_paused && !pauses_record(state, pause, err)) return false;
    }
    return true;
}

// A table's own pause is the file in its folder, which another host may remove. So its record counts only
// until a later sample finds no such file.
static bool is_overtaken(Board *board, const Tended *table, const PauseChange *pause) {
    TableStatus status;
    return scheduler_status(board->scheduler, table->id, board_now(board), &status) && status.sample &&
           status.sample->at_ms > pause->changed_ms && !status.sample->is_paused;
}

static bool covers(const PauseChange *wide, const Tended *table) {
    return wide->scope != PAUSE_TIER || strcmp(wide->name, table->profile->tier) == 0;
}

// The last pause or resume of the table itself, or NULL.
static const PauseChange *last_own_change(const Board *board, const Tended *table) {
    Items own = filed_under(&board->pauses_by_place, slice_of_text(table->place));
    const ConfigCatalog *catalog = table->search->entry->catalog;
    const PauseChange *last = NULL;
    for (size_t i = 0; i < own.count; i++) {
        const PauseChange *pause = own.items[i];
        if (!*pause->catalog || (catalog && match_catalog(catalog->key, pause->catalog))) last = pause;
    }
    return last;
}

static void push_copy(Arena *arena, PauseChanges *pauses, PauseChange pause) {
    const char **texts[] = {&pause.name, &pause.catalog, &pause.by, &pause.reason};
    for (size_t i = 0; i < COUNT_OF(texts); i++) *texts[i] = arena_strdup_or_null(arena, *texts[i]);
    LIST_PUSH(arena, pauses, pause);
}

PauseChanges board_pauses(Board *board, const char *id, Arena *arena) {
    PauseChanges pauses = {0};
    pthread_mutex_lock(&board->mutex);
    const Tended *table = id ? tended_find(board, id) : NULL;
    Items wide = filed_under(&board->pauses_by_place, slice_of_text(""));
    for (size_t i = 0; i < wide.count; i++) {
        const PauseChange *pause = wide.items[i];
        if (pause->is_paused && (!table || covers(pause, table))) push_copy(arena, &pauses, *pause);
    }
    const PauseChange *own = table ? last_own_change(board, table) : NULL;
    if (own && own->is_paused && !is_overtaken(board, table, own)) push_copy(arena, &pauses, *own);
    pthread_mutex_unlock(&board->mutex);
    return pauses;
}

static void apply_pauses(Board *board, Tended *table) {
    bool is_held = false;
    int64_t resumed_ms = 0;
    Items wide = filed_under(&board->pauses_by_place, slice_of_text(""));
    for (size_t i = 0; i < wide.count; i++) {
        const PauseChange *pause = wide.items[i];
        if (!covers(pause, table)) continue;
        is_held |= pause->is_paused;
        if (!pause->is_paused) resumed_ms = MAX(resumed_ms, pause->changed_ms);
    }
    const PauseChange *last = last_own_change(board, table);
    if (last && !last->is_paused) resumed_ms = MAX(resumed_ms, last->changed_ms);
    bool has_own_pause = last && last->is_paused && !is_overtaken(board, table, last);
    is_held |= has_own_pause;

    Particulars *particulars = &table->particulars;
    bool resumes = resumed_ms > particulars->resumed_ms || (particulars->is_held && !is_held);
    if (!resumes && is_held == particulars->is_held) return;
    if (resumes) scheduler_resume(board->scheduler, table->id, board_now(board));
    if (is_held) {
        scheduler_pause(board->scheduler, table->id, board_now(board));
        jobs_stop_action(table, "the table was paused");
    }
    // Once a sample has seen the file, the scheduler watches for it to go.
    if (has_own_pause) scheduler_ask_for_sample(board->scheduler, table->id, board_now(board));
    particulars->is_held = is_held;
    particulars->resumed_ms = MAX(particulars->resumed_ms, resumed_ms);
    tended_touch(board, table);
}

// A plan for a branch is "compact on NAME".
static bool find_action(const char *name, Action *out) {
    const char *branch = strstr(name, " on ");
    Arena arena = {0};
    bool is_found =
        action_find(branch ? arena_text(&arena, slice_of(name, (size_t)(branch - name))) : name, out);
    arena_free(&arena);
    return is_found;
}

// The end of a job that runs would undo the note, so it waits for that.
static void apply_decisions(Board *board, Tended *table) {
    Particulars *particulars = &table->particulars;
    Items decisions =
        filed_under(&board->decisions_by_table, slice_of(&particulars->state_id, sizeof(TableId)));
    for (size_t i = 0; !table->job && i < decisions.count; i++) {
        const PlanDecision *decision = decisions.items[i];
        Action action;
        if (!find_action(decision->action, &action) ||
            decision->decided_ms <= particulars->decided_ms[action])
            continue;
        particulars->decided_ms[action] = decision->decided_ms;
        scheduler_note_decision(board->scheduler, table->id, action, decision->is_approved, board_now(board));
        tended_touch(board, table);
    }
}

void tidings_apply(Board *board, Tended *table) {
    if (!table->is_admitted) return;
    apply_pauses(board, table);
    apply_decisions(board, table);
}
