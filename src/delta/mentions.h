// mentions.h: the data, vector and change files that the log names.
//
// Files count by location: one path can be both live and removed, and one file can hold many deletion
// vectors. So a file comes up many times, and may go only if no mention of it is kept.
#pragma once

#include "delta/commit_time.h"
#include "table/path_set.h"

typedef enum {
    ROLE_ADDED,    // By an add, which says nothing of its removal.
    ROLE_REMOVED,  // By a remove or a tombstone.
    ROLE_CHANGES,
    ROLE_STRAY,  // By a checkpoint or compacted log from before the listed commits.
} Role;

// Valid during the visit.
typedef struct {
    ListedFile file;
    Role role;
    // The commit that names it or, for a stray, the last that can have removed it unseen. Else NOT_GIVEN.
    int64_t commit;
    int64_t removed_ms;  // The latest that its removal may have been stamped, or INT64_MIN.
} Mention;

typedef bool MentionVisitor(void *context, const Mention *mention, Error *err);

// The file of an add, remove or cdc action, and the file of its vector. Other actions name none.
MUST_USE bool mentions_of_action(const Snapshot *snapshot, const Action *action, MentionVisitor *visit,
                                 void *context, Error *err);
MUST_USE bool mentions_live(const Snapshot *snapshot, MentionVisitor *visit, void *context, Error *err);
// Adds them to the set.
MUST_USE bool mentions_collect_live(const Snapshot *snapshot, PathSet *set, Error *err);
// The live files of another version, which must be rebuildable.
MUST_USE bool mentions_of_version(const Snapshot *snapshot, int64_t version, MentionVisitor *visit,
                                  void *context, Error *err);
// The snapshot's tombstones alone, as they are stamped.
MUST_USE bool mentions_tombstones(const Snapshot *snapshot, MentionVisitor *visit, void *context, Error *err);
// The tombstones, and what the commits after `version` name. If that is before the first listed commit, also
// what the log remembers of the time before: then, with the live files, it is all that the log names.
MUST_USE bool mentions_after(const Timeline *timeline, int64_t version, MentionVisitor *visit, void *context,
                             Error *err);
// The same from the very start, but without the commits after `version`.
MUST_USE bool mentions_until(const Timeline *timeline, int64_t version, MentionVisitor *visit, void *context,
                             Error *err);

// A MentionVisitor, with a PathSet as its context.
MUST_USE bool mention_collect(void *context, const Mention *mention, Error *err);
