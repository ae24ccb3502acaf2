// orphans.h: find the files in a table's folder that no metadata names, and delete them in a later round.
//
// O1. The cutoff is fixed first, then the folder is listed, and only then are the references loaded.
// O2. If a listing or a read fails, or the folder is not provably this table's, there is no plan.
// O3. A sweep deletes only files that were marked a grace ago, and that a fresh search finds unchanged and
//     still candidates.
#pragma once

#include "action/deletion.h"
#include "action/retention.h"
#include "catalog/catalog.h"
#include "state/marks.h"

#define ORPHAN_REASON "no metadata names it"
#define ORPHAN_AGE_DEFAULT_MS ((int64_t)72 * 3600 * 1000)
#define ORPHAN_SHARE_DEFAULT_PERCENT 50
// This many candidates are plausible in a table of any size.
#define ORPHAN_SHARE_FLOOR_FILES 20

typedef struct {
    Catalog *catalog;  // These three are as neighbours_open takes them.
    const char *name;
    TextList declared;
    Journal *journal;
    RetentionOptions age;  // For marking.
    int64_t grace_ms;      // For sweeping.
    uint64_t max_share_percent;
    // Of a declared neighbour, or NULL if it has none. May be NULL.
    const struct Profile *(*profile_of)(void *context, const char *name, const Table *other);
    void *context;
} OrphanRequest;

// Paths are spelled below the table's location.
typedef struct {
    Table *table;
    OrphanRequest request;
    const char *policy;
    Grounds grounds;
    int64_t own_age_ms;  // The least age that the table and its neighbours ask for.
    FileList *files;     // The candidates; of a sweep, those that it would delete.
    FileList *spared;    // Old files that no version names, or marked ones, with the reasons as notes.
    FileTotal listed, referenced, young;
    TextList sample;  // Some referenced files, as the metadata spells them.
    // Of a sweep:
    FileTotal marked, waiting;
    int64_t next_due_ms;  // When the first of `waiting` is past its grace.
    FileList *void_marks;
    Arena arena;
} OrphanPlan;

// Neither changes the table or its marks. Free the plan also after a failure.
MUST_USE bool orphans_plan_marks(Table *table, const OrphanRequest *request, OrphanPlan *out, Error *err);
MUST_USE bool orphans_plan_sweep(Table *table, const OrphanRequest *request, OrphanPlan *out, Error *err);
void orphan_plan_free(OrphanPlan *plan);

// When a mark's grace ends. Never overflows.
int64_t mark_due_ms(const Mark *mark, int64_t grace_ms);

// Makes the plan's candidates the table's marks.
MUST_USE bool orphans_mark(const OrphanPlan *plan, uint64_t *new_marks, Error *err);

// Deletes what the plan and the permit have in common, and forgets the marks that are done or void. Without a
// permit it only forgets. The report is complete, and must be freed, also after a failure. Its `spared`
// includes the plan's.
MUST_USE bool orphans_sweep(const OrphanPlan *plan, const Permit *permit, Progress progress,
                            DeletionReport *out, Error *err);
