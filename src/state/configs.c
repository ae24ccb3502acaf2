#include "state/configs.h"

#include "state/prune.h"
#include "state/sql.h"

static bool prune(State *state, Error *err) {
    return sql_run(state,
                   "DELETE FROM config_changes WHERE seen_ms < ?"
                   " AND id NOT IN (SELECT max(id) FROM config_changes GROUP BY path)"
                   " AND NOT EXISTS (SELECT 1 FROM runs WHERE config_change = config_changes.id)",
                   ARGS(sql_int(env_now_ms(state->env) - RUN_KEPT_MS)), err) &&
           sql_run(state,
                   "DELETE FROM configs WHERE config NOT IN (SELECT config FROM config_changes"
                   " UNION SELECT previous FROM config_changes WHERE previous IS NOT NULL"
                   " UNION SELECT config FROM runs WHERE config IS NOT NULL)",
                   NULL, err);
}

static bool store_form(State *state, const Config *config, Error *err) {
    const SqlValue fingerprint = sql_text(config->fingerprint.text);
    int64_t is_known;
    return sql_number(state, "SELECT 1 FROM configs WHERE config = ?", ARGS(fingerprint), &is_known, err) &&
           (is_known ||
            (prune(state, err) && sql_run(state, "INSERT INTO configs (config, form) VALUES (?, ?)",
                                          ARGS(fingerprint, sql_text(config->form)), err)));
}

// A run that was starting while its service reloaded brings no change back.
bool configs_note(State *state, const Config *config, int64_t since_ms, int64_t *change, Error *err) {
    if (!store_form(state, config, err)) return false;
    if (!change) return true;
    const SqlValue path = sql_text(config->path), fingerprint = sql_text(config->fingerprint.text);
    return sql_number(state,
                      "SELECT max(id) FROM config_changes WHERE path = ?1 AND config = ?2 AND id >= "
                      "(SELECT ifnull(max(id), 0) FROM config_changes WHERE path = ?1 AND seen_ms <= ?3)",
                      ARGS(path, fingerprint, sql_int(since_ms)), change, err) &&
           (*change ||
            sql_number(state,
                       "INSERT INTO config_changes (path, config, seen_ms, previous) VALUES (?1, ?2, ?3,"
                       " (SELECT config FROM config_changes WHERE path = ?1 ORDER BY id DESC)) RETURNING id",
                       ARGS(path, fingerprint, sql_int(env_now_ms(state->env))), change, err));
}

bool configs_record(State *state, const Config *config, Error *err) {
    int64_t change;
    return sql_finish(
        state, sql_begin(state, WRITE_LAZY, err) && configs_note(state, config, INT64_MAX, &change, err),
        err);
}

bool configs_changes(State *state, Arena *arena, ConfigChanges *out, Error *err) {
    *out = (ConfigChanges){0};
    Query query = query_start(
        state, "SELECT id, path, config, previous, seen_ms FROM config_changes ORDER BY id DESC", NULL);
    while (query_next(&query)) {
        ConfigChange change = {.number = query_int(&query)};
        change.path = query_copy(&query, arena);
        change.config = query_copy(&query, arena);
        change.previous = query_copy(&query, arena);
        change.seen_ms = query_int(&query);
        LIST_PUSH(arena, out, change);
    }
    return query_end(&query, true, err);
}

bool configs_form(State *state, const char *fingerprint, Arena *arena, const char **out, Error *err) {
    Query query =
        query_start(state, "SELECT form FROM configs WHERE config = ?", ARGS(sql_text(fingerprint)));
    *out = query_next(&query) ? query_copy(&query, arena) : NULL;
    return query_end(&query, true, err) && (*out || sql_damaged(state, "a configuration is missing", err));
}

static ChangeEffect take_effect(Query *query, Arena *arena) {
    ChangeEffect effect = {.tier = query_copy(query, arena)};
    effect.action = query_copy(query, arena);
    effect.is_canary = query_int(query);
    effect.tables = query_int(query);
    effect.runs = query_int(query);
    effect.failed_runs = query_int(query);
    effect.cpu_ms = query_int(query);
    effect.figure = query_copy(query, arena);
    effect.before = query_int(query);
    effect.after = query_int(query);
    effect.gaining_runs = query_int(query);
    return effect;
}

bool configs_effects(State *state, int64_t change, Selection selection, Arena *arena, ChangeEffects *out,
                     Error *err) {
    *out = (ChangeEffects){0};
    Query query = query_start(
        state,
        "SELECT run_tier, action, is_canary, count(DISTINCT table_id), count(*),"
        " sum(" RUN_FAILED "), sum(cpu_ms), max(key),"
        " sum(value_before), sum(value_after), sum(value_after < value_before) "
        "FROM runs JOIN tables ON tables.id = table_id "
        "LEFT JOIN figures ON run = runs.id AND number = 0 AND value_before >= 0 AND value_after >= 0 "
        "WHERE config_change = ?1 AND " IS_SELECTED " GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
        ARGS(sql_int(change), SELECTION_ARGS(selection)));
    while (query_next(&query)) LIST_PUSH(arena, out, take_effect(&query, arena));
    return query_end(&query, true, err);
}

bool configs_trial(State *state, int64_t change, const char *tier, Arena *arena, TrialDays *out, Error *err) {
    *out = (TrialDays){0};
    Query query = query_start(
        state,
        "SELECT action, is_canary, count(*), sum(" RUN_FAILED "), count(key), sum(value_before),"
        " sum(value_after), sum(iif(key IS NULL, 0, cpu_ms)) FROM runs "
        "LEFT JOIN figures ON run = runs.id AND number = 0 AND value_before > 0 AND value_after >= 0 "
        "WHERE config_change = ? AND run_tier = ? AND NOT is_dry_run"
        " AND outcome NOT IN ('awaiting_approval', 'paused', 'cancelled') GROUP BY 1, 2, started_ms / ?",
        ARGS(sql_int(change), sql_text(tier), sql_int(DAY_MS)));
    while (query_next(&query)) {
        TrialDay day;
        if (!action_find(query_text(&query), &day.action)) continue;
        day.is_canary = query_int(&query);
        day.runs.runs = query_int(&query);
        day.runs.failed_runs = query_int(&query);
        day.runs.measured_runs = query_int(&query);
        day.runs.before = query_int(&query);
        day.runs.after = query_int(&query);
        day.runs.cpu_ms = query_int(&query);
        LIST_PUSH(arena, out, day);
    }
    return query_end(&query, true, err);
}
