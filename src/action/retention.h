// retention.h: how much a cleanup keeps: what the table asks for, unless the operator asks otherwise.
//
// R1. An age or count below the table's own needs `allow_short`.
// R2. No option shortens the audit and rollback windows, or overrides a lease.
// R3. A property that does not parse is an error, never a default.
// R4. Where a profile asks for more than the table does, that counts as the table's own.
#pragma once

#include "table/format.h"

// Zero asks for the table's own.
typedef struct {
    bool has_age, has_marker_age;
    int64_t age_ms;  // --older-than, or for CLEANUP_ORPHANS --min-age.
    int64_t marker_age_ms;
    int64_t keep_last;
    int64_t own_age_ms_min;  // The table's own age counts as at least this.
    bool allow_short;
    const struct Profile *profile;  // May be NULL.
} RetentionOptions;

// Leaves the pins empty. Against R1 it fails with CAUSE_REFUSED, naming both values.
MUST_USE bool retention_build(Table *table, Cleanup cleanup, const RetentionOptions *options, int64_t now_ms,
                              Retention *out, Error *err);
// Whether `later` keeps anything that `earlier` lets go, apart from the time and the pins.
bool retention_grew(const Retention *earlier, const Retention *later);

// "older than 7d, keeping the last 1". It differs if and only if the ages or counts do, so it can stand for
// the policy.
const char *retention_describe(const Retention *retention, Cleanup cleanup, Arena *arena);
