// holds.h: a retention as the versions that it keeps.
//
// The files of every version from V on are the live ones and those that the commits after V remove. Writers
// stamp a remove when their job starts, so the commit's own time counts as well as the stamp.
#pragma once

#include "delta/mentions.h"

// Something that keeps versions.
typedef struct {
    const char *name;  // "rollback window", "reader lease nightly-export".
    int64_t version;   // The oldest that it keeps. It may be one that is no longer listed, or -1.
    bool with_later;
    int64_t
        since_ms;  // It also keeps what was removed at this time or later. INT64_MAX if it goes by no time.
} Hold;

typedef struct {
    Timeline timeline;
    LIST(Hold) list;  // The first is that of the age.
} Holds;

// The table's own age for this cleanup, or the format's default.
MUST_USE bool holds_own_age(const Snapshot *snapshot, Cleanup cleanup, int64_t *age_ms, Error *err);
// The result lives in `arena`. A pin on a version that cannot be rebuilt fails with CAUSE_REFUSED.
MUST_USE bool holds_find(const Snapshot *snapshot, Cleanup cleanup, const Retention *retention, Arena *arena,
                         Holds *out, Error *err);
// Adds a hold from the first of these versions that is not allowed to go. Says whether there is one.
bool holds_add_unapproved(Holds *holds, const PlannedVersions *dropped, const Allowance *allowed,
                          Arena *arena);

// Says nothing of the files of a single version: those take mentions_of_version.
bool hold_keeps_mention(const Hold *hold, const Mention *mention);
// The first hold that keeps it, or NULL.
const Hold *holds_of_mention(const Holds *holds, const Mention *mention);
const Hold *holds_of_version(const Holds *holds, int64_t version);
// The one that reaches furthest back.
const Hold *holds_oldest(const Holds *holds);
