// journal.h: one run's line in the ledger, its lock, and the audit of what it deletes.
//
// With a NULL journal each call succeeds and does nothing, except those of the audit.
#pragma once

#include "state/state.h"
#include "store/store.h"
#include "table/file_list.h"

typedef struct {
    State *state;
    TableId table;
    const char *run_id, *action;
} Journal;  // The first member of a larger record.

typedef struct {
    TableKey table;
    const char *run_id, *action;
    const char *table_version;  // May be NULL.
    int64_t started_ms;
    bool is_dry_run;

    // Both NULL without a configuration. With one, the table's plans that were stored under another profile
    // become void, unless the run is a trial: a dry run that somebody asked for, perhaps with a draft.
    const struct Config *config;
    const struct Profile *profile;
    bool is_trial;
} RunStart;

// Unless it is a dry run, takes the lock on the table and the action; the members of a family such as
// "orphans mark" share one. A lock that a live run holds fails with CAUSE_REFUSED, naming that run. One whose
// time is up, or whose process on this host has gone, is taken over.
MUST_USE bool journal_begin(State *state, const RunStart *start, Journal **out, Error *err);
// Extends the lock when that is due, so it is cheap to call often. Fails with CAUSE_CONFLICT if it was lost.
MUST_USE bool journal_keep_lock(Journal *journal, Error *err);
// Records the ending and the cost, releases the lock and frees the journal. `failure` may be NULL.
MUST_USE bool journal_end(Journal *journal, const char *outcome, const Error *failure, Error *err);

typedef struct {
    const char *key;
    int64_t before, after;
} Figure;
typedef LIST(Figure) Figures;

// These two are stored with the ending. `key` is a literal as in JSON reports; a negative figure is unknown.
void journal_figure(Journal *journal, const char *key, int64_t before, int64_t after);
void journal_version_after(Journal *journal, const char *version);

// Durable on return. Fits `record_intent`, with the journal as the context. Fails if the lock was lost.
MUST_USE bool journal_commit_intent(void *context, const char *commit_id, Error *err);

// By how much a commit is to change the table's totals.
typedef struct {
    int64_t data_files, rows, deleted_rows;
} TotalsChange;

// Stored with the intents that follow, so that a later run can check a commit that this one does not.
void journal_expect(Journal *journal, TotalsChange change);
// The last commit was found right or wrong. This is stored with the journal's next write.
void journal_commit_checked(Journal *journal);
// What became of the last attempt; until this is called, the ledger has it as unknown. It is stored with the
// journal's next write. `version` may be NULL.
void journal_commit_outcome(Journal *journal, CommitOutcome outcome, const char *version);

// The files belong to the last commit, if there was one. A failure here is no reason to fail that commit.
typedef enum { ROLE_WROTE, ROLE_REPLACED } FileRole;
MUST_USE bool journal_files(Journal *journal, FileRole role, const FileList *files, Error *err);
MUST_USE bool journal_file_source(Journal *journal, FileRole role, FileSource files, Error *err);

// Notes the policy that a plan is made under, and says as of when it must judge ages: now, unless this is a
// real run that follows a dry run of the last 24 hours with the same action, policy and table version. Then
// it is that run's time, so that it deletes nothing which that run did not list.
MUST_USE bool journal_plan_time(Journal *journal, const char *policy, int64_t *as_of_ms, Error *err);

// The audit of one batch. Its files are durable on return, before any is deleted. `approved_by` is "--yes",
// "prompt", "auto", "auto-below" or a stored plan's id.
MUST_USE bool journal_delete_intent(Journal *journal, const char *approved_by, const FileList *files,
                                    int64_t *batch, Error *err);
// `survivors` are the batch's files that were not deleted, each with the reason as its note.
MUST_USE bool journal_delete_result(Journal *journal, int64_t batch, const FileList *survivors, Error *err);
