// holdings.h: who keeps storage that the open version does not need, and what a cleanup would free.
//
// All goes by the table's retention and its leases. Old metadata and leases say nothing against the open
// version, so what cannot be read of them becomes a warning.
#pragma once

#include "action/retention.h"

// An estimate: the guard of a real run may spare more.
typedef struct {
    FileTotal files;
    uint64_t versions;     // That would go. 0 if the format's estimate does not say.
    int64_t oldest_ms;     // When the first of those was made.
    int64_t cutoff_ms;     // Files of this time or later would be spared.
    const char *obstacle;  // Why it would be refused, or NULL.
} Reclaim;

typedef struct {
    HolderList holders;
    Reclaim versions, metadata;  // By expire or vacuum, and by clean-metadata.
} Holdings;

// `may_plan` says that the table is open at the newest version of its main branch. Writes nothing, and fails
// only if it is cancelled.
MUST_USE bool holdings_find(Table *table, const RetentionOptions *options, bool may_plan, Arena *arena,
                            Holdings *out, TextList *warnings, Error *err);
