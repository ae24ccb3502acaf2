// pause.h: an operator's stop. A table's is the file _dredge/leases/pause.json, so that every host obeys it.
//
// Whatever that file holds, the table is paused while it is there.
#pragma once

#include "action/claim.h"
#include "state/journal.h"
#include "state/pauses.h"
#include "table/format.h"

// `out->is_paused` says whether there is one.
MUST_USE bool pause_read(Table *table, Arena *arena, PauseChange *out, Error *err);
// Pauses or resumes, as the change says. A pause that is there stays as it is.
MUST_USE bool pause_write(Table *table, const PauseChange *change, Error *err);

// Fails with CAUSE_PAUSED if the table, its tier or everything is paused. Actions call it before each commit
// and each batch of deletions. Without a journal only the table's own pause is seen.
MUST_USE bool pause_check(Table *table, const Journal *journal, Error *err);
// The same for a tier alone.
MUST_USE bool pause_check_tier(State *state, const char *tier, Error *err);
// For a run whose state file cannot be used. Its tier is unknown, so the pause of any tier stops it.
MUST_USE bool pause_check_without_state(const char *state_path, Error *err);
// "tier p3 was paused by ann at 2026-01-03T12:00:00Z: migrating"
const char *pause_describe(const PauseChange *pause, Arena *arena);

// For a commit or deletion that failed its check with `err`. If the table itself is wrong, rather than out of
// reach, this pauses it, puts a lease on the version before (if there is one), raises the alarm in the state,
// and adds to `err` how that went.
void pause_for_failed_check(Table *table, const Journal *journal, const char *previous_version, Error *err);
// Whether the check found the commit wrong, rather than could not be made.
bool pause_is_called_for(const Error *failed_check);
