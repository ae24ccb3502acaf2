// cleanup.h: what a format tells the actions that delete: what may go, and what is needed.
//
// A format only plans and commits; it deletes nothing. Its two answers come from separate walks, and a file
// is deleted only if `plan` offers it and a later `needed` does not name it. Any failure to read what is
// retained fails the call: a partial answer is never given.
#pragma once

#include "store/store.h"
#include "table/file_list.h"
#include "table/model.h"

typedef struct Table Table;

typedef enum {
    CLEANUP_VERSIONS,  // expire and vacuum.
    CLEANUP_METADATA,  // clean-metadata.
    CLEANUP_ORPHANS,
} Cleanup;

// A version under a lease.
typedef struct {
    const char *holder;   // As reports name it: "reader lease nightly-export".
    const char *version;  // A snapshot id or log version; NULL for the time before the first.
    bool with_later;      // Its descendants too: a writer validates its commit against them.
} Pin;
typedef LIST(Pin) PinList;

// A version's age counts from when it stopped being current. Whatever any one member keeps is kept.
typedef struct {
    int64_t now_ms;
    int64_t age_ms;     // For CLEANUP_ORPHANS, the least age of a file.
    int64_t keep_last;  // At least 1.
    // Versions that were committed, or that were current, this recently. No option shortens these.
    int64_t audit_window_ms, rollback_window_ms;
    int64_t marker_age_ms;  // How long a streaming writer's newest marker holds history.
    int64_t branch_age_ms_min, branch_keep_last_min;  // Whatever a branch's own settings say.
    PinList pins;
    // For `needed`, when a plan is screened before its commit: the versions that this will drop. Iceberg
    // otherwise needs every snapshot that is listed, however old.
    TextList as_if_dropped;
} Retention;

typedef struct {
    const char *version;
    int64_t time_ms;
    const char *operation;  // May be NULL.
    const char *reason;     // Of a kept one: "tag audit", "one of the last 20", "writer flink 1f3a".
} PlannedVersion;
typedef LIST(PlannedVersion) PlannedVersions;

// What was approved, where a plan must stay within that. What it leaves out is retained.
typedef struct {
    TextList versions, refs;
} Allowance;

typedef struct {
    // Oldest first. `dropped` are those that this cleanup makes unreadable and that are not yet known to be.
    // `held` are past the age and kept for another reason.
    PlannedVersions dropped, held;
    TextList dropped_refs;  // By name.
    // The time travel that remains: every version of the main line from this one on. Its `version` may be
    // NULL.
    PlannedVersion oldest_kept;
    bool needs_commit;  // `commit` must land before any file goes.
    bool is_sequence;   // A file may go only if all before it have: skipping one would leave a hole.
    // The caller makes and frees both lists. `files` are in the order of deletion, once each; they may be
    // gone already or lie outside the table. `spared` would go if it were not for a guard of the format's,
    // which the note names.
    FileList *files, *spared;
    int64_t modified_before_ms;  // A file that was modified at this time or later is to be spared.
    TextList warnings;
} CleanupPlan;

typedef struct {
    Cleanup cleanup;
    Retention retention;
    Allowance allowed;
    const char *run_id;
    // Called with the commit's unique id before each attempt is sent. If it fails, nothing is sent.
    bool (*record_intent)(void *context, const char *commit_id, Error *err);
    void *context;
} CleanupCommit;

typedef struct {
    TextList dropped_versions, dropped_refs;  // Fewer than were allowed, if the table moved.
    uint32_t attempts;
    const char *base;    // For `check_refs_kept`: what a commit that landed was built on, or NULL.
    TextList abandoned;  // As in CommitResult.
} CleanupCommitResult;

typedef struct {
    const char *path;
    // It is missing only from a damaged table. Otherwise an earlier cleanup may have taken it.
    bool must_exist;
    const char *reason;  // If no version names it: a literal that says why it is needed all the same.
} NeededFile;
// A file may be visited more than once.
typedef bool NeededVisitor(void *context, const NeededFile *file, Error *err);

// All take a table that was opened at its newest version, without a branch.
typedef struct {
    // Fails, naming the reason, if this cleanup must not run on the table.
    bool (*check)(Table *table, Cleanup cleanup, Error *err);
    // Sets `age_ms` and `keep_last` to the table's own, or to the format's defaults; for CLEANUP_ORPHANS to
    // the least that the format demands, which may be 0. A property that does not parse fails.
    bool (*own_retention)(Table *table, Cleanup cleanup, Retention *out, Error *err);
    // For CLEANUP_VERSIONS and CLEANUP_METADATA. Writes nothing. `allowed` may be NULL. A pin on a version
    // that can no longer be rebuilt fails with CAUSE_REFUSED if its files cannot be told from the rest.
    bool (*plan)(Table *table, Cleanup cleanup, const Retention *retention, const Allowance *allowed,
                 Arena *arena, CleanupPlan *out, Error *err);
    // Makes a plan's files unneeded. Iceberg drops snapshots and refs: those that are allowed and that the
    // retention, applied afresh at each attempt, still lets go. Delta readies its log for cleaning.
    CommitOutcome (*commit)(Table *table, const CleanupCommit *request, Arena *arena,
                            CleanupCommitResult *out, Error *err);
    // Before an expiry deletes: fails with CAUSE_CONFLICT if the catalog has dropped a ref with its snapshot
    // after `since`, and with CAUSE_REFUSED if that can never be told. With NULL it looks as far back as it
    // can. May be NULL.
    bool (*check_refs_kept)(Table *table, const char *since, Error *err);
    // Every file that this cleanup must not delete. For CLEANUP_ORPHANS, every file that any metadata names.
    bool (*needed)(Table *table, Cleanup cleanup, const Retention *retention, NeededVisitor *visit,
                   void *context, Error *err);
    // After `needed`: the files named by whatever was committed since that or the last call. Cheap if nothing
    // was. Fails with CAUSE_CONFLICT if the table was replaced, or changed in a way that voids `check` or
    // `own_retention`. The files are visited even then, since one of them may just have been deleted.
    bool (*newly_needed)(Table *table, Cleanup cleanup, NeededVisitor *visit, void *context, Error *err);
    // Whether a search for orphans must pass over this file or folder, given by its path below the table's.
    bool (*is_hidden)(Table *table, const char *relative_path, bool is_folder);
    // For `inspect`: who keeps files that the open version does not need. Takes any version or branch.
    bool (*holders)(Table *table, const Retention *retention, Arena *arena, HolderList *out, Error *err);
    // For `inspect`: about the files that `plan` would offer, for less work; never grounds for deleting. It
    // may lower `modified_before_ms`, and sets nothing else. NULL if `plan` itself is to be used.
    bool (*estimate)(Table *table, Cleanup cleanup, const Retention *retention, Arena *arena,
                     CleanupPlan *out, Error *err);
} CleanupOps;
