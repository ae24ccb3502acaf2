// vacuum.h: the data, vector and change files that may go: the half of a VACUUM that needs no listing.
//
// V1. Only a file that the log shows as removed is offered, so forgotten tombstones cannot shorten a
//     retention.
// V2. Whatever the log names is live, kept by a hold, or offered here, unless it is hidden or another
//     table's. The rest is for the search for orphans.
#pragma once

#include "delta/snapshot.h"

// As CleanupOps has them. `vacuum_needed` serves CLEANUP_VERSIONS and CLEANUP_ORPHANS.
MUST_USE bool vacuum_plan(const Snapshot *snapshot, const Retention *retention, const Allowance *allowed,
                          Arena *arena, CleanupPlan *out, Error *err);
MUST_USE bool vacuum_estimate(const Snapshot *snapshot, const Retention *retention, Arena *arena,
                              CleanupPlan *out, Error *err);
MUST_USE bool vacuum_needed(const Snapshot *snapshot, Cleanup cleanup, const Retention *retention,
                            NeededVisitor *visit, void *context, Error *err);
