// sql.h: statements and transactions on the state file. Only src/state includes it.
#pragma once

#include <sqlite3.h>

#include "state/state.h"

struct State {
    Env *env;
    Arena arena;
    const char *path;
    sqlite3 *database;
    int presence;  // The descriptor of presence.h, or -1.
    bool is_durable, may_leave_log;
};

typedef struct {
    int type;  // SQLITE_INTEGER and so on; 0 ends the arguments.
    int64_t number;
    Slice bytes;  // Borrowed until the statement has run.
} SqlValue;

// The values of ?1, ?2, ...
#define ARGS(...) ((const SqlValue[]){__VA_ARGS__, {0}})

static inline SqlValue sql_int(int64_t number) {
    return (SqlValue){SQLITE_INTEGER, .number = number};
}

// Zero is NULL.
static inline SqlValue sql_optional(int64_t number) {
    return (SqlValue){number ? SQLITE_INTEGER : SQLITE_NULL, .number = number};
}

// Any bytes but NUL are stored and compared as they are.
static inline SqlValue sql_text(const char *text) {
    return text ? (SqlValue){SQLITE_TEXT, .bytes = slice_of_text(text)} : (SqlValue){.type = SQLITE_NULL};
}

static inline SqlValue sql_blob(Slice bytes) {
    return (SqlValue){SQLITE_BLOB, .bytes = bytes};
}

// A failed query yields no more rows, and query_end says why.
typedef struct {
    State *state;
    sqlite3_stmt *statement;
    int status;
    int column;  // The next to be taken.
} Query;

// `arguments` may be NULL.
Query query_start(State *state, const char *sql, const SqlValue *arguments);
bool query_next(Query *query);
// Runs a statement that has no rows, as often as wanted.
MUST_USE bool query_run(Query *query, const SqlValue *arguments, Error *err);
// Fails if the query did, or if `ok` is false, in which case `err` stays as it is.
MUST_USE bool query_end(Query *query, bool ok, Error *err);

// Each takes the row's next column, so call them in statements of their own. Borrowed values last until the
// next row.
int64_t query_int(Query *query);                     // NULL is 0.
const char *query_text(Query *query);                // NULL is NULL.
const char *query_copy(Query *query, Arena *arena);  // Likewise.
Slice query_blob(Query *query);

// Marks a failure as the state file's own, and returns false.
bool sql_blame_state(Error *err);
// Explains the connection's last failure.
bool sql_fail(const State *state, Error *err);
// For records that SQLite finds sound and dredge does not.
bool sql_damaged(const State *state, const char *what, Error *err);

MUST_USE bool sql_run(State *state, const char *sql, const SqlValue *arguments, Error *err);
// The first column of the first row, or 0.
MUST_USE bool sql_number(State *state, const char *sql, const SqlValue *arguments, int64_t *out, Error *err);
MUST_USE bool sql_script(State *state, const char *sql, Error *err);

typedef enum {
    WRITE_LAZY,     // Survives the process, and a power cut once a durable write has followed.
    WRITE_DURABLE,  // Costs a sync.
} Durability;

// Waits for other writers. Always follow it with sql_finish.
MUST_USE bool sql_begin(State *state, Durability durability, Error *err);
// Commits if `ok`, and otherwise rolls back.
MUST_USE bool sql_finish(State *state, bool ok, Error *err);

// In SQL: whether the row of `tables` has a name or location that the pattern, which may be NULL, matches.
#define TABLE_MATCHES(pattern)                                                                               \
    "(" pattern " IS NULL OR matches(" pattern ", name) OR matches(" pattern ", location))"
// A Selection as the arguments from ?2 to ?5, and whether a row of `tables`, or one with an action, is in it.
#define SELECTION_ARGS(selection)                                                                            \
    sql_text((selection).match), sql_text((selection).action), sql_text((selection).tier),                   \
        sql_text((selection).owner)
#define TABLE_IS_SELECTED                                                                                    \
    TABLE_MATCHES("?2") " AND (?4 IS NULL OR tables.tier = ?4) AND (?5 IS NULL OR tables.owner = ?5)"
#define ACTION_IS_SELECTED "(?3 IS NULL OR instr(action || ' ', ?3 || ' ') = 1)"
#define IS_SELECTED TABLE_IS_SELECTED " AND " ACTION_IS_SELECTED
// Whether the row of `runs` failed. One that waits for approval, was paused or was stopped did not.
#define RUN_FAILED "(ifnull(error_cause NOT IN ('unapproved', 'paused', 'cancelled'), 0))"
// In a form that uses the column's index. No text that dredge generates holds the byte FF.
#define STARTS_WITH(column, prefix) column " >= " prefix " AND " column " < " prefix " || x'ff'"

// The columns that query_table takes.
#define TABLE_COLUMNS "uuid, location, format, name, tables.tier, tables.owner, tables.catalog"
TableKey query_table(Query *query, Arena *arena);
