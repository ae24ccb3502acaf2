// deletion.h: the one guarded way in which a table's files are deleted.
//
// G1. It loads the table afresh and spares whatever that version, a lease or a neighbour needs. If any of
//     those cannot be read in full, it deletes nothing.
// G2. Before each batch it looks at what was committed since, and spares that too. However it ends, it looks
//     once more, and pauses the table if a commit needs a file that it has deleted.
// G3. It deletes only regular files below the table's folders, never through a link or "..", and none that
//     has changed since it was planned. A needed file whose location is in doubt protects all of its name.
// G4. Each batch is in the audit before its first file goes.
// G5. The .NAME.crc that Hadoop keeps beside a file goes only once that file has.
#pragma once

#include "action/lease.h"
#include "action/progress.h"
#include "state/journal.h"
#include "table/path_set.h"

typedef LIST(Table *) TableList;

// Why files may go, and whose references count.
typedef struct {
    Cleanup cleanup;
    Retention retention;         // Its pins are ignored: the guard lists the leases itself.
    TableList neighbours;        // Other tables with files in the same folders.
    int64_t modified_before_ms;  // Files of this time or later, or of none, are spared. 0: no limit.
} Grounds;

// What may be destroyed. A run applies what this and its own fresh plan have in common.
typedef struct {
    const char *approved_by;  // As journal_delete_intent takes it.
    Allowance versions;
    PathSet *files;
    bool is_immediate;  // It is for the plan that was just made, and nobody was waited for.
} Permit;

// Adds each file to `permitted` or, with the reason, to `spared`. With `is_sequence`, all that follow a
// spared file are spared.
MUST_USE bool permit_sift(const Permit *permit, const FileList *files, bool is_sequence, FileList *permitted,
                          FileList *spared, Error *err);

// Sorts planned files by G1 and G3, so that a plan shows just what `deletion_run` would delete. Writes
// nothing.
typedef struct {
    // The caller makes and frees these. `going` gains the size, time and identity that each file has now, and
    // the .NAME.crc beside it. `spared` gains the reasons as notes. `gone` do not exist.
    FileList *going, *spared, *gone;
} Screening;
// With `is_sequence`, all that follow a spared file are spared. A file that is named twice counts once.
MUST_USE bool deletion_screen(Table *table, const Grounds *grounds, const FileList *files, bool is_sequence,
                              Screening *out, Error *err);

typedef struct {
    Grounds grounds;
    const FileList *files;  // With their identities.
    bool is_sequence;       // Stop at the first file that is spared or cannot be deleted.
    Intent *intent;         // Published by the caller, before any commit of its own.
    Journal *journal;
    const char *approved_by;
    Progress progress;
} Deletion;

typedef struct {
    // `spared` and `failed` have the reasons as notes; a file that was gone already is in `gone`. One that is
    // in none was not reached.
    FileList *deleted, *gone, *spared, *failed;
    uint64_t batches;
} DeletionReport;

DeletionReport deletion_report_new(Env *env);
void deletion_report_free(DeletionReport *report);

// Fails if it was stopped or a file could not be deleted. The report is complete either way.
MUST_USE bool deletion_run(Table *table, const Deletion *deletion, DeletionReport *out, Error *err);
