#include "state/state.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state/pauses.h"
#include "state/schema.h"
#include "state/sql.h"
#include "store/place.h"

#define APPLICATION_ID 0x44524447  // "DRDG"
#define BUSY_TIMEOUT_MS 60000
#define RETRY_MS 2
#define SHORT_LOG_BYTES MIB  // The next process reads all of it.

// A folder that cannot be made shows when the file is created.
static int make_folders(State *state) {
    int failure = 0;
    char *path = arena_strdup(&state->arena, state->path);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0700) != 0 && errno != EEXIST && !failure) failure = errno;
    }
    return failure;
}

// SQLite would let everyone read it. Its own side files take this one's mode.
static bool create_private(State *state, Error *err) {
    int folder_failure = make_folders(state);
    int descriptor = open(state->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor >= 0) close(descriptor);
    if (descriptor >= 0 || errno == EEXIST) return true;
    return error_from_errno(err, folder_failure ? folder_failure : errno, "cannot create the state file %s",
                            state->path);
}

static bool ensure_file(State *state, Error *err) {
    struct stat status;
    if (access(state->path, F_OK) != 0 && !create_private(state, err)) return false;
    // Merely reading a write-protected file would leave side files that stay write-protected.
    if (stat(state->path, &status) != 0 || faccessat(AT_FDCWD, state->path, R_OK | W_OK, AT_EACCESS) != 0)
        return error_from_errno(err, errno, "cannot write the state file %s", state->path);
    return S_ISREG(status.st_mode) ||
           error_set(err, CAUSE_INVALID, "the state file %s is not a regular file", state->path);
}

// A text matches itself, whatever it holds.
static void sql_matches(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    const char *pattern = (const char *)sqlite3_value_text(values[0]);
    const char *text = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(context,
                       pattern && text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0));
}

static bool connect_to(State *state, Error *err) {
    if (sqlite3_open_v2(state->path, &state->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ||
        sqlite3_busy_timeout(state->database, BUSY_TIMEOUT_MS) ||
        sqlite3_create_function(state->database, "matches", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
                                sql_matches, NULL, NULL))
        return sql_fail(state, err);
    return true;
}

// An empty database has version 0. One statement reads all, so that a rival's creation is seen whole or not.
static bool read_version(State *state, Schema schema, size_t *version, Error *err) {
    Query query = query_start(state,
                              "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                              "FROM pragma_application_id, pragma_user_version",
                              NULL);
    int64_t application = 0, found = 0, objects = 0;
    if (query_next(&query)) {
        application = query_int(&query);
        found = query_int(&query);
        objects = query_int(&query);
    }
    if (!query_end(&query, true, err)) return false;
    *version = (size_t)found;
    if ((application || found || objects) && (application != APPLICATION_ID || found < 1)) {
        error_set(err, CAUSE_CORRUPT, "state file %s: it is another program's database", state->path);
        return error_hint(err, "name another with --state");
    }
    if (*version <= schema.count) return true;
    error_set(err, CAUSE_UNSUPPORTED, "state file %s: a newer dredge gave it version %zu; this one knows %zu",
              state->path, *version, schema.count);
    return error_hint(err, "upgrade dredge, or name another file with --state");
}

static bool sync_file(State *state, Error *err) {
    sqlite3_file *file;
    if (sqlite3_file_control(state->database, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file) ==
            SQLITE_OK &&
        file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) == SQLITE_OK)
        return true;
    return error_from_errno(err, errno, "cannot sync the state file %s", state->path);
}

// The file holds nothing yet, so one sync does for the three or four that would guard the change.
static bool start_logging_ahead(State *state, Error *err) {
    if (!sql_script(state, "PRAGMA synchronous = OFF", err)) return false;
    // If two processes change the mode at once, SQLite fails one of them without waiting.
    for (int waited_ms = 0; !sql_script(state, "PRAGMA journal_mode = WAL", err); waited_ms += RETRY_MS) {
        if (sqlite3_errcode(state->database) != SQLITE_BUSY || waited_ms >= BUSY_TIMEOUT_MS / 10)
            return false;
        sqlite3_busy_timeout(state->database, RETRY_MS);
        sqlite3_sleep(RETRY_MS);
    }
    sqlite3_busy_timeout(state->database, BUSY_TIMEOUT_MS);
    return sync_file(state, err);
}

// The version is read again, since another process may have been first.
static bool migrate(State *state, Schema schema, Error *err) {
    size_t version = 0;
    bool ok = sql_begin(state, WRITE_LAZY, err) && read_version(state, schema, &version, err);
    for (; ok && version < schema.count; version++)
        ok = sql_script(state, schema.migrations[version], err) ||
             error_wrap(err, "cannot set up schema version %zu", version + 1);
    const char *stamp = arena_printf(&state->arena, "PRAGMA application_id = %d; PRAGMA user_version = %zu",
                                     APPLICATION_ID, schema.count);
    return sql_finish(state, ok && sql_script(state, stamp, err), err);
}

// Foreign keys come last, so that a migration can rebuild a table without deleting what refers to it.
static bool set_up(State *state, Schema schema, Error *err) {
    size_t version;
    return ensure_file(state, err) && connect_to(state, err) && read_version(state, schema, &version, err) &&
           (version > 0 || start_logging_ahead(state, err)) &&
           sql_script(state, "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608", err) &&
           (version == schema.count || migrate(state, schema, err)) &&
           sql_script(state, "PRAGMA foreign_keys = ON", err);
}

bool state_open_as(Env *env, const char *path, Schema schema, State **out, Error *err) {
    *out = NULL;
    State *state = heap_alloc(sizeof *state);
    *state = (State){.env = env, .presence = -1};
    // Being absolute, it cannot be taken for one of SQLite's special names.
    Arena *arena = &state->arena;
    state->path = *path == '/' ? arena_strdup(arena, path)
                               : arena_printf(arena, "%s/%s", place_working_folder(arena), path);
    if (!set_up(state, schema, err)) {
        state_close(state);
        return sql_blame_state(err);
    }
    *out = state;
    return true;
}

bool state_open(Env *env, const char *path, State **out, Error *err) {
    if (!state_open_as(env, path, STATE_SCHEMA, out, err)) return false;
    if (pauses_restore(*out, err)) return true;
    state_close(*out);
    *out = NULL;
    return sql_blame_state(err);
}

void state_leave_log(State *state) {
    state->may_leave_log = true;
}

static bool has_short_log(State *state) {
    struct stat status;
    return stat(sqlite3_filename_wal(sqlite3_db_filename(state->database, "main")), &status) == 0 &&
           (uint64_t)status.st_size < SHORT_LOG_BYTES;
}

void state_close(State *state) {
    if (!state) return;
    if (state->may_leave_log && has_short_log(state))
        sqlite3_db_config(state->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)NULL);
    sqlite3_close(state->database);
    if (state->presence >= 0) close(state->presence);
    arena_free(&state->arena);
    free(state);
}

const char *state_path(const State *state) {
    return state->path;
}

bool state_has_moved(const State *state) {
    int has_moved = 0;
    return sqlite3_file_control(state->database, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved) == SQLITE_OK &&
           has_moved;
}

bool state_table(State *state, const TableKey *key, TableId *out, Error *err) {
    Arena scratch = {0};
    bool ok = sql_number(state,
                         "INSERT INTO tables (uuid, location, format, name, seen_ms, tier, owner, catalog) "
                         "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
                         "ON CONFLICT (location, uuid) DO UPDATE SET format = ?3, name = ?4, seen_ms = ?5,"
                         " tier = ifnull(?6, tier), owner = iif(?6 IS NULL, owner, ?7),"
                         " catalog = iif(?6 IS NULL, catalog, ?8) RETURNING id",
                         ARGS(sql_text(key->uuid ? key->uuid : ""),
                              sql_text(place_resolved(key->location, &scratch)), sql_text(key->format),
                              sql_text(key->name), sql_int(env_now_ms(state->env)), sql_text(key->tier),
                              sql_text(key->owner), sql_text(key->catalog)),
                         out, err);
    arena_free(&scratch);
    return ok;
}

bool state_find_table(State *state, const TableKey *key, TableId *out, Error *err) {
    Arena scratch = {0};
    bool ok = sql_number(
        state, "SELECT id FROM tables WHERE location = ? AND uuid = ?",
        ARGS(sql_text(place_resolved(key->location, &scratch)), sql_text(key->uuid ? key->uuid : "")), out,
        err);
    arena_free(&scratch);
    return ok;
}
