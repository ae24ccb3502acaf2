// health.h: a table's indicators and objectives, from its metadata and from the state.
#pragma once

#include "action/holdings.h"
#include "action/inspect.h"
#include "policy/diagnosis.h"
#include "state/state.h"

typedef struct {
    const Profile *profile;
    uint64_t target_bytes, min_input_files;  // Zero is the table's, or the default.
    uint64_t worst_partitions;               // As for inspect_table.
    RetentionOptions retention;
    bool may_plan;  // As for holdings_find.

    State *state;  // May be NULL, unless it records.
    TableKey key;
    bool records, resets_baseline;
} HealthRequest;

typedef struct {
    const char *tier;
    Inspection inspection;
    Holdings holdings;
    ManifestPlan manifests;  // Without sources if none would be rewritten, or it cannot be.

    Sample sample;
    Promises promises;
    Attainment attainment[OBJECTIVE_COUNT];  // Over the profile's window. Zero without recorded samples.
    Diagnoses diagnoses;
} Health;

// Call it on a table that was just opened, since that time is part of its planning. It writes nothing to the
// table, and to the state only if it records. The result lives in `arena` and points into the table.
MUST_USE bool health_measure(Table *table, const HealthRequest *request, Arena *arena, Health *out,
                             Error *err);
// The partitions that the profile names, and those that were queried lately. `id` is 0 for a table that the
// state, which may then be NULL, does not know.
MUST_USE bool health_find_heat(const Table *table, const Profile *profile, State *state, TableId id,
                               Arena *arena, Heat *out, Error *err);
