// The statements of a SQL catalog. A version hint is reached through the store alone.
#include "catalog/sql.h"
#include "faults.h"
#include "wrap.h"

static SqlDriver *real;
static struct {
    Arena arena;
    SqlQuery query;
} late;

static bool select_rows(SqlDriver *driver, SqlQuery query, Arena *arena, TextList *cells, Error *err) {
    return faults_reply(faults_meet(LAYER_CATALOG, "select", driver->label), driver->label, err) &&
           real->select(real, query, arena, cells, err);
}

static void hold_back(SqlQuery query) {
    const char **parameters = ARENA_NEW(&late.arena, const char *, (size_t)query.parameter_count);
    for (int i = 0; i < query.parameter_count; i++)
        parameters[i] = arena_strdup(&late.arena, query.parameters[i]);
    late.query = (SqlQuery){arena_strdup(&late.arena, query.text), parameters, query.parameter_count, false};
}

static CommitOutcome update(SqlDriver *driver, SqlQuery query, uint64_t *rows, Error *err) {
    Fate fate = faults_meet(LAYER_CATALOG, "update", driver->label);
    if (fate == FATE_LATE) hold_back(query);
    bool is_sent = fate != FATE_FAIL && fate != FATE_LATE;
    CommitOutcome outcome = is_sent ? real->update(real, query, rows, err) : COMMIT_REJECTED;
    if (fate == FATE_RESEND) return real->update(real, query, rows, err);
    return faults_commit_reply(fate, outcome, driver->label, err);
}

static bool check_writable(SqlDriver *driver, Error *err) {
    return faults_reply(faults_meet(LAYER_CATALOG, "check", driver->label), driver->label, err) &&
           real->check_writable(real, err);
}

static void close_driver(SqlDriver *driver) {
    (void)driver;
    uint64_t rows;
    Error err;
    bool has_run = !late.query.text || real->update(real, late.query, &rows, &err) == COMMIT_LANDED;
    assert(has_run);
    arena_free(&late.arena);
    real->close(real);
}

WRAP(catalog_sql_open);
bool wrapped_catalog_sql_open(Env *env, Store *store, SqlDriver *driver, const char *catalog_name,
                              Catalog **out, Error *err) {
    static SqlDriver faulty;
    real = driver;
    faulty = (SqlDriver){select_rows,           update,        check_writable, close_driver,
                         driver->columns_query, driver->label, driver->file};
    return real_catalog_sql_open(env, store, &faulty, catalog_name, out, err);
}
