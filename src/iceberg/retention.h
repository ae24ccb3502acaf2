// retention.h: which snapshots and refs an expiry keeps, and for whom.
//
// It keeps all that Iceberg's own expiry keeps under the same age and count, and then what its guards hold.
// A ref's own settings go before the caller's, as they do there.
#pragma once

#include "iceberg/metadata.h"
#include "table/cleanup.h"

// Of several holds on a snapshot, the first in this order is given as the reason.
typedef enum {
    HOLD_REF,
    HOLD_COUNT,
    HOLD_AGE,  // Counted from the commit.
    // These are dredge's own guards:
    HOLD_RECENTLY_CURRENT,
    HOLD_CLAIM,  // A lease, a streaming writer or a window.
    HOLD_UNAPPROVED,
} HoldKind;

typedef struct {
    HoldKind kind;
    const char *name;  // "tag audit", "one of the last 20", "writer flink 1f3a".
    SnapshotList snapshots;
} Hold;

typedef struct {
    const Hold *hold;    // NULL if the snapshot goes.
    bool is_within_age;  // It was current within the age, so plans list it neither as held nor as dropped.
} Verdict;

typedef struct {
    const Metadata *metadata;
    LIST(Hold) holds;
    Verdict *verdicts;  // By the snapshot's place in the metadata.
    TextList dropped_refs;
} KeepSet;

// Sets `age_ms` and `keep_last` from the table's properties.
MUST_USE bool retention_of_table(const Metadata *metadata, Retention *out, Error *err);
// Fails with CAUSE_REFUSED if a pinned snapshot is no longer listed, since nothing then says what it needs.
MUST_USE bool retention_check_pins(const Metadata *metadata, const PinList *pins, Error *err);
// Whether an expiry may drop the ref.
MUST_USE bool retention_ref_is_aged(const Metadata *metadata, const Ref *ref, int64_t now_ms, bool *out,
                                    Error *err);
// `allowed` may be NULL. The result borrows from the metadata.
MUST_USE bool keep_set_build(const Metadata *metadata, const Retention *retention, const Allowance *allowed,
                             Arena *arena, KeepSet *out, Error *err);

static inline const Verdict *keep_set_verdict(const KeepSet *keep, const Snapshot *snapshot) {
    return &keep->verdicts[snapshot - keep->metadata->snapshots.items];
}

static inline bool hold_is_guard(const Hold *hold) {
    return hold->kind > HOLD_AGE;
}
