// activity.h: what a table's recent commits and its history say of it. Estimates, never grounds for deleting.
#pragma once

#include "table/model.h"

typedef struct Table Table;

#define ACTIVITY_RECENT_COMMITS 16

typedef struct {
    // Of other writers: since dredge last compacted, as far back as the history goes.
    int64_t new_commits, new_files, new_bytes;
    int64_t last_write_ms;
    int64_t recent_commits, recent_files;  // Theirs among the last ACTIVITY_RECENT_COMMITS.
    int64_t day_commits;  // Theirs within DAY_MS. For Delta, any before the recent ones counts as
                          // theirs.
    int64_t last_compaction_ms;

    int64_t listed_versions, oldest_listed_ms;  // Of all that the metadata names.
    LIST(int64_t)
    line_ms;      // When each version of the open line that can still be read was made, oldest first.
    bool is_cut;  // The line had earlier ones.
} Activity;

// `time_ms` is 0 if the commit is no longer known.
typedef void DeleteTimeVisitor(void *context, const Partition *partition, int64_t time_ms);

// Both are valid once `files` has returned.
typedef struct {
    bool (*measure)(Table *table, Arena *arena, Activity *out, Error *err);
    // When each live delete file or vector was committed. Reads nothing.
    bool (*delete_times)(Table *table, DeleteTimeVisitor *visit, void *context, Error *err);
} ActivityOps;
