#include "state/schema.h"

// Times are milliseconds since 1970. A row's `id` is private to the file; `run_id` and `plan_id` are what
// people see. prune.c deletes what is past its `kept_until_ms`.
static const char VERSION_1[] =
    "CREATE TABLE tables ("
    " id INTEGER PRIMARY KEY, uuid TEXT NOT NULL, location TEXT NOT NULL, format TEXT NOT NULL,"
    " name TEXT NOT NULL, seen_ms INTEGER NOT NULL, UNIQUE (location, uuid));"

    // A run without `ended_ms` is running or has died. Its relative paths start at `working_folder`.
    "CREATE TABLE runs ("
    " id INTEGER PRIMARY KEY, run_id TEXT NOT NULL UNIQUE, table_id INTEGER NOT NULL REFERENCES tables,"
    " action TEXT NOT NULL, is_dry_run INTEGER NOT NULL, process_id INTEGER NOT NULL,"
    " working_folder TEXT NOT NULL, version_before TEXT, version_after TEXT, policy TEXT, as_of_ms INTEGER,"
    " started_ms INTEGER NOT NULL, ended_ms INTEGER, outcome TEXT, error_cause TEXT, error_message TEXT,"
    " cpu_ms INTEGER, peak_memory_bytes INTEGER, kept_until_ms INTEGER NOT NULL);"
    "CREATE INDEX runs_by_table ON runs (table_id, started_ms);"
    "CREATE INDEX runs_by_end_of_keeping ON runs (kept_until_ms);"

    "CREATE TABLE locks ("
    " table_id INTEGER NOT NULL REFERENCES tables, family TEXT NOT NULL, run_id TEXT NOT NULL,"
    " expires_ms INTEGER NOT NULL, PRIMARY KEY (table_id, family)) WITHOUT ROWID;"

    "CREATE TABLE figures ("
    " run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, number INTEGER NOT NULL, key TEXT NOT NULL,"
    " value_before INTEGER NOT NULL, value_after INTEGER NOT NULL, PRIMARY KEY (run, number)) WITHOUT ROWID;"

    "CREATE TABLE commits ("
    " run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, number INTEGER NOT NULL,"
    " commit_id TEXT NOT NULL, sent_ms INTEGER NOT NULL, outcome TEXT NOT NULL, version TEXT,"
    " PRIMARY KEY (run, number)) WITHOUT ROWID;"

    "CREATE TABLE batches ("
    " run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, number INTEGER NOT NULL,"
    " approved_by TEXT NOT NULL, started_ms INTEGER NOT NULL, files INTEGER NOT NULL, bytes INTEGER NOT NULL,"
    " ended_ms INTEGER, kept_files INTEGER, kept_bytes INTEGER, PRIMARY KEY (run, number)) WITHOUT ROWID;"

    // `summary`, `versions` and `refs` are texts that each end in NUL; `totals` are varints, two for a kind.
    "CREATE TABLE plans ("
    " id INTEGER PRIMARY KEY, plan_id TEXT NOT NULL UNIQUE, table_id INTEGER NOT NULL REFERENCES tables,"
    " action TEXT NOT NULL, status TEXT NOT NULL, run_id TEXT NOT NULL, policy TEXT NOT NULL,"
    " table_version TEXT, created_ms INTEGER NOT NULL, expires_ms INTEGER NOT NULL, decided_ms INTEGER,"
    " decided_by TEXT, reason TEXT, closed_by TEXT, has_files INTEGER NOT NULL,"
    " kept_until_ms INTEGER NOT NULL, totals BLOB NOT NULL, summary BLOB NOT NULL, versions BLOB NOT NULL,"
    " refs BLOB NOT NULL);"
    "CREATE INDEX plans_by_table ON plans (table_id, action, status);"
    "CREATE INDEX plans_by_end_of_keeping ON plans (kept_until_ms);"

    // See chunks.h.
    "CREATE TABLE chunks ("
    " id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs ON DELETE CASCADE,"
    " plan INTEGER REFERENCES plans ON DELETE CASCADE, list INTEGER NOT NULL, number INTEGER NOT NULL,"
    " names BLOB NOT NULL, records BLOB NOT NULL);"
    "CREATE INDEX chunks_by_run ON chunks (run, plan, list, number);"
    "CREATE INDEX chunks_by_plan ON chunks (plan) WHERE plan IS NOT NULL;"

    "CREATE TABLE marks ("
    " table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE, path TEXT NOT NULL,"
    " kind INTEGER NOT NULL, size_bytes INTEGER NOT NULL, modified_ms INTEGER NOT NULL,"
    " identity INTEGER NOT NULL, note TEXT, marked_ms INTEGER NOT NULL, min_age_ms INTEGER NOT NULL,"
    " first_round INTEGER NOT NULL, last_round INTEGER NOT NULL, PRIMARY KEY (table_id, path)) WITHOUT ROWID;"

    "CREATE TABLE backlog ("
    " table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE, path TEXT NOT NULL,"
    " kind INTEGER NOT NULL, size_bytes INTEGER NOT NULL, modified_ms INTEGER NOT NULL,"
    " identity INTEGER NOT NULL, note TEXT, number INTEGER NOT NULL, added_ms INTEGER NOT NULL,"
    " PRIMARY KEY (table_id, path)) WITHOUT ROWID;";

static const char VERSION_2[] = "ALTER TABLE marks ADD COLUMN own_age_ms INTEGER NOT NULL DEFAULT 0;";

static const char VERSION_3[] =
    "ALTER TABLE tables ADD COLUMN tier TEXT;"
    "ALTER TABLE tables ADD COLUMN owner TEXT;"
    "ALTER TABLE tables ADD COLUMN catalog TEXT;"
    "CREATE INDEX commits_unknown ON commits (run) WHERE outcome = 'unknown';"

    "CREATE TABLE pauses ("
    " serial INTEGER PRIMARY KEY AUTOINCREMENT, scope INTEGER NOT NULL, name TEXT NOT NULL,"
    " catalog TEXT NOT NULL, is_paused INTEGER NOT NULL, is_alarm INTEGER NOT NULL,"
    " changed_ms INTEGER NOT NULL, changed_by TEXT, reason TEXT, UNIQUE (scope, name, catalog));"

    // See samples.h. A `sample` is packed, and a `day` counts from 1970.
    "CREATE TABLE health ("
    " table_id INTEGER PRIMARY KEY REFERENCES tables ON DELETE CASCADE, sample BLOB NOT NULL,"
    " booked_ms INTEGER NOT NULL, healthy_since_ms INTEGER NOT NULL, retired_ms INTEGER,"
    " baseline_us INTEGER NOT NULL, debt_within_ms INTEGER NOT NULL, history_ms INTEGER NOT NULL,"
    " history_versions INTEGER NOT NULL, orphans_within_ms INTEGER NOT NULL,"
    " planning_factor_ppm INTEGER NOT NULL, target_ppm INTEGER NOT NULL, window_ms INTEGER NOT NULL,"
    " speaks_for_ms INTEGER NOT NULL);"
    "CREATE TABLE samples ("
    " table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE, at_ms INTEGER NOT NULL,"
    " planning_us INTEGER NOT NULL, sample BLOB NOT NULL, PRIMARY KEY (table_id, at_ms)) WITHOUT ROWID;"
    "CREATE TABLE days ("
    " table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE, day INTEGER NOT NULL, sample BLOB,"
    " samples INTEGER NOT NULL DEFAULT 0, planning_us INTEGER NOT NULL DEFAULT 0, least_due_bytes INTEGER,"
    " debt_met_ms INTEGER NOT NULL DEFAULT 0, debt_breached_ms INTEGER NOT NULL DEFAULT 0,"
    " debt_unknown_ms INTEGER NOT NULL DEFAULT 0, history_met_ms INTEGER NOT NULL DEFAULT 0,"
    " history_breached_ms INTEGER NOT NULL DEFAULT 0, history_unknown_ms INTEGER NOT NULL DEFAULT 0,"
    " planning_met_ms INTEGER NOT NULL DEFAULT 0, planning_breached_ms INTEGER NOT NULL DEFAULT 0,"
    " planning_unknown_ms INTEGER NOT NULL DEFAULT 0, orphans_met_ms INTEGER NOT NULL DEFAULT 0,"
    " orphans_breached_ms INTEGER NOT NULL DEFAULT 0, orphans_unknown_ms INTEGER NOT NULL DEFAULT 0,"
    " PRIMARY KEY (table_id, day)) WITHOUT ROWID;"
    "CREATE INDEX days_by_age ON days (day);"

    // See queries.h. After each sum stands the number of reports that gave the figure.
    "CREATE TABLE query_days ("
    " table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE, day INTEGER NOT NULL,"
    " last_ms INTEGER NOT NULL, queries INTEGER NOT NULL, planning_us REAL NOT NULL,"
    " plannings INTEGER NOT NULL, opened_files REAL NOT NULL, openings INTEGER NOT NULL,"
    " scanned_files REAL NOT NULL, file_scans INTEGER NOT NULL, scanned_bytes REAL NOT NULL,"
    " byte_scans INTEGER NOT NULL, PRIMARY KEY (table_id, day)) WITHOUT ROWID;"
    "CREATE TABLE query_marks ("
    " table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE, is_filter INTEGER NOT NULL,"
    " mark TEXT NOT NULL, seen_ms INTEGER NOT NULL, PRIMARY KEY (table_id, is_filter, mark)) WITHOUT ROWID;"

    // See standings.h and news.h.
    "CREATE TABLE services (config_path TEXT PRIMARY KEY, seen_ms INTEGER NOT NULL);"
    "CREATE TABLE standings ("
    " config_path TEXT NOT NULL REFERENCES services ON DELETE CASCADE, name TEXT NOT NULL,"
    " standing TEXT NOT NULL, PRIMARY KEY (config_path, name));"
    "CREATE INDEX plans_by_decision ON plans (decided_ms) WHERE decided_ms IS NOT NULL;"

    // See configs.h. `config` and `profile` are fingerprints.
    "CREATE TABLE configs (config TEXT PRIMARY KEY, form TEXT NOT NULL);"
    "CREATE TABLE config_changes ("
    " id INTEGER PRIMARY KEY, path TEXT NOT NULL, config TEXT NOT NULL REFERENCES configs,"
    " previous TEXT REFERENCES configs, seen_ms INTEGER NOT NULL);"
    "ALTER TABLE runs ADD COLUMN config TEXT;"
    "ALTER TABLE runs ADD COLUMN config_change INTEGER;"
    "ALTER TABLE runs ADD COLUMN run_tier TEXT;"
    "ALTER TABLE runs ADD COLUMN is_canary INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX runs_by_config_change ON runs (config_change) WHERE config_change IS NOT NULL;"
    "ALTER TABLE plans ADD COLUMN profile TEXT;";

// See alerts.h. `config` is a path.
static const char VERSION_4[] =
    "CREATE TABLE alerts ("
    " config TEXT NOT NULL, subject TEXT NOT NULL, kind INTEGER NOT NULL, started_ms INTEGER NOT NULL,"
    " figure INTEGER NOT NULL, PRIMARY KEY (config, subject, kind)) WITHOUT ROWID;"
    "CREATE TABLE outbox ("
    " serial INTEGER PRIMARY KEY AUTOINCREMENT, config TEXT NOT NULL, is_kept INTEGER NOT NULL,"
    " queued_ms INTEGER NOT NULL, message TEXT NOT NULL);"
    "CREATE INDEX outbox_by_config ON outbox (config, serial);";

// See open_commits.h. `expected_files` is null once a commit needs no more checking.
static const char VERSION_5[] =
    "ALTER TABLE commits ADD COLUMN expected_files INTEGER;"
    "ALTER TABLE commits ADD COLUMN expected_rows INTEGER;"
    "ALTER TABLE commits ADD COLUMN expected_deleted_rows INTEGER;"
    "CREATE INDEX commits_unchecked ON commits (run) WHERE expected_files IS NOT NULL;";

static const char *const MIGRATIONS[] = {VERSION_1, VERSION_2, VERSION_3, VERSION_4, VERSION_5};

const Schema STATE_SCHEMA = {MIGRATIONS, COUNT_OF(MIGRATIONS)};
