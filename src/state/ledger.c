#include "state/ledger.h"

#include "state/presence.h"
#include "state/sql.h"

static bool load_row(State *state, int64_t row, Arena *arena, LedgerRun *out, Error *err) {
    *out = (LedgerRun){.row = row};
    Query query = query_start(state,
                              "SELECT run_id, action, " TABLE_COLUMNS ", is_dry_run, outcome, error_cause,"
                              " error_message, version_before, version_after, policy, config,"
                              " config_change, is_canary, working_folder,"
                              " started_ms, ended_ms, cpu_ms, peak_memory_bytes "
                              "FROM runs JOIN tables ON tables.id = table_id WHERE runs.id = ?",
                              ARGS(sql_int(row)));
    if (query_next(&query)) {
        out->id = query_copy(&query, arena);
        out->action = query_copy(&query, arena);
        out->table = query_table(&query, arena);
        out->is_dry_run = query_int(&query);
        out->outcome = query_copy(&query, arena);
        out->error_cause = query_copy(&query, arena);
        out->error_message = query_copy(&query, arena);
        out->version_before = query_copy(&query, arena);
        out->version_after = query_copy(&query, arena);
        out->policy = query_copy(&query, arena);
        out->config = query_copy(&query, arena);
        out->config_change = query_int(&query);
        out->is_canary = query_int(&query);
        out->working_folder = query_copy(&query, arena);
        out->started_ms = query_int(&query);
        out->ended_ms = query_int(&query);
        out->cpu_ms = query_int(&query);
        out->peak_memory_bytes = query_int(&query);
    }
    return query_end(&query, true, err);
}

static bool load_figures(State *state, Arena *arena, LedgerRun *run, Error *err) {
    Query query =
        query_start(state, "SELECT key, value_before, value_after FROM figures WHERE run = ? ORDER BY number",
                    ARGS(sql_int(run->row)));
    while (query_next(&query)) {
        Figure figure = {.key = query_copy(&query, arena)};
        figure.before = query_int(&query);
        figure.after = query_int(&query);
        LIST_PUSH(arena, &run->figures, figure);
    }
    return query_end(&query, true, err);
}

static bool load_commits(State *state, Arena *arena, LedgerRun *run, Error *err) {
    Query query = query_start(
        state,
        "SELECT number, commit_id, outcome, version, sent_ms FROM commits WHERE run = ? ORDER BY number",
        ARGS(sql_int(run->row)));
    while (query_next(&query)) {
        LedgerCommit commit = {.number = query_int(&query)};
        commit.id = query_copy(&query, arena);
        commit.outcome = query_copy(&query, arena);
        commit.version = query_copy(&query, arena);
        commit.sent_ms = query_int(&query);
        if (strcmp(commit.outcome, "unknown") == 0) run->unknown_commit = commit.id;
        LIST_PUSH(arena, &run->commits, commit);
    }
    return query_end(&query, true, err);
}

static bool load_batches(State *state, Arena *arena, LedgerRun *run, Error *err) {
    Query query =
        query_start(state,
                    "SELECT number, approved_by, started_ms, ended_ms, files, bytes, files - kept_files,"
                    " bytes - kept_bytes FROM batches WHERE run = ? ORDER BY number",
                    ARGS(sql_int(run->row)));
    while (query_next(&query)) {
        LedgerBatch batch = {.number = query_int(&query)};
        batch.approved_by = query_copy(&query, arena);
        batch.started_ms = query_int(&query);
        batch.ended_ms = query_int(&query);
        batch.planned.files = (uint64_t)query_int(&query);
        batch.planned.bytes = (uint64_t)query_int(&query);
        run->deleted.files += batch.deleted.files = (uint64_t)query_int(&query);
        run->deleted.bytes += batch.deleted.bytes = (uint64_t)query_int(&query);
        LIST_PUSH(arena, &run->batches, batch);
    }
    return query_end(&query, true, err);
}

bool ledger_load(State *state, int64_t row, Arena *arena, LedgerRun *out, Error *err) {
    if (!load_row(state, row, arena, out, err)) return false;
    if (out->id && !out->outcome) {
        bool is_alive = presence_is_alive(state, out->id);
        // It may have ended in good order since its row was read.
        if (!is_alive && !load_row(state, row, arena, out, err)) return false;
        if (!out->outcome) out->outcome = is_alive ? "running" : "died";
    }
    return load_figures(state, arena, out, err) && load_commits(state, arena, out, err) &&
           load_batches(state, arena, out, err);
}

typedef LIST(int64_t) Rows;

// The query is over before any run is loaded, so that each is seen as it is by then.
static bool select_rows(State *state, Selection selection, uint64_t offset, uint64_t limit, Arena *arena,
                        Rows *out, uint64_t *total, Error *err) {
    Query query = query_start(state,
                              "SELECT runs.id FROM runs WHERE " ACTION_IS_SELECTED
                              " AND table_id IN (SELECT id FROM tables WHERE " TABLE_IS_SELECTED
                              ") ORDER BY runs.id DESC",
                              ARGS(sql_text(NULL), SELECTION_ARGS(selection)));
    for (*total = 0; query_next(&query); ++*total)
        if (*total >= offset && out->count < limit) LIST_PUSH(arena, out, query_int(&query));
    return query_end(&query, true, err);
}

bool ledger_each(State *state, Selection selection, uint64_t offset, uint64_t limit, LedgerRunVisitor *visit,
                 void *context, uint64_t *total, Error *err) {
    Arena arena = {.budget = state->env->budget}, scratch = arena;
    Rows rows = {0};
    bool ok = select_rows(state, selection, offset, limit, &arena, &rows, total, err);
    for (size_t i = 0; ok && i < rows.count; i++) {
        arena_reset(&scratch);
        LedgerRun run;
        ok = env_check_cancelled(state->env, err) && ledger_load(state, rows.items[i], &scratch, &run, err) &&
             (!run.id || visit(context, &run, err));
    }
    arena_free(&scratch);
    arena_free(&arena);
    return ok;
}

bool ledger_find(State *state, const char *prefix, Arena *arena, LedgerRun *out, Error *err) {
    Query query =
        query_start(state, "SELECT id, run_id FROM runs WHERE " STARTS_WITH("run_id", "?1") " LIMIT 2",
                    ARGS(sql_text(prefix)));
    int64_t row = 0;
    TextList ids = {0};
    while (query_next(&query)) {
        row = query_int(&query);
        LIST_PUSH(arena, &ids, query_copy(&query, arena));
    }
    if (!query_end(&query, true, err)) return false;
    if (ids.count > 1)
        return error_set(err, CAUSE_INVALID, "more than one run starts with \"%s\": %s and %s", prefix,
                         ids.items[0], ids.items[1]);
    if (!ledger_load(state, row, arena, out, err)) return false;
    if (out->id) return true;
    error_set(err, CAUSE_NOT_FOUND, "the state file %s has no run \"%s\"", state->path, prefix);
    return error_hint(err, "dredge ledger lists its runs; --match picks those of a table");
}
