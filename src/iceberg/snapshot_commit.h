// snapshot_commit.h: what the commits that add a snapshot share: those of compact and of rewrite-manifests.
//
// Every attempt carries the same snapshot id, so finding that id in the table settles any doubt about one.
#pragma once

#include "iceberg/attempts.h"
#include "iceberg/change.h"

// The first member of each such commit, so that `try_on` gets that commit as its context.
typedef struct {
    Arena arena;
    const char *run_id;
    Censuses censuses;  // Of what other writers have added.
    SnapshotFiles files;
    Attempts attempts;

    NewSnapshot sent;     // By the last attempt that got so far; zero if there is nothing to commit.
    TextList superseded;  // The files of earlier attempts that `sent` does not name.
} SnapshotCommit;

// Of `attempts` it takes the table, `try_on` and the intent. The commit must then stay where it is.
void snapshot_commit_start(SnapshotCommit *commit, const char *run_id, Attempts attempts);
void snapshot_commit_end(SnapshotCommit *commit);

// The steps of `try_on`. The first makes `files` ready for `newest` and the settings, which it borrows.
NewSnapshot snapshot_commit_draft(SnapshotCommit *commit, const Metadata *newest, const Settings *settings);
MUST_USE bool snapshot_commit_write_list(SnapshotCommit *commit, const ManifestList *manifests,
                                         NewSnapshot *snapshot, Error *err);
CommitOutcome snapshot_commit_send(SnapshotCommit *commit, Metadata *newest, const NewSnapshot *snapshot,
                                   Error *err);

// Whether `sent` is in the table, or may yet be.
bool snapshot_commit_may_be_live(const SnapshotCommit *commit, CommitOutcome outcome);
// The files that it created and that nothing can ever refer to, copied into `arena`.
TextList snapshot_commit_abandoned(const SnapshotCommit *commit, CommitOutcome outcome, Arena *arena);
