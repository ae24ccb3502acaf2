#include "state/pauses.h"

#include "state/pause_file.h"
#include "state/sql.h"

#define RECORD                                                                                               \
    "INSERT OR REPLACE INTO pauses "                                                                         \
    "(is_paused, is_alarm, changed_ms, changed_by, reason, scope, name, catalog) "
#define SELECT                                                                                               \
    "SELECT serial, scope, name, catalog, is_paused, is_alarm, changed_ms, changed_by, reason FROM pauses "
#define VALUES_OF(state, change)                                                                             \
    sql_int((change)->is_paused), sql_int((change)->is_alarm), sql_int(env_now_ms((state)->env)),            \
        sql_text((change)->by), sql_text((change)->reason), sql_int((change)->scope)

const char *pause_scope_name(PauseScope scope) {
    static const char *const NAMES[] = {[PAUSE_ALL] = "all", [PAUSE_TIER] = "tier", [PAUSE_TABLE] = "table"};
    return NAMES[scope];
}

bool pauses_record_for(State *state, TableId table, const PauseChange *change, Error *err) {
    PauseChange own = *change;
    own.scope = PAUSE_TABLE;
    bool ok =
        sql_begin(state, WRITE_DURABLE, err) &&
        sql_run(state, RECORD "SELECT ?, ?, ?, ?, ?, ?, name, ifnull(catalog, '') FROM tables WHERE id = ?",
                ARGS(VALUES_OF(state, &own), sql_int(table)), err);
    return sql_finish(state, ok, err);
}

static bool read_changes(Query query, Arena *arena, PauseChanges *out, Error *err) {
    *out = (PauseChanges){0};
    while (query_next(&query)) {
        PauseChange change = {.serial = query_int(&query)};
        change.scope = (PauseScope)query_int(&query);
        change.name = query_copy(&query, arena);
        change.catalog = query_copy(&query, arena);
        change.is_paused = query_int(&query);
        change.is_alarm = query_int(&query);
        change.changed_ms = query_int(&query);
        change.by = query_copy(&query, arena);
        change.reason = query_copy(&query, arena);
        LIST_PUSH(arena, out, change);
    }
    return query_end(&query, true, err);
}

bool pauses_since(State *state, int64_t serial, Arena *arena, PauseChanges *out, Error *err) {
    return read_changes(query_start(state, SELECT "WHERE serial > ? ORDER BY serial", ARGS(sql_int(serial))),
                        arena, out, err);
}

bool pauses_over(State *state, TableId table, Arena *arena, PauseChanges *out, Error *err) {
    const char *sql = SELECT
        "WHERE is_paused AND (scope = ? OR (scope = ? AND name = (SELECT tier FROM tables WHERE id = ?)))";
    return read_changes(
        query_start(state, sql, ARGS(sql_int(PAUSE_ALL), sql_int(PAUSE_TIER), sql_int(table))), arena, out,
        err);
}

bool pauses_over_tier(State *state, const char *tier, Arena *arena, PauseChanges *out, Error *err) {
    const char *sql = SELECT "WHERE is_paused AND (scope = ? OR (scope = ? AND name = ?))";
    return read_changes(
        query_start(state, sql, ARGS(sql_int(PAUSE_ALL), sql_int(PAUSE_TIER), sql_text(tier))), arena, out,
        err);
}

static bool find_lost(State *state, Arena *arena, PauseChanges *out, Error *err) {
    *out = (PauseChanges){0};
    PauseChanges filed = pause_file_read(state->path, arena);
    for (size_t i = 0; i < filed.count; i++) {
        int64_t is_known;
        if (!sql_number(state, "SELECT 1 FROM pauses WHERE is_paused AND scope = ? AND name = ?",
                        ARGS(sql_int(filed.items[i].scope), sql_text(filed.items[i].name)), &is_known, err))
            return false;
        if (!is_known) LIST_PUSH(arena, out, filed.items[i]);
    }
    return true;
}

// Under the write lock, so that no resume is half done.
static bool take_in_lost(State *state, Arena *arena, Error *err) {
    PauseChanges lost;
    bool ok = find_lost(state, arena, &lost, err);
    for (size_t i = 0; ok && i < lost.count; i++) {
        const PauseChange *pause = &lost.items[i];
        ok = sql_run(state, RECORD "VALUES (1, 0, ?, ?, ?, ?, ?, '')",
                     ARGS(sql_int(pause->changed_ms), sql_text(pause->by), sql_text(pause->reason),
                          sql_int(pause->scope), sql_text(pause->name)),
                     err);
    }
    return ok;
}

bool pauses_restore(State *state, Error *err) {
    Arena arena = {0};
    PauseChanges lost;
    bool ok = find_lost(state, &arena, &lost, err) &&
              (!lost.count ||
               sql_finish(state, sql_begin(state, WRITE_LAZY, err) && take_in_lost(state, &arena, err), err));
    arena_free(&arena);
    return ok;
}

static bool copy_to_file(State *state, Arena *arena, Error *err) {
    PauseChanges wide;
    return read_changes(
               query_start(state, SELECT "WHERE is_paused AND scope != ?", ARGS(sql_int(PAUSE_TABLE))), arena,
               &wide, err) &&
           pause_file_write(state->path, wide, err);
}

bool pauses_record(State *state, const PauseChange *change, Error *err) {
    bool ends_tiers = change->scope == PAUSE_ALL && !change->is_paused;
    Arena arena = {0};
    bool ok =
        sql_begin(state, WRITE_DURABLE, err) && take_in_lost(state, &arena, err) &&
        (!ends_tiers ||
         sql_run(state,
                 RECORD
                 "SELECT ?, ?, ?, ?, ?, scope, name, catalog FROM pauses WHERE scope = ?7 AND is_paused",
                 ARGS(VALUES_OF(state, change), sql_int(PAUSE_TIER)), err)) &&
        sql_run(state, RECORD "VALUES (?, ?, ?, ?, ?, ?, ifnull(?, ''), ifnull(?, ''))",
                ARGS(VALUES_OF(state, change), sql_text(change->name), sql_text(change->catalog)), err) &&
        (change->scope == PAUSE_TABLE || copy_to_file(state, &arena, err));
    arena_free(&arena);
    return sql_finish(state, ok, err);
}
