#include "state/sql.h"

#include <errno.h>

#define DAMAGE_HINT "name another with --state, or move it away: losing it only delays deletions"

bool sql_blame_state(Error *err) {
    err->is_of_state = true;
    return false;
}

static bool describe_failure(const State *state, Error *err) {
    int code = sqlite3_errcode(state->database), number = sqlite3_system_errno(state->database);
    error_set(err, CAUSE_STORAGE, "state file %s: %s", state->path, sqlite3_errmsg(state->database));
    switch (code) {
    case SQLITE_PERM:
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        err->cause = CAUSE_PERMISSION;
        return error_hint(err, "the file and its folder must be writable");
    case SQLITE_ERROR:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: err->cause = CAUSE_CORRUPT; return error_hint(err, DAMAGE_HINT);
    case SQLITE_BUSY: return error_hint(err, "another process has been writing to it for a minute");
    case SQLITE_FULL: return error_from_errno(err, ENOSPC, "state file %s", state->path);
    case SQLITE_IOERR:
        if (number != ENOSPC && number != EDQUOT && number != EFBIG) return false;
        return error_from_errno(err, number, "state file %s", state->path);
    default: return false;
    }
}

bool sql_fail(const State *state, Error *err) {
    return describe_failure(state, err) || sql_blame_state(err);
}

bool sql_damaged(const State *state, const char *what, Error *err) {
    error_set(err, CAUSE_CORRUPT, "state file %s: %s", state->path, what);
    error_hint(err, DAMAGE_HINT);
    return sql_blame_state(err);
}

static int bind_value(sqlite3_stmt *statement, int index, const SqlValue *value) {
    const void *bytes = value->bytes.data ? (const void *)value->bytes.data : "";
    switch (value->type) {
    case SQLITE_INTEGER: return sqlite3_bind_int64(statement, index, value->number);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, index, bytes, value->bytes.size, SQLITE_STATIC, SQLITE_UTF8);
    case SQLITE_BLOB: return sqlite3_bind_blob64(statement, index, bytes, value->bytes.size, SQLITE_STATIC);
    default: return sqlite3_bind_null(statement, index);
    }
}

static void bind_all(Query *query, const SqlValue *arguments) {
    for (int i = 0; query->status == SQLITE_OK && arguments && arguments[i].type; i++)
        query->status = bind_value(query->statement, i + 1, &arguments[i]);
}

static bool has_failed(const Query *query) {
    return query->status != SQLITE_OK && query->status != SQLITE_ROW && query->status != SQLITE_DONE;
}

Query query_start(State *state, const char *sql, const SqlValue *arguments) {
    Query query = {.state = state};
    query.status = sqlite3_prepare_v2(state->database, sql, -1, &query.statement, NULL);
    bind_all(&query, arguments);
    return query;
}

bool query_next(Query *query) {
    if (query->status != SQLITE_OK && query->status != SQLITE_ROW) return false;
    query->column = 0;
    query->status = sqlite3_step(query->statement);
    return query->status == SQLITE_ROW;
}

bool query_run(Query *query, const SqlValue *arguments, Error *err) {
    if (query->status == SQLITE_DONE) query->status = sqlite3_reset(query->statement);
    bind_all(query, arguments);
    while (query_next(query)) continue;
    return !has_failed(query) || sql_fail(query->state, err);
}

bool query_end(Query *query, bool ok, Error *err) {
    if (ok && has_failed(query)) ok = sql_fail(query->state, err);
    sqlite3_finalize(query->statement);
    return ok;
}

int64_t query_int(Query *query) {
    return sqlite3_column_int64(query->statement, query->column++);
}

const char *query_text(Query *query) {
    return (const char *)sqlite3_column_text(query->statement, query->column++);
}

const char *query_copy(Query *query, Arena *arena) {
    return arena_strdup_or_null(arena, query_text(query));
}

Slice query_blob(Query *query) {
    const void *data = sqlite3_column_blob(query->statement, query->column);
    return slice_of(data, (size_t)sqlite3_column_bytes(query->statement, query->column++));
}

TableKey query_table(Query *query, Arena *arena) {
    TableKey key;
    key.uuid = query_copy(query, arena);
    key.location = query_copy(query, arena);
    key.format = query_copy(query, arena);
    key.name = query_copy(query, arena);
    key.tier = query_copy(query, arena);
    key.owner = query_copy(query, arena);
    key.catalog = query_copy(query, arena);
    return key;
}

bool sql_run(State *state, const char *sql, const SqlValue *arguments, Error *err) {
    Query query = query_start(state, sql, NULL);
    return query_end(&query, query_run(&query, arguments, err), err);
}

bool sql_number(State *state, const char *sql, const SqlValue *arguments, int64_t *out, Error *err) {
    Query query = query_start(state, sql, arguments);
    *out = query_next(&query) ? query_int(&query) : 0;
    while (query_next(&query)) continue;
    return query_end(&query, true, err);
}

bool sql_script(State *state, const char *sql, Error *err) {
    return sqlite3_exec(state->database, sql, NULL, NULL, NULL) == SQLITE_OK || sql_fail(state, err);
}

bool sql_begin(State *state, Durability durability, Error *err) {
    bool is_durable = durability == WRITE_DURABLE;
    const char *setting = is_durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";
    if (is_durable != state->is_durable && !sql_script(state, setting, err)) return false;
    state->is_durable = is_durable;
    // A transaction that begins by reading fails at once, without waiting, if another writes first.
    return sql_script(state, "BEGIN IMMEDIATE", err);
}

bool sql_finish(State *state, bool ok, Error *err) {
    if (ok && sql_script(state, "COMMIT", err)) return true;
    if (!sqlite3_get_autocommit(state->database)) sqlite3_exec(state->database, "ROLLBACK", NULL, NULL, NULL);
    return false;
}
