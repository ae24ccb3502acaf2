// pauses.h: pauses of a tier or of everything, and news of each pause and resume for a running service.
//
// A table's own pause is kept with the table (action/pause.h); its record here is only the news.
// The wider ones are also in a file beside the database (pause_file.h), and hold while either has them.
#pragma once

#include "state/state.h"

// Stored by number.
typedef enum { PAUSE_ALL, PAUSE_TIER, PAUSE_TABLE } PauseScope;

const char *pause_scope_name(PauseScope scope);  // "tier"

// The last change of one scope.
typedef struct {
    int64_t serial;  // Higher is later.
    PauseScope scope;
    const char *name;     // The tier, or the table as TableKey names it; "" for all.
    const char *catalog;  // Of a table, as TableKey has it; otherwise "".
    bool is_paused;
    bool is_alarm;  // dredge paused the table itself, since a commit or deletion failed its check.
    int64_t changed_ms;
    const char *by, *reason;  // The reason may be NULL.
} PauseChange;
typedef LIST(PauseChange) PauseChanges;

// Sets the serial and the time itself. Resuming everything also ends the pauses of tiers.
MUST_USE bool pauses_record(State *state, const PauseChange *change, Error *err);
// The same for a table that the state knows, in place of the change's scope and names.
MUST_USE bool pauses_record_for(State *state, TableId table, const PauseChange *change, Error *err);
// Takes in the pauses that only the file has, as after the database was lost. Opening the state does this.
MUST_USE bool pauses_restore(State *state, Error *err);
// Those with a higher serial, oldest first.
MUST_USE bool pauses_since(State *state, int64_t serial, Arena *arena, PauseChanges *out, Error *err);
// The pauses in force of everything and of the table's tier.
MUST_USE bool pauses_over(State *state, TableId table, Arena *arena, PauseChanges *out, Error *err);
// The same for a tier by its name.
MUST_USE bool pauses_over_tier(State *state, const char *tier, Arena *arena, PauseChanges *out, Error *err);
