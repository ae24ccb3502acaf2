#include "state/journal.h"

#include <stdlib.h>
#include <unistd.h>

#include "state/approvals.h"
#include "state/chunks.h"
#include "state/configs.h"
#include "state/cost.h"
#include "state/lock.h"
#include "state/presence.h"
#include "state/prune.h"
#include "store/place.h"

#define LOCK_RENEWAL_MS MINUTE_MS
#define DRY_RUN_BINDS_MS DAY_MS

typedef struct {
    Journal journal;
    Arena arena;
    int64_t row;
    bool is_dry_run;
    const char *version_before, *version_after;
    int64_t renewed_ms;
    Figures figures;

    int64_t commits, batches;
    // The last commit's, until a later write stores it.
    const char *commit_outcome, *commit_version;
    bool is_commit_checked;
    bool has_expectation;
    TotalsChange expected;
} Run;

static Run *run_of(Journal *journal) {
    return (Run *)journal;
}

static void run_free(Run *run) {
    presence_leave(run->journal.state, run->journal.run_id);
    arena_free(&run->arena);
    free(run);
}

static bool insert_run(Run *run, int64_t started_ms, Error *err) {
    Journal *journal = &run->journal;
    bool ok =
        sql_run(journal->state,
                "INSERT INTO runs (run_id, table_id, action, is_dry_run, process_id, working_folder,"
                " version_before, started_ms, kept_until_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ARGS(sql_text(journal->run_id), sql_int(journal->table), sql_text(journal->action),
                     sql_int(run->is_dry_run), sql_int(getpid()), sql_text(place_working_folder(&run->arena)),
                     sql_text(run->version_before), sql_int(started_ms),
                     sql_int(started_ms + (run->is_dry_run ? DRY_RUN_KEPT_MS : RUN_KEPT_MS))),
                err);
    run->row = sqlite3_last_insert_rowid(journal->state->database);
    return ok;
}

static bool note_config(Run *run, const RunStart *start, Error *err) {
    const Journal *journal = &run->journal;
    State *state = journal->state;
    int64_t change = 0;
    return configs_note(state, start->config, start->started_ms, start->is_trial ? NULL : &change, err) &&
           sql_run(state,
                   "UPDATE runs SET config = ?, config_change = ?, run_tier = ?, is_canary = ? WHERE id = ?",
                   ARGS(sql_text(start->config->fingerprint.text), sql_optional(change),
                        sql_text(start->profile->tier), sql_int(start->profile->is_canary),
                        sql_int(run->row)),
                   err) &&
           (start->is_trial ||
            approvals_void_outdated(state, journal->table, profile_fingerprint(start->profile).text,
                                    journal->run_id, err));
}

// Trying a draft must not move a table out of a tier that is paused, or that its reports count it in.
static bool note_table(State *state, const RunStart *start, TableId *out, Error *err) {
    TableKey key = start->table;
    if (start->is_trial && !state_find_table(state, &key, out, err)) return false;
    if (start->is_trial && *out) key.tier = NULL;
    return state_table(state, &key, out, err);
}

bool journal_begin(State *state, const RunStart *start, Journal **out, Error *err) {
    *out = NULL;
    Run *run = heap_alloc(sizeof *run);
    Journal *journal = &run->journal;
    *journal = (Journal){state, 0, arena_strdup_or_null(&run->arena, start->run_id),
                         arena_strdup_or_null(&run->arena, start->action)};
    run->is_dry_run = start->is_dry_run;
    run->version_before = arena_strdup_or_null(&run->arena, start->table_version);
    run->renewed_ms = env_now_ms(state->env);
    bool ok = presence_enter(state, journal->run_id, err) && sql_begin(state, WRITE_LAZY, err) &&
              note_table(state, start, &journal->table, err) &&
              (run->is_dry_run || lock_take(journal, err)) && insert_run(run, start->started_ms, err) &&
              (!start->config || note_config(run, start, err)) && state_prune(state, err);
    if (!sql_finish(state, ok, err)) {
        run_free(run);
        return false;
    }
    *out = journal;
    return true;
}

static bool store_commit_outcome(Run *run, Error *err) {
    return !run->commit_outcome ||
           sql_run(run->journal.state,
                   "UPDATE commits SET outcome = ?1, version = ?2,"
                   " expected_files = iif(?3 OR ?1 = 'rejected', NULL, expected_files)"
                   " WHERE run = ?4 AND number = ?5",
                   ARGS(sql_text(run->commit_outcome), sql_text(run->commit_version),
                        sql_int(run->is_commit_checked), sql_int(run->row), sql_int(run->commits)),
                   err);
}

static bool begin_write(Run *run, Durability durability, Error *err) {
    return sql_begin(run->journal.state, durability, err) && store_commit_outcome(run, err);
}

static bool finish_write(Run *run, bool ok, Error *err) {
    return sql_finish(run->journal.state, ok, err);
}

bool journal_keep_lock(Journal *journal, Error *err) {
    if (!journal || run_of(journal)->is_dry_run) return true;
    Run *run = run_of(journal);
    int64_t now_ms = env_now_ms(journal->state->env);
    if (now_ms >= run->renewed_ms && now_ms - run->renewed_ms < LOCK_RENEWAL_MS) return true;
    if (!finish_write(run, begin_write(run, WRITE_LAZY, err) && lock_extend(journal, err), err)) return false;
    run->renewed_ms = now_ms;
    return true;
}

void journal_figure(Journal *journal, const char *key, int64_t before, int64_t after) {
    if (!journal) return;
    Run *run = run_of(journal);
    size_t index = 0;
    while (index < run->figures.count && strcmp(run->figures.items[index].key, key) != 0) index++;
    if (index == run->figures.count) LIST_PUSH(&run->arena, &run->figures, (Figure){0});
    run->figures.items[index] = (Figure){key, before, after};
}

void journal_version_after(Journal *journal, const char *version) {
    if (journal) run_of(journal)->version_after = arena_strdup_or_null(&run_of(journal)->arena, version);
}

static void add_traffic(Run *run) {
    const Traffic *traffic = run->journal.state->env->traffic;
    if (!traffic) return;
    journal_figure(&run->journal, "requests", -1, (int64_t)traffic_requests(traffic));
    journal_figure(&run->journal, "read_bytes", -1, (int64_t)atomic_load(&traffic->read_bytes));
    journal_figure(&run->journal, "written_bytes", -1, (int64_t)atomic_load(&traffic->written_bytes));
}

static bool store_figures(Run *run, Error *err) {
    Query insert = query_start(
        run->journal.state,
        "INSERT INTO figures (run, number, key, value_before, value_after) VALUES (?, ?, ?, ?, ?)", NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < run->figures.count; i++) {
        const Figure *figure = &run->figures.items[i];
        ok = query_run(&insert,
                       ARGS(sql_int(run->row), sql_int((int64_t)i), sql_text(figure->key),
                            sql_int(figure->before), sql_int(figure->after)),
                       err);
    }
    return query_end(&insert, ok, err);
}

static bool store_ending(Run *run, const char *outcome, const Error *failure, Error *err) {
    State *state = run->journal.state;
    return sql_run(
        state,
        "UPDATE runs SET ended_ms = max(?, started_ms), outcome = ?, error_cause = ?, error_message = ?,"
        " version_after = ?, cpu_ms = ?, peak_memory_bytes = ? WHERE id = ?",
        ARGS(sql_int(env_now_ms(state->env)), sql_text(outcome ? outcome : "done"),
             sql_text(failure ? cause_name(failure->cause) : NULL),
             sql_text(failure ? failure->message : NULL), sql_text(run->version_after),
             sql_int(process_cpu_ms()), sql_int(process_peak_memory_bytes()), sql_int(run->row)),
        err);
}

bool journal_end(Journal *journal, const char *outcome, const Error *failure, Error *err) {
    if (!journal) return true;
    Run *run = run_of(journal);
    add_traffic(run);
    bool ok = begin_write(run, WRITE_LAZY, err) && store_figures(run, err) &&
              store_ending(run, outcome, failure, err) && lock_release(journal, err);
    ok = finish_write(run, ok, err);
    run_free(run);
    return ok;
}

bool journal_commit_intent(void *context, const char *commit_id, Error *err) {
    if (!context) return true;
    Run *run = context;
    State *state = run->journal.state;
    // A format tries again only when it knows that the attempt before did not land.
    if (run->commits && !run->commit_outcome) run->commit_outcome = "rejected";
    bool ok =
        begin_write(run, WRITE_DURABLE, err) && lock_extend(&run->journal, err) &&
        sql_run(
            state,
            "INSERT INTO commits (run, number, commit_id, sent_ms, outcome, expected_files, expected_rows,"
            " expected_deleted_rows) VALUES (?, ?, ?, ?, 'unknown', iif(?, ?, NULL), ?, ?)",
            ARGS(sql_int(run->row), sql_int(run->commits + 1), sql_text(commit_id),
                 sql_int(env_now_ms(state->env)), sql_int(run->has_expectation),
                 sql_int(run->expected.data_files), sql_int(run->expected.rows),
                 sql_int(run->expected.deleted_rows)),
            err);
    if (!finish_write(run, ok, err)) return false;
    run->commits++;
    run->commit_outcome = run->commit_version = NULL;
    run->is_commit_checked = false;
    return true;
}

void journal_expect(Journal *journal, TotalsChange change) {
    if (!journal) return;
    run_of(journal)->has_expectation = true;
    run_of(journal)->expected = change;
}

void journal_commit_checked(Journal *journal) {
    if (journal) run_of(journal)->is_commit_checked = true;
}

void journal_commit_outcome(Journal *journal, CommitOutcome outcome, const char *version) {
    static const char *const NAMES[] = {
        [COMMIT_LANDED] = "landed", [COMMIT_REJECTED] = "rejected", [COMMIT_UNKNOWN] = "unknown"};
    Run *run = run_of(journal);
    if (!run || !run->commits || run->commit_outcome) return;
    run->commit_outcome = NAMES[outcome];
    run->commit_version = outcome == COMMIT_LANDED ? arena_strdup_or_null(&run->arena, version) : NULL;
}

bool journal_file_source(Journal *journal, FileRole role, FileSource files, Error *err) {
    if (!journal) return true;
    Run *run = run_of(journal);
    ChunkKey key = {run->row, 0, role == ROLE_WROTE ? CHUNKS_WROTE : CHUNKS_REPLACED, run->commits};
    return finish_write(
        run, begin_write(run, WRITE_LAZY, err) && chunks_write(journal->state, key, files, err), err);
}

bool journal_files(Journal *journal, FileRole role, const FileList *files, Error *err) {
    return journal_file_source(journal, role, file_list_source(files), err);
}

bool journal_plan_time(Journal *journal, const char *policy, int64_t *as_of_ms, Error *err) {
    if (!journal) return true;
    Run *run = run_of(journal);
    State *state = journal->state;
    int64_t now_ms = env_now_ms(state->env), dry_run_ms = 0;
    if (!run->is_dry_run &&
        !sql_number(
            state,
            "SELECT max(as_of_ms) FROM runs WHERE table_id = ?1 AND started_ms >= ?2 - ?3 AND as_of_ms <= ?2"
            " AND is_dry_run AND ended_ms IS NOT NULL AND error_cause IS NULL AND action = ?4"
            " AND policy = ?5 AND version_before IS ?6",
            ARGS(sql_int(journal->table), sql_int(now_ms), sql_int(DRY_RUN_BINDS_MS),
                 sql_text(journal->action), sql_text(policy), sql_text(run->version_before)),
            &dry_run_ms, err))
        return false;
    *as_of_ms = dry_run_ms ? dry_run_ms : now_ms;
    bool ok = begin_write(run, WRITE_LAZY, err) &&
              sql_run(state, "UPDATE runs SET policy = ?, as_of_ms = ? WHERE id = ?",
                      ARGS(sql_text(policy), sql_int(*as_of_ms), sql_int(run->row)), err);
    return finish_write(run, ok, err);
}

bool journal_delete_intent(Journal *journal, const char *approved_by, const FileList *files, int64_t *batch,
                           Error *err) {
    if (!journal || run_of(journal)->is_dry_run)
        return error_set(err, CAUSE_REFUSED, "nothing is deleted without an audit in the state file");
    Run *run = run_of(journal);
    State *state = journal->state;
    FileTotal total = file_list_total(files);
    *batch = run->batches + 1;
    bool ok =
        begin_write(run, WRITE_DURABLE, err) && lock_extend(journal, err) &&
        sql_run(state,
                "INSERT INTO batches (run, number, approved_by, started_ms, files, bytes) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                ARGS(sql_int(run->row), sql_int(*batch), sql_text(approved_by),
                     sql_int(env_now_ms(state->env)), sql_int((int64_t)total.files),
                     sql_int((int64_t)total.bytes)),
                err) &&
        chunks_write(state, (ChunkKey){run->row, 0, CHUNKS_DELETING, *batch}, file_list_source(files), err);
    if (!finish_write(run, ok, err)) return false;
    run->batches++;
    return true;
}

bool journal_delete_result(Journal *journal, int64_t batch, const FileList *survivors, Error *err) {
    Run *run = run_of(journal);
    assert(run && batch >= 1 && batch <= run->batches);
    State *state = journal->state;
    FileTotal kept = file_list_total(survivors);
    bool ok =
        begin_write(run, WRITE_LAZY, err) &&
        sql_run(
            state,
            "UPDATE batches SET ended_ms = ?, kept_files = ?, kept_bytes = ? WHERE run = ? AND number = ?",
            ARGS(sql_int(env_now_ms(state->env)), sql_int((int64_t)kept.files), sql_int((int64_t)kept.bytes),
                 sql_int(run->row), sql_int(batch)),
            err) &&
        chunks_write(state, (ChunkKey){run->row, 0, CHUNKS_KEPT, batch}, file_list_source(survivors), err);
    return finish_write(run, ok, err);
}
